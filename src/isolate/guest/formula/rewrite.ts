// Puts a way to its meaning before each name of a formula, so that no global has to change: `qty`
// becomes `$runsdk.number.qty`. The text keeps its lines, and positions lead back to the source.

import type { AnyNode, BinaryExpression, CallExpression, Identifier } from 'acorn';

import { type Blank, blank, type Changed, insert, type Insertion } from '../source/text.ts';
import { add, comparable, type Operand, operand, readerOf, type Row } from './fields.ts';
import { tools } from './lent.ts';
import type { Meanings } from './meanings.ts';
import { keyOf } from './tree.ts';
import { ARITHMETIC, ORDERING, Uses } from './uses.ts';

/** The global through which rewritten code reaches its Scope. */
export const SCOPE = '$runsdk';
const MAX_NAME = 60;

/** What the rewritten code reads. It also gains a member for each Use and each checked operator. */
export interface Scope extends Record<string, unknown> {
  row: Row;
  helpers: unknown;
}

const ORDERINGS: Record<string, (a: number, b: number) => boolean> = {
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
};

/** Takes the rewriting out of a message in which V8 quotes the code. */
export function asWritten(message: string): string {
  return message.replace(/\$runsdk\.\w+(?:\(\.\.\.\))?\./g, '');
}

class Rewriter {
  readonly blanks: Blank[] = [];
  /** Of those at one offset, the outer one comes first. Each that closes is the same `)`. */
  readonly insertions: Insertion[] = [];
  readonly #uses: Uses | undefined;
  #calls = 0;

  constructor(
    private readonly meanings: Meanings,
    private readonly scope: Scope,
  ) {
    this.#uses = meanings.names.fields && new Uses(meanings);
    for (const node of meanings.tree.nodes) {
      if (this.#uses) this.#check(node, this.#uses);
      if (meanings.isChoice(node)) this.#choose(node as CallExpression);
      if (node.type === 'Identifier') this.#bind(node);
    }
  }

  #bind(use: Identifier): void {
    const { tree } = this.meanings;
    const meaning = this.meanings.of(use);
    if (meaning === 'helper') this.#readFrom('helpers', use);
    if (meaning === 'sheet' && !this.meanings.isChoice(tree.parentOf(use)))
      this.#readFrom('sheet', use);
    if (meaning !== 'column' || this.#uses) return;
    const member = use.name === 'input' ? tree.memberOf(use) : undefined;
    this.#readFrom(member ? `${this.#name(this.#inputWith(keyOf(member)))}()` : 'row', use);
  }

  /** Beside a column `input`, `input.key` reads the row, unless only the column has that key. */
  #inputWith(key: string | undefined): () => object {
    return () => {
      const { row } = this.scope;
      const inColumn = key !== undefined && !Object.hasOwn(row, key) && key in Object(row.input);
      return inColumn ? row : { input: row };
    };
  }

