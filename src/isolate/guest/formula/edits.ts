// The changes to the text of a formula or its helpers, and the scope that the new code reads.

import type { AnyNode } from 'acorn';

import { type Blank, blank, type Changed, insert, type Insertion } from '../source/text.ts';
import { tools } from './lent.ts';
import type { Row } from './row.ts';
import type { Tree } from './tree.ts';

/** The global through which rewritten code reaches its Scope. */
export const SCOPE = '$runsdk';

/** What the rewritten code reads. It also gains a member for each Use and each check. */
export interface Scope extends Record<string, unknown> {
  row: Row;
  helpers: unknown;
}

type Check = (...given: never[]) => unknown;

export class Edits {
  readonly #blanks: Blank[] = [];
  /** Of those at one offset, the outer one comes first. Each that closes is the same `)`. */
  readonly #insertions: Insertion[] = [];
  #calls = 0;

  constructor(
    private readonly tree: Tree,
    readonly scope: Scope,
    private readonly prefix: string,
  ) {}

  /** Makes the function a member of the scope, and gives its name. */
  name(check: Check): string {
    const name = `${this.prefix}${this.#calls++}`;
    this.scope[name] = check;
    return name;
  }

  insert(offset: number, text: string): void {
    this.#insertions.push([offset, text]);
  }

  /** The filler must not be longer than what it replaces. */
  overwrite(start: number, end: number, filler = ''): void {
    this.#blanks.push([start, end, filler]);
  }

  replace(node: AnyNode, member: string): void {
    this.overwrite(tools.startOf(node), tools.endOf(node));
    this.insert(tools.startOf(node), `${SCOPE}.${member}`);
  }

  replaceSignAfter(node: AnyNode, length: number, sign: string): void {
    const at = this.tree.signAfter(node);
    this.overwrite(at, at + length, sign);
  }

  /** Puts `opening` before the node, or at `start`, and a `)` after the node. */
  surround(node: AnyNode, opening: string, start = tools.startOf(node)): void {
    this.insert(start, opening);
    this.insert(tools.endOf(node), ')');
  }

  /** Makes the node's text the arguments of `check`. */
  pass(node: AnyNode, check: Check): void {
    this.surround(node, ` ${SCOPE}.${this.name(check)}(`);
    if (node.type === 'SequenceExpression') this.surround(node, '(');
  }

  applyTo({ code, layers }: Changed): Changed {
    this.#blanks.sort((a, b) => a[0] - b[0]);
    return insert({ code: blank(code, this.#blanks), layers }, this.#insertions);
  }
}
