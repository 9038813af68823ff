// The row as a formula with fields sees it, and the test of whether a value came from that row.

import { define } from '../values/primordials.ts';

export type Row = Record<string, unknown>;

let current: Row = {};
/** The texts and dates of the current row, at any depth. They are gathered on first use. */
let contents: Set<unknown> | undefined;

/** Calls `visit` with each member of the lists and plain objects in `start`. */
function walk(start: object, visit: (owner: Row, key: string) => void): void {
  const owners = new Set([start]);
  for (const owner of owners) {
    if (!Array.isArray(owner) && Object.getPrototypeOf(owner) !== Object.prototype) continue;
    for (const key of Object.keys(owner)) {
      visit(owner as Row, key);
      const member = (owner as Row)[key];
      if (typeof member === 'object' && member !== null) owners.add(member);
    }
  }
}

function blankNaN(owner: Row, key: string): void {
  if (Number.isNaN(owner[key])) owner[key] = null;
}

/** Starts on a row. Keeps only its fields, and turns NaN, a data frame's empty cell, into null. */
export function enterRow(input: Row, fields: ReadonlySet<string>): Row {
  const row: Row = {};
  const names = Object.keys(input);
  for (let i = 0; i < names.length; i++) {
    const name = names[i] as string;
    if (!fields.has(name)) continue;
    const value = input[name];
    if (typeof value === 'object' && value !== null) walk(value, blankNaN);
    if (name === '__proto__') define(row, name, value === value ? value : null);
    else row[name] = value === value ? value : null;
  }
  contents = undefined;
  return (current = row);
}

/** Recognizes a text or a date of the row after it has passed through variables or calls. */
export function isInRow(value: string | Date): boolean {
  if (contents === undefined) {
    const found = (contents = new Set());
    walk(current, (owner, key) => found.add(owner[key]));
  }
  return contents.has(value);
}
