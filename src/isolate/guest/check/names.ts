// Finds the names that a script uses and nothing defines.

import ts from 'typescript';

import { nodeModuleName } from '../node/module-names.ts';
import {
  listed,
  missingModuleText,
  nearest,
  onAbsentGlobal,
  whatThereIs,
  type World,
} from '../hints.ts';
import { type Absence, BUILT_INS } from './absence.ts';
import type { Guards } from './guards.ts';
import { isSlip, slipOf } from './spelling.ts';
import type { Problem, Subject } from './subject.ts';
import {
  changeOf,
  isAccess,
  isCalled,
  isDereferenced,
  isFunctionValue,
  keyNamed,
  keyOf,
  nameOf,
  rootOf,
  visitAll,
} from './syntax.ts';

const lastOf = (name: string): string => name.slice(name.lastIndexOf('.') + 1);

/** The name that a top-level function or class is kept under, if the node is one. */
function holderOf(node: ts.Node): string | undefined {
  if (ts.isFunctionDeclaration(node) || ts.isClassDeclaration(node)) return node.name?.text;
  if (!isFunctionValue(node) && !ts.isMethodDeclaration(node) && !ts.isClassExpression(node))
    return undefined;
  let { parent } = node as ts.Node;
  while (ts.isObjectLiteralExpression(parent) || ts.isPropertyAssignment(parent))
    parent = parent.parent;
  if (ts.isVariableDeclaration(parent)) return keyNamed(parent.name);
  if (!ts.isBinaryExpression(parent) || changeOf(parent.left) !== 'set') return undefined;
  const name = isAccess(parent.left) ? keyOf(parent.left) : keyNamed(parent.left);
  // A run calls the function that is the script's value.
  return name?.startsWith('$runsdk') ? undefined : name;
}

export class Names {
  readonly #world: World;
  readonly #reported = new Set<string>();
  #unused: ts.Node[] | undefined;

  constructor(
    private readonly subject: Subject,
    private readonly absence: Absence,
    private readonly guards: Guards,
  ) {
    const { functionNames, modules, body } = subject.job;
    this.#world = { functions: functionNames, modules, source: body };
  }

  /** Unlike an `import`, a `require` fails only when it is reached, which may be after a write. */
  checkRequire(node: ts.Node): Problem | undefined {
    const { scopes, job } = this.subject;
    if (!ts.isCallExpression(node) || !ts.isIdentifier(node.expression) || job.hasLoader)
      return undefined;
    const [specifier] = node.arguments;
    const isBuiltIn =
      nameOf(node.expression) === 'require' &&
      scopes.of(node.expression)?.declarations.length === 0 &&
      !this.absence.given.has('require') &&
      !Object.hasOwn(job.functions, 'require');
    if (!isBuiltIn || specifier === undefined || !ts.isStringLiteralLike(specifier))
      return undefined;
    const name = specifier.text.replace(/^\.\//, '');
    const isOffered = job.modules.some((one) => name === one || name.startsWith(`${one}/`));
    if (isOffered || nodeModuleName(name) !== undefined || this.guards.isTried(node))
      return undefined;
    return { node, message: missingModuleText(name, true, this.#world) };
  }

  check(node: ts.Node): Problem | undefined {
    const name = this.absence.undefinedNameAt(node);
    if (name === undefined || this.#reported.has(name) || this.guards.isNameTested(name))
      return undefined;
    // To read a missing property of the global object gives undefined.
    if (isAccess(node) && !isDereferenced(node)) return undefined;
    if (this.subject.job.inSession && this.#isForLater(node)) return undefined;
    const near = [
      ...this.subject.scopes.namesAt(node).filter((one) => !one.startsWith('$runsdk')),
      ...this.absence.given,
      ...Object.getOwnPropertyNames(this.subject.job.functions),
    ];
    const slip = slipOf(name, near);
    if (this.guards.isRuledOut(node) || (slip === undefined && this.guards.isTried(node)))
      return undefined;
    this.#reported.add(name);
    return { node, message: `${name} is not defined. ${this.#advice(node, name, near, slip)}` };
  }

  #advice(node: ts.Node, name: string, near: string[], slip: string | undefined): string {
    const { scopes, job } = this.subject;
    if (scopes.variables.some((one) => one.name === name && one.declarations.length > 0))
      return 'It is declared inside another block or function. Declare it before that block.';
    const instead = onAbsentGlobal(name, this.#world);
    if (instead !== undefined) return instead;
    const meant =
      slip ??
      slipOf(name, BUILT_INS) ??
      job.functionNames.find((one) => isCalled(node) && isSlip(name, lastOf(one))) ??
      nearest(name, name.length > 3 ? near : []) ??
      nearest(name, job.functionNames);
    if (meant !== undefined) return `Did you mean ${meant}?`;
    if (changeOf(node) !== undefined) return `Declare it first, as in \`let ${name}\`.`;
    const call = ts.findAncestor(node, (one) => !isAccess(one.parent));
    if (
      call &&
      isCalled(call) &&
      ts.isAwaitExpression(call.parent.parent) &&
      rootOf(call as ts.Expression) === node
    )
      return whatThereIs(this.#world);
    const variables = job.variables.map(([one]) => one);
    return variables.length > 0
      ? `Declare it, or use one of the session's variables: ${listed(variables)}.`
      : 'Declare it before you use it. The input is in `input`.';
  }

  /** Whether the node is in a function that only a later script of the session can call. */
  #isForLater(node: ts.Node): boolean {
    this.#unused ??= this.#findUnused();
    const unused = this.#unused;
    return ts.findAncestor(node, (one) => unused.includes(one)) !== undefined;
  }

  #findUnused(): ts.Node[] {
    const held = new Map<string, ts.Node[]>();
    const used = new Set<string>();
    const noteUse = (node: ts.Node): void => {
      const isRead = (one: ts.Node): boolean => changeOf(one) === undefined;
      if (isAccess(node) && isRead(node)) used.add(keyOf(node) ?? '');
      const isUse = ts.isIdentifier(node) && this.subject.scopes.of(node)?.uses.includes(node);
      if (isUse === true && isRead(node)) used.add(nameOf(node));
    };
    const sort = (node: ts.Node): void => {
      const holder = holderOf(node);
      if (holder !== undefined) return void held.set(holder, [...(held.get(holder) ?? []), node]);
      if (ts.isFunctionLike(node)) return visitAll(node, noteUse);
      noteUse(node);
      ts.forEachChild(node, sort);
    };
    sort(this.subject.body);
    for (const name of used) {
      for (const node of held.get(name) ?? []) visitAll(node, noteUse);
      held.delete(name);
    }
    return [...held.values()].flat();
  }
}
