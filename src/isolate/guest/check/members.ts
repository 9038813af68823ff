// Finds the host functions that do not exist, and the properties that a result lacks.

import ts from 'typescript';

import { listed, nearest, onMissingFunction } from '../hints.ts';
import type { Absence, Lack } from './absence.ts';
import { Guard, type Guards } from './guards.ts';
import { missingAwait } from './promises.ts';
import { relativeOf, slipOf } from './spelling.ts';
import type { Problem, Subject } from './subject.ts';
import {
  changeOf,
  isAccess,
  isCalled,
  isDereferenced,
  keyNamed,
  keyNodeOf,
  keyOf,
  quote,
  withoutParentheses,
} from './syntax.ts';

/** The script reads the property `key` of `owner`, with a dot, with brackets or in a pattern. */
interface Read {
  node: ts.Node;
  owner: ts.Node;
  key: string;
  keyNode: ts.Node;
}

function readAt(node: ts.Node): Read | undefined {
  if (isAccess(node)) {
    const key = keyOf(node);
    if (key === undefined || key.startsWith('#') || changeOf(node) === 'set') return undefined;
    return { node, owner: node.expression, key, keyNode: keyNodeOf(node) };
  }
  if (!ts.isBindingElement(node) || !ts.isObjectBindingPattern(node.parent)) return undefined;
  const keyNode = node.propertyName ?? node.name;
  const key = node.dotDotDotToken ? undefined : keyNamed(keyNode);
  return key === undefined ? undefined : { node, owner: node.parent, key, keyNode };
}

/** The expression that a pattern takes apart, or else the owner itself. */
function sourceOf(owner: ts.Node): ts.Node {
  const { parent } = owner;
  const isPattern = ts.isObjectBindingPattern(owner) && ts.isVariableDeclaration(parent);
  return (isPattern ? parent.initializer : undefined) ?? owner;
}

export class Members {
  constructor(
    private readonly subject: Subject,
    private readonly absence: Absence,
    private readonly guards: Guards,
  ) {}

  check(node: ts.Node): Problem | undefined {
    if (ts.isCallExpression(node)) return this.#checkCallee(node.expression);
    if (ts.isForOfStatement(node)) return this.#checkLoop(node.expression);
    const read = readAt(node);
    const lack = read && this.absence.lackOf(read.owner, read.key);
    if (read === undefined || lack === undefined || !this.#isWrong(read, lack)) return undefined;
    if (lack.kind === 'promise') return missingAwait(this.subject, sourceOf(read.owner));
    return { node: read.keyNode, message: this.#describe(read, lack) };
  }

  #checkCallee(callee: ts.Expression): Problem | undefined {
    const [type, another] = this.subject.typesAt(callee);
    const declared = type && !another ? this.subject.declaredAs(type) : undefined;
    if (declared?.kind !== 'namespace') return undefined;
    const message = `${declared.path} is not a function. ${this.#functionAdvice(declared.path)}`;
    return { node: callee, message };
  }

  /** Only a loop over the call itself is judged, since a script may test or change a variable first. */
  #checkLoop(source: ts.Expression): Problem | undefined {
    const { subject } = this;
    const node = withoutParentheses(source);
    const call = ts.isAwaitExpression(node) ? node.expression : node;
    if (subject.hostFunctionOf(call) === undefined) return undefined;
    const [type, another] = subject.typesAt(node);
    const declared = type && !another ? subject.declaredAs(type) : undefined;
    if (declared?.kind !== 'result' || !declared.isClosed) return undefined;
    const advice = declared.keys.length === 0 ? '' : ` It has: ${listed(declared.keys)}.`;
    return {
      node,
      message: `${quote(node)} is an object, which for...of cannot loop over.${advice}`,
    };
  }

  #isWrong({ node, owner, key }: Read, lack: Lack): boolean {
    const { changes, job } = this.subject;
    const isHosts = lack.kind === 'namespace' || lack.kind === 'function';
    const guard = this.guards.ofProperty(node, key, isHosts ? owner : undefined);
    if (guard === Guard.Probe || this.guards.hasUnfollowedTypeTest(owner)) return false;
    if (lack.kind === 'promise') return true;
    const slip = slipOf(key, lack.keys);
    const isSlip = slip !== undefined;
    // The type of a session's array leaves out what a script has added to it, such as `rows.filters`.
    if (lack.kind === 'sample' && lack.title !== '' && slip !== 'length' && !isCalled(node))
      return false;
    if (!isSlip && isDereferenced(node) && this.guards.isTried(node)) return false;
    if (isHosts) return guard === Guard.None;
    // `paid ? { ...order, receipt } : order` may have the type of `order` alone.
    if (changes.keysBesideSpread.has(key) && !isSlip) return false;
    // `order.totl ?? 0` is always 0, but `user.first_name ?? user.firstName` tries two spellings.
    if (guard === Guard.Fallback)
      return lack.isCertain && this.absence.unusedSlipOf(key, lack) !== undefined;
    // An earlier script of the session may have added a method to a prototype.
    const mayBeAdded = job.inSession && lack.kind === 'built-in' && isCalled(node);
    return isSlip || (lack.isCertain && !mayBeAdded);
  }

  #functionAdvice(path: string): string {
    const { functionNames: functions, modules } = this.subject.job;
    return onMissingFunction(path, { functions, modules, source: '' }) ?? '';
  }

  #describe(read: Read, { kind, title, keys }: Lack): string {
    const { owner, key } = read;
    if (kind === 'namespace')
      return `${title}.${key} does not exist. ${this.#functionAdvice(`${title}.${key}`)}`;
    if (kind === 'function')
      return `${title}.${key} does not exist. ${title} is a function: call it, as in ${title}(...).`;
    const source = sourceOf(owner);
    const name = ts.isObjectBindingPattern(source) ? 'The value' : quote(source);
    if (kind === 'nothing')
      return `${name} has no property ${key}, because the function returns nothing. Do not use its result.`;
    const meant = slipOf(key, keys);
    const problem = `${name} ${title && `is ${title}, which `}has no property ${key}.`;
    if (meant !== undefined) return `${problem} Did you mean ${meant}?`;
    if (kind === 'built-in') return `${problem} ${this.#builtInAdvice(read, name, title)}`;
    const like = relativeOf(key, keys) ?? nearest(key, keys);
    const all = keys.length === 0 ? 'It has no properties.' : `It has: ${listed(keys)}.`;
    return `${problem} ${like === undefined ? '' : `Did you mean ${like}? `}${all}`;
  }

  #builtInAdvice({ node, owner, key }: Read, name: string, title: string): string {
    const { subject } = this;
    const elements = subject.typesAt(owner).flatMap((type) => subject.elementsOf(type) ?? []);
    if (elements.some((type) => type.getProperty(key) !== undefined))
      return `Read it from an element, as in ${name}[0].${key}.`;
    if (key === 'then' || key === 'catch') return 'It is not a promise; use the value itself.';
    const given = isCalled(node)
      ? (node.parent as ts.CallExpression | ts.NewExpression).arguments
      : undefined;
    const call = `${key}(${given?.map(quote).join(', ') ?? ''})`;
    if (title === 'a string' && key in Date.prototype) return `Write new Date(${name}).${call}.`;
    if (title === 'a string' && key in Number.prototype) return `Write Number(${name}).${call}.`;
    return title === 'an AsyncIterable' ? 'Read it with for await.' : `Use it as ${title}.`;
  }
}
