// Node's random functions, over the run's own stream.

import { checkInteger, outOfRange, wrongType } from '../bytes/errors.ts';
import { asBuffer, callBack } from '../bytes/node.ts';
import { checkView } from '../bytes/views.ts';

const MAX_SIZE = 2 ** 31 - 1;
/** randomInt draws six bytes. */
const INT_COUNT = 2 ** 48;

const draw = (count: number): Uint8Array => kit.library('crypto').randomBytes(count);

/** Gives the value to the callback if there is one, and otherwise returns it. */
const deliver = <Value>(value: Value, callback: unknown): Value | void =>
  callback === undefined ? value : callBack(callback, () => value);

const checkSize = (size: unknown, name: string, max: number): number =>
  checkInteger(typeof size === 'number' ? Math.floor(size) : size, name, 0, max);

export const randomBytes = (size: unknown, callback?: unknown): Uint8Array | void =>
  deliver(asBuffer(draw(checkSize(size, 'size', MAX_SIZE))), callback);

/** The offset and the size count elements, not bytes. */
export function randomFillSync(target: unknown, offset: unknown = 0, size?: unknown): unknown {
  const bytes = checkView(target, 'buf');
  const unit = (target as Partial<Uint8Array>).BYTES_PER_ELEMENT ?? 1;
  const length = bytes.length / unit;
  const start = checkSize(offset, 'offset', length);
  bytes.set(draw(checkSize(size ?? length - start, 'size', length - start) * unit), start * unit);
  return target;
}

export function randomFill(target: unknown, ...rest: unknown[]): void {
  const callback = rest.pop();
  randomFillSync(target, rest[0], rest[1]);
  callBack(callback, () => target);
}

export function randomInt(...args: unknown[]): number | void {
  const hasMin = args[1] !== undefined && typeof args[1] !== 'function';
  const [min, max, callback] = (hasMin ? args : [0, ...args]) as [number, number, unknown];
  if (!Number.isSafeInteger(min)) throw wrongType('min', 'a safe integer', min);
  if (!Number.isSafeInteger(max)) throw wrongType('max', 'a safe integer', max);
  if (max <= min) throw outOfRange('max', `greater than the value of "min" (${min})`, max);
  const range = max - min;
  if (range >= INT_COUNT)
    throw outOfRange(hasMin ? 'max - min' : 'max', `<= ${INT_COUNT - 1}`, range);
  // A draw above the last whole multiple of the range would favour small results.
  let drawn: number;
  do drawn = parseInt(draw(6).toHex(), 16);
  while (drawn >= INT_COUNT - (INT_COUNT % range));
  return deliver(min + (drawn % range), callback);
}

export const randomUUID = (): string => kit.library('crypto').crypto.randomUUID();

export const getRandomValues = (view: unknown): unknown =>
  kit.library('crypto').crypto.getRandomValues(view);
