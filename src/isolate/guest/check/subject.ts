// The script that is being checked, and what is known of its expressions.

import ts from 'typescript';

import { Changes } from './changes.ts';
import { Declarations, type Declared } from './declarations.ts';
import type { Job } from './job.ts';
import { loosen, type Loosened } from './loosen.ts';
import { declareSample, mayHoldCode } from './samples.ts';
import { Scopes, wholeDeclarationOf } from './scopes.ts';
import { isAccess, UNTYPED, withoutParentheses } from './syntax.ts';
import { bindModule, checker, parse, syntaxErrorsOf } from './type-checker.ts';

export type HostFunction = Extract<Declared, { kind: 'function' }>;

/** Says that the node is wrong. */
export interface Problem {
  node: ts.Node;
  message: string;
}

/** As in source/shape.ts. */
export const VALUE = '$runsdk_value';
/** TypeScript refuses these octal numbers and escapes, but reads them as sloppy mode does. */
const SLOPPY_SYNTAX = [1121, 1487, 1488, 1489];
const MAX_STEPS = 16;

export class Subject {
  /** The body of the function around the script. */
  readonly body: ts.Block;
  readonly scopes: Scopes;
  readonly changes: Changes;
  /** The script uses code that the checker cannot see, from a module or from an earlier script. */
  readonly usesUnseenCode: boolean;
  readonly #declared: ReadonlyMap<string, Declared>;
  readonly #loosened: Loosened;
  readonly #opening: string;
  readonly #types = new Map<ts.Node, ts.Type[]>();

  /** Throws if TypeScript cannot read the script. */
  constructor(readonly job: Job) {
    this.#opening = `${job.imports.join(';\n')};\nasync function $runsdk_script(${VALUE}) {\n`;
    const written = parse('/script.ts', `${this.#opening}${job.body}\n}`);
    if (syntaxErrorsOf(written).some(({ code }) => !SLOPPY_SYNTAX.includes(code)))
      throw new Error('the script has syntax that TypeScript cannot read');
    const scopes = new Scopes(written.statements);
    this.changes = new Changes(written, scopes, job);
    this.#loosened = loosen(written, scopes, this.changes, job);

    const { words, globals } = scopes;
    const declarations = new Declarations(job, words);
    const variables = job.variables.filter(
      ([name]) => globals.has(name) && !Object.hasOwn(job.functions, name),
    );
    for (const [name, type] of variables) {
      if (!job.globals.includes(name)) declareSample(name, type, declarations);
    }
    this.usesUnseenCode =
      job.imports.length > 0 ||
      globals.has('require') ||
      job.hasUnlistedVariables ||
      this.changes.setsAnyGlobal ||
      variables.some(([, type]) => mayHoldCode(type));
    this.#declared = declarations.byName;

    const { text } = this.#loosened;
    const file = parse('/script.ts', `${text}\nexport {};\n${declarations.finish()}`);
    bindModule(file);
    const statements = file.statements.filter(({ end }) => end <= text.length);
    this.scopes = new Scopes(statements);
    this.body = (statements.at(-1) as ts.FunctionDeclaration).body as ts.Block;
  }

  /** Where in the job's body the node starts. */
  offsetOf(node: ts.Node): number {
    return this.#loosened.originOf(node.getStart()) - this.#opening.length;
  }

  /** The types that the node's value may have, apart from null and undefined. */
  typesAt(node: ts.Node): ts.Type[] {
    let types = this.#types.get(node);
    if (types === undefined)
      this.#types.set(node, (types = alternativesOf(checker.getTypeAtLocation(node))));
    return types;
  }

  declaredAs(type: ts.Type): Declared | undefined {
    return this.#declared.get(type.getSymbol()?.name ?? '');
  }

  /** The types of an array's elements. Gives nothing for any other type. */
  elementsOf(type: ts.Type): ts.Type[] | undefined {
    if (!checker.isArrayType(type) && !checker.isTupleType(type)) return undefined;
    return checker.getTypeArguments(type as ts.TypeReference).flatMap(alternativesOf);
  }

  /** The host function that the node calls, if it is such a call. */
  hostFunctionOf(node: ts.Node): HostFunction | undefined {
    if (!ts.isCallExpression(node)) return undefined;
    const [type, another] = this.typesAt(node.expression);
    const declared = type && !another ? this.declaredAs(type) : undefined;
    return declared?.kind === 'function' ? declared : undefined;
  }

  /** Whether the node's value is a result of a host function, or a part of one. */
  isFromResult(node: ts.Node, steps = 0): boolean {
    const isResult = (type: ts.Type): boolean => this.declaredAs(type)?.kind === 'result';
    if (this.typesAt(node).some((type) => (this.elementsOf(type) ?? [type]).some(isResult)))
      return true;
    if (this.hostFunctionOf(node) !== undefined) return true;
    const source = steps < MAX_STEPS ? this.#sourceOf(node) : undefined;
    return source !== undefined && this.isFromResult(source, steps + 1);
  }

  /** The expression that the node takes its value from. */
  #sourceOf(node: ts.Node): ts.Node | undefined {
    if (ts.isParenthesizedExpression(node) || ts.isAwaitExpression(node) || isAccess(node))
      return node.expression;
    const own = ts.isObjectBindingPattern(node)
      ? node.parent
      : this.scopes.fixedDeclarationOf(node);
    const declaration = own && wholeDeclarationOf(own);
    if (declaration === undefined || !ts.isVariableDeclaration(declaration)) return undefined;
    const loop = declaration.parent.parent;
    return ts.isForOfStatement(loop) ? loop.expression : declaration.initializer;
  }

  /** The expression itself, or for a variable that never changes, the expression of its value. */
  valueOf(node: ts.Expression): ts.Expression {
    const inner = withoutParentheses(node);
    const isTyped = ts.isIdentifier(inner) && !inner.text.endsWith(UNTYPED);
    const value = isTyped ? this.scopes.fixedValueOf(inner) : undefined;
    return value === undefined ? inner : this.valueOf(value);
  }
}

export function alternativesOf(type: ts.Type): ts.Type[] {
  const absent = ts.TypeFlags.Null | ts.TypeFlags.Undefined | ts.TypeFlags.Never;
  return (type.isUnion() ? type.types : [type]).filter(({ flags }) => (flags & absent) === 0);
}

/** Whether the type is the standard library's type of this name, and not a class of the script's. */
export function isStandard(type: ts.Type, name: string): boolean {
  const symbol = type.getSymbol();
  return symbol?.name === name && (symbol.flags & ts.SymbolFlags.Interface) !== 0;
}
