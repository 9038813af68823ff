// Rounds a number as the decimal that it stands for, like a spreadsheet: it is first read to 15
// significant digits, which is what a double is sure to hold. So 1.1 * 1.15 counts as 1.265.

export type Direction = 'nearest' | 'up' | 'down';

const SIGNIFICANT = 15;
/** The powers of ten that a double holds exactly. */
const POWERS = Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));
/** A scaled number that is further than this share from a boundary is on that side as a decimal. */
const DOUBT = 2e-14;

function roundAsText(size: number, places: number, direction: Direction): number {
  let [mantissa = '', exponent] = size.toExponential(SIGNIFICANT - 1).split('e');
  // A number that is rounded at or beyond its 15th digit keeps all the digits that it has.
  if (Number(exponent) + 1 + places >= SIGNIFICANT)
    [mantissa = '', exponent] = size.toExponential().split('e');
  const digits = mantissa.replace('.', '');
  const kept = Number(exponent) + 1 + places;
  if (kept >= digits.length) return size;
  const rest = kept < 0 ? `0${digits}` : digits.slice(kept);
  const goesUp = direction === 'nearest' ? rest >= '5' : direction === 'up' && /[1-9]/.test(rest);
  const whole = BigInt(digits.slice(0, Math.max(kept, 0))) + (goesUp ? 1n : 0n);
  return Number(`${whole}e${-places}`);
}

function roundSize(size: number, places: number, direction: Direction): number {
  const power = POWERS[places];
  if (power === undefined || size * power > 1e13) return roundAsText(size, places, direction);
  const scaled = size * power;
  const whole = Math.floor(scaled);
  const fraction = scaled - whole;
  const doubt = scaled * DOUBT;
  if (direction === 'nearest') {
    if (Math.abs(fraction - 0.5) > doubt) return (fraction > 0.5 ? whole + 1 : whole) / power;
  } else if (fraction === 0) {
    return whole / power;
  } else if (fraction > doubt && 1 - fraction > doubt) {
    return (direction === 'up' ? whole + 1 : whole) / power;
  }
  return roundAsText(size, places, direction);
}

/**
 * Adds two numbers as the decimals that they stand for, so that 100.01 - 100 is 0.01. A sum that
 * does not end within 15 digits of the larger number, such as 1 / 3 + 1, keeps all its digits.
 */
export function addDecimals(a: number, b: number): number {
  const sum = a + b;
  if (Number.isInteger(a) && Number.isInteger(b)) return sum;
  const size = Math.max(Math.abs(a), Math.abs(b), Math.abs(sum));
  const power = POWERS[SIGNIFICANT - 1 - Math.floor(Math.log10(size))];
  if (power === undefined || power === 1) return sum;
  const digits = Math.round(sum * power);
  const decimal = digits / power + 0;
  return digits % 10 === 0 || Math.abs(decimal - sum) <= size * Number.EPSILON ? decimal : sum;
}

/** The remainder of two decimals. Unlike that of `%`, it has the sign of the divisor. */
export function remainder(number: number, divisor: number): number {
  const times = number / divisor;
  const areWhole = Number.isInteger(number) && Number.isInteger(divisor);
  if (areWhole || !(Math.abs(times) < Number.MAX_SAFE_INTEGER)) {
    const rest = number % divisor;
    return rest !== 0 && rest < 0 !== divisor < 0 ? rest + divisor : rest + 0;
  }
  const rest = addDecimals(number, -divisor * round(times, 0, times < 0 ? 'up' : 'down'));
  return rest < 0 === divisor < 0 ? rest + 0 : 0;
}

/** Halves and `up` go away from zero. Negative `places` round to tens, hundreds and so on. */
export function round(number: number, places: number, direction: Direction): number {
  const size = roundSize(Math.abs(number), Math.trunc(places), direction);
  return number < 0 && size !== 0 ? -size : size;
}
