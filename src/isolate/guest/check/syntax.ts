// Questions about TypeScript's syntax tree that need no types.

import ts from 'typescript';

const { SyntaxKind } = ts;

/** A name that ends in this is declared nowhere, so its type is `any`. See loosen.ts. */
export const UNTYPED = '$runsdk_any';
const MAX_QUOTED = 60;

export type Access = ts.PropertyAccessExpression | ts.ElementAccessExpression;

export function visitAll(root: ts.Node, visit: (node: ts.Node) => void): void {
  const step = (node: ts.Node): void => {
    visit(node);
    ts.forEachChild(node, step);
  };
  step(root);
}

/** Whether the node, or any node inside it, passes the test. */
export function holds(node: ts.Node, test: (node: ts.Node) => boolean): boolean {
  return test(node) || ts.forEachChild(node, (child) => holds(child, test)) === true;
}

export const isInside = (node: ts.Node, outer: ts.Node): boolean =>
  node.pos >= outer.pos && node.end <= outer.end;

/** The name as the script has it. */
export const nameOf = ({ text }: { text: string }): string =>
  text.endsWith(UNTYPED) ? text.slice(0, -UNTYPED.length) : text;

/** The node's code for a message, on one line, and without the arguments of a long call. */
export function quote(node: ts.Node): string {
  const text = node.getText().replaceAll(UNTYPED, '').replace(/\s+/g, ' ');
  if (text.length <= MAX_QUOTED) return text;
  return ts.isCallExpression(node)
    ? `${quote(node.expression)}(...)`
    : `${text.slice(0, MAX_QUOTED)}...`;
}

export function withoutParentheses(node: ts.Expression): ts.Expression {
  return ts.isParenthesizedExpression(node) ? withoutParentheses(node.expression) : node;
}

export function withParentheses(node: ts.Node): ts.Node {
  return ts.isParenthesizedExpression(node.parent) ? withParentheses(node.parent) : node;
}

export const isAccess = (node: ts.Node): node is Access =>
  ts.isPropertyAccessExpression(node) || ts.isElementAccessExpression(node);

export const keyNodeOf = (access: Access): ts.Node =>
  ts.isPropertyAccessExpression(access) ? access.name : access.argumentExpression;

/** Gives nothing for a key that the script computes. */
export function keyOf(access: Access): string | undefined {
  if (ts.isPropertyAccessExpression(access)) return nameOf(access.name);
  const key = access.argumentExpression;
  return ts.isStringLiteralLike(key) ? nameOf(key) : undefined;
}

/** The key in an object literal or a pattern. Gives nothing for a key that the script computes. */
export function keyNamed(name: ts.Node | undefined): string | undefined {
  if (name === undefined) return undefined;
  const isPlain =
    ts.isIdentifier(name) || ts.isStringLiteralLike(name) || ts.isNumericLiteral(name);
  return isPlain ? nameOf(name) : undefined;
}

/** The `a` of `a.b[c].d`. */
export function rootOf(node: ts.Expression): ts.Expression {
  const inner = withoutParentheses(node);
  return isAccess(inner) ? rootOf(inner.expression) : inner;
}

/** As in "Object.keys". It is empty for anything but names with dots between them. */
export function pathOf(node: ts.Node): string {
  if (ts.isIdentifier(node)) return nameOf(node);
  const start = ts.isPropertyAccessExpression(node) ? pathOf(node.expression) : '';
  return start === '' ? '' : `${start}.${nameOf((node as ts.PropertyAccessExpression).name)}`;
}

export function isCalled(node: ts.Node): boolean {
  const { parent } = node;
  return (ts.isCallExpression(parent) || ts.isNewExpression(parent)) && parent.expression === node;
}

/** Whether the script would throw if the node's value were undefined. */
export function isDereferenced(node: ts.Node): boolean {
  const outer = withParentheses(node);
  const { parent } = outer;
  if (ts.isNewExpression(parent) || ts.isForOfStatement(parent)) return parent.expression === outer;
  const goesOn = isAccess(parent) || ts.isCallExpression(parent);
  return goesOn && parent.expression === outer && parent.questionDotToken === undefined;
}