  #readFrom(owner: string, use: Identifier): void {
    const parent = this.meanings.tree.parentOf(use);
    const holder =
      parent?.type === 'AssignmentPattern' ? this.meanings.tree.parentOf(parent) : parent;
    const isShorthand =
      holder?.type === 'Property' && holder.shorthand && holder.start === use.start;
    const key = isShorthand ? `[${JSON.stringify(use.name)}]: ` : '';
    this.insertions.push([tools.startOf(use), `${key}${SCOPE}.${owner}.`]);
  }

  #replace(node: AnyNode, member: string): void {
    this.blanks.push([tools.startOf(node), tools.endOf(node)]);
    this.insertions.push([tools.startOf(node), `${SCOPE}.${member}`]);
  }

  /** Gives the name of a new member of the scope. */
  #name(check: (...given: never[]) => unknown): string {
    const name = `call${this.#calls++}`;
    this.scope[name] = check;
    return name;
  }

  #pass(node: AnyNode, check: (...given: never[]) => unknown, before = ''): void {
    const opening = ` ${SCOPE}.${this.#name(check)}(${before}`;
    this.insertions.push([tools.startOf(node), opening], [tools.endOf(node), ')']);
  }

  #replaceSignAfter(node: AnyNode, length: number, sign: string): void {
    const at = this.meanings.tree.signAfter(node);
    this.blanks.push([at, at + length, sign]);
  }

  #choose(call: CallExpression): void {
    this.#replace(
      call.callee,
      this.#name((chosen: unknown) => chosen),
    );
    call.arguments.forEach((argument, i) => {
      this.insertions.push([tools.startOf(argument), '('], [tools.endOf(argument), ')']);
      if (i < 2) this.#replaceSignAfter(argument, 1, i === 0 ? '?' : ':');
    });
  }

  #operandOf(node: AnyNode, uses: Uses): Operand {
    const name = this.meanings.fieldOf(node) ?? this.meanings.tree.textOf(node).slice(0, MAX_NAME);
    return { name, isField: uses.kindOf(node) === 'field' };
  }

  #adding(leftNode: AnyNode, rightNode: AnyNode, uses: Uses): (a: unknown, b: unknown) => unknown {
    const left = this.#operandOf(leftNode, uses);
    const right = this.#operandOf(rightNode, uses);
    return (a, b) =>
      typeof a === 'number' && typeof b === 'number' ? a + b : add(left, right, a, b);
  }

  #check(node: AnyNode, uses: Uses): void {
    const field = this.meanings.fieldOf(node);
    if (field !== undefined) {
      const use = uses.useOf(node);
      const readers = (this.scope[use] ??= {});
      const get = readerOf(this.scope, field, use);
      if (!Object.hasOwn(readers, field)) Object.defineProperty(readers, field, { get });
      if (node.type === 'MemberExpression') this.#replace(node.object, use);
      else this.#readFrom(use, node as Identifier);
    } else if (node.type === 'Identifier' || node.type === 'MemberExpression') {
      const parent = this.meanings.tree.parentOf(node);
      if (parent?.type !== 'BinaryExpression' || !ARITHMETIC.test(parent.operator)) return;
      const { name } = this.#operandOf(node, uses);
      this.#pass(node, (given: unknown) => operand(name, given));
    } else if (node.type === 'BinaryExpression') {
      this.#checkOperator(node, uses);
    } else if (node.type === 'AssignmentExpression' && node.operator === '+=') {
      const { left, right } = node;
      if (left.type !== 'Identifier' || this.meanings.of(left) || uses.kindOf(right) === 'text')
        return;
      this.#replaceSignAfter(left, 1, ' ');
      this.#pass(right, this.#adding(left, right, uses), `${left.name}, `);
    }
  }

  #checkOperator(node: BinaryExpression, uses: Uses): void {
    const { operator } = node;
    if (operator === '+') {
      if (uses.kindOf(node) === 'number' || uses.kindOf(node) === 'text') return;
      this.#pass(node, this.#adding(node.left, node.right, uses));
    } else {
      if (!ORDERING.test(operator)) return;
      const left = this.#operandOf(node.left, uses);
      const right = this.#operandOf(node.right, uses);
      if (!left.isField && !right.isField) return;
      const holds = ORDERINGS[operator] as (a: unknown, b: unknown) => boolean;
      this.#pass(node, (a: unknown, b: unknown) =>
        holds(comparable(left, a, b), comparable(right, b, a)),
      );
    }
    this.#replaceSignAfter(node.left, operator.length, ',');
  }
}

/** Also adds to `scope` what the new code needs. */
export function rewrite({ code, layers }: Changed, meanings: Meanings, scope: Scope): Changed {
  const { blanks, insertions } = new Rewriter(meanings, scope);
  blanks.sort((a, b) => a[0] - b[0]);
  return insert({ code: blank(code, blanks), layers }, insertions);
}
