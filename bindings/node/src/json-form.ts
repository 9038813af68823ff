// The JSON form of an outcome, which docs/node.md specifies.

import { base64OfBlob } from './blobs.ts';
import { isRecordKey, isUnread, peek } from './held.ts';

type Members = Record<string, unknown>;

const pointerStep = (key: string): string => `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;

/** Gives a built-in as the object, array or primitive that stands for it. */
function plainOf(value: object): unknown {
  if (value instanceof Date) return value.toJSON();
  if (value instanceof RegExp) return String(value);
  if (value instanceof Set) return [...(value as Set<unknown>)];
  if (value instanceof Map) return [...(value as Map<unknown, unknown>)];
  if (value instanceof ArrayBuffer) return Buffer.from(value).toString('base64');
  if (value instanceof Uint8Array || value instanceof DataView)
    return Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString('base64');
  if (ArrayBuffer.isView(value)) return Array.from(value as unknown as Iterable<unknown>);
  if (value instanceof Blob)
    return { data: base64OfBlob(value), type: value.type, name: (value as Partial<File>).name };
  if (!(value instanceof Error)) return value;
  const keys = ['name', ...Object.getOwnPropertyNames(value).filter((key) => key !== 'stack')];
  return Object.fromEntries(keys.map((key) => [key, Reflect.get(value, key)]));
}

/** A part that leads into a cycle is written once, since to unfold it could take exponential time. */
function dataOf(root: unknown): unknown {
  const places = new Map<object, string>();
  let references = 0;
  const convert = (value: unknown, place: string): unknown => {
    if (typeof value === 'bigint') return String(value);
    if (typeof value !== 'object' || value === null) return value;
    if (places.has(value)) {
      references++;
      return { $ref: places.get(value) };
    }
    const plain = plainOf(value);
    if (typeof plain !== 'object' || plain === null) return plain;
    const before = references;
    places.set(value, place);
    const data = Array.isArray(plain)
      ? plain.map((part, i) => convert(part, `${place}/${String(i)}`))
      : Object.fromEntries(
          Object.entries(plain).map(([key, part]) => [
            key,
            convert(part, place + pointerStep(key)),
          ]),
        );
    if (references === before) places.delete(value);
    return data;
  };
  return convert(root, '#');
}

/** A member that is held as text is decoded at each read, so that logging keeps none decoded. */
export function jsonFormOf(record: unknown): unknown {
  if (typeof record !== 'object' || record === null) return record;
  if (Array.isArray(record)) return record.map(jsonFormOf);
  const form: Members = {};
  for (const key of Object.keys(record)) {
    const get = (): unknown => (isRecordKey(key) ? jsonFormOf : dataOf)(peek(record, key));
    if (isUnread(record, key)) Object.defineProperty(form, key, { get, enumerable: true });
    else form[key] = get();
  }
  return form;
}
