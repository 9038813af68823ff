// The comparisons of a formula and its helpers, which read text as the number, date or boolean
// that it stands for.

import type { Operator } from './arithmetic.ts';
import { filled, isData, number, type Operand, shown, unfit } from './fields.ts';
import { isText } from './kinds.ts';
import { isInRow } from './row.ts';
import {
  DAY_MS,
  fitsNumber,
  isBlank,
  isNumericText,
  looksNumeric,
  spelled,
  timeOf,
} from './texts.ts';

type Pair = [unknown, unknown];

const NO_DATE = 'is not a date. A date must be written as in "2025-12-31"';
/** A smaller number is a count of days or seconds, or a year, rather than a time in milliseconds. */
const LEAST_TIME = 1e10;
const DAY_LENGTH = '2025-12-31'.length;
/** Numbers, most dates, and durations such as "P10D", whose order is not that of their letters. */
const QUANTITY = /^\W*\d|^-?PT?\d[\d.YMWDTHS]*$|^[a-z]{3,9}\.? (?:\d\d?,? )?\d{4}$/i;
const YEAR_OR_HOUR_FIRST = /^(?:0000(?:[-/]00|-[QW]0)|00:00)/;

const ORDERINGS: Record<string, (a: number, b: number) => boolean> = {
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
};

const isDate = (value: unknown): boolean => !Number.isNaN(timeOf(value));
const isDay = (value: unknown): boolean => typeof value === 'string' && value.length === DAY_LENGTH;
const isNumber = (value: unknown): boolean =>
  typeof value === 'number' || typeof value === 'bigint';

/** A date without a time stands for that whole day, in UTC. */
function times(a: unknown, b: unknown): Pair {
  const unit = isDay(a) || isDay(b) ? DAY_MS : 1;
  return [Math.floor(timeOf(a) / unit), Math.floor(timeOf(b) / unit)];
}

const twoTexts = (left: Operand, right: Operand, a: string, b: string, advice: string): Error =>
  new Error(`${left.name} is ${shown(a)} and ${right.name} is ${shown(b)} in this row. ${advice}`);

/** Whether two texts have their digits in the same places, with the largest unit first. */
function areAligned(a: string, b: string): boolean {
  const [shorter, longer] = (a.length < b.length ? [a, b] : [b, a]).map((text) =>
    text.replace(/\d/g, '0'),
  ) as [string, string];
  return YEAR_OR_HOUR_FIRST.test(longer) && longer.startsWith(shorter) && shorter.length >= 4;
}

function orderedTexts(left: Operand, right: Operand, a: string, b: string): Pair {
  if (!isData(left, a) && !isData(right, b)) return [a, b];
  if (isData(left, a)) filled(a, left);
  if (isData(right, b)) filled(b, right);
  if (isNumericText(a) && isNumericText(b)) return [number(a, left), number(b, right)];
  if (isDate(a) && isDate(b)) return times(a, b);
  const aCounts = QUANTITY.test(a);
  const bCounts = QUANTITY.test(b);
  const areWords =
    (!aCounts && (!bCounts || isText(left.kind))) || (!bCounts && isText(right.kind));
  if (areWords || areAligned(a, b)) return [a, b];
  const advice =
    'These texts cannot be put in order. Write a number as in 1500.25, a date as in "2025-12-31", ' +
    'and a duration as a number. For the order of the alphabet, use localeCompare';
  throw twoTexts(left, right, a, b, advice);
}

/** Gives a value that is compared with a date, and is no date itself, as a time. */
function asTime(given: unknown, operand: Operand, date: unknown): unknown {
  const isOwnDate = date instanceof Date && !isInRow(date);
  if (typeof given === 'number' && (isOwnDate || (date instanceof Date && given >= LEAST_TIME)))
    return given;
  throw unfit(operand, given, given instanceof Date ? 'cannot be compared' : NO_DATE);
}

