// Built-ins as they were before any script ran. Code that runs after the script has started uses
// only these, and no iteration protocol, so that a script that changes built-ins disturbs nothing.

const { bind, call } = Function.prototype;

/** Turns a method into a function whose first argument is `this`. */
export const uncurry = bind.bind(call) as <This, Args extends unknown[], Result>(
  method: (this: This, ...args: Args) => Result,
) => (self: This, ...args: Args) => Result;

export function getter<Result>(prototype: object, key: PropertyKey): (self: object) => Result {
  return uncurry(Reflect.getOwnPropertyDescriptor(prototype, key)?.get as (this: object) => Result);
}

export const { apply, deleteProperty } = Reflect;
export const { defineProperty, getPrototypeOf, hasOwn, keys, setPrototypeOf } = Object;
export const { isArray } = Array;
export const { parse, stringify } = JSON;
export const { BigInt, Date, Error, Map, Number, RegExp, Set, String, TypeError } = globalThis;

export const { now } = Date;

export const indexOf = uncurry(String.prototype.indexOf);
export const slice = uncurry(String.prototype.slice);

/** An array whose elements no setter on a prototype can intercept. It has no methods. */
export interface List<T> {
  [index: number]: T;
  length: number;
}

export function list<T>(): List<T> {
  return setPrototypeOf([], null) as List<T>;
}

/** Sets a property as an object literal would. */
export function define(target: object, key: PropertyKey, value: unknown, enumerable = true): void {
  const descriptor = { __proto__: null, value, enumerable, writable: true, configurable: true };
  defineProperty(target, key, descriptor);
}

const { getOwnPropertyDescriptor } = Reflect;

/** The descriptor of an own property. It inherits nothing that a script gives to all objects. */
export function descriptorOf(target: object, key: PropertyKey): PropertyDescriptor | undefined {
  const descriptor = getOwnPropertyDescriptor(target, key);
  return descriptor && (setPrototypeOf(descriptor, null) as PropertyDescriptor);
}

function copyMethods(from: object, to: object): void {
  for (const key of Reflect.ownKeys(from)) {
    const descriptor = Reflect.getOwnPropertyDescriptor(from, key);
    if (descriptor && key !== 'constructor') defineProperty(to, key, descriptor);
  }
}

// The constructors take no arguments, since a default one would pass them on by iteration.
export class SafeMap<K, V> extends Map<K, V> {
  constructor() {
    super();
  }
}
copyMethods(Map.prototype, SafeMap.prototype);

export class SafeWeakMap<K extends object, V> extends WeakMap<K, V> {
  constructor() {
    super();
  }
}
copyMethods(WeakMap.prototype, SafeWeakMap.prototype);
