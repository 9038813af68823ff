// The functions that a formula has by default, under their names in a spreadsheet.

import { isBlank, isNumericText, shown } from './fields.ts';
import { type Direction, round } from './rounding.ts';

const MAX_PLACES = 400;

function numberFor(name: string, given: unknown): number {
  const isExact = typeof given === 'bigint' ? Number.isSafeInteger(Number(given)) : false;
  const number =
    isExact || typeof given === 'boolean' || isNumericText(given) ? Number(given) : given;
  if (Number.isFinite(number)) return number as number;
  const hint = typeof given === 'number' ? '. Check whether the formula divides by zero' : '';
  throw new Error(
    `${name} needs a number, but got ${isBlank(given) ? 'an empty value' : shown(given)}${hint}`,
  );
}

/** Lists count as their items, and empty values are left out, like empty cells. */
function numbersFor(name: string, given: unknown[], mayBeNone = false): number[] {
  const numbers: number[] = [];
  const take = (one: unknown): void => {
    if (Array.isArray(one)) one.forEach(take);
    else if (one === undefined || !isBlank(one)) numbers.push(numberFor(name, one));
  };
  given.forEach(take);
  if (numbers.length > 0 || mayBeNone) return numbers;
  throw new Error(`${name} needs a number, but got only empty values`);
}

const total = (numbers: number[]): number => numbers.reduce((sum, number) => sum + number, 0);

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
  /** Unlike `%`, the result has the sign of the divisor. */
  MOD(number: unknown, by: unknown) {
    const divisor = numberFor('MOD', by);
    const rest = numberFor('MOD', number) % divisor;
    return rest !== 0 && rest < 0 !== divisor < 0 ? rest + divisor : rest + 0;
  },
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

/** The fewest and the most arguments of the functions that would ignore a wrong number of them. */
export const ARGUMENT_COUNTS: [names: RegExp, least: number, most: number][] = [
  [/^ROUND(?:UP|DOWN)?$/, 1, 2],
  [/^(?:ABS|SQRT|NOT|ISBLANK|Math\.(?:round|floor|ceil|trunc|abs|sqrt|log|exp|sign))$/, 1, 1],
  [/^(?:POWER|MOD|Math\.pow)$/, 2, 2],
  [/^IF$/, 3, 3],
];