/** Gives two values in a form that `<` can compare. */
function ordered(left: Operand, right: Operand, a: unknown, b: unknown): Pair {
  if (typeof a === 'string' && typeof b === 'string') return orderedTexts(left, right, a, b);
  filled(a, left);
  filled(b, right);
  if (isDate(a)) return isDate(b) ? times(a, b) : [timeOf(a), asTime(b, right, a)];
  if (isDate(b)) return [asTime(a, left, b), timeOf(b)];
  if (left.kind === 'field' || right.kind === 'field') {
    if (a !== a) throw unfit(left, a, 'is not a number');
    if (b !== b) throw unfit(right, b, 'is not a number');
  }
  return [number(a, left), number(b, right)];
}

export function ordering(sign: string, left: Operand, right: Operand): Operator {
  const holds = ORDERINGS[sign] as Operator;
  return (a, b) =>
    typeof a === 'number' && typeof b === 'number' && a === a && b === b
      ? holds(a, b)
      : holds(...ordered(left, right, a, b));
}

/** "5.0" and "5" are one amount, but "007" and "7" are two ids, and the row does not say which. */
function textsAreEqual(left: Operand, right: Operand, a: string, b: string): boolean {
  if (isDate(a) && isDate(b) && (isData(left, a) || isData(right, b)))
    return Object.is(...times(a, b));
  if (isText(left.kind) || isText(right.kind) || Number(a) !== Number(b)) return false;
  const areData = isData(left, a) && isData(right, b);
  if (!areData || ![a, b].every((text) => isNumericText(text) && fitsNumber(text))) return false;
  const advice =
    'Write Number(a) == Number(b) to compare numbers, or String(a) == String(b) for text';
  throw twoTexts(left, right, a, b, advice);
}

/** Gives nothing where JavaScript's own answer holds. */
function textEquals(text: string, operand: Operand, other: unknown, by: Operand): boolean | void {
  if (other instanceof Date) {
    if (isDate(text)) return Object.is(...times(text, other));
    if (QUANTITY.test(text)) throw unfit(operand, text, NO_DATE);
    return;
  }
  if (!isNumber(other) && typeof other !== 'boolean') return;
  if (!isData(operand, text) && by.kind !== 'field') return;
  if (isBlank(text)) return false;
  if (typeof other === 'boolean') return Number(spelled(text)) === Number(other);
  if (typeof other === 'bigint' && /^-?\d+$/.test(text)) return BigInt(text) === other;
  if (!looksNumeric(text) || (isNumericText(text) && Number(text) != other)) return false;
  return number(text, operand) == other;
}

export function equality(left: Operand, right: Operand, isStrict: boolean): Operator {
  const differently = (a: unknown, b: unknown): boolean | void => {
    if (a instanceof Promise && Object(b) !== b && !isBlank(b)) filled(a, left);
    if (b instanceof Promise && Object(a) !== a && !isBlank(a)) filled(b, right);
    if (typeof a === 'string')
      return typeof b === 'string'
        ? textsAreEqual(left, right, a, b)
        : textEquals(a, left, b, right);
    if (typeof b === 'string') return textEquals(b, right, a, left);
    if (isNumber(a) && isNumber(b) && (left.kind === 'field' || right.kind === 'field'))
      return a == b;
    if (a instanceof Date && b instanceof Date && (!isStrict || isInRow(a) || isInRow(b)))
      return a.getTime() === b.getTime();
  };
  return (a, b) => {
    if (a === b) return true;
    if (typeof a === 'number' && typeof b === 'number') return false;
    return differently(a, b) ?? (!isStrict && a == b);
  };
}

/** Gives the place of the item that `===` takes for `sought`, of those that are of another type. */
export function placeAmong(items: unknown[], list: Operand, sought: unknown, by: Operand): number {
  const equals = equality(list, by, true);
  return items.findIndex(
    (item) => (typeof item !== typeof sought || item instanceof Date) && equals(item, sought),
  );
}
