import { checkInteger } from '../bytes/errors.ts';
import { bytesFrom } from '../bytes/node.ts';

const POLYNOMIAL = 0xedb88320;

let table: Int32Array | undefined;

function remainderOf(byte: number): number {
  for (let bit = 0; bit < 8; bit++) byte = (byte >>> 1) ^ (byte & 1 ? POLYNOMIAL : 0);
  return byte;
}

/** `value` is the checksum of the data before. pako does not export its own function. */
export function crc32(data: unknown, value: unknown = 0): number {
  const bytes = bytesFrom(data, 'data');
  let sum = ~checkInteger(value, 'value', 0, 2 ** 32 - 1);
  table ??= Int32Array.from({ length: 256 }, (_, byte) => remainderOf(byte));
  for (let i = 0; i < bytes.length; i++)
    sum = (sum >>> 8) ^ (table[(sum ^ (bytes[i] as number)) & 0xff] as number);
  return ~sum >>> 0;
}
