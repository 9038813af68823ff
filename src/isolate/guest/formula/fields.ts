// The checks that stand between a row and a formula with fields. JavaScript would count an empty
// value as 0, join numeric text instead of adding it, and carry NaN into the total.

import type { Use } from './uses.ts';

export type Row = Record<string, unknown>;

/** What to call an operand in an error, and whether it comes from the row. */
export interface Operand {
  name: string;
  isField: boolean;
}

const NUMERIC = /^\s*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?\s*$/i;
const MAX_SHOWN = 40;
const MAX_RESULT_DEPTH = 4;
const HOW_TO_JOIN = 'To join text, write "" + a + b';

export const isNumericText = (value: unknown): value is string =>
  typeof value === 'string' && NUMERIC.test(value);

export const isBlank = (value: unknown): boolean =>
  value === undefined || value === null || (typeof value === 'string' && value.trim() === '');

export function shown(value: unknown): string {
  if (typeof value === 'string')
    return JSON.stringify(value.length > MAX_SHOWN ? `${value.slice(0, MAX_SHOWN)}...` : value);
  if (value instanceof Date) return 'a date';
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return String(value);
  return Array.isArray(value) ? 'a list' : 'an object';
}

/** The `field` of the error reaches the application among the failure's details. */
function problem(name: string, text: string, isField = true): Error {
  return Object.assign(new Error(`"${name}" ${text}`), isField ? { field: name } : {});
}

function value(given: unknown, name: string): unknown {
  if (given === undefined) throw problem(name, 'is missing in this row');
  return given;
}

function present(given: unknown, name: string): unknown {
  if (value(given, name) === null) throw problem(name, 'is empty in this row');
  return given;
}

function filled(given: unknown, name: string): unknown {
  return present(typeof given === 'string' && isBlank(given) ? null : given, name);
}

function number(given: unknown, name: string, advice = ''): unknown {
  if (typeof given === 'number' && given === given) return given;
  if (isNumericText(filled(given, name))) return Number(given);
  if (typeof given === 'boolean' || typeof given === 'bigint' || given instanceof Date)
    return given;
  throw problem(name, `is ${shown(given)} in this row, which is not a number${advice}`);
}

/** Data frames write NaN for an empty cell. */
const optional = (given: unknown): unknown =>
  isBlank(given) || given !== given ? undefined : given;

const CHECKS: Record<Use, (given: unknown, name: string) => unknown> = {
  test: (given) => given,
  optional,
  optionalNumber: (given, name) =>
    optional(given) === undefined ? undefined : number(given, name),
  value,
  present,
  filled,
  number,
  likeNumber: (given, name) => (isNumericText(given) ? Number(given) : value(given, name)),
};

/** Makes a getter that reads a field of `holder.row` for one use. */
export function readerOf(holder: { row: Row }, name: string, use: Use): () => unknown {
  const check = CHECKS[use];
  return name in Object.prototype
    ? () => check(Object.hasOwn(holder.row, name) ? holder.row[name] : undefined, name)
    : () => check(holder.row[name], name);
}

/** For an operand of arithmetic that is no field, such as a variable or `item.price`. */
export function operand(name: string, given: unknown): unknown {
  if (typeof given === 'number' || given === undefined || !isBlank(given)) return given;
  throw problem(name, 'is empty in this row', false);
}

/** Adds numbers and joins words, and refuses where the row leaves open which of them is meant. */
export function add(left: Operand, right: Operand, a: unknown, b: unknown): unknown {
  if (left.isField) present(a, left.name);
  if (right.isField) present(b, right.name);
  const aIsText = typeof a === 'string';
  const bIsText = typeof b === 'string';
  if (aIsText && bIsText) {
    if (!left.isField || !right.isField || !(isNumericText(a) || isNumericText(b))) return a + b;
    throw new Error(
      `"${left.name}" and "${right.name}" are both text in this row: ${shown(a)} and ${shown(b)}. ` +
        `To add them, write SUM(a, b). ${HOW_TO_JOIN}`,
    );
  }
  // Text that the formula has made itself is joined.
  if (aIsText && !left.isField) return a + (b as string);
  if (bIsText && !right.isField && !isNumericText(b)) return `${a as string}${b as string}`;
  const term = (given: unknown, { name, isField }: Operand): number => {
    if (!isField && typeof given !== 'string') return operand(name, given) as number;
    if (given instanceof Date) throw problem(name, 'is a date in this row, which + cannot add');
    return number(given, name, `. ${HOW_TO_JOIN}`) as number;
  };
  return term(a, left) + term(b, right);
}

/** Gives a value in a form that `<` can compare with `other`. */
export function comparable({ name, isField }: Operand, given: unknown, other: unknown): unknown {
  if (isField) filled(given, name);
  if (given !== given) return number(given, name);
  if (typeof given !== 'string') return given;
  if (other instanceof Date) {
    const time = Date.parse(given);
    if (time === time) return time;
    throw problem(name, `is ${shown(given)} in this row, which is not a date`, isField);
  }
  if (typeof other !== 'string') return isBlank(other) ? given : number(given, name);
  return isNumericText(given) && isNumericText(other) ? Number(given) : given;
}

/** Throws for NaN, an infinity or an invalid date, in the result or in its first few levels. */
export function checkResult(result: unknown, depth = 0): void {
  const verb = depth === 0 ? 'is' : 'contains';
  if (typeof result === 'number') {
    if (result - result === 0) return;
    const cause = result === result ? 'divides by zero' : 'divides by zero or uses an empty value';
    throw new Error(
      `The result ${verb} ${result} for this row. Check whether the formula ${cause}`,
    );
  }
  if (typeof result !== 'object' || result === null || depth === MAX_RESULT_DEPTH) return;
  if (result instanceof Date && Number.isNaN(result.getTime()))
    throw new Error(`The result ${verb} an invalid date for this row`);
  if (ArrayBuffer.isView(result) || kit.isProxy(result)) return;
  // By descriptors, so that a getter runs only once, when the result is copied.
  for (const key of Object.keys(result))
    checkResult(Object.getOwnPropertyDescriptor(result, key)?.value, depth + 1);
}
