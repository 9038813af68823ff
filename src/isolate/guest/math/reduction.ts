// Takes whole quarter turns off an angle, with more bits of π than a double has.

import { floor, sizeWord, twoTo, withHighWord } from './doubles.ts';

/** An angle is `quarters` times π/2, plus `high + low`, which is at most about π/4 in size. */
export interface Reduced {
  quarters: number;
  high: number;
  low: number;
}

const TWO_OVER_PI = 6.36619772367581382433e-1;
const { PI } = Math;
// π/2 in pieces of 33 bits, each with all that remains after it.
const PIECES = [1.57079632673412561417, 6.0771005063039659766e-11, 2.0222662487111664558e-21];
const REMAINS = [
  6.07710050650619224932e-11, 2.02226624879595063154e-21, 8.47842766036889956997e-32,
];

/** A digit has 24 bits, so that a sum of products of digits is exact. */
const BASE = 1 << 24;
const digitsOf = (hex: string): number[] => (hex.match(/.{6}/g) ?? []).map((d) => parseInt(d, 16));
const TWO_OVER_PI_DIGITS = digitsOf(
  'a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561b7246e3a424dd2e00649' +
    '2eea09d1921cfe1deb1cb129a73ee88235f52ebb4484e99c7026b45f7e413991d639835339f49c845f8b' +
    'bdf9283b1ff897ffde05980fef2f118b5a0a6d1f6d367ecf27cb09b74f463f669e5fea2d7527bac7ebe5' +
    'f17b3d0739f78a5292ea6bfb5fb11f8d5d0856033046fc7b6babf0cfbc209af4361da9e3',
);
const HALF_PI_DIGITS = digitsOf('c90fdaa22168c234c4c6628b80dc1c');

const { BigInt, Number } = globalThis;

/** Takes off `quarters` times the pieces of π/2, as many pieces as cancellation makes necessary. */
function subtractPieces(a: number, quarters: number, atMost: number): Reduced {
  let rest = a - quarters * (PIECES[0] as number);
  let tail = quarters * (REMAINS[0] as number);
  for (let i = 1; i < atMost; i++) {
    const cancelled = (sizeWord(a) >> 20) - (sizeWord(rest - tail) >> 20);
    if (cancelled <= (i === 1 ? 16 : 49)) break;
    const piece = quarters * (PIECES[i] as number);
    const before = rest;
    rest = before - piece;
    tail = quarters * (REMAINS[i] as number) - (before - rest - piece);
  }
  const high = rest - tail;
  return { quarters, high, low: rest - high - tail };
}

/** The digits of `a` times 2/π up to the `last`, without those that are only whole turns. */
function timesTwoOverPi(a: number, skipped: number, last: number): bigint {
  const scaled = withHighWord(a, (sizeWord(a) & 0xfffff) | ((1023 + 23) << 20));
  let product = 0n;
  for (let place = 0; place <= last; place++) {
    let sum = 0;
    for (let i = 0, rest = scaled; i < 3; i++, rest = (rest - floor(rest)) * BASE) {
      const at = skipped + place - i;
      if (at >= 0) sum += floor(rest) * (TWO_OVER_PI_DIGITS[at] as number);
    }
    product = (product << 24n) + BigInt(sum);
  }
  return product;
}

/** `fraction / 2 ** bits` quarter turns, in radians. */
function inRadians(quarters: number, fraction: bigint, bits: number): Reduced {
  const sign = fraction < 0n ? -1 : 1;
  const size = fraction < 0n ? -fraction : fraction;
  const count = floor((bits + 23) / 24);
  const termAt = (place: number): number => {
    let sum = 0;
    for (let i = 0; i <= place && i < HALF_PI_DIGITS.length; i++) {
      const digit = (size >> BigInt(24 * (count - 1 - place + i))) & 0xffffffn;
      sum += (HALF_PI_DIGITS[i] as number) * Number(digit);
    }
    return sum * twoTo(24 * (count - 1 - place) - bits - 23);
  };
  let high = 0;
  for (let place = count - 1; place >= 0; place--) high += termAt(place);
  let low = termAt(0) - high;
  for (let place = 1; place < count; place++) low += termAt(place);
  return { quarters, high: sign * high, low: sign * low };
}

/** By the method of Payne and Hanek. */
function reduceHuge(a: number): Reduced {
  const exponent = (sizeWord(a) >> 20) - 1023 - 23;
  const skipped = exponent < 3 ? 0 : floor((exponent - 3) / 24);
  for (let last = 4; ; last++) {
    const bits = 24 * (skipped + 1 + last) - exponent;
    const product = timesTwoOverPi(a, skipped, last);
    const whole = (product + (1n << BigInt(bits - 1))) >> BigInt(bits);
    const fraction = product - (whole << BigInt(bits));
    // Near a multiple of π/2 the first digits cancel, and more are needed.
    if (fraction >= 1n << 96n || fraction <= -(1n << 96n))
      return inRadians(Number(whole & 3n), fraction, bits);
  }
}

/** For a finite `a` above π/4. */
export function reduce(a: number): Reduced {
  const size = sizeWord(a);
  if (size > 0x413921fb) return reduceHuge(a);
  if (size === 0x3ff921fb) {
    const rest = a - (PIECES[0] as number) - (PIECES[1] as number);
    const high = rest - (REMAINS[1] as number);
    return { quarters: 1, high, low: rest - high - (REMAINS[1] as number) };
  }
  if (size < 0x4002d97c) return subtractPieces(a, 1, 1);
  const quarters = floor(a * TWO_OVER_PI + 0.5);
  const isFarFromMultiple = quarters < 32 && size !== sizeWord((quarters * PI) / 2);
  return subtractPieces(a, quarters, isFarFromMultiple ? 1 : 3);
}
