// The value format, as this run uses it.

import { runtimeError } from './failure.ts';
import type { Position } from './host.ts';
import { library } from './library.ts';
import { sourcePosition } from './stack.ts';
import { Decoder } from './values/decode.ts';
import { encode, type EncodeOptions } from './values/encode.ts';
import { uncurry } from './values/primordials.ts';

let decoder: Decoder;
let options: EncodeOptions;
/** Of the call whose arguments are being written. */
let position: Position | undefined;

/** V8 adds its newest built-ins when it loads the snapshot, so they cannot be taken before. */
export function bootCodec(): void {
  const base64 = { encode: uncurry(Uint8Array.prototype.toBase64), decode: Uint8Array.fromBase64 };
  decoder = new Decoder(base64, ({ type, name, bytes }) => {
    const { Blob, File } = library('forms');
    return name === undefined
      ? new Blob([bytes], { type })
      : new File([bytes], name, { type, lastModified: 0 });
  });
  options = {
    base64,
    maxDepth: 0,
    wholly: false,
    plain: false,
    base64OfBlob(blob) {
      const bytes = library('forms').bytesOf(blob);
      return bytes && base64.encode(bytes);
    },
    refuse: ({ code, message }) => runtimeError(code, message, sourcePosition(position)),
  };
}

export function setMaxDepth(maxDepth: number): void {
  options.maxDepth = maxDepth;
}

export function toText(value: unknown, name: string, at?: Position): string {
  position = at;
  return encode(value, name, options);
}

/** As `toText`, by other rules. */
export function toTextWith(value: unknown, name: string, rules: Partial<EncodeOptions>): string {
  return encode(value, name, { ...options, ...rules });
}

export function fromText(text: string): unknown {
  return decoder.decode(text);
}
