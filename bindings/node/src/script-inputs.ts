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

type Fields = readonly string[] | undefined;

/** An input that was encoded as soon as its iterator gave it. */
class Encoded {
  constructor(readonly piece: string) {}
}

/** A formula cannot see a row's other members, so one that cannot cross must not fail the row. */
export function withOnly(fields: Fields, input: unknown): unknown {
  if (fields === undefined || !(input instanceof Object)) return input;
  if (Object.getPrototypeOf(input) !== Object.prototype || 'toJSON' in input) return input;
  const own = fields.filter((name) => Object.prototype.propertyIsEnumerable.call(input, name));
  return Object.fromEntries(own.map((name) => [name, Reflect.get(input, name)]));
}

function problemOf(error: unknown): string {
  return JSON.stringify(
    error instanceof RunsdkError
      ? { code: error.code, message: error.message.toWellFormed() }
      : { code: 'NOT_SERIALIZABLE', message: 'reading the input threw an exception' },
  );
}

/** The text of an input, or why it has none. */
function pieceOf(input: unknown, fields: Fields): string {
  if (input instanceof Encoded) return input.piece;
  try {
    return JSON.stringify(toText(withOnly(fields, input), 'input'));
  } catch (error) {
    return problemOf(error);
  }
}

/** Also reads the Blobs in the input. */
async function wholePieceOf(input: unknown, fields: Fields): Promise<string> {
  try {
    return await withBlobs(() => pieceOf(input, fields));
  } catch (error) {
    return problemOf(error);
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

/** An iterator may give one object again and again, with other contents each time. */
export async function drawAll(inputs: Iterable<unknown>, fields: Fields): Promise<unknown[]> {
  const all: unknown[] = [];
  for (const input of inputs)
    all.push(plainCopyOf(input) ?? new Encoded(await wholePieceOf(input, fields)));
  return all;
}

function piecesAtOnce(inputs: unknown[], fields: Fields): string {
  const pieces: string[] = [];
  let plain: unknown[] = [];
  const flush = (): void => {
    if (plain.length === 0) return;
    const text = JSON.stringify(plain);
    // The value format has its own way to write a lone surrogate and the key `$runsdk`.
    const isOdd = text.includes('\\ud') || text.includes('"$runsdk"');
    pieces.push(isOdd ? plain.map((one) => pieceOf(one, fields)).join() : text);
    plain = [];
  };
  for (const input of inputs) {
    const copy = plainCopyOf(input);
    if (copy === undefined) {
      flush();
      pieces.push(pieceOf(input, fields));
    } else {
      plain.push(copy);
    }
  }
  flush();
  return pieces.join();
}

/** Gives the pieces, joined by commas. */
export async function piecesOf(inputs: unknown[], fields: Fields): Promise<string> {
  try {
    return await withBlobs(() => piecesAtOnce(inputs, fields));
  } catch {
    // A Blob cannot be read, and only its own input must fail.
    return (await Promise.all(inputs.map((input) => wholePieceOf(input, fields)))).join();
  }
}

/** Encodes as many inputs from `start` on as one call of the core should take. */
export async function encodeSlice(
  inputs: unknown[],
  start: number,
  fields: Fields,
): Promise<Slice> {
  const texts: string[] = [];
  const last = Math.min(inputs.length, start + MAX_SLICE_INPUTS);
  let end = start;
  for (let chars = 0; end < last && chars < MAX_SLICE_CHARS;) {
    if (end > 0) await setImmediate();
    const step = inputs.slice(end, (end = Math.min(end + STEP, last)));
    const text = await piecesOf(step, fields);
    texts.push(text);
    chars += text.length;
  }
  return { start, end, text: `[${texts.join()}]` };
}