/** Whether the identifier stands for a variable, and is no key, label or declaration. */
export function isReference(node: ts.Identifier): boolean {
  const parent = node.parent as ts.Node &
    Partial<Record<'name' | 'propertyName' | 'label', ts.Node>>;
  if (ts.isShorthandPropertyAssignment(parent)) return true;
  return parent.name !== node && parent.propertyName !== node && parent.label !== node;
}

export const isLogical = (operator: ts.SyntaxKind): boolean =>
  operator === SyntaxKind.AmpersandAmpersandToken ||
  operator === SyntaxKind.BarBarToken ||
  operator === SyntaxKind.QuestionQuestionToken;

export const isEquality = (operator: ts.SyntaxKind): boolean =>
  operator >= SyntaxKind.EqualsEqualsToken && operator <= SyntaxKind.ExclamationEqualsEqualsToken;

export const isNegation = (node: ts.Node): node is ts.PrefixUnaryExpression =>
  ts.isPrefixUnaryExpression(node) && node.operator === SyntaxKind.ExclamationToken;

export const isNullish = (node: ts.Node): boolean =>
  node.kind === SyntaxKind.NullKeyword || ts.isVoidExpression(node) || pathOf(node) === 'undefined';

/** Whether the node is the condition of a branch or a loop, or is negated. */
export function isCondition(node: ts.Node): boolean {
  const { parent } = node;
  if (ts.isConditionalExpression(parent) || ts.isForStatement(parent))
    return parent.condition === node;
  if (ts.isIfStatement(parent) || ts.isWhileStatement(parent) || ts.isDoStatement(parent))
    return parent.expression === node;
  return isNegation(parent);
}

/** How the script changes the node: it gives it a value, updates it as `+=` does, or neither. */
export function changeOf(node: ts.Node): 'set' | 'update' | undefined {
  const { parent } = node;
  if (ts.isBinaryExpression(parent)) {
    const { kind } = parent.operatorToken;
    if (parent.left !== node || kind < SyntaxKind.FirstAssignment) return undefined;
    if (kind > SyntaxKind.LastAssignment) return undefined;
    const isConditional =
      kind >= SyntaxKind.BarBarEqualsToken && kind <= SyntaxKind.QuestionQuestionEqualsToken;
    return kind === SyntaxKind.EqualsToken || isConditional ? 'set' : 'update';
  }
  if (ts.isPrefixUnaryExpression(parent) || ts.isPostfixUnaryExpression(parent)) {
    const { operator } = parent;
    const steps = operator === SyntaxKind.PlusPlusToken || operator === SyntaxKind.MinusMinusToken;
    return steps ? 'update' : undefined;
  }
  if (ts.isForInStatement(parent) || ts.isForOfStatement(parent))
    return parent.initializer === node ? 'set' : undefined;
  const isPartOfPattern =
    ts.isParenthesizedExpression(parent) ||
    ts.isArrayLiteralExpression(parent) ||
    ts.isObjectLiteralExpression(parent) ||
    ts.isSpreadElement(parent) ||
    ts.isSpreadAssignment(parent) ||
    (ts.isPropertyAssignment(parent) && parent.initializer === node) ||
    (ts.isShorthandPropertyAssignment(parent) && parent.name === node);
  return isPartOfPattern ? changeOf(parent) : undefined;
}

export const functionAround = (node: ts.Node): ts.Node | undefined =>
  ts.findAncestor(node.parent, (one) => ts.isFunctionLike(one) || ts.isClassLike(one));

export const isFunctionValue = (node: ts.Node): node is ts.ArrowFunction | ts.FunctionExpression =>
  ts.isArrowFunction(node) || ts.isFunctionExpression(node);

export function isAsync(node: ts.FunctionLikeDeclaration): boolean {
  const hasWord = node.modifiers?.some(({ kind }) => kind === SyntaxKind.AsyncKeyword) === true;
  return hasWord && node.asteriskToken === undefined;
}

/** The name of the method that the node is the first argument of, as "map" for `rows.map(node)`. */
export function methodGiven(node: ts.Node): string | undefined {
  const { parent } = node;
  if (!ts.isCallExpression(parent) || parent.arguments[0] !== node) return undefined;
  return isAccess(parent.expression) ? keyOf(parent.expression) : undefined;
}

/** Whether the node is the test that is given to `filter` or one of its kin. */
export const isPredicate = (node: ts.Node): boolean =>
  isFunctionValue(node) && /^(?:filter|find\w*|some|every)$/.test(methodGiven(node) ?? '');
