// What a text in a row stands for. A CSV file has only text, also for numbers, dates and booleans.

const NUMERIC = /^\s*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?\s*$/i;
const AMOUNT =
  /^[\s(+\-$\u00a2-\u00a5\u20a0-\u20c0]*\d[\d.,'\s]*[%)$\u00a2-\u00a5\u20a0-\u20c0-]*$/;
const PLACEHOLDER = /^\s*(?:n\.?\/?a\.?|nan|null|none|tbd|[-?\u2013\u2014]+|#[A-Z/0]+[!?]?)\s*$/i;
const ISO_DATE = /^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)?$/;
const SAFE_LENGTH = 15;
/** Below this size, a number loses only digits that are far behind the point. */
const PRECISE_BELOW = 1e12;
export const DAY_MS = 86_400_000;

export const isNumericText = (value: unknown): value is string =>
  typeof value === 'string' && NUMERIC.test(value);

/** Also true of "1,5", "$5" and "10%", which a person reads as numbers and a formula cannot. */
export const looksNumeric = (text: string): boolean => NUMERIC.test(text) || AMOUNT.test(text);

/** Whether the text is one of the usual ways to write that a cell has no value, such as "N/A". */
export const isPlaceholder = (text: string): boolean => PLACEHOLDER.test(text);

export const isBlank = (value: unknown): boolean =>
  value === undefined ||
  value === null ||
  value !== value ||
  (typeof value === 'string' && value.trim() === '');

const digitsOf = (text: string): string => text.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');

/** Whether a number can hold the value of this numeric text. */
export function fitsNumber(text: string): boolean {
  const number = Number(text);
  if (!Number.isFinite(number)) return false;
  if (text.length <= SAFE_LENGTH || Math.abs(number) < PRECISE_BELOW) return true;
  if (!/[.e]/i.test(text)) return BigInt(text) === BigInt(number);
  return digitsOf(text) === digitsOf(number.toExponential());
}

/** Gives the boolean or the number that the text spells, or else the text. */
export function spelled(text: string): unknown {
  if (NUMERIC.test(text)) return Number(text);
  const word = text.trim().toLowerCase();
  return word === 'true' || word === 'false' ? word === 'true' : text;
}

/** The time of a Date or of a date in ISO's form. It is NaN for anything else. */
export function timeOf(value: unknown): number {
  if (value instanceof Date) return value.getTime();
  return typeof value === 'string' && ISO_DATE.test(value) ? Date.parse(value) : NaN;
}
