// The functions that a formula has by default, under their names in a spreadsheet.

import { shown, TOO_LONG } from './fields.ts';
import { addDecimals, type Direction, remainder, round } from './rounding.ts';
import { DAY_MS, fitsNumber, isBlank, isNumericText, timeOf } from './texts.ts';

const MAX_PLACES = 400;

function numberFor(name: string, given: unknown): number {
  if (Number.isFinite(given)) return given as number;
  const isSpelled = typeof given === 'bigint' || isNumericText(given);
  if (isSpelled && !fitsNumber(String(given)))
    throw new Error(`${name} got ${shown(given)}, which ${TOO_LONG}`);
  const number = isSpelled || typeof given === 'boolean' ? Number(given) : given;
  if (Number.isFinite(number)) return number as number;
  const hint = typeof given === 'number' ? '. Check whether the formula divides by zero' : '';
  throw new Error(
    `${name} needs a number, but got ${isBlank(given) && hint === '' ? 'an empty value' : shown(given)}${hint}`,
  );
}

/** Lists count as their items, and empty values are left out, like empty cells. */
function numbersFor(name: string, given: unknown[], mayBeNone = false): number[] {
  const numbers: number[] = [];
  const take = (one: unknown): void => {
    if (Array.isArray(one)) one.forEach(take);
    else if (one === undefined || one !== one || !isBlank(one)) numbers.push(numberFor(name, one));
  };
  given.forEach(take);
  if (numbers.length > 0 || mayBeNone) return numbers;
  throw new Error(`${name} needs a number, but got only empty values`);
}

const total = (numbers: number[]): number => numbers.reduce(addDecimals, 0);

function dayOf(date: unknown): number {
  const time = timeOf(date);
  if (!Number.isNaN(time)) return Math.floor(time / DAY_MS);
  throw new Error(`DAYS needs a date such as "2025-12-31", but got ${shown(date)}`);
}

const rounding =
  (name: string, direction: Direction) =>
  (number: unknown, places: unknown = 0): number =>
    round(
      numberFor(name, number),
      Math.max(-MAX_PLACES, Math.min(numberFor(name, places), MAX_PLACES)),
      direction,
    );

export const SPREADSHEET = Object.freeze({
  ROUND: rounding('ROUND', 'nearest'),
  ROUNDUP: rounding('ROUNDUP', 'up'),
  ROUNDDOWN: rounding('ROUNDDOWN', 'down'),
  ABS: (number: unknown) => Math.abs(numberFor('ABS', number)),
  SQRT: (number: unknown) => Math.sqrt(numberFor('SQRT', number)),
  POWER: (base: unknown, exponent: unknown) =>
    numberFor('POWER', base) ** numberFor('POWER', exponent),
  MOD: (number: unknown, by: unknown) => remainder(numberFor('MOD', number), numberFor('MOD', by)),
  DAYS: (end: unknown, start: unknown) => dayOf(end) - dayOf(start),
  SUM: (...given: unknown[]) => total(numbersFor('SUM', given, true)),
  MIN: (...given: unknown[]) => numbersFor('MIN', given).reduce((a, b) => Math.min(a, b)),
  MAX: (...given: unknown[]) => numbersFor('MAX', given).reduce((a, b) => Math.max(a, b)),
  AVERAGE(...given: unknown[]) {
    const numbers = numbersFor('AVERAGE', given);
    return total(numbers) / numbers.length;
  },
  /** rewrite.ts turns a formula's own calls into `?:`, so that only one branch is evaluated. */
  IF: (condition: unknown, yes: unknown, no: unknown) => (condition ? yes : no),
  AND: (...conditions: unknown[]) => conditions.every(Boolean),
  OR: (...conditions: unknown[]) => conditions.some(Boolean),
  NOT: (condition: unknown) => !condition,
  ISBLANK: isBlank,
});

/** The functions that turn a tiny error of + or - into a visible one. */
export const ROUNDS = /^(?:ROUND(?:UP|DOWN)?|MOD)$/;

/** The fewest and the most arguments of the functions that would ignore a wrong number of them. */
export const ARGUMENT_COUNTS: [names: RegExp, least: number, most: number][] = [
  [/^ROUND(?:UP|DOWN)?$/, 1, 2],
  [/^(?:ABS|SQRT|NOT|ISBLANK|Math\.(?:round|floor|ceil|trunc|abs|sqrt|log|exp|sign))$/, 1, 1],
  [/^(?:POWER|MOD|DAYS|Math\.pow)$/, 2, 2],
  [/^IF$/, 3, 3],
];
