// The arithmetic operators of a formula and its helpers, which check the values that they get.

import {
  isData,
  number,
  ON_DATES,
  type Operand,
  present,
  printable,
  problem,
  shown,
  TOO_LONG,
  unfit,
} from './fields.ts';
import { isText } from './kinds.ts';
import { addDecimals } from './rounding.ts';
import { isInRow } from './row.ts';
import { isBlank, isPlaceholder, looksNumeric } from './texts.ts';

export type Operator = (a: unknown, b: unknown) => unknown;
type Calculation = (a: number, b: number) => number;

export interface Operation {
  sign: string;
  left: Operand;
  right: Operand;
  isDecimal: boolean;
  /** Whether the formula computes with the result, so that + cannot mean joining. */
  givesNumber: boolean;
  /** Whether the result orders a list, for which the unit of a difference does not matter. */
  sorts: boolean;
}

const HOW_TO_JOIN = 'To join text, write "" + a + b';

const PLAIN: Record<string, Calculation> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
  '**': (a, b) => a ** b,
};
const DECIMAL = { ...PLAIN, '+': addDecimals, '-': (a: number, b: number) => addDecimals(a, -b) };

const calculationOf = (sign: string, isDecimal: boolean): Calculation =>
  (isDecimal ? (DECIMAL as typeof PLAIN) : PLAIN)[sign] as Calculation;

function term(given: unknown, operand: Operand, { sign, sorts }: Operation): unknown {
  if (given instanceof Date && !sorts && (sign === '+' || isInRow(given)))
    throw problem(operand, `is a date in this row, which ${sign} cannot use. ${ON_DATES}`);
  return number(given, operand, sign === '+' ? `. ${HOW_TO_JOIN}` : '');
}

function narrowed(given: unknown, operand: Operand): number {
  if (typeof given !== 'bigint' || Number.isSafeInteger(Number(given))) return Number(given);
  throw unfit(operand, given, TOO_LONG);
}

function compute(operation: Operation, first: unknown, second: unknown): unknown {
  const { sign, left, right, isDecimal } = operation;
  const a = term(first, left, operation);
  const b = term(second, right, operation);
  const plain = PLAIN[sign] as Operator;
  if (typeof a === 'bigint' && typeof b === 'bigint') return plain(a, b);
  const hasBigInt = typeof a === 'bigint' || typeof b === 'bigint';
  const areWhole = Number.isSafeInteger(a) || Number.isSafeInteger(b);
  if (hasBigInt && areWhole && /^[-+*%]$/.test(sign))
    return plain(BigInt(a as number), BigInt(b as number));
  return calculationOf(sign, isDecimal)(narrowed(a, left), narrowed(b, right));
}

const isAmount = (given: unknown, operand: Operand): boolean =>
  typeof given === 'string'
    ? looksNumeric(given) && isData(operand, given)
    : typeof given === 'number' || typeof given === 'bigint';

/** Whether + joins this text to `other`, a value that is no text. Throws if that is in doubt. */
function joinsTo(text: string, operand: Operand, other: Operand): boolean {
  if (isData(operand, text))
    return other.kind !== 'number' && !(isBlank(text) || looksNumeric(text) || isPlaceholder(text));
  if (!looksNumeric(text)) return true;
  if (other.kind === 'number') return false;
  throw unfit(operand, text, `is text. To add it, write SUM(a, b). ${HOW_TO_JOIN}`);
}

/** Whether + joins these values rather than adds them. Throws if either may be meant. */
function joins({ left, right, givesNumber }: Operation, a: unknown, b: unknown): boolean {
  if (left.kind === 'digits' ? isAmount(b, right) : right.kind === 'digits' && isAmount(a, left))
    throw new Error(`toFixed gives text, which + would join. To round, use ROUND. ${HOW_TO_JOIN}`);
  if (isText(left.kind) || isText(right.kind)) return true;
  if (givesNumber) return false;
  if (typeof a !== 'string') return typeof b === 'string' && joinsTo(b, right, left);
  if (typeof b !== 'string') return joinsTo(a, left, right);
  const mayAdd =
    looksNumeric(a) && looksNumeric(b)
      ? isData(left, a) || isData(right, b)
      : (looksNumeric(a) || looksNumeric(b)) && isData(left, a) && isData(right, b);
  if (!mayAdd) return true;
  throw new Error(
    `"${left.name}" and "${right.name}" are both text in this row: ${shown(a)} and ${shown(b)}. ` +
      `To add them, write SUM(a, b). ${HOW_TO_JOIN}`,
  );
}

function add(operation: Operation, a: unknown, b: unknown): unknown {
  const { left, right } = operation;
  if (!joins(operation, present(a, left), present(b, right))) return compute(operation, a, b);
  return (printable(a, left) as string) + (printable(b, right) as string);
}

export function arithmetic(operation: Operation): Operator {
  const calculate = calculationOf(operation.sign, operation.isDecimal);
  const otherwise = operation.sign === '+' ? add : compute;
  return (a, b) =>
    typeof a === 'number' && typeof b === 'number' ? calculate(a, b) : otherwise(operation, a, b);
}

/** For a script without fields, whose values are not checked. */
export function decimalArithmetic(sign: string): Operator {
  const calculate = calculationOf(sign, true);
  const plain = PLAIN[sign] as Operator;
  return (a, b) => (typeof a === 'number' && typeof b === 'number' ? calculate(a, b) : plain(a, b));
}
