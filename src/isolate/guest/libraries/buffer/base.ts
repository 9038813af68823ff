// The class of the npm package `buffer`, which follows an old Node. The other files of this folder
// replace those of its methods that differ from today's.

import { Buffer } from 'buffer';

import { coded, wrongType } from '../bytes/errors.ts';
import { type Bytes, viewOf } from '../bytes/views.ts';

export { Buffer };

export const MAX_LENGTH = 2 ** 31 - 1;

/** The package's own methods, for the replacements to call. */
export const original = Object.create(
  null,
  Object.getOwnPropertyDescriptors(Buffer.prototype),
) as Buffer;

/** Takes the arguments of Uint8Array's constructor. */
export const create = (...args: unknown[]): Buffer =>
  Reflect.construct(Uint8Array, args, Buffer) as Buffer;

/** The Buffer shares the memory of `bytes`. */
export const wrap = (bytes: Uint8Array): Buffer =>
  create(bytes.buffer, bytes.byteOffset, bytes.length);

export function checkBytes(value: unknown, name: string): Bytes {
  if (value instanceof Uint8Array) return viewOf(value) as Bytes;
  throw wrongType(name, 'an instance of Buffer or Uint8Array', value);
}

export function outOfBounds(name?: string): Error {
  const message =
    name === undefined
      ? 'Attempt to access memory outside buffer bounds'
      : `"${name}" is outside of buffer bounds`;
  return coded(RangeError, 'ERR_BUFFER_OUT_OF_BOUNDS', message);
}
