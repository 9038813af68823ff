// The variables of a script, each with its declarations and its uses. TypeScript's own binder
// follows the rules of strict mode, and a script is sloppy unless it says otherwise.

import ts from 'typescript';

import { changeOf, isReference, nameOf, visitAll } from './syntax.ts';

export interface Variable {
  name: string;
  /** There are none for a global. */
  declarations: ts.Node[];
  uses: ts.Identifier[];
}

const isBlockScope = (node: ts.Node): boolean =>
  ts.isBlock(node) ||
  ts.isCaseBlock(node) ||
  ts.isCatchClause(node) ||
  ts.isIterationStatement(node, false);

const isFunctionScope = (node: ts.Node): boolean =>
  ts.isFunctionLike(node) || ts.isClassStaticBlockDeclaration(node) || ts.isSourceFile(node);

/** The variable declaration or the parameter that a part of a pattern belongs to. */
export function wholeDeclarationOf(node: ts.Node): ts.Node {
  return ts.isBindingElement(node) ? wholeDeclarationOf(node.parent.parent) : node;
}

/** Gives nothing if the node declares no variable. */
function scopeOf(declaration: ts.Node): ts.Node | undefined {
  const node = wholeDeclarationOf(declaration);
  if (ts.isFunctionExpression(node) || ts.isClassExpression(node)) return node;
  if (ts.isImportClause(node) || ts.isImportSpecifier(node) || ts.isNamespaceImport(node))
    return node.getSourceFile();
  // In sloppy mode, a function that is declared in a block is also known outside it.
  if (ts.isParameter(node) || ts.isFunctionDeclaration(node))
    return ts.findAncestor(node.parent, isFunctionScope);
  if (!ts.isVariableDeclaration(node) && !ts.isClassDeclaration(node)) return undefined;
  const { parent } = node;
  const isVar =
    ts.isVariableDeclarationList(parent) && (parent.flags & ts.NodeFlags.BlockScoped) === 0;
  return ts.findAncestor(parent, (one) => isFunctionScope(one) || (!isVar && isBlockScope(one)));
}

export class Scopes {
  readonly variables: Variable[] = [];
  /** The variables that the script uses and does not declare. */
  readonly globals = new Map<string, Variable>();
  /** Every name and string in the script. */
  readonly words = new Set<string>();
  readonly #scopes = new Map<ts.Node, Map<string, Variable>>();
  readonly #byUse = new Map<ts.Node, Variable>();

  constructor(statements: readonly ts.Statement[]) {
    const uses: ts.Identifier[] = [];
    const visit = (node: ts.Node): void => {
      if (ts.isIdentifier(node) || ts.isStringLiteralLike(node)) this.words.add(nameOf(node));
      if (!ts.isIdentifier(node)) return;
      if (isReference(node)) uses.push(node);
      else if ((node.parent as ts.NamedDeclaration).name === node) this.#declare(node);
    };
    for (const statement of statements) visitAll(statement, visit);
    for (const use of uses) {
      const name = nameOf(use);
      const scope = ts.findAncestor(use, (one) => this.#scopes.get(one)?.has(name) === true);
      const variable = this.#in((scope && this.#scopes.get(scope)) ?? this.globals, name);
      variable.uses.push(use);
      this.#byUse.set(use, variable);
    }
  }

  /** The variable that an identifier uses or declares. */
  of(node: ts.Node): Variable | undefined {
    return this.#byUse.get(node);
  }

  /** The names that the script declares, and that the node can use. */
  namesAt(node: ts.Node): string[] {
    const own = [...(this.#scopes.get(node)?.keys() ?? [])];
    return ts.isSourceFile(node) ? own : [...own, ...this.namesAt(node.parent)];
  }

  /** The only declaration of the variable that the node names, if nothing else gives it a value. */
  fixedDeclarationOf(node: ts.Node): ts.Node | undefined {
    const variable = this.of(node);
    const isFixed = variable?.declarations.length === 1 && !variable.uses.some(changeOf);
    return isFixed ? variable.declarations[0] : undefined;
  }

  /** The expression that gives the variable its only value. */
  fixedValueOf(node: ts.Node): ts.Expression | undefined {
    const declaration = this.fixedDeclarationOf(node);
    if (declaration === undefined || !ts.isVariableDeclaration(declaration)) return undefined;
    // In a session, `const a = a` reads the variable of an earlier script.
    return declaration.end <= node.pos ? declaration.initializer : undefined;
  }

  #declare(name: ts.Identifier): void {
    const scope = scopeOf(name.parent);
    if (scope === undefined) return;
    const variables = this.#scopes.get(scope) ?? new Map<string, Variable>();
    this.#scopes.set(scope, variables);
    const variable = this.#in(variables, name.text);
    variable.declarations.push(name.parent);
    this.#byUse.set(name, variable);
  }

  #in(scope: Map<string, Variable>, name: string): Variable {
    let variable = scope.get(name);
    if (variable === undefined) {
      scope.set(name, (variable = { name, declarations: [], uses: [] }));
      this.variables.push(variable);
    }
    return variable;
  }
}
