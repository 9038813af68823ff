// Puts a way to its meaning before each name of a formula, so that no global has to change: `qty`
// becomes `$runsdk.number.qty`. The text keeps its lines, and positions lead back to the source.

import type { AnyNode, CallExpression, Identifier } from 'acorn';

import type { Changed } from '../source/text.ts';
import { Checks } from './checks.ts';
import { Edits, SCOPE, type Scope } from './edits.ts';
import { readerOf } from './fields.ts';
import type { Helpers } from './helpers.ts';
import { tools } from './lent.ts';
import { Meanings, type Names } from './meanings.ts';
import { ROUNDS } from './spreadsheet.ts';
import { keyOf, Tree } from './tree.ts';
import type { Use, Uses } from './uses.ts';

/** Takes the rewriting out of a message in which V8 quotes the code. */
export function asWritten(message: string): string {
  return message.replace(/\$runsdk\.\w+(?:\(\.\.\.\))?\./g, '');
}

class Binder {
  constructor(
    private readonly meanings: Meanings,
    private readonly edits: Edits,
  ) {}

  add(node: AnyNode, uses: Uses): void {
    const field = this.meanings.fieldOf(node);
    if (field !== undefined) this.#readField(node, field, uses.useOf(node));
    else if (this.meanings.isChoice(node)) this.#choose(node as CallExpression);
    else if (node.type === 'Identifier') this.#bind(node);
  }

  #bind(use: Identifier): void {
    const { tree } = this.meanings;
    const meaning = this.meanings.of(use);
    if (meaning === 'helper') this.#readFrom('helpers', use);
    if (
      meaning === 'sheet' &&
      !(tree.roleOf(use) === 'callee' && this.meanings.isChoice(tree.parentOf(use)))
    )
      this.#readFrom('sheet', use);
    if (meaning !== 'column' || this.meanings.names.fields) return;
    const member = use.name === 'input' ? tree.memberOf(use) : undefined;
    this.#readFrom(member ? `${this.edits.name(this.#inputWith(keyOf(member)))}()` : 'row', use);
  }

  /** Beside a column `input`, `input.key` reads the row, unless only the column has that key. */
  #inputWith(key: string | undefined): () => object {
    return () => {
      const { row } = this.edits.scope;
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
    this.edits.insert(tools.startOf(use), `${key}${SCOPE}.${owner}.`);
  }

  #readField(node: AnyNode, field: string, use: Use): void {
    const { scope } = this.edits;
    const readers = (scope[use] ??= {});
    const get = readerOf(scope, field, use);
    if (!Object.hasOwn(readers, field)) Object.defineProperty(readers, field, { get });
    if (node.type === 'MemberExpression') this.edits.replace(node.object, use);
    else this.#readFrom(use, node as Identifier);
  }

  #choose(call: CallExpression): void {
    this.edits.replace(
      call.callee,
      this.edits.name((chosen: unknown) => chosen),
    );
    call.arguments.forEach((argument, i) => {
      this.edits.surround(argument, '(');
      if (i < 2) this.edits.replaceSignAfter(argument, 1, i === 0 ? '?' : ':');
    });
  }
}

function rewritten(text: Changed, meanings: Meanings, edits: Edits, isDecimal: boolean): Changed {
  const checks = new Checks(meanings, edits, isDecimal);
  const binder = new Binder(meanings, edits);
  for (const node of meanings.tree.nodes) {
    checks.add(node);
    binder.add(node, checks.uses);
  }
  return edits.applyTo(text);
}

/** Also adds to `scope` what the new code needs. */
export function rewrite(text: Changed, meanings: Meanings, scope: Scope): Changed {
  const mayRound = [...meanings.tree.free].some((use) => {
    const meaning = meanings.of(use);
    return meaning === 'helper' || (meaning === 'sheet' && ROUNDS.test(use.name));
  });
  return rewritten(text, meanings, new Edits(meanings.tree, scope, 'call'), mayRound);
}

/** Gives the helpers the same operators as the formula that uses them. */
export function rewriteHelpers(helpers: Helpers, names: Names, scope: Scope): Changed {
  const statements = tools.parseBody(helpers.code);
  if (!Array.isArray(statements)) return helpers;
  const tree = new Tree(helpers.code, statements);
  const none = new Set<string>();
  // Only their imports are free here, and those are read as they are written, like globals.
  const imported = Object.fromEntries(helpers.imported.map((name) => [name, undefined]));
  const meanings = new Meanings(tree, {
    ...names,
    fields: names.fields && none,
    columns: none,
    helpers: none,
    globals: { ...names.globals, ...imported },
  });
  return rewritten(helpers, meanings, new Edits(tree, scope, 'inHelper'), true);
}
