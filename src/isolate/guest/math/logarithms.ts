// Logarithms. Each splits its argument into a power of two and a factor 1 + f that is near 1.

import {
  LN2_HIGH,
  LN2_LOW,
  polynomial,
  shortened,
  sizeWord,
  twoTo,
  withHighWord,
} from './doubles.ts';

const ODD_TERMS = [
  6.66666666666673513e-1, 2.857142874366239149e-1, 1.818357216161805012e-1, 1.479819860511658591e-1,
];
const EVEN_TERMS = [3.999999999940941908e-1, 2.222219843214978396e-1, 1.531383769920937332e-1];
const ALL_TERMS = ODD_TERMS.flatMap((odd, i) => [odd, ...EVEN_TERMS.slice(i, i + 1)]);

const LOG2E_HIGH = 1.44269504072144627571;
const LOG2E_LOW = 1.67517131648865118353e-10;
const LOG10E = 4.34294481903251816668e-1;
const LOG10_2_HIGH = 3.01029995663611771306e-1;
const LOG10_2_LOW = 3.69423907715893078616e-13;

/** The first bits of the fraction of √2. */
const ROOT_TWO = 0x6a09c;

const isOrdinary = (x: number): boolean => x > 0 && x < Infinity;

function ofExtraordinary(x: number): number {
  if (x === 0) return -Infinity;
  return x > 0 ? x : NaN;
}

const normal = (x: number): number => (sizeWord(x) < 0x00100000 ? x * twoTo(54) : x);
const fractionOf = (x: number): number => sizeWord(normal(x)) & 0xfffff;
const exponentOf = (x: number): number =>
  (sizeWord(normal(x)) >> 20) - (normal(x) === x ? 1023 : 1023 + 54);

/** The factor of `x` that is in [1, 2), or half of that factor. */
const factorOf = (x: number, halved: boolean): number =>
  withHighWord(normal(x), fractionOf(x) | (halved ? 0x3fe00000 : 0x3ff00000));

/** With s = f / (2 + f), the logarithm of 1 + f is 2s + s * series(s). */
function series(s: number): number {
  const z = s * s;
  const w = z * z;
  return z * polynomial(w, ODD_TERMS) + w * polynomial(w, EVEN_TERMS);
}

export function log(x: number): number {
  if (!isOrdinary(x)) return ofExtraordinary(x);
  const fraction = fractionOf(x);
  const halved = fraction >= ROOT_TWO;
  const k = exponentOf(x) + (halved ? 1 : 0);
  const f = factorOf(x, halved) - 1;
  if (((fraction + 2) & 0xfffff) < 3)
    return k * LN2_HIGH - (f * f * (0.5 - (1 / 3) * f) - k * LN2_LOW - f);
  const s = f / (2 + f);
  if (fraction < 0x6147a || fraction > 0x6b851)
    return k * LN2_HIGH - (s * (f - series(s)) - k * LN2_LOW - f);
  const halfSquare = 0.5 * f * f;
  return k * LN2_HIGH - (halfSquare - (s * (halfSquare + series(s)) + k * LN2_LOW) - f);
}

export function log2(x: number): number {
  if (!isOrdinary(x)) return ofExtraordinary(x);
  const halved = fractionOf(x) >= ROOT_TWO;
  const k = exponentOf(x) + (halved ? 1 : 0);
  const f = factorOf(x, halved) - 1;
  const s = f / (2 + f);
  const halfSquare = 0.5 * f * f;
  const high = shortened(f - halfSquare);
  const low = f - high - halfSquare + s * (halfSquare + series(s));
  const scaled = high * LOG2E_HIGH;
  const sum = k + scaled;
  return (low + high) * LOG2E_LOW + low * LOG2E_HIGH + (k - sum + scaled) + sum;
}

export function log10(x: number): number {
  if (!isOrdinary(x)) return ofExtraordinary(x);
  const halved = x < 1;
  const k = exponentOf(x) + (halved ? 1 : 0);
  return k * LOG10_2_LOW + LOG10E * log(factorOf(x, halved)) + k * LOG10_2_HIGH;
}

/** k ln 2 + log(1 + f) + lost */
function assemble(k: number, f: number, lost: number, isTiny: boolean): number {
  const halfSquare = 0.5 * f * f;
  const low = k === 0 ? 0 : k * LN2_LOW + lost;
  if (isTiny) return k * LN2_HIGH - (halfSquare * (1 - (2 / 3) * f) - low - f);
  const s = f / (2 + f);
  const rest = s * s * polynomial(s * s, ALL_TERMS);
  return k * LN2_HIGH - (halfSquare - (s * (halfSquare + rest) + low) - f);
}

export function log1p(x: number): number {
  if (!isOrdinary(x + 1)) return ofExtraordinary(x + 1);
  const size = sizeWord(x);
  if (size < 0x3c900000) return x;
  if (size < 0x3e200000) return x - x * x * 0.5;
  if (x > 0 ? size < 0x3fda827a : size <= 0x3fd2bec4) return assemble(0, x, 0, false);
  const isHuge = size >= 0x43400000;
  const sum = isHuge ? x : 1 + x;
  const lost = sum >= 2 ? 1 - (sum - x) : x - (sum - 1);
  const fraction = fractionOf(sum);
  const halved = fraction >= ROOT_TWO + 2;
  return assemble(
    exponentOf(sum) + (halved ? 1 : 0),
    factorOf(sum, halved) - 1,
    isHuge ? 0 : lost / sum,
    fraction === 0 || fraction > 0xffffc,
  );
}
