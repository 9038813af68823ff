// Deep equality, by the rules in the documentation of Node's `assert`.

import { isObject, tagOf } from './types.ts';

/** In `partial`, the actual value may have more than the expected one. */
export type Mode = 'loose' | 'strict' | 'strictWithoutPrototypes' | 'partial';

type Members = Record<PropertyKey, unknown>;
type Entry = [key: unknown, value: unknown];

const isListed = (object: object, key: PropertyKey): boolean =>
  Object.prototype.propertyIsEnumerable.call(object, key);

const isIndex = (key: PropertyKey): boolean =>
  typeof key === 'string' && String(Number(key) >>> 0) === key;

function bytesOf(data: ArrayBuffer | ArrayBufferView): Uint8Array {
  if (!ArrayBuffer.isView(data)) return new Uint8Array(data);
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

/** What stands for the content of a built-in that keeps it out of its properties. */
function hiddenContent(object: object, tag: string): unknown {
  if (object instanceof RegExp) return [object.source, object.flags, object.lastIndex].join('/');
  for (const Box of [Date, Number, String, Boolean, BigInt, Symbol]) {
    if (object instanceof Box) return (Box.prototype.valueOf as () => unknown).call(object);
  }
  if (tag === 'URL' || tag === 'URLSearchParams' || tag.startsWith('Temporal.'))
    return (object as { toString(): string }).toString();
  if (tag === 'Headers') return JSON.stringify([...(object as Iterable<unknown>)]);
  // The bytes of a Blob cannot be read without waiting, so Node compares only these.
  if (tag === 'Blob' || tag === 'File') return `${(object as Blob).size} ${(object as Blob).type}`;
  // Their content cannot be read, so each equals only itself.
  if (['CryptoKey', 'Promise', 'WeakMap', 'WeakSet'].includes(tag)) return object;
  return undefined;
}

class Comparison {
  /** The objects on the way to the pair in hand, on each side, with their depth. */
  readonly #enteredActual = new Map<object, number>();
  readonly #enteredExpected = new Map<object, number>();
  readonly #mode: Mode;

  constructor(mode: Mode) {
    this.#mode = mode;
  }

  equal(actual: unknown, expected: unknown): boolean {
    if (Object.is(actual, expected)) return true;
    if (!isObject(actual) || !isObject(expected))
      return (
        this.#mode === 'loose' && !isObject(actual) && !isObject(expected) && actual == expected
      );

    // Two cycles are equal if they lead back to the same depth.
    const depth = this.#enteredActual.get(actual);
    const otherDepth = this.#enteredExpected.get(expected);
    if (depth !== undefined || otherDepth !== undefined) return depth === otherDepth;
    this.#enteredActual.set(actual, this.#enteredActual.size);
    this.#enteredExpected.set(expected, this.#enteredExpected.size);
    const result =
      this.#sameKind(actual, expected) &&
      this.#sameContent(actual, expected) &&
      this.#sameMembers(actual as Members, expected as Members);
    this.#enteredActual.delete(actual);
    this.#enteredExpected.delete(expected);
    return result;
  }

  #sameKind(actual: object, expected: object): boolean {
    if (tagOf(actual) !== tagOf(expected)) return false;
    if (actual instanceof Error !== expected instanceof Error) return false;
    if (this.#mode !== 'strict') return true;
    if (Object.getPrototypeOf(actual) === Object.getPrototypeOf(expected)) return true;
    const inheritsConstructor = 'constructor' in actual && !Object.hasOwn(actual, 'constructor');
    return inheritsConstructor && actual.constructor === expected.constructor;
  }

  #sameContent(actual: object, expected: object): boolean {
    if (Array.isArray(actual)) return this.#sameArrays(actual, expected as unknown[]);
    const tag = tagOf(actual);
    if (actual instanceof Error) return this.#sameErrors(actual, expected as Error);
    if (tag === 'Object') return true;
    if (actual instanceof Map)
      return expected instanceof Map && this.#sameEntries(actual, expected);
    if (actual instanceof Set) {
      const asMap = (set: Set<unknown>): Map<unknown, unknown> =>
        new Map(Array.from(set, (item): Entry => [item, true]));
      return expected instanceof Set && this.#sameEntries(asMap(actual), asMap(expected));
    }
    if (ArrayBuffer.isView(actual) || actual instanceof ArrayBuffer) {
      if (this.#mode === 'loose' && tag.startsWith('Float'))
        return this.#sameItems(actual as Float64Array, expected as Float64Array, (a, b) => a === b);
      return this.#sameItems(bytesOf(actual), bytesOf(expected as ArrayBuffer), Object.is);
    }
    if (tag === 'KeyObject') return (actual as { equals(key: object): boolean }).equals(expected);
    return Object.is(hiddenContent(actual, tag), hiddenContent(expected, tag));
  }

  #sameArrays(actual: unknown[], expected: unknown[]): boolean {
    const equal = (a: unknown, b: unknown): boolean => this.equal(a, b);
    // In the other modes, the items are compared as properties, which also tells holes apart.
    if (this.#mode !== 'partial') return actual.length === expected.length;
    const withoutHoles = (items: unknown[]): unknown[] => items.filter(() => true);
    return (
      actual.length >= expected.length &&
      this.#sameItems(withoutHoles(actual), withoutHoles(expected), equal)
    );
  }

  /** In `partial`, other items may lie between the expected ones. */
  #sameItems(
    actual: ArrayLike<unknown>,
    expected: ArrayLike<unknown>,
    equal: (a: unknown, b: unknown) => boolean,
  ): boolean {
    let spare = actual.length - expected.length;
    if (spare !== 0 && this.#mode !== 'partial') return false;
    for (let at = 0, found = 0; spare >= 0 && found < expected.length; at++) {
      if (equal(actual[at], expected[found])) found++;
      else spare--;
    }
    return spare >= 0;
  }

  #sameErrors(actual: Error, expected: Error): boolean {
    const isPartial = this.#mode === 'partial';
    const hasCause = Object.hasOwn(expected, 'cause');
    if (Object.hasOwn(actual, 'cause') !== hasCause && (hasCause || !isPartial)) return false;
    return ['name', 'message', 'cause', 'errors'].every((key) => {
      const wanted: unknown = Reflect.get(expected, key);
      if (isPartial && (wanted === undefined || (key === 'message' && wanted === ''))) return true;
      return isListed(expected, key) || this.equal(Reflect.get(actual, key), wanted);
    });
  }

  /** Pairs each expected entry with an actual entry of its own, in any order. */
  #sameEntries(actual: Map<unknown, unknown>, expected: Map<unknown, unknown>): boolean {
    if (this.#mode === 'partial' ? actual.size < expected.size : actual.size !== expected.size)
      return false;
    const unpaired = new Map(actual);
    const sought: Entry[] = [];
    for (const [key, value] of expected) {
      if (actual.has(key) && this.equal(actual.get(key), value)) unpaired.delete(key);
      else if (isObject(key) || this.#mode === 'loose') sought.push([key, value]);
      else return false;
    }
    const free = new Set<Entry>(unpaired);
    const pairs = new Map<Entry, Entry>();
    // Partial and loose equality are not transitive, so an earlier pair may have to give way.
    const pair = (entry: Entry, tried: Set<Entry>): boolean => {
      const fits = ([key, value]: Entry): boolean =>
        this.equal(key, entry[0]) && this.equal(value, entry[1]);
      const takesOver = (taken: Entry): boolean =>
        !tried.has(taken) && fits(taken) && pair(pairs.get(taken) as Entry, tried.add(taken));
      const partner = free.values().find(fits) ?? pairs.keys().find(takesOver);
      if (partner === undefined) return false;
      free.delete(partner);
      pairs.set(partner, entry);
      return true;
    };
    return sought.every((entry) => pair(entry, new Set()));
  }

  #keysOf(object: object): PropertyKey[] {
    let keys: PropertyKey[] = Object.keys(object);
    if (ArrayBuffer.isView(object)) keys = keys.slice((object as Uint8Array).length ?? 0);
    if (Array.isArray(object) && this.#mode === 'partial')
      keys = keys.filter((key) => !isIndex(key));
    if (this.#mode === 'loose') return keys;
    return keys.concat(Object.getOwnPropertySymbols(object).filter((key) => isListed(object, key)));
  }

  #sameMembers(actual: Members, expected: Members): boolean {
    const keys = this.#keysOf(expected);
    if (this.#mode !== 'partial' && keys.length !== this.#keysOf(actual).length) return false;
    for (const key of keys) {
      if (!isListed(actual, key) || !this.equal(actual[key], expected[key])) return false;
    }
    return true;
  }
}

export const deepEqual = (actual: unknown, expected: unknown, mode: Mode): boolean =>
  new Comparison(mode).equal(actual, expected);
