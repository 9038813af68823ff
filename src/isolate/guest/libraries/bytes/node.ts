// How Node's modules take and give bytes, and how they call back.

import { wrongType, wrongValue } from './errors.ts';
import { type Bytes, viewOf } from './views.ts';

/** Text is in UTF-8, unless `encoding` names another of Buffer's encodings. */
export function bytesFrom(value: unknown, name: string, encoding?: unknown): Bytes {
  const { encodingNamed, UTF8 } = kit.library('buffer');
  if (typeof value === 'string') {
    const chosen = encodingNamed(encoding) ?? UTF8;
    if (chosen.name === 'hex' && value.length % 2 !== 0)
      throw wrongValue('encoding', encoding, `is invalid for data of length ${value.length}`);
    return chosen.toBytes(value);
  }
  const bytes = viewOf(value);
  if (bytes !== undefined) return bytes;
  const expected = 'of type string or an instance of Buffer, TypedArray, or DataView';
  throw wrongType(name, expected, value);
}

/** The Buffer shares the memory of `bytes`. */
export const asBuffer = (bytes: Uint8Array): Uint8Array => kit.library('buffer').wrap(bytes);

/**
 * Does the work at once, and gives its result or its error to `callback` in a microtask. A timer
 * would be dropped if the script returned first.
 */
export function callBack(callback: unknown, work: () => unknown): void {
  if (typeof callback !== 'function') throw wrongType('callback', 'of type function', callback);
  let args: unknown[];
  try {
    args = [null, work()];
  } catch (error) {
    args = [error];
  }
  queueMicrotask(() => void Reflect.apply(callback, undefined, args));
}
