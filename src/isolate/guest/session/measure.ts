// The type and the size of a value, found without running any getter or trap of a script's.

import { host } from '../host.ts';
import {
  descriptorOf,
  getter,
  getPrototypeOf,
  isArray,
  keys,
  stringify,
} from '../values/primordials.ts';

/** A type is read from this many elements of a collection. */
const SAMPLE = 16;
const MAX_KEYS = 40;
const MAX_DEPTH = 4;
const MAX_TYPE_LENGTH = 600;
/** The most values that are looked at for one type. */
const MAX_VISITS = 2000;

const mapSize = getter<number>(Map.prototype, 'size');
const setSize = getter<number>(Set.prototype, 'size');
const typedArray = getPrototypeOf(Uint8Array.prototype) as object;
const typedLength = getter<number>(typedArray, 'length');
const typedBytes = getter<number>(typedArray, 'byteLength');
const bufferBytes = getter<number>(ArrayBuffer.prototype, 'byteLength');
const PLAIN = Object.prototype;
const { isView } = ArrayBuffer;

/** Stands for the value of a property that has a getter. */
const HIDDEN = Symbol();

function ownValue(object: object, key: string | number): unknown {
  const descriptor = descriptorOf(object, key);
  return descriptor?.get === undefined ? descriptor?.value : HIDDEN;
}

function isOpenObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !host.isProxy(value);
}

/** Gives nothing if the object is not of the kind that `read` is for. */
function tryRead(read: (self: object) => number, object: object): number | undefined {
  try {
    return read(object);
  } catch {
    return undefined;
  }
}

/** 'Object' for a plain object, and otherwise the name of its class. */
function classOf(object: object): string {
  if (isArray(object)) return 'Array';
  const prototype = getPrototypeOf(object) as unknown;
  if (prototype === null || prototype === PLAIN) return 'Object';
  const maker = isOpenObject(prototype) ? ownValue(prototype, 'constructor') : undefined;
  const name = typeof maker === 'function' && !host.isProxy(maker) ? ownValue(maker, 'name') : '';
  return typeof name === 'string' && /^[A-Za-z_$][\w$]{0,60}$/.test(name) ? name : 'object';
}

/** Evenly spread, so that a list whose later elements differ shows that too. */
function sampleOf(length: number, at: (index: number) => unknown): unknown[] {
  const count = Math.min(length, SAMPLE);
  return Array.from({ length: count }, (_, i) =>
    at(count === length ? i : Math.round((i * (length - 1)) / (count - 1))),
  );
}

function entriesOf(collection: object, isMap: boolean): IteratorObject<[unknown, unknown]> {
  return isMap ? Map.prototype.entries.call(collection) : Set.prototype.entries.call(collection);
}

class TypeReader {
  private visits = 0;

  union(all: unknown[], depth: number): string {
    this.visits += all.length;
    if (all.length === 0 || this.visits > MAX_VISITS) return 'unknown';
    const groups = Map.groupBy(
      sampleOf(all.length, (i) => all[i]),
      (value) => {
        if (value === HIDDEN || (typeof value === 'object' && host.isProxy(value)))
          return 'unknown';
        if (typeof value === 'function') return 'Function';
        return isOpenObject(value) ? classOf(value) : value === null ? 'null' : typeof value;
      },
    );
    if (groups.has('unknown')) return 'unknown';
    return Array.from(groups, ([kind, values]) =>
      this.ofKind(kind, values as object[], depth),
    ).join(' | ');
  }

  private ofKind(kind: string, values: object[], depth: number): string {
    const inner = (parts: unknown[]): string =>
      depth > 0 ? this.union(parts, depth - 1) : 'unknown';
    if (kind === 'Promise') return 'Promise<unknown>';
    if (kind === 'Object') return depth > 0 ? this.ofObjects(values, depth) : 'object';
    if (kind === 'Array' && values.every(isArray)) {
      const type = inner(
        values.flatMap((array) => sampleOf(array.length, (i) => ownValue(array, i))),
      );
      return type.includes(' | ') && !/^\{[^{}]*\}$/.test(type) ? `(${type})[]` : `${type}[]`;
    }
    const size = kind === 'Map' ? mapSize : kind === 'Set' ? setSize : undefined;
    if (!size || values.some((one) => tryRead(size, one) === undefined)) return kind;
    const entries = values.flatMap((one) =>
      entriesOf(one, kind === 'Map')
        .take(SAMPLE)
        .toArray(),
    );
    const keyType = inner(entries.map(([key]) => key));
    if (kind === 'Set') return `Set<${keyType}>`;
    return `Map<${keyType}, ${inner(entries.map(([, value]) => value))}>`;
  }

  /** An object with many keys is a dictionary, whose keys are data and not part of its type. */
  private ofObjects(objects: object[], depth: number): string {
    const members = new Map<string, unknown[]>();
    for (const object of objects) {
      const names = keys(object);
      if (names.length > MAX_KEYS) return 'object';
      for (const name of names) {
        if (!members.has(name)) members.set(name, []);
        members.get(name)?.push(ownValue(object, name));
      }
    }
    if (members.size === 0 || members.size > MAX_KEYS) return 'object';
    const texts = Array.from(members, ([name, values]) => {
      const key = /^[A-Za-z_$][\w$]*$/.test(name) ? name : stringify(name.toWellFormed());
      return `${key}${values.length < objects.length ? '?' : ''}: ${this.union(values, depth - 1)}`;
    });
    return `{ ${texts.join('; ')} }`;
  }
}

/** In TypeScript's notation. The deepest parts give way if it would be long. */
export function typeOf(value: unknown): string {
  if (typeof value !== 'object' || value === null) {
    return typeof value === 'function' ? 'Function' : value === null ? 'null' : typeof value;
  }
  for (let depth = MAX_DEPTH; ; depth--) {
    const type = new TypeReader().union([value], depth);
    if (type.length <= MAX_TYPE_LENGTH || depth === 0) return type;
  }
}

export function lengthOf(value: unknown): number | undefined {
  if (typeof value === 'string') return value.length;
  if (!isOpenObject(value)) return undefined;
  if (isArray(value)) return value.length;
  if (isView(value)) return tryRead(typedLength, value);
  const kind = classOf(value);
  if (kind === 'Map') return tryRead(mapSize, value);
  return kind === 'Set' ? tryRead(setSize, value) : undefined;
}

/** A character counts as one byte, and any other primitive as eight. What functions hold is unseen. */
export function bytesOf(whole: unknown): number {
  const seen = new Set<object>();
  let bytes = 0;
  const add = (value: unknown): void => {
    if (isOpenObject(value)) seen.add(value);
    else bytes += typeof value === 'string' ? value.length : 8;
  };
  add(whole);
  for (const object of seen) {
    const kind = classOf(object);
    if (isView(object) || kind === 'ArrayBuffer') {
      bytes += tryRead(isView(object) ? typedBytes : bufferBytes, object) ?? 0;
      continue;
    }
    if ((kind === 'Map' || kind === 'Set') && lengthOf(object) !== undefined) {
      for (const [key, value] of entriesOf(object, kind === 'Map')) {
        add(key);
        if (kind === 'Map') add(value);
      }
    }
    for (const key of keys(object)) {
      if (kind !== 'Array') bytes += key.length;
      add(ownValue(object, key));
    }
  }
  return bytes;
}
