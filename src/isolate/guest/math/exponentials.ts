// Powers of e, and the cube root.

import {
  abs,
  LN2_HIGH,
  LN2_LOW,
  overshot,
  polynomial,
  signed,
  sizeWord,
  twoTo,
  withHighWord,
} from './doubles.ts';

const { E, LOG2E } = Math;
const LARGEST_EXPONENT = 709.782712893384;
const SMALLEST_EXPONENT = -745.1332191019411;

const EXP = [
  1.66666666666666019037e-1, -2.77777777770155933842e-3, 6.61375632143793436117e-5,
  -1.6533902205465251539e-6, 4.13813679705723846039e-8,
];
const EXPM1 = [
  1, -3.33333333333331316428e-2, 1.58730158725481460165e-3, -7.93650757867487942473e-5,
  4.00821782732936239552e-6, -2.01099218183624371326e-7,
];
const CBRT = [1.87595182427177009643, -1.88497979543377169875, 1.62142972010535446614];
const CBRT_TAIL = [-0.758397934778766047437, 0.145996192886612446982];

/** The multiple of ln 2 that is nearest to `x`. */
function doublings(x: number): number {
  const size = sizeWord(x);
  if (size <= 0x3fd62e42) return 0;
  return size < 0x3ff0a2b2 ? signed(1, x) : (LOG2E * x + signed(0.5, x)) | 0;
}

export function exp(x: number): number {
  if (!(x <= LARGEST_EXPONENT)) return x * Infinity;
  if (x < SMALLEST_EXPONENT) return 0;
  if (x === 1) return E;
  if (sizeWord(x) < 0x3e300000) return 1 + x;
  const k = doublings(x);
  const high = x - k * LN2_HIGH;
  const low = k * LN2_LOW;
  const r = high - low;
  const c = r - r * r * polynomial(r * r, EXP);
  if (k === 0) return 1 - ((r * c) / (c - 2) - r);
  const y = 1 - (low - (r * c) / (2 - c) - high);
  if (k < -1021) return y * twoTo(k + 1000) * twoTo(-1000);
  return k === 1024 ? y * 2 * twoTo(1023) : y * twoTo(k);
}

export function expm1(x: number): number {
  if (!(x <= LARGEST_EXPONENT)) return x * Infinity;
  if (x < 0 && sizeWord(x) >= 0x4043687a) return -1;
  if (sizeWord(x) < 0x3c900000) return x;
  const k = doublings(x);
  const high = x - k * LN2_HIGH;
  const low = k * LN2_LOW;
  const r = high - low;
  const lost = high - r - low;
  const halfSquare = r * (0.5 * r);
  const series = polynomial(halfSquare, EXPM1);
  const t = 3 - series * (0.5 * r);
  const ratio = halfSquare * ((series - t) / (6 - r * t));
  if (k === 0) return r - (r * ratio - halfSquare);
  const e = r * (ratio - lost) - lost - halfSquare;
  if (k === -1) return 0.5 * (r - e) - 0.5;
  if (k === 1) return r < -0.25 ? -2 * (e - (r + 0.5)) : 1 + 2 * (r - e);
  if (k === 1024) return (1 - (e - r)) * 2 * twoTo(1023) - 1;
  if (k <= -2 || k > 56) return (1 - (e - r)) * twoTo(k) - 1;
  return (k < 20 ? 1 - twoTo(-k) - (e - r) : r - (e + twoTo(-k)) + 1) * twoTo(k);
}

export function cbrt(x: number): number {
  const a = abs(x);
  if (a === 0 || !(a < Infinity)) return x;
  // A third of the exponent gives 5 bits, a polynomial gives 23, and a step of Newton's gives all.
  const isSubnormal = sizeWord(a) < 0x00100000;
  const third = (sizeWord(isSubnormal ? a * twoTo(54) : a) / 3) | 0;
  const guess = withHighWord(0, third + (isSubnormal ? 696219795 : 715094163));
  const r = guess * guess * (guess / a);
  const better = guess * (polynomial(r, CBRT) + r * r * r * polynomial(r, CBRT_TAIL));
  const t = overshot(better);
  const quotient = a / (t * t);
  return signed(t + t * ((quotient - t) / (t + t + quotient)), x);
}
