// Finds the promises that a script uses as if they were their values. A promise that is kept,
// passed to the script's own function, returned or discarded is no mistake.

import ts from 'typescript';

import { alternativesOf, isStandard, type Problem, type Subject, VALUE } from './subject.ts';
import {
  changeOf,
  functionAround,
  isAccess,
  isAsync,
  isCondition,
  isEquality,
  isFunctionValue,
  isLogical,
  isPredicate,
  methodGiven,
  pathOf,
  quote,
  visitAll,
  withoutParentheses,
} from './syntax.ts';
import { checker } from './type-checker.ts';

const { SyntaxKind } = ts;

/** These built-ins read their first argument, and find nothing in a promise. */
const READERS =
  /^(?:JSON\.(?:stringify|parse)|Object\.(?:keys|values|entries|fromEntries|groupBy)|Array\.from|Promise\.(?:all|allSettled|race|any)|Math\.\w+|String|Number|parseInt|parseFloat|Set|Map|Date)$/;
const MAX_DEPTH = 4;

const isPromise = (types: ts.Type[]): boolean =>
  types.length > 0 && types.every((type) => isStandard(type, 'Promise'));

export function missingAwait(subject: Subject, node: ts.Node): Problem {
  const value = ts.isExpression(node) ? subject.valueOf(node) : node;
  const awaited = `await ${quote(value)}`;
  const written = isAccess(value.parent) ? `(${awaited})` : awaited;
  const advice = ts.isCallExpression(value) ? `Write ${written}` : 'Put await before it';
  const name = ts.isObjectBindingPattern(node) ? 'The value' : quote(node);
  return { node, message: `${name} is a promise, not its result. ${advice}.` };
}

/** Whether the operator reads the value of its operands. */
function computes(operator: ts.SyntaxKind): boolean {
  const isArithmetic = operator >= SyntaxKind.PlusToken && operator <= SyntaxKind.PercentToken;
  const isOrdering =
    operator >= SyntaxKind.LessThanToken && operator <= SyntaxKind.GreaterThanEqualsToken;
  const isCompound =
    operator >= SyntaxKind.PlusEqualsToken && operator <= SyntaxKind.PercentEqualsToken;
  return isArithmetic || isOrdering || isCompound;
}

const isConstant = (node: ts.Node): boolean =>
  ts.isLiteralExpression(node) ||
  node.kind === SyntaxKind.TrueKeyword ||
  node.kind === SyntaxKind.FalseKeyword;

/** The parts of the node whose values it reads. */
function operandsOf(node: ts.Node): (ts.Node | undefined)[] {
  if (ts.isTemplateSpan(node))
    return ts.isTaggedTemplateExpression(node.parent.parent) ? [] : [node.expression];
  if (ts.isSpreadElement(node) || ts.isSpreadAssignment(node))
    return changeOf(node) === undefined ? [node.expression] : [];
  // A call can be read with `for await`, whatever its result is declared to be.
  if (ts.isForOfStatement(node) && node.awaitModifier !== undefined) return [];
  if (ts.isForOfStatement(node) || ts.isForInStatement(node) || ts.isSwitchStatement(node))
    return [node.expression];
  if (ts.isVariableDeclaration(node) && ts.isArrayBindingPattern(node.name))
    return [node.initializer];
  if (ts.isElementAccessExpression(node))
    return ts.isNumericLiteral(node.argumentExpression) ? [node.expression] : [];
  if (ts.isPrefixUnaryExpression(node))
    return node.operator === SyntaxKind.ExclamationToken ? [] : [node.operand];
  if (!ts.isBinaryExpression(node)) return [];
  const { left, operatorToken, right } = node;
  const isCompared = isEquality(operatorToken.kind) && (isConstant(left) || isConstant(right));
  return isCompared || computes(operatorToken.kind) ? [left, right] : [];
}

export class Promises {
  constructor(private readonly subject: Subject) {}

