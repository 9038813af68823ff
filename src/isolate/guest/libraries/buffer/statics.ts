// Buffer's static methods. There is no pool: each new Buffer has its own memory, filled with zeros.

import { checkInteger, outOfRange, wrongType } from '../bytes/errors.ts';
import { viewOf } from '../bytes/views.ts';
import { Buffer, checkBytes, create, MAX_LENGTH, outOfBounds, wrap } from './base.ts';
import { checkEncoding, encodingNamed, UTF8 } from './encodings.ts';

const { compare } = Buffer;

function over(memory: ArrayBuffer, offset: unknown, length: unknown): Buffer {
  const start = Number(offset) || 0;
  if (start > memory.byteLength) throw outOfBounds('offset');
  if (length === undefined) return create(memory, start);
  const count = Math.max(Number(length) || 0, 0);
  if (start + count > memory.byteLength) throw outOfBounds('length');
  return create(memory, start, count);
}

function fromObject(value: object, second: unknown, length: unknown): Buffer | undefined {
  if (value instanceof ArrayBuffer) return over(value, second, length);
  const members = value as Record<PropertyKey, unknown>;
  const inner: unknown = value.valueOf?.();
  if (inner !== value && (typeof inner === 'string' || (typeof inner === 'object' && inner)))
    return from(inner, second, length);
  if (members.length !== undefined || members.buffer instanceof ArrayBuffer)
    return create(typeof members.length === 'number' ? value : 0);
  if (members.type === 'Buffer' && Array.isArray(members.data)) return create(members.data);
  const text = (members[Symbol.toPrimitive] as (hint: string) => unknown)?.call(value, 'string');
  return typeof text === 'string' ? from(text, second) : undefined;
}

function from(value: unknown, second?: unknown, length?: unknown): Buffer {
  if (typeof value === 'string')
    return wrap(
      (typeof second === 'string' && second ? checkEncoding(second) : UTF8).toBytes(value),
    );
  const made = typeof value === 'object' && value !== null && fromObject(value, second, length);
  if (made) return made;
  const expected =
    'of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object';
  throw wrongType('first', expected, value);
}

function allocUnsafe(size: unknown): Buffer {
  if (typeof size !== 'number') throw wrongType('size', 'of type number', size);
  if (!(size >= 0 && size <= MAX_LENGTH))
    throw outOfRange('size', `>= 0 && <= ${MAX_LENGTH}`, size);
  return create(size);
}

export const statics = {
  from,
  allocUnsafe,
  allocUnsafeSlow: (size: unknown): Buffer => allocUnsafe(size),
  of: (...bytes: unknown[]): Buffer => create(bytes),
  isBuffer: (value: unknown): boolean => value instanceof Buffer,
  isEncoding: (name: unknown): boolean => encodingNamed(name) !== undefined,
  compare: (a: unknown, b: unknown): number =>
    compare(wrap(checkBytes(a, 'buf1')), wrap(checkBytes(b, 'buf2'))),

  alloc(size: unknown, fill?: unknown, encoding?: unknown): Buffer {
    const buffer = allocUnsafe(size);
    if (fill === undefined || buffer.length === 0) return buffer;
    return (buffer.fill as (...args: unknown[]) => Buffer)(fill, 0, buffer.length, encoding);
  },

  byteLength(value: unknown, encoding?: unknown): number {
    if (typeof value !== 'string') {
      const bytes = viewOf(value);
      if (bytes !== undefined) return bytes.length;
      throw wrongType('string', 'of type string or an instance of Buffer or ArrayBuffer', value);
    }
    // For these encodings, Node assumes that the text is valid.
    const chosen = encodingNamed(encoding) ?? UTF8;
    if (chosen.name === 'hex') return value.length >>> 1;
    if (chosen.name.startsWith('base64')) return (value.replace(/==?$/, '').length * 3) >>> 2;
    return chosen.toBytes(value).length;
  },

  concat(list: unknown, length?: unknown): Buffer {
    if (!Array.isArray(list)) throw wrongType('list', 'an instance of Array', list);
    if (list.length === 0) return create(0);
    const parts = Array.from(list, (part, i) => checkBytes(part, `list[${i}]`));
    const total = length ?? parts.reduce((sum, part) => sum + part.length, 0);
    const whole = create(checkInteger(total, 'length'));
    let at = 0;
    for (const part of parts) {
      const fitting = part.subarray(0, whole.length - at);
      whole.set(fitting, at);
      at += fitting.length;
    }
    return whole;
  },

  copyBytesFrom(view: unknown, offset: unknown = 0, length?: unknown): Buffer {
    if (!ArrayBuffer.isView(view) || view instanceof DataView)
      throw wrongType('view', 'an instance of TypedArray', view);
    const start = checkInteger(offset, 'offset');
    const end = length === undefined ? undefined : start + checkInteger(length, 'length');
    return create(viewOf((view as Uint8Array).subarray(start, end)));
  },
};
