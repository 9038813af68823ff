// The parts of a double, and polynomials.

export const { abs, floor, sqrt } = Math;

const double = new Float64Array(1);
// Every architecture that runsdk supports is little-endian.
const words = new Int32Array(double.buffer);

/** The exponent and the first 20 bits of the fraction, which order numbers by their size. */
export function sizeWord(x: number): number {
  double[0] = x;
  return (words[1] as number) & 0x7fffffff;
}

/** `x` with other bits in its upper half. */
export function withHighWord(x: number, high: number): number {
  double[0] = x;
  words[1] = high;
  return double[0];
}

/** `x` without its lower half, so that products with it are exact. */
export function shortened(x: number): number {
  double[0] = x;
  words[0] = 0;
  return double[0];
}

/** A number of 23 bits that is one or two of its last places larger than `x` in size. */
export function overshot(x: number): number {
  double[0] = x;
  const low = words[0] as number;
  words[0] = (low ^ 0x80000000) & 0xc0000000;
  words[1] = (words[1] as number) + (low >>> 31);
  return double[0];
}

/** For an exponent from -1022 to 1023. */
export const twoTo = (exponent: number): number => withHighWord(0, (exponent + 1023) << 20);

/** `size`, negated if `x` is negative or -0. */
export const signed = (size: number, x: number): number => (x < 0 || 1 / x < 0 ? -size : size);

/** By Horner's rule. The first coefficient is the constant. */
export function polynomial(x: number, coefficients: readonly number[]): number {
  let sum = 0;
  for (let i = coefficients.length - 1; i >= 0; i--) sum = (coefficients[i] as number) + x * sum;
  return sum;
}

// A constant is often the sum of a high part and a low part, which together have more than 53 bits.
export const LN2 = 0.6931471805599453;
export const LN2_HIGH = 0.6931471803691238;
export const LN2_LOW = 1.9082149292705877e-10;
