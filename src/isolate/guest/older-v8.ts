// V8 13 has only a draft of Uint8Array's methods for base64 and hex, behind a flag. The draft of toHex
// reads from the start of the buffer, wherever the array starts. So the drafts are given only a fresh
// copy and plain options, and no script can reach them.

import { define, getter, TypeError, uncurry } from './values/primordials.ts';

const { Uint8Array } = globalThis;
const kindOf = getter<string | undefined>(
  Object.getPrototypeOf(Uint8Array.prototype) as object,
  Symbol.toStringTag,
);

function copyOf(bytes: Uint8Array): Uint8Array {
  if (kindOf(bytes) !== 'Uint8Array') throw new TypeError('this is not a Uint8Array');
  return new Uint8Array(bytes);
}

function plain(options: unknown): object | undefined {
  if (options === undefined) return undefined;
  if (typeof options !== 'object' || options === null)
    throw new TypeError('the options must be an object');
  const { alphabet, lastChunkHandling, omitPadding } = options as Record<string, unknown>;
  return { alphabet, lastChunkHandling, omitPadding };
}

/** Does nothing in a V8 that has the finished methods. */
export function repairByteMethods(): void {
  const { prototype, fromBase64 } = Uint8Array;
  if ('setFromHex' in (prototype as object)) return;
  const toBase64 = uncurry(prototype.toBase64);
  const toHex = uncurry(prototype.toHex);
  const methods = {
    toBase64(this: Uint8Array, options: unknown = undefined): string {
      const given = plain(options);
      return toBase64(copyOf(this), given);
    },
    toHex(this: Uint8Array): string {
      return toHex(copyOf(this));
    },
    fromBase64: (text: string, options: unknown = undefined) => fromBase64(text, plain(options)),
  };
  define(prototype, 'toBase64', methods.toBase64, false);
  define(prototype, 'toHex', methods.toHex, false);
  define(Uint8Array, 'fromBase64', methods.fromBase64, false);
}
