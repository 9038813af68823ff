// Plain Uint8Arrays over the various things that hold bytes.

import { wrongType } from './errors.ts';

export type Bytes = Uint8Array<ArrayBuffer>;

/** Shares the value's memory. Gives nothing for a value that is no ArrayBuffer or view of one. */
export function viewOf(value: unknown): Bytes | undefined {
  if (ArrayBuffer.isView(value))
    return new Uint8Array(value.buffer as ArrayBuffer, value.byteOffset, value.byteLength);
  return value instanceof ArrayBuffer ? new Uint8Array(value) : undefined;
}

export function checkView(value: unknown, name: string): Bytes {
  const bytes = viewOf(value);
  if (bytes !== undefined) return bytes;
  throw wrongType(name, 'an instance of ArrayBuffer, Buffer, TypedArray, or DataView', value);
}

export function joined(parts: Uint8Array[]): Bytes {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
  return whole;
}
