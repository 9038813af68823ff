// Finds the variables that may share an object with one that the script changes in place. After
// `for (const row of rows) row[0] = +row[0]`, the type of `rows` is as doubtful as that of `row`.

import ts from 'typescript';

import { type Scopes, type Variable, wholeDeclarationOf } from './scopes.ts';
import { changeOf, isAccess, keyNamed, keyOf, rootOf, withoutParentheses } from './syntax.ts';

/** These methods give a new array, though its elements may be shared. */
const COPIERS = /^(?:map|flat|flatMap|filter|slice|concat|split|from|toSorted|toReversed)$/;

/** The script puts the values into the object that `target` names. */
export interface Store {
  target: ts.Expression;
  values: readonly ts.Node[];
}

type Call = ts.CallExpression | ts.NewExpression;

/** It is 0 for `a`, and 2 for `a.b[c]`. */
function depthOf(outer: ts.Expression): number {
  const node = withoutParentheses(outer);
  return isAccess(node) ? depthOf(node.expression) + 1 : 0;
}

function isNewObject(node: ts.Node): boolean {
  if (ts.isCallExpression(node))
    return isAccess(node.expression) && COPIERS.test(keyOf(node.expression) ?? '');
  return (
    ts.isArrayLiteralExpression(node) ||
    ts.isObjectLiteralExpression(node) ||
    ts.isNewExpression(node)
  );
}

/** The expression that an assignment or a loop takes the node's new value from. */
function assignedTo({ parent }: ts.Node): ts.Node {
  if (ts.isBinaryExpression(parent)) return parent.right;
  const isLoop = ts.isForOfStatement(parent) || ts.isForInStatement(parent);
  return isLoop ? parent.expression : assignedTo(parent);
}

export class Aliases {
  readonly found = new Set<Variable>();
  /** For each variable, the depth down to which its objects have been followed to their sources. */
  readonly #followed = new Map<Variable, number>();
  readonly #stores: Map<Variable | undefined, Store[]>;

  constructor(
    private readonly scopes: Scopes,
    stores: Store[],
    private readonly calls: Call[],
    private readonly isHosts: (node: ts.Expression) => boolean,
  ) {
    this.#stores = Map.groupBy(stores, ({ target }) => scopes.of(rootOf(target)));
  }

  /** Takes note that the script changes the object that the node names. */
  add(target: ts.Expression): void {
    const root = rootOf(target);
    const variable = this.scopes.of(root);
    if (variable === undefined) this.#addAllIn(root);
    else this.#follow(variable, depthOf(target));
  }

  #follow(variable: Variable, depth: number): void {
    if ((this.#followed.get(variable) ?? -1) >= depth) return;
    this.#followed.set(variable, depth);
    const sources = [
      ...variable.declarations.flatMap((one) => this.#sourcesOf(one)),
      ...variable.uses.filter((use) => changeOf(use) === 'set').map(assignedTo),
    ];
    const isWhole = depth === 0 && !variable.declarations.some(takesAPart);
    for (const source of sources) if (!isWhole || !isNewObject(source)) this.#addAllIn(source);
    // `groups[key].push(order)` changes a group, and the orders lie deeper than that.
    for (const { target, values } of this.#stores.get(variable) ?? []) {
      if (depthOf(target) < depth) for (const value of values) this.#addAllIn(value);
    }
  }

  /** Any variable in an expression may supply its value, except in a key or a call of the host. */
  #addAllIn(node: ts.Node): void {
    if (isAccess(node)) {
      this.#addAllIn(node.expression);
      return;
    }
    if (ts.isCallExpression(node) && this.isHosts(node.expression)) return;
    const variable = this.scopes.of(node);
    if (variable === undefined) {
      ts.forEachChild(node, (child) => {
        this.#addAllIn(child);
      });
    } else if (!this.isHosts(node as ts.Identifier)) {
      this.found.add(variable);
      this.#follow(variable, Infinity);
    }
  }

  #sourcesOf(declaration: ts.Node): ts.Node[] {
    const whole = wholeDeclarationOf(declaration);
    if (ts.isFunctionDeclaration(whole)) return whole.body ? [whole.body] : [];
    if (!ts.isParameter(whole) && !ts.isVariableDeclaration(whole)) return [];
    const first = whole.initializer ? [whole.initializer] : [];
    if (ts.isParameter(whole)) return [...first, ...this.#givenTo(whole)];
    const loop = whole.parent.parent;
    return ts.isForOfStatement(loop) ? [loop.expression] : first;
  }

  /** What the calls of a function, and the calls that it is passed to, may give its parameter. */
  #givenTo(parameter: ts.ParameterDeclaration): ts.Node[] {
    const code = parameter.parent;
    const isConstructor = ts.isConstructorDeclaration(code);
    const name = ts.getNameOfDeclaration(isConstructor ? code.parent : code);
    const variable = name && this.scopes.of(name);
    const key = keyNamed(name);
    const isCode = (outer: ts.Expression): boolean => {
      const node = withoutParentheses(outer);
      if (isAccess(node)) return key !== undefined && keyOf(node) === key;
      return node === code || (variable !== undefined && this.scopes.of(node) === variable);
    };
    return this.calls.flatMap(({ expression: callee, arguments: given = [] }) => {
      if (isCode(callee)) return [...given];
      if (!given.some(isCode)) return [];
      const others = given.filter((one) => !isCode(one));
      const isSum =
        isAccess(callee) && keyOf(callee) === 'reduce' && code.parameters[0] === parameter;
      return isSum && others.length > 0 ? others : [callee, ...others];
    });
  }
}

/** Whether the variable gets a part of its source, as in a pattern, a loop or a callback. */
const takesAPart = (declaration: ts.Node): boolean =>
  !ts.isVariableDeclaration(declaration) || ts.isForOfStatement(declaration.parent.parent);