  check(node: ts.Node): Problem[] {
    const { subject } = this;
    const problems = operandsOf(node)
      .filter((one) => one !== undefined && !isConstant(one) && isPromise(subject.typesAt(one)))
      .map((one) => missingAwait(subject, one as ts.Node));
    if (isTested(node) && this.#isAlwaysPromise(node)) problems.push(missingAwait(subject, node));
    if (ts.isCallExpression(node) || ts.isNewExpression(node)) problems.push(...this.#inCall(node));
    if (isPredicate(node) && isFunctionValue(node) && isAsync(node))
      problems.push(...this.#inTest(node));
    for (const result of this.#resultsAt(node)) problems.push(...this.#heldBy(result, 0));
    return problems;
  }

  /** A variable that holds a promise or nothing is rightly tested, as in `if (!pending)`. */
  #isAlwaysPromise(node: ts.Node): boolean {
    const { subject } = this;
    if (!ts.isIdentifier(node) && !ts.isCallExpression(node)) return false;
    const call = subject.valueOf(node);
    if (!ts.isCallExpression(call) || ts.isOptionalChain(call)) return false;
    if (subject.hostFunctionOf(call)?.described?.synchronous === false) return true;
    const callee = subject.scopes.fixedDeclarationOf(call.expression);
    const code = callee && ts.isVariableDeclaration(callee) ? callee.initializer : callee;
    return (
      code !== undefined &&
      (ts.isFunctionDeclaration(code) || isFunctionValue(code)) &&
      isAsync(code)
    );
  }

  #inCall(call: ts.CallExpression | ts.NewExpression): Problem[] {
    const { subject } = this;
    const given = call.arguments ?? [];
    if (subject.hostFunctionOf(call) !== undefined) return given.flatMap((one) => this.#in(one, 0));
    const path = pathOf(call.expression);
    const [first] = given;
    if (first === undefined || !subject.scopes.globals.has(path.split('.', 1)[0] as string))
      return [];
    if (path === 'JSON.stringify') return this.#in(first, 0);
    if (READERS.test(path))
      return isPromise(subject.typesAt(first)) ? [missingAwait(subject, first)] : [];
    // A script may log a promise that it goes on to await.
    const isLost = (one: ts.Expression): boolean =>
      subject.hostFunctionOf(subject.valueOf(one))?.described?.synchronous === false &&
      (subject.scopes.of(one)?.uses.length ?? 1) === 1;
    return path.startsWith('console.')
      ? given.filter(isLost).map((one) => missingAwait(subject, one))
      : [];
  }

  #inTest(test: ts.Node): Problem[] {
    const { subject } = this;
    const { expression } = (test.parent as ts.CallExpression)
      .expression as ts.PropertyAccessExpression;
    const types = subject.typesAt(expression);
    if (types.length === 0 || !types.every((type) => subject.elementsOf(type))) return [];
    const message = `${methodGiven(test) ?? ''} does not wait for an async function, and takes each promise as true. Await the tests first, with Promise.all or in a loop.`;
    return [{ node: test, message }];
  }

  /** The expressions in the node that become the result of the run. */
  #resultsAt(node: ts.Node): ts.Expression[] {
    const { body, job } = this.subject;
    if (ts.isReturnStatement(node))
      return node.expression && functionAround(node) === body.parent ? [node.expression] : [];
    if (!ts.isBinaryExpression(node) || pathOf(node.left) !== VALUE) return [];
    const value = lastOf(node.right);
    // The run calls an entry, or `main()` is the script's last line.
    const callee = ts.isCallExpression(value) ? value.expression : undefined;
    const code = job.entry ? this.#functionAt(value) : callee && this.#functionAt(callee);
    if (code?.body === undefined || code.asteriskToken) return job.entry ? [] : [value];
    if (!ts.isBlock(code.body)) return [code.body];
    const results: ts.Expression[] = [];
    visitAll(code.body, (one) => {
      if (ts.isReturnStatement(one) && one.expression && functionAround(one) === code)
        results.push(one.expression);
    });
    return results;
  }

  #functionAt(node: ts.Expression): ts.FunctionLikeDeclaration | undefined {
    const declaration = this.subject.scopes.fixedDeclarationOf(node);
    if (declaration && ts.isFunctionDeclaration(declaration))
      return this.subject.scopes.of(node)?.uses.length === 1 ? declaration : undefined;
    const value = this.subject.valueOf(node);
    return isFunctionValue(value) ? value : undefined;
  }

