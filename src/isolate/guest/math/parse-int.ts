// parseInt, which in most bases rounds several times on the way to a number above 2 ** 53.

import { uncurry } from '../values/primordials.ts';
import { abs, signed } from './doubles.ts';

const { parseInt: builtIn } = globalThis;
const { MAX_SAFE_INTEGER } = Number;
const trimStart = uncurry(String.prototype.trimStart);

/** V8 takes as many digits at a time as keep their weight below this. */
const MAX_WEIGHT = 0xffffffff / 36;

export function parseInt(text: string, base: number): number {
  const rough = builtIn(text, base);
  if (!(abs(rough) > MAX_SAFE_INTEGER) || base === 10 || (base & (base - 1)) === 0) return rough;
  const digits = trimStart(text);
  let at = digits[0] === '-' || digits[0] === '+' ? 1 : 0;
  while (digits[at] === '0') at++;
  let total = 0;
  let part = 0;
  let weight = 1;
  for (; at < digits.length; at++) {
    const digit = builtIn(digits[at] as string, base);
    if (digit !== digit) break;
    if (weight * base > MAX_WEIGHT) {
      total = total * weight + part;
      part = 0;
      weight = 1;
    }
    part = part * base + digit;
    weight *= base;
  }
  return signed(total * weight + part, rough);
}
