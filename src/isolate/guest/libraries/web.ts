// The small globals of the web platform.

import { DOMException } from './web/exception.ts';
import { name } from './web/show.ts';
import { findUncloneable } from './web/uncloneable.ts';

export { AbortController, AbortSignal } from './web/abort.ts';
export { Event, EventTarget, listenersOf } from './web/events.ts';
export { markUncloneable } from './web/uncloneable.ts';
export { DOMException };

const CHUNK = 8192;

export function btoa(...args: unknown[]): string {
  if (args.length === 0) throw new TypeError('btoa needs a string');
  const text = String(args[0]);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) {
    if (text.charCodeAt(i) > 0xff) {
      throw new DOMException(
        'Invalid character: btoa takes only Latin-1. For other text, use new TextEncoder().encode(text).toBase64()',
        'InvalidCharacterError',
      );
    }
    bytes[i] = text.charCodeAt(i);
  }
  return bytes.toBase64();
}

export function atob(...args: unknown[]): string {
  if (args.length === 0) throw new TypeError('atob needs a string');
  const encoded = String(args[0]);
  let bytes: Uint8Array;
  try {
    bytes = Uint8Array.fromBase64(encoded);
  } catch {
    throw new DOMException(
      'The string to be decoded is not correctly encoded.',
      'InvalidCharacterError',
    );
  }
  let text = '';
  for (let i = 0; i < bytes.length; i += CHUNK)
    text += String.fromCharCode(...bytes.subarray(i, i + CHUNK));
  return text;
}

export function structuredClone(
  ...args: [value?: unknown, options?: { transfer?: Iterable<unknown> } | null]
): unknown {
  if (args.length === 0) throw new TypeError('structuredClone needs a value');
  const refusal = (message: string): Error => new DOMException(message, 'DataCloneError');
  const moved = [...(args[1]?.transfer ?? [])];
  const movable = moved.every((buffer) => buffer instanceof ArrayBuffer && !buffer.detached);
  if (!movable || new Set(moved).size < moved.length)
    throw refusal('Only an ArrayBuffer can be transferred, and only once');
  const copy = kit.clone(args[0], refusal);
  const lost = findUncloneable(args[0]);
  if (lost !== undefined)
    throw refusal(
      `${Object.prototype.toString.call(lost)} could not be cloned. Use its toString()`,
    );
  for (const buffer of moved) (buffer as ArrayBuffer).transfer(0);
  return copy;
}

name({ DOMException, atob, btoa, structuredClone });

export const performance = {
  now: (): number => kit.now() - kit.startedAt(),
  get timeOrigin(): number {
    return kit.startedAt();
  },
};