  /** The promises in a value that leaves the script, which no promise can. */
  #in(node: ts.Expression, depth: number): Problem[] {
    const isOne = !isConstant(node) && isPromise(this.subject.typesAt(node));
    return isOne ? [missingAwait(this.subject, node)] : this.#heldBy(node, depth);
  }

  #heldBy(outer: ts.Expression, depth: number): Problem[] {
    const node = withoutParentheses(outer);
    const inner = (one: ts.Expression): Problem[] => this.#in(one, depth + 1);
    if (ts.isArrayLiteralExpression(node))
      return node.elements.flatMap((one) =>
        ts.isSpreadElement(one) ? this.#heldBy(one.expression, depth) : inner(one),
      );
    if (ts.isObjectLiteralExpression(node)) {
      // A later spread may replace a member, and `toJSON` replaces them all.
      const spread = node.properties.findLastIndex(ts.isSpreadAssignment);
      if (node.properties.some(({ name }) => name && pathOf(name) === 'toJSON')) return [];
      return node.properties.slice(spread + 1).flatMap((one) => {
        if (ts.isPropertyAssignment(one)) return inner(one.initializer);
        return ts.isShorthandPropertyAssignment(one) ? inner(one.name) : [];
      });
    }
    if (isConstant(node) || this.subject.changes.setsAnyProperty) return [];
    const path = this.#pathToPromise(this.subject.typesAt(node), depth);
    if (path === undefined || path === '') return [];
    const message =
      path === '[0]'
        ? `${quote(node)} is an array of promises. Write await Promise.all(${quote(node)}).`
        : `${quote(node)}${path} is a promise, not its result. Put await before the call that gives it.`;
    return [{ node, message }];
  }

  /** As in "[0].orders". It looks only into arrays and the objects that the script writes. */
  #pathToPromise(types: ts.Type[], depth: number): string | undefined {
    const { changes } = this.subject;
    if (isPromise(types)) return '';
    const [type, another] = types;
    if (type === undefined || another !== undefined || depth > MAX_DEPTH) return undefined;
    const elements = this.subject.elementsOf(type);
    if (elements !== undefined) {
      const path = this.#pathToPromise(elements, depth + 1);
      return path === undefined ? undefined : `[0]${path}`;
    }
    const isLiteral = ((type.getSymbol()?.flags ?? 0) & ts.SymbolFlags.ObjectLiteral) !== 0;
    if (!isLiteral || type.getProperty('toJSON') || changes.deletes) return undefined;
    for (const property of type.getProperties()) {
      if (changes.properties.has(property.name)) continue;
      const path = this.#pathToPromise(
        alternativesOf(checker.getTypeOfSymbol(property)),
        depth + 1,
      );
      if (path !== undefined) return `.${property.name}${path}`;
    }
    return undefined;
  }
}

/** Whether the script branches on the node's value. */
function isTested(node: ts.Node): boolean {
  const { parent } = node;
  if (ts.isParenthesizedExpression(parent)) return isTested(parent);
  if (!ts.isBinaryExpression(parent) || !isLogical(parent.operatorToken.kind))
    return isCondition(node);
  return parent.left === node || isTested(parent);
}

/** The value of `(a, b)` is that of `b`. */
function lastOf(outer: ts.Expression): ts.Expression {
  const node = withoutParentheses(outer);
  const isList = ts.isBinaryExpression(node) && node.operatorToken.kind === SyntaxKind.CommaToken;
  return isList ? lastOf(node.right) : node;
}
