// Encodes the inputs of a compiled script as the pieces that `InputsOf` in bindings/bridge/bridge.cc
// reads. Plain rows go together through one JSON.stringify, which is several times as fast.

import { setImmediate } from 'node:timers/promises';

import { withBlobs } from './blobs.ts';
import { RunsdkError } from './errors.ts';
import { toText } from './values.ts';

/** So many inputs are encoded between two turns of the event loop. */
const STEP = 1000;
/** The core reads a whole slice on this thread, which must not take long. */
const MAX_SLICE_INPUTS = 10_000;
const MAX_SLICE_CHARS = 2 ** 19;

export interface Slice {
  start: number;
  end: number;
  text: string;
}

/** The text of an input, or why it has none. */
function pieceOf(input: unknown): string {
  try {
    return JSON.stringify(toText(input, 'input'));
  } catch (error) {
    return JSON.stringify(
      error instanceof RunsdkError
        ? { code: error.code, message: error.message.toWellFormed() }
        : { code: 'NOT_SERIALIZABLE', message: 'reading the input threw an exception' },
    );
  }
}

function isJson(value: unknown): boolean {
  if (typeof value === 'number') return Number.isFinite(value) && !Object.is(value, -0);
  return typeof value === 'string' || typeof value === 'boolean' || value === null;
}

/** Gives a copy that JSON can hold, so that a getter is read only once, or else nothing. */
function plainCopyOf(input: unknown): unknown {
  if (typeof input !== 'object' || input === null) return isJson(input) ? input : undefined;
  try {
    if (Object.getPrototypeOf(input) !== Object.prototype) return undefined;
    const copy: Record<string, unknown> = { ...input };
    for (const key in copy) if (!isJson(copy[key])) return undefined;
    return copy;
  } catch {
    return undefined;
  }
}

/** Gives the pieces, joined by commas. */
export function piecesOf(inputs: unknown[]): string {
  const pieces: string[] = [];
  let plain: unknown[] = [];
  const flush = (): void => {
    if (plain.length === 0) return;
    const text = JSON.stringify(plain);
    // The value format has its own way to write a lone surrogate and the key `$runsdk`.
    const isOdd = text.includes('\\ud') || text.includes('"$runsdk"');
    pieces.push(isOdd ? plain.map(pieceOf).join() : text);
    plain = [];
  };
  for (const input of inputs) {
    const copy = plainCopyOf(input);
    if (copy === undefined) {
      flush();
      pieces.push(pieceOf(input));
    } else {
      plain.push(copy);
    }
  }
  flush();
  return pieces.join();
}

/** Encodes as many inputs from `start` on as one call of the core should take. */
export async function encodeSlice(inputs: unknown[], start: number): Promise<Slice> {
  const texts: string[] = [];
  const last = Math.min(inputs.length, start + MAX_SLICE_INPUTS);
  let end = start;
  for (let chars = 0; end < last && chars < MAX_SLICE_CHARS;) {
    if (end > 0) await setImmediate();
    const step = inputs.slice(end, (end = Math.min(end + STEP, last)));
    const text = await withBlobs(() => piecesOf(step));
    texts.push(text);
    chars += text.length;
  }
  return { start, end, text: `[${texts.join()}]` };
}
