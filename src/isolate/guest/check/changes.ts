// Finds what a script adds to its objects or changes in them, which no declared type can show.

import ts from 'typescript';

import { Aliases, type Store } from './aliases.ts';
import type { Job } from './job.ts';
import type { Scopes, Variable } from './scopes.ts';
import {
  type Access,
  changeOf,
  functionAround,
  isAccess,
  isEquality,
  keyNamed,
  keyOf,
  methodGiven,
  pathOf,
  rootOf,
  visitAll,
  withoutParentheses,
} from './syntax.ts';

/** These put their other arguments into their first. */
const DEFINERS =
  /^(?:Object\.(?:assign|definePropert(?:y|ies)|setPrototypeOf)|Reflect\.(?:set|defineProperty|setPrototypeOf))$/;
/** These methods put their arguments into a collection. */
const FILLERS = /^(?:push|unshift|splice|fill|set|add)$/;

export class Changes {
  /** The names of the properties that the script may set on an object that it did not make. */
  readonly properties = new Set<string>();
  /** The keys that stand beside a spread, as `b` does in `{ ...a, b }`. */
  readonly keysBesideSpread = new Set<string>();
  /** The names that the script sets on the global object. */
  readonly globals = new Set<string>();
  /** The variables whose contents the script changes. */
  readonly containers = new Set<Variable>();
  /** The script may set properties whose names it computes, on an object that it did not make. */
  setsAnyProperty = false;
  /** The script may make globals whose names do not appear in it. */
  setsAnyGlobal = false;
  /** The script deletes a property somewhere. */
  deletes = false;
  readonly #scopes: Scopes;
  readonly #job: Job;
  /** The changes in place that `properties` does not account for. */
  readonly #changed: ts.Expression[] = [];
  readonly #stores: Store[] = [];

