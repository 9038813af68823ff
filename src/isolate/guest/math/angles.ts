// Sine, cosine and tangent. The functions "near zero" take an angle x + low of at most π/4 in size.

import { abs, polynomial, shortened, signed, sizeWord, withHighWord } from './doubles.ts';
import { reduce } from './reduction.ts';

const { PI } = Math;
const QUARTER_PI_LOW = 3.06161699786838301793e-17;
const QUARTER_PI_SIZE = 0x3fe921fb;

const SINE_FIRST = -1.66666666666666324348e-1;
const SINE = [
  8.33333333332248946124e-3, -1.98412698298579493134e-4, 2.75573137070700676789e-6,
  -2.50507602534068634195e-8, 1.58969099521155010221e-10,
];
const COSINE = [
  4.16666666666666019037e-2, -1.38888888888741095749e-3, 2.48015872894767294178e-5,
  -2.75573143513906633035e-7, 2.0875723212981748279e-9, -1.13596475577881948265e-11,
];
const TANGENT_FIRST = 3.33333333333334091986e-1;
const TANGENT_ODD = [
  1.33333333333201242699e-1, 2.18694882948595424599e-2, 3.59207910759131235356e-3,
  5.88041240820264096874e-4, 7.817944429395570923e-5, -1.85586374855275456654e-5,
];
const TANGENT_EVEN = [
  5.39682539762260521377e-2, 8.86323982359930005737e-3, 1.45620945432529025516e-3,
  2.46463134818469906812e-4, 7.14072491382608190305e-5, 2.59073051863633712884e-5,
];

function sineNearZero(x: number, low?: number): number {
  if (sizeWord(x) < 0x3e400000) return x;
  const z = x * x;
  const cube = z * x;
  const r = polynomial(z, SINE);
  if (low === undefined) return x + cube * (SINE_FIRST + z * r);
  return x - (z * (0.5 * low - cube * r) - low - cube * SINE_FIRST);
}

function cosineNearZero(x: number, low: number): number {
  const size = sizeWord(x);
  if (size < 0x3e400000) return 1;
  const z = x * x;
  const rest = z * (z * polynomial(z, COSINE)) - x * low;
  if (size < 0x3fd33333) return 1 - (0.5 * z - rest);
  // It is taken from both 1 and z/2, without rounding.
  const part = size > 0x3fe90000 ? 0.28125 : withHighWord(0, size - 0x00200000);
  return 1 - part - (0.5 * z - part - rest);
}

/** The tangent of x + low, less x. */
function tangentExcess(x: number, low: number): number {
  const z = x * x;
  const w = z * z;
  const cube = z * x;
  const terms = polynomial(w, TANGENT_ODD) + z * polynomial(w, TANGENT_EVEN);
  return low + z * (cube * terms + low) + TANGENT_FIRST * cube;
}

/** With `isTurned`, gives the tangent of an angle that is a quarter turn larger. */
function tangentNearZero(x: number, low: number, isTurned: boolean): number {
  if (sizeWord(x) >= 0x3fe59428) {
    const rest = PI / 4 - abs(x) + (QUARTER_PI_LOW - signed(low, x));
    const excess = tangentExcess(rest, 0);
    const t = rest + excess;
    const one = isTurned ? -1 : 1;
    return signed(one - 2 * (rest - ((t * t) / (t + one) - excess)), x);
  }
  const isTiny = sizeWord(x) < 0x3e300000;
  const excess = isTiny ? low : tangentExcess(x, low);
  const t = x + excess;
  if (!isTurned) return isTiny ? x : t;
  const high = shortened(t);
  const inverse = -1 / t;
  const short = shortened(inverse);
  return short + inverse * (1 + short * high + short * (excess - (high - x)));
}

/** The sine of an angle that is `more` quarter turns larger than `a`. */
function sineOfLarge(a: number, more: number): number {
  if (!(a < Infinity)) return NaN;
  const { quarters, high, low } = reduce(a);
  const turns = quarters + more;
  const value = (turns & 1) === 0 ? sineNearZero(high, low) : cosineNearZero(high, low);
  return (turns & 2) === 0 ? value : -value;
}

export const sin = (x: number): number =>
  sizeWord(x) <= QUARTER_PI_SIZE ? sineNearZero(x) : signed(sineOfLarge(abs(x), 0), x);

export const cos = (x: number): number =>
  sizeWord(x) <= QUARTER_PI_SIZE ? cosineNearZero(x, 0) : sineOfLarge(abs(x), 1);

export function tan(x: number): number {
  if (sizeWord(x) <= QUARTER_PI_SIZE) return tangentNearZero(x, 0, false);
  if (!(abs(x) < Infinity)) return NaN;
  const { quarters, high, low } = reduce(abs(x));
  return signed(tangentNearZero(high, low, (quarters & 1) === 1), x);
}
