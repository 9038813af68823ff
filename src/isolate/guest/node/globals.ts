// The globals that scripts have in common with Node, and whose names the application may use too.
// The global object inherits them, so a host function, an input or a session's variable of the same
// name hides them without any special handling.

import { type Libraries, library } from '../library.ts';
import { apply, define, deleteProperty, getPrototypeOf } from '../values/primordials.ts';

const { defineProperty } = Reflect;

export const GLOBAL_LIBRARIES: { [Name in keyof Libraries]?: string[] } = {
  buffer: ['Buffer'],
  compression: ['CompressionStream', 'DecompressionStream'],
  streams: [
    'ByteLengthQueuingStrategy',
    'CountQueuingStrategy',
    'ReadableByteStreamController',
    'ReadableStreamBYOBReader',
    'ReadableStreamBYOBRequest',
    'ReadableStreamDefaultController',
    'ReadableStreamDefaultReader',
    'TransformStream',
    'TransformStreamDefaultController',
    'WritableStream',
    'WritableStreamDefaultController',
    'WritableStreamDefaultWriter',
  ],
  subtle: ['CryptoKey'],
  temporal: ['Temporal'],
  text_streams: ['TextDecoderStream', 'TextEncoderStream'],
};

const root = globalThis;

let properties: { owner: object; name: string; descriptor: PropertyDescriptor }[] = [];
let areOffered = false;

/** Once, in the zygote. */
export function installNodeGlobals(require: (specifier: string) => unknown): void {
  const add = (owner: object, name: string, descriptor: object): void => {
    const whole = { __proto__: null, configurable: true, ...descriptor };
    properties.push({ owner, name, descriptor: whole });
  };
  const inherit = (name: string, get: () => unknown): void =>
    add(getPrototypeOf(root) as object, name, {
      get,
      set: (value: unknown) => define(root, name, value),
    });
  inherit('global', () => root);
  inherit('self', () => root);
  inherit('require', () => require);
  for (const [from, names] of Object.entries(GLOBAL_LIBRARIES)) {
    for (const name of names)
      inherit(name, () => (library(from as keyof Libraries) as Record<string, unknown>)[name]);
  }
  add(Date.prototype, 'toTemporalInstant', {
    writable: true,
    value: function toTemporalInstant(this: Date): unknown {
      return (library('temporal') as unknown as { toInstant(date: Date): unknown }).toInstant(this);
    },
  });
  // Bytes from a host function are no Buffer, and `bytes.toString('base64')` would list their numbers.
  const listOf = Uint8Array.prototype.toString;
  add(Uint8Array.prototype, 'toString', {
    writable: true,
    value: function toString(this: Uint8Array, ...args: unknown[]): string {
      if (typeof args[0] !== 'string') return apply(listOf, this, []);
      const buffer = library('buffer').wrap(this);
      return apply(buffer.toString, buffer, args) as string;
    },
  });
  offerNodeGlobals(true);
}

/** In a session, it runs after other scripts. */
export function offerNodeGlobals(wanted: boolean): void {
  if (wanted === areOffered) return;
  areOffered = wanted;
  for (let i = 0; i < properties.length; i++) {
    const { owner, name, descriptor } = properties[i] as (typeof properties)[number];
    if (wanted) defineProperty(owner, name, descriptor);
    else deleteProperty(owner, name);
  }
}

/** For a profile that never has them. */
export function removeNodeGlobals(): void {
  offerNodeGlobals(false);
  properties = [];
}

export const hasNodeBuiltIns = (): boolean => areOffered;
