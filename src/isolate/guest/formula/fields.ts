// The checks of a single value in a formula with fields. JavaScript would count an empty value as
// 0, join numeric text instead of adding it, and carry NaN into the total.

import type { Kind } from './kinds.ts';
import { isInRow, type Row } from './row.ts';
import { fitsNumber, isBlank, isNumericText, spelled, timeOf } from './texts.ts';
import type { Use } from './uses.ts';

/** What the source says about a value. */
export interface Operand {
  /** What to call it in an error. */
  name: string;
  kind: Kind;
  /** The field that it is or is a part of. */
  field?: string | undefined;
}

const MAX_SHOWN = 40;
export const ON_DATES =
  'For the days between two dates, write DAYS(end, start). getTime() gives milliseconds';
export const TOO_LONG = 'has more digits than a number can hold';

export function shown(value: unknown): string {
  if (typeof value === 'string')
    return JSON.stringify(value.length > MAX_SHOWN ? `${value.slice(0, MAX_SHOWN)}...` : value);
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? 'an invalid date' : 'a date';
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return String(value);
  return Array.isArray(value) ? 'a list' : 'an object';
}

/** The `field` of the error reaches the application among the failure's details. */
export function problem({ name, field }: Operand, text: string): Error {
  const subject = /^["'`]/.test(name) ? name : `"${name}"`;
  return Object.assign(new Error(`${subject} ${text}`), field === undefined ? {} : { field });
}

export const unfit = (operand: Operand, given: unknown, reason: string): Error =>
  problem(operand, `is ${shown(given)} in this row, which ${reason}`);

/** Whether a text is data, which may stand for something else, and not the formula's own text. */
export const isData = ({ kind }: Operand, text: string): boolean =>
  kind === 'field' || (kind === 'unknown' && isInRow(text));

function value(given: unknown, operand: Operand): unknown {
  if (given === undefined) throw problem(operand, 'is missing in this row');
  return given;
}

export function present(given: unknown, operand: Operand): unknown {
  if (value(given, operand) === null) throw problem(operand, 'is empty in this row');
  if (given instanceof Promise) throw problem(operand, 'is not ready yet. Write await before it');
  return given;
}

export function filled(given: unknown, operand: Operand): unknown {
  return present(typeof given === 'string' && isBlank(given) ? null : given, operand);
}

/** Also lets through a boolean, a BigInt, and an object that converts itself, such as a date. */
export function number(given: unknown, operand: Operand, advice = ''): unknown {
  if (typeof given === 'number') return given;
  filled(given, operand);
  if (isNumericText(given)) {
    if (fitsNumber(given)) return Number(given);
    throw unfit(operand, given, TOO_LONG);
  }
  if (typeof given === 'boolean' || typeof given === 'bigint') return given;
  if (typeof given === 'object' && !Array.isArray(given) && !Number.isNaN(Number(given)))
    return given;
  const isDate = !Number.isNaN(timeOf(given));
  throw unfit(operand, given, `is not a number${isDate ? `. ${ON_DATES}` : advice}`);
}

/** For a value that becomes text, in which the check of the result would not find it. */
export function printable(given: unknown, operand: Operand): unknown {
  if (typeof given === 'number' && !Number.isFinite(given))
    throw problem(operand, `is ${given} in this row. Check whether the formula divides by zero`);
  if (given instanceof Date && Number.isNaN(given.getTime()))
    throw problem(operand, 'is an invalid date in this row');
  return present(given, operand);
}

/** In a condition, the data "0" and "false" count as what they spell. */
export function condition(given: unknown, operand: Operand): unknown {
  if (typeof given !== 'string') return given;
  const meant = spelled(given);
  return meant || !isData(operand, given) ? given : meant;
}

/** Before a default, blank data counts as missing. */
export const optional = (given: unknown, operand: Operand): unknown =>
  typeof given === 'string' && isBlank(given) && isData(operand, given) ? undefined : given;

const CHECKS: Record<Use, (given: unknown, operand: Operand) => unknown> = {
  test: (given) => given,
  optional,
  optionalNumber: (given, operand) => (isBlank(given) ? undefined : number(given, operand)),
  value,
  present,
  filled,
  number,
};

/** Makes a getter that reads a field of `holder.row` for one use. */
export function readerOf(holder: { row: Row }, name: string, use: Use): () => unknown {
  const check = CHECKS[use];
  const operand: Operand = { name, kind: 'field', field: name };
  return name in Object.prototype
    ? () => check(Object.hasOwn(holder.row, name) ? holder.row[name] : undefined, operand)
    : () => check(holder.row[name], operand);
}
