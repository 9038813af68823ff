// The hyperbolic functions and their inverses.

import { abs, LN2, signed, sizeWord, sqrt } from './doubles.ts';
import { exp, expm1 } from './exponentials.ts';
import { log, log1p } from './logarithms.ts';

const TINY = 1 / (1 << 28);
const HUGE = 1 << 28;

/** Half of e to the `a`, where the whole may be too large. */
function halfExpInSteps(a: number): number {
  const root = exp(0.5 * a);
  return 0.5 * root * root;
}

export function sinh(x: number): number {
  const a = abs(x);
  if (a < TINY) return x;
  if (!(a < 22)) return signed(a < 709.7822265625 ? 0.5 * exp(a) : halfExpInSteps(a), x);
  const t = expm1(a);
  return signed(0.5 * (a < 1 ? 2 * t - (t * t) / (t + 1) : t + t / (t + 1)), x);
}

export function cosh(x: number): number {
  const a = abs(x);
  if (sizeWord(a) < 0x3fd62e43) {
    const t = expm1(a);
    return 1 + (t * t) / (2 * (1 + t));
  }
  if (!(a < 709.7822265625)) return halfExpInSteps(a);
  const t = exp(a);
  return a < 22 ? 0.5 * t + 0.5 / t : 0.5 * t;
}

export function tanh(x: number): number {
  const a = abs(x);
  if (a < TINY) return x;
  if (a >= 22) return signed(1, x);
  if (a >= 1) return signed(1 - 2 / (expm1(2 * a) + 2), x);
  const t = expm1(-2 * a);
  return signed(-t / (t + 2), x);
}

export function asinh(x: number): number {
  const a = abs(x);
  if (a < TINY) return x;
  if (sizeWord(a) > 0x41b00000) return signed(log(a) + LN2, x);
  const root = sqrt(1 + a * a);
  if (sizeWord(a) > 0x40000000) return signed(log(2 * a + 1 / (root + a)), x);
  return signed(log1p(a + (a * a) / (1 + root)), x);
}

export function acosh(x: number): number {
  if (!(x >= 1)) return NaN;
  if (x >= HUGE) return log(x) + LN2;
  if (sizeWord(x) > 0x40000000) return log(2 * x - 1 / (x + sqrt(x * x - 1)));
  const t = x - 1;
  return log1p(t + sqrt(2 * t + t * t));
}

export function atanh(x: number): number {
  const a = abs(x);
  if (a < TINY) return x;
  if (a > 1) return NaN;
  return signed(0.5 * log1p(a < 0.5 ? 2 * a + (2 * a * a) / (1 - a) : (2 * a) / (1 - a)), x);
}
