// The guest's own codec, so that both sides of a call agree.

import { Decoder } from '../../../src/isolate/guest/values/decode.ts';
import { encode, type EncodeOptions } from '../../../src/isolate/guest/values/encode.ts';
import type { Base64 } from '../../../src/isolate/guest/values/format.ts';
import { base64OfBlob, makeBlob } from './blobs.ts';
import { RunsdkError } from './errors.ts';

const base64: Base64 = {
  encode: (bytes) =>
    Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString('base64'),
  // A copy, since a small Buffer is a slice of a pool that holds other data.
  decode: (text) => new Uint8Array(Buffer.from(text, 'base64')),
};

const options: EncodeOptions = {
  base64,
  base64OfBlob,
  // The core holds each value to its run's own limit.
  maxDepth: 1000,
  refuse: ({ code, message }) => new RunsdkError(code, message),
};

const decoder = new Decoder(base64, makeBlob);

export function toText(value: unknown, name: string): string {
  return encode(value, name, options);
}

/** Refuses all that is not plain data, as the `run` package does. */
export function plainText(value: unknown, name: string): string {
  return encode(value, name, { ...options, plain: true });
}

export function fromText(text: string): unknown {
  return decoder.decode(text);
}

/** The list of one checked argument. An approver must see all that the function will get. */
export function argumentText(value: unknown): string {
  return `[${encode(value, "the schema's output", { ...options, wholly: true })}]`;
}

export function firstArgument(text: string): unknown {
  return (fromText(text) as unknown[])[0];
}

/** Each member is written by itself, so that what one shares or nests is no matter for another. */
export function objectText(members: object): string {
  const given = Object.entries(members).filter(([, value]) => value !== undefined);
  return `{${given.map(([key, value]) => `${JSON.stringify(key)}:${toText(value, key)}`).join()}}`;
}

/** What an object, an array, a Map or a Set holds, each part with its key or its place. */
export function partsOf(value: unknown): [key: unknown, part: unknown][] {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return [];
  if (value instanceof Map) return [...(value as Map<unknown, unknown>)];
  return Object.entries(value instanceof Set ? [...value] : value);
}
