// Buffer's methods that read and write numbers. The package does the work, but it takes a wrong
// offset such as 1.5 for another one, and its errors have no codes.

import { checkInteger, outOfRange, wrongType } from '../bytes/errors.ts';
import { type Buffer, original, outOfBounds } from './base.ts';

type Method = (this: Buffer, ...args: unknown[]) => unknown;

const NAME = /^(read|write)(Big)?(UInt|Int|Float|Double)(\d*)(LE|BE)?$/;

function checkOffset(buffer: Buffer, offset: unknown, size: number): number {
  if (typeof offset !== 'number') throw wrongType('offset', 'of type number', offset);
  if (Math.floor(offset) !== offset) throw outOfRange('offset', 'an integer', offset);
  if (buffer.length < size) throw outOfBounds();
  if (offset >= 0 && offset + size <= buffer.length) return offset;
  throw outOfRange('offset', `>= 0 and <= ${buffer.length - size}`, offset);
}

/** The package rounds a 32-bit float otherwise than Node, and writes another NaN. */
function floatWriter(size: number, isLittleEndian: boolean): Method {
  return function (value, offset = 0) {
    const at = checkOffset(this, offset, size);
    const view = new DataView(this.buffer, this.byteOffset + at, size);
    // The bits of a computed NaN could differ in a replay.
    const number = Number.isNaN(Number(value)) ? NaN : Number(value);
    view[size === 4 ? 'setFloat32' : 'setFloat64'](0, number, isLittleEndian);
    return at + size;
  };
}

function checked(name: string, [, verb, big, type, bits, order]: string[]): Method {
  const method = Reflect.get(original, name) as Method;
  const fixed = type === 'Float' ? 4 : type === 'Double' ? 8 : Number(bits) / 8;
  const sizeOf = (given: unknown): number => fixed || checkInteger(given, 'byteLength', 1, 6);
  const start = fixed > 0 ? 0 : undefined;
  if (verb === 'read') {
    return function (offset = start, size) {
      return method.call(this, checkOffset(this, offset, sizeOf(size)), size);
    };
  }
  if (type === 'Float' || type === 'Double') return floatWriter(fixed, order === 'LE');
  return function (value, offset = start, size) {
    const count = 2 ** (8 * sizeOf(size));
    const min = type === 'Int' ? -count / 2 : 0;
    if (big === undefined && (Number(value) < min || Number(value) > min + count - 1))
      throw outOfRange('value', `>= ${min} and <= ${min + count - 1}`, Number(value));
    return method.call(this, value, checkOffset(this, offset, sizeOf(size)), size);
  };
}

export const numberMethods: Record<string, Method> = {};
for (const name of Object.keys(original)) {
  const parts = NAME.exec(name);
  if (parts !== null)
    numberMethods[name] = numberMethods[name.replace('UInt', 'Uint')] = checked(name, parts);
}
