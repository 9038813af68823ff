// The inverses of sine, cosine and tangent.

import { abs, polynomial, shortened, signed, sizeWord, sqrt } from './doubles.ts';

const { PI } = Math;
const HALF_PI = PI / 2;
const HALF_PI_LOW = 6.12323399573676603587e-17;
const PI_LOW = 2 * HALF_PI_LOW;

const NUMERATOR = [
  1.66666666666666657415e-1, -3.25565818622400915405e-1, 2.01212532134862925881e-1,
  -4.00555345006794114027e-2, 7.91534994289814532176e-4, 3.4793310759602116757e-5,
];
const DENOMINATOR = [
  1, -2.40339491173441421878, 2.02094576023350569471, -6.8828397160545329303e-1,
  7.70381505559019352791e-2,
];
const ODD_TERMS = [
  3.33333333333329318027e-1, 1.42857142725034663711e-1, 9.09088713343650656196e-2,
  6.66107313738753120669e-2, 4.97687799461593236017e-2, 1.62858201153657823623e-2,
];
const EVEN_TERMS = [
  -1.99999999998764832476e-1, -1.1111110405462355788e-1, -7.69187620504482999495e-2,
  -5.83357013379057348645e-2, -3.6531572744216915527e-2,
];

/** The arcsine of x is x + x * sineExcess(x²). */
const sineExcess = (z: number): number =>
  (z * polynomial(z, NUMERATOR)) / polynomial(z, DENOMINATOR);

export function asin(x: number): number {
  const a = abs(x);
  if (sizeWord(a) < 0x3e400000) return x;
  if (a < 0.5) return x + x * sineExcess(x * x);
  const z = (1 - a) * 0.5;
  const root = sqrt(z);
  if (sizeWord(a) >= 0x3fef3333)
    return signed(HALF_PI - (2 * (root + root * sineExcess(z)) - HALF_PI_LOW), x);
  const high = shortened(root);
  const low = (z - high * high) / (root + high);
  const small = 2 * root * sineExcess(z) - (HALF_PI_LOW - 2 * low);
  return signed(PI / 4 - (small - (PI / 4 - 2 * high)), x);
}

export function acos(x: number): number {
  if (x === 1) return 0;
  if (abs(x) < 0.5) return HALF_PI - (x - (HALF_PI_LOW - x * sineExcess(x * x)));
  const z = (1 - abs(x)) * 0.5;
  const root = sqrt(z);
  if (x < 0) return PI - 2 * (root + (sineExcess(z) * root - HALF_PI_LOW));
  const high = shortened(root);
  return 2 * (high + (sineExcess(z) * root + (z - high * high) / (root + high)));
}

/** The arctangent of x is x - tangentDeficit(x). */
function tangentDeficit(x: number): number {
  const z = x * x;
  const w = z * z;
  return x * (z * polynomial(w, ODD_TERMS) + w * polynomial(w, EVEN_TERMS));
}

/** The angle `high + low`, plus the arctangent of `x`. */
const turned = (high: number, low: number, x: number): number =>
  high - (tangentDeficit(x) - low - x);

function atanOfPositive(a: number): number {
  if (a < 7 / 16) return a - tangentDeficit(a);
  if (a < 11 / 16)
    return turned(4.63647609000806093515e-1, 2.26987774529616870924e-17, (2 * a - 1) / (2 + a));
  if (a < 19 / 16) return turned(PI / 4, HALF_PI_LOW / 2, (a - 1) / (a + 1));
  if (a < 39 / 16)
    return turned(9.82793723247329054082e-1, 1.39033110312309984516e-17, (a - 1.5) / (1 + 1.5 * a));
  return turned(HALF_PI, HALF_PI_LOW, -1 / a);
}

export const atan = (x: number): number => signed(atanOfPositive(abs(x)), x);

export function atan2(y: number, x: number): number {
  if (x !== x || y !== y) return NaN;
  if (x === 1) return atan(y);
  const isLeft = signed(1, x) < 0;
  if (y === 0) return isLeft ? signed(PI, y) : y;
  if (abs(x) === Infinity) {
    const angle = abs(y) === Infinity ? PI / 4 : 0;
    return signed(isLeft ? PI - angle : angle, y);
  }
  const steepness = (sizeWord(y) - sizeWord(x)) >> 20;
  if (x === 0 || abs(y) === Infinity || steepness > 60) return signed(HALF_PI, y);
  const angle = atanOfPositive(abs(y / x));
  return signed(isLeft ? PI - (angle - PI_LOW) : angle, y);
}
