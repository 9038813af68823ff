// Buffer's methods for text, and for searching, comparing and copying.

import {
  checkInteger,
  checkString,
  coded,
  outOfRange,
  wrongType,
  wrongValue,
} from '../bytes/errors.ts';
import { type Bytes, viewOf } from '../bytes/views.ts';
import { type Buffer, checkBytes, original, wrap } from './base.ts';
import { checkEncoding, isContinuation, UTF8, UTF16 } from './encodings.ts';

/** The module `buffer` exports this, and a script may change it there. */
export const settings = { INSPECT_MAX_BYTES: 50 };

const plain = (buffer: Buffer): Bytes => viewOf(buffer) as Bytes;

function search(
  buffer: Buffer,
  step: 1 | -1,
  value: unknown,
  from: unknown,
  name: unknown,
): number {
  if (typeof from === 'string') [from, name] = [undefined, from];
  const bytes = plain(buffer);
  let sought: Uint8Array;
  if (typeof value === 'number') sought = Uint8Array.of(value);
  else if (typeof value === 'string') sought = checkEncoding(name).toBytes(value);
  else if (value instanceof Uint8Array) sought = value;
  else
    throw wrongType(
      'value',
      'one of type number or string or an instance of Buffer or Uint8Array',
      value,
    );

  let at = Math.trunc(Number(from));
  if (Number.isNaN(at)) at = step > 0 ? 0 : bytes.length;
  if (at < 0) at += bytes.length;
  if (sought.length === 0) return Math.min(Math.max(at, 0), bytes.length);
  const unit =
    typeof value !== 'number' && name !== undefined && checkEncoding(name) === UTF16 ? 2 : 1;
  const first = sought[0] as number;
  for (at = step > 0 ? Math.max(at, 0) : at; at >= 0; at += step) {
    at = step > 0 ? bytes.indexOf(first, at) : bytes.lastIndexOf(first, at);
    if (at < 0) break;
    let matched = 1;
    while (matched < sought.length && bytes[at + matched] === sought[matched]) matched++;
    if (matched === sought.length && at % unit === 0) return at;
  }
  return -1;
}

function position(value: unknown, name: string, max = Infinity): number {
  const at = Math.floor(Number(value)) || 0;
  if (at >= 0 && at <= max) return at;
  throw outOfRange(name, max === Infinity ? '>= 0' : `>= 0 && <= ${max}`, at);
}

function patternOf(value: unknown, encoding: unknown): Uint8Array {
  if (value === '') return Uint8Array.of(0);
  if (typeof value === 'string') return checkEncoding(encoding || undefined).toBytes(value);
  return viewOf(value) ?? Uint8Array.of(Number(value));
}

function swap(buffer: Buffer, bits: 16 | 32 | 64): Buffer {
  if ((buffer.length * 8) % bits === 0) return original[`swap${bits}`].call(buffer);
  throw coded(
    RangeError,
    'ERR_INVALID_BUFFER_SIZE',
    `Buffer size must be a multiple of ${bits}-bits`,
  );
}

function toString(
  this: Buffer,
  encoding?: unknown,
  start?: unknown,
  end: unknown = Infinity,
): string {
  const bytes = plain(this).subarray(Math.max(Number(start), 0), Math.max(Number(end), 0));
  return bytes.length === 0 ? '' : checkEncoding(encoding).toText(bytes);
}

function inspect(this: Buffer): string {
  const bytes = plain(this).subarray(0, settings.INSPECT_MAX_BYTES);
  const more = this.length - bytes.length;
  const rest = more > 0 ? ` ... ${more} more byte${more > 1 ? 's' : ''}` : '';
  return `<Buffer ${bytes.toHex().replace(/..\B/g, '$& ')}${rest}>`;
}

export const methods: ThisType<Buffer> & object = {
  toString,
  toLocaleString: toString,
  inspect,
  [Symbol.for('nodejs.util.inspect.custom')]: inspect,

  write(text: unknown, offset?: unknown, length?: unknown, name?: unknown): number {
    if (typeof offset === 'string' && length === undefined) [offset, name] = [0, offset];
    else if (typeof length === 'string') [length, name] = [undefined, length];
    const start = checkInteger(offset ?? 0, 'offset', 0, this.length);
    const room = checkInteger(length ?? this.length, 'length', 0, this.length);
    const encoding = checkEncoding(name || undefined);
    const bytes = encoding.toBytes(checkString(text, 'string'));
    let count = Math.min(bytes.length, room, this.length - start);
    // No character is written in part.
    if (encoding === UTF16) count &= ~1;
    while (encoding === UTF8 && isContinuation(bytes[count])) count--;
    this.set(bytes.subarray(0, count), start);
    return count;
  },

  fill(value: unknown, offset?: unknown, end?: unknown, encoding?: unknown): Buffer {
    if (typeof value === 'string' && typeof offset === 'string')
      [offset, end, encoding] = [0, undefined, offset];
    else if (typeof value === 'string' && typeof end === 'string')
      [end, encoding] = [undefined, end];
    const pattern = patternOf(value, encoding);
    const bytes = plain(this).subarray(
      checkInteger(offset ?? 0, 'offset'),
      checkInteger(end ?? this.length, 'end', 0, this.length),
    );
    if (bytes.length === 0) return this;
    if (pattern.length === 0) throw wrongValue('value', value);
    bytes.set(pattern.subarray(0, bytes.length));
    for (let done = pattern.length; done < bytes.length; done *= 2) bytes.copyWithin(done, 0, done);
    return this;
  },

  copy(target: unknown, targetStart?: unknown, start?: unknown, end: unknown = Infinity): number {
    const room = checkBytes(target, 'target').subarray(position(targetStart, 'targetStart'));
    const bytes = plain(this)
      .subarray(position(start, 'sourceStart', this.length), position(end, 'sourceEnd'))
      .subarray(0, room.length);
    room.set(bytes);
    return bytes.length;
  },

  equals(other: unknown): boolean {
    const bytes = checkBytes(other, 'otherBuffer');
    return bytes.length === this.length && original.equals.call(this, wrap(bytes));
  },

  compare(
    target: unknown,
    from: unknown = 0,
    to?: unknown,
    start: unknown = 0,
    end?: unknown,
  ): number {
    const other = wrap(checkBytes(target, 'target'));
    return original.compare.call(
      this,
      other,
      checkInteger(from, 'targetStart'),
      checkInteger(to ?? other.length, 'targetEnd', 0, other.length),
      checkInteger(start, 'sourceStart'),
      checkInteger(end ?? this.length, 'sourceEnd', 0, this.length),
    );
  },

  subarray(start?: number, end?: number): Buffer {
    return wrap(plain(this).subarray(start, end));
  },
  slice(start?: number, end?: number): Buffer {
    return wrap(plain(this).subarray(start, end));
  },
  indexOf(value: unknown, from?: unknown, encoding?: unknown): number {
    return search(this, 1, value, from, encoding);
  },
  lastIndexOf(value: unknown, from?: unknown, encoding?: unknown): number {
    return search(this, -1, value, from, encoding);
  },
  swap16(): Buffer {
    return swap(this, 16);
  },
  swap32(): Buffer {
    return swap(this, 32);
  },
  swap64(): Buffer {
    return swap(this, 64);
  },
};