  constructor(file: ts.SourceFile, scopes: Scopes, job: Job) {
    this.#scopes = scopes;
    this.#job = job;
    const calls: (ts.CallExpression | ts.NewExpression)[] = [];
    const strings: string[] = [];
    visitAll(file, (node) => {
      if (ts.isCallExpression(node) || ts.isNewExpression(node)) calls.push(node);
      if (isAccess(node) && changeOf(node) === 'set') this.#onSet(node);
      else if (isAccess(node) && changeOf(node) && keyOf(node) === undefined)
        this.#addContainer(node.expression);
      else if (ts.isCallExpression(node)) this.#onCall(node);
      else if (ts.isObjectLiteralExpression(node)) this.#onLiteral(node);
      else if (ts.isStringLiteralLike(node)) strings.push(node.text);
      else if (this.#isGlobalObject(node)) this.#onGlobalObject(node);
      else if (ts.isDeleteExpression(node)) this.deletes = true;
      else if (ts.isImportDeclaration(node)) this.setsAnyGlobal ||= !node.importClause;
    });
    const aliases = new Aliases(scopes, this.#stores, calls, (node) => this.#isHosts(node));
    for (const target of this.#changed) aliases.add(target);
    for (const variable of aliases.found) {
      const isBuiltIn = variable.declarations.length === 0 && variable.name in globalThis;
      if (!isBuiltIn) this.containers.add(variable);
    }
    // A computed name usually comes from a string in the script.
    if (this.setsAnyProperty) for (const text of strings) this.properties.add(text);
    if (scopes.globals.has('eval') || scopes.globals.get('Function')?.uses.some(makesCode))
      this.setsAnyGlobal = this.setsAnyProperty = true;
  }

  #isGlobalObject(node: ts.Node): boolean {
    if (ts.isIdentifier(node)) return /^(?:globalThis|self|global)$/.test(this.#globalName(node));
    if (node.kind !== ts.SyntaxKind.ThisKeyword) return false;
    // In sloppy mode, a plain call gives a function the global object as its `this`.
    const owner = ts.findAncestor(
      node,
      (one) => ts.isClassLike(one) || (ts.isFunctionLike(one) && !ts.isArrowFunction(one)),
    );
    return (
      owner !== undefined && (ts.isFunctionDeclaration(owner) || ts.isFunctionExpression(owner))
    );
  }

  #globalName(node: ts.Node): string {
    const variable = this.#scopes.of(node);
    return variable?.declarations.length === 0 ? variable.name : '';
  }

  #isHosts(node: ts.Expression): boolean {
    return Object.hasOwn(this.#job.functions, this.#globalName(rootOf(node)));
  }

  #onGlobalObject(node: ts.Node): void {
    const { parent } = node;
    if (isAccess(parent) && parent.expression === node) {
      if (changeOf(parent) === undefined) return;
      const key = keyOf(parent);
      if (key === undefined) this.setsAnyGlobal = true;
      else this.globals.add(key);
      return;
    }
    const operator = ts.isBinaryExpression(parent) ? parent.operatorToken.kind : undefined;
    const onlyLooks =
      ts.isTypeOfExpression(parent) ||
      (operator !== undefined && (isEquality(operator) || operator === ts.SyntaxKind.InKeyword));
    this.setsAnyGlobal ||= !onlyLooks;
  }

  /** Whether the node names an object that the script made, and so is no result of a call. */
  #isOwn(node: ts.Expression): boolean {
    if (node.kind === ts.SyntaxKind.ThisKeyword)
      return ts.findAncestor(node, ts.isClassLike) !== undefined;
    const declaration = this.#scopes.fixedDeclarationOf(node);
    if (declaration !== undefined && ts.isParameter(declaration)) {
      const step = declaration.parent;
      if (step.parameters[0] !== declaration || methodGiven(step) !== 'reduce') return false;
      const first = (step.parent as ts.CallExpression).arguments[1];
      return first !== undefined && this.#isOwn(first);
    }
    const value = withoutParentheses(this.#scopes.fixedValueOf(node) ?? node);
    return (
      ts.isObjectLiteralExpression(value) ||
      ts.isArrayLiteralExpression(value) ||
      (ts.isNewExpression(value) && this.#globalName(value.expression) !== '') ||
      (ts.isCallExpression(value) && pathOf(value.expression) === 'Object.create')
    );
  }

  #addContainer(node: ts.Expression): void {
    this.#changed.push(node);
    const variable = this.#scopes.of(rootOf(node));
    if (variable !== undefined && !this.#isGlobalObject(rootOf(node)))
      this.containers.add(variable);
  }

  #onSet(access: Access): void {
    const target = withoutParentheses(access.expression);
    const key = keyOf(access);
    const isOwn = this.#isOwn(target);
    if (ts.isBinaryExpression(access.parent))
      this.#stores.push({ target, values: [access.parent.right] });
    if (isOwn || key === undefined || this.#globalName(rootOf(target)) !== '')
      this.#addContainer(target);
    if (isOwn) return;
    if (key === undefined) this.setsAnyProperty = true;
    else this.properties.add(key);
  }

  #onCall(call: ts.CallExpression): void {
    const { expression: callee, arguments: given } = call;
    if (callee.kind === ts.SyntaxKind.ImportKeyword) this.setsAnyGlobal = true;
    if (!isAccess(callee) || given[0] === undefined) return;
    if (DEFINERS.test(pathOf(callee))) {
      this.#addContainer(given[0]);
      this.#stores.push({ target: given[0], values: given.slice(1) });
      if (this.#isOwn(given[0])) return;
      this.setsAnyProperty = true;
      for (const source of given.slice(1)) addKeys(source, this.properties);
    } else if (FILLERS.test(keyOf(callee) ?? '')) {
      // A host function such as `kv.set` changes nothing in the script.
      if (this.#isHosts(callee)) return;
      this.#stores.push({ target: callee.expression, values: given });
      if (!this.#fillsNewArray(callee)) this.#addContainer(callee.expression);
    }
  }

  /** TypeScript follows each `push` to a new array, but only within the function that made it. */
  #fillsNewArray(callee: Access): boolean {
    const value = this.#scopes.fixedValueOf(callee.expression);
    if (value === undefined || !ts.isArrayLiteralExpression(value)) return false;
    const isNear = functionAround(value) === functionAround(callee);
    return isNear && value.elements.length === 0 && keyOf(callee) === 'push';
  }

  #onLiteral(literal: ts.ObjectLiteralExpression): void {
    if (literal.properties.some(ts.isSpreadAssignment)) addKeys(literal, this.keysBesideSpread);
  }
}

const makesCode = ({ parent }: ts.Node): boolean =>
  ts.isCallExpression(parent) || ts.isNewExpression(parent);

function addKeys(node: ts.Expression, keys: Set<string>): void {
  for (const { name } of ts.isObjectLiteralExpression(node) ? node.properties : []) {
    const key = keyNamed(name);
    if (key !== undefined) keys.add(key);
  }
}
