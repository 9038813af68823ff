// The type and the size of a value, found without running any getter or trap of a script's.

import { host } from '../host.ts';
import { getter, getPrototypeOf, hasOwn, isArray, keys, stringify } from '../values/primordials.ts';

/** The most elements and properties that are read for one type, apart from samples. */
const MAX_READS = 10_000;
/** A collection that does not fit in those reads has its type read from this many elements. */
const SAMPLE = 16;
const MAX_KEYS = 40;
const MAX_DEPTH = 4;
const MAX_TYPE_LENGTH = 600;
/** The most sampled values that are looked at for one type. */
const MAX_VISITS = 2000;

const mapSize = getter<number>(Map.prototype, 'size');
const setSize = getter<number>(Set.prototype, 'size');
const typedArray = getPrototypeOf(Uint8Array.prototype) as object;
const typedLength = getter<number>(typedArray, 'length');
const typedBytes = getter<number>(typedArray, 'byteLength');
const bufferBytes = getter<number>(ArrayBuffer.prototype, 'byteLength');
const PLAIN = Object.prototype;
const { isView } = ArrayBuffer;
const { getOwnPropertyDescriptor } = Reflect;

/** Stands for the value of a property that has a getter. */
const HIDDEN = Symbol();

/** It does without `descriptorOf`, whose change of prototype is slow over thousands of values. */
function ownValue(object: object, key: string | number): unknown {
  const descriptor = getOwnPropertyDescriptor(object, key);
  if (descriptor === undefined) return undefined;
  return hasOwn(descriptor, 'value') ? descriptor.value : HIDDEN;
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

const someOf = <T>(all: T[]): T[] => sampleOf(all.length, (i) => all[i]) as T[];

const sum = (numbers: number[]): number => numbers.reduce((a, b) => a + b, 0);

function entriesOf(collection: object, isMap: boolean): IteratorObject<[unknown, unknown]> {
  return isMap ? Map.prototype.entries.call(collection) : Set.prototype.entries.call(collection);
}

class TypeReader {
  private visits = 0;
  private reads = 0;

  /** Takes the reads from the budget if they fit in it. */
  private affords(count: number): boolean {
    if (this.reads + count > MAX_READS) return false;
    this.reads += count;
    return true;
  }

  /** `isWhole` says that `all` has every value in this place, and is no sample of them. */
  union(all: unknown[], depth: number, isWhole: boolean): string {
    this.visits += Math.min(all.length, SAMPLE);
    if (all.length === 0 || this.visits > MAX_VISITS) return 'unknown';
    const groups = Map.groupBy(isWhole ? all : someOf(all), (value) => {
      if (value === HIDDEN || (typeof value === 'object' && host.isProxy(value))) return 'unknown';
      if (typeof value === 'function') return 'Function';
      return isOpenObject(value) ? classOf(value) : value === null ? 'null' : typeof value;
    });
    if (groups.has('unknown')) return 'unknown';
    return Array.from(groups, ([kind, values]) =>
      this.ofKind(kind, values as object[], depth, isWhole),
    ).join(' | ');
  }

  private ofKind(kind: string, values: object[], depth: number, isWhole: boolean): string {
    const inner = (parts: unknown[], areAll: boolean): string =>
      depth > 0 ? this.union(parts, depth - 1, areAll) : 'unknown';
    const fits = (sizes: number[]): boolean =>
      isWhole && depth > 0 && (sum(sizes) <= SAMPLE || this.affords(sum(sizes)));
    if (kind === 'Promise') return 'Promise<unknown>';
    if (kind === 'Object') return depth > 0 ? this.ofObjects(values, depth, isWhole) : 'object';
    if (kind === 'Array' && values.every(isArray)) {
      const areAll = fits(values.map((array) => array.length));
      const elements = areAll
        ? values.flatMap((array) =>
            Array.from({ length: array.length }, (_, i) => ownValue(array, i)),
          )
        : someOf(values).flatMap((array) => sampleOf(array.length, (i) => ownValue(array, i)));
      const type = inner(elements, areAll);
      return type.includes(' | ') && !/^\{[^{}]*\}$/.test(type) ? `(${type})[]` : `${type}[]`;
    }
    const size = kind === 'Map' ? mapSize : kind === 'Set' ? setSize : undefined;
    if (!size || values.some((one) => tryRead(size, one) === undefined)) return kind;
    const areAll = fits(values.map((one) => size(one)));
    const entries = (areAll ? values : someOf(values)).flatMap((one) =>
      entriesOf(one, kind === 'Map')
        .take(areAll ? MAX_READS : SAMPLE)
        .toArray(),
    );
    const keyType = inner(
      entries.map(([key]) => key),
      areAll,
    );
    if (kind === 'Set') return `Set<${keyType}>`;
    return `Map<${keyType}, ${inner(
      entries.map(([, value]) => value),
      areAll,
    )}>`;
  }

  private affordsKeysOf(objects: object[]): boolean {
    let count = 0;
    for (const object of objects) {
      count += keys(object).length;
      if (count > MAX_READS) return false;
    }
    return this.affords(count);
  }

  /** An object with many keys is a dictionary, whose keys are data and not part of its type. */
  private ofObjects(all: object[], depth: number, isWhole: boolean): string {
    const areAll = isWhole && (all.length <= SAMPLE || this.affordsKeysOf(all));
    const objects = areAll ? all : someOf(all);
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
      return `${key}${values.length < objects.length ? '?' : ''}: ${this.union(values, depth - 1, areAll)}`;
    });
    // This tells a model and the checker that the objects that were not read may have other keys.
    if (!areAll) texts.push('[key: string]: unknown');
    return `{ ${texts.join('; ')} }`;
  }
}

/** In TypeScript's notation. The deepest parts give way if it would be long. */
export function typeOf(value: unknown): string {
  if (typeof value !== 'object' || value === null) {
    return typeof value === 'function' ? 'Function' : value === null ? 'null' : typeof value;
  }
  for (let depth = MAX_DEPTH; ; depth--) {
    const type = new TypeReader().union([value], depth, true);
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
