// The objects that hold a run's host functions. A large namespace makes its functions on demand, so
// that a script which calls one operation of an API does not pay for a thousand others.

import { define, deleteProperty, hasOwn, indexOf, SafeMap, uncurry } from './values/primordials.ts';

export type Namespace = Record<string, unknown>;
/** Makes the function at this place in the list of names, or gives nothing if scripts have none. */
type Make = (place: number) => unknown;

const LEAST_LAZY = 64;
const TRAPS = [
  'get',
  'set',
  'has',
  'ownKeys',
  'getOwnPropertyDescriptor',
  'defineProperty',
  'deleteProperty',
  'preventExtensions',
] as const;

const { Proxy } = globalThis;
const { create, prototype: PLAIN, setPrototypeOf } = Object;
const { apply } = Reflect;
const DEFAULTS = TRAPS.map((trap) => Reflect[trap]);

export const placeOf = uncurry(Array.prototype.indexOf) as <T>(
  list: readonly T[],
  item: T,
) => number;

/** A name as a script can write it with dots. */
export function scriptName(name: string): string {
  return name.replaceAll('-', '_');
}

/** The names that have the same spelling with underscores as another. They get no such alias. */
function contestedNames(names: readonly string[]): Set<string> {
  const contested = new Set<string>();
  if (!names.some((name) => name.includes('-'))) return contested;
  const holders = new Map<string, string>();
  names.forEach((name) => {
    const rival = holders.get(scriptName(name));
    if (rival !== undefined) contested.add(name).add(rival);
    holders.set(scriptName(name), name);
  });
  return contested;
}

/** Puts the functions from `start` to `end`, whose names have the same first step, into `space`. */
function fill(space: Namespace, names: string[], start: number, end: number, make: Make): void {
  const own = names.slice(start, end);
  const contested = contestedNames(own);
  const add = (namespace: Namespace, step: string, member: unknown, hasAlias = true): void => {
    // Assigning is much quicker, and does the same unless the name is inherited.
    if (step in namespace) define(namespace, step, member);
    else namespace[step] = member;
    if (hasAlias && step.includes('-')) define(namespace, scriptName(step), member, false);
  };
  own.forEach((name, i) => {
    const made = make(start + i);
    if (made === undefined) return;
    let namespace = space;
    let from = name.indexOf('.') + 1;
    for (let dot; (dot = name.indexOf('.', from)) >= 0; from = dot + 1) {
      const step = name.slice(from, dot);
      if (!hasOwn(namespace, scriptName(step))) add(namespace, step, {});
      namespace = namespace[scriptName(step)] as Namespace;
    }
    add(namespace, name.slice(from), made, !contested.has(name));
  });
}

/** Reading a function by its own name makes only that function. Any other use makes them all. */
function lazily(prefix: string, names: string[], start: number, end: number, make: Make): object {
  const made = new SafeMap<number, unknown>();
  const once = (place: number): unknown =>
    made.get(place) ?? made.set(place, make(place)).get(place);
  const handler = { __proto__: null } as Record<string, unknown>;
  TRAPS.forEach((trap, i) => {
    handler[trap] = (...args: [Namespace, unknown]): unknown => {
      const key = args[1];
      const isPlain = trap === 'get' && typeof key === 'string' && indexOf(key, '.') < 0;
      const place = isPlain ? placeOf(names, prefix + key) : -1;
      if (place >= 0) return once(place);
      fill(args[0], names, start, end, once);
      for (let at = 0; at < TRAPS.length; at++) deleteProperty(handler, TRAPS[at] as string);
      return apply(DEFAULTS[i] as (...given: unknown[]) => unknown, undefined, args);
    };
  });
  // An object that starts without a prototype is a hash table, to which V8 adds keys quickly.
  return new Proxy(setPrototypeOf(create(null), PLAIN) as object, handler);
}

/** The names are sorted, so those that start with `prefix` follow each other. */
function endOfNamespace(names: string[], start: number, prefix: string): number {
  let [inside, end] = [start, names.length];
  while (end - inside > 1) {
    const middle = (inside + end) >> 1;
    if (names[middle]?.startsWith(prefix)) inside = middle;
    else end = middle;
  }
  return end;
}

/** Gives the globals that hold the functions. */
export function createGlobals(names: string[], make: Make): Namespace {
  const globals: Namespace = {};
  for (let start = 0, end; start < names.length; start = end) {
    const name = names[start] as string;
    const prefix = name.slice(0, name.indexOf('.') + 1);
    end = prefix === '' ? start + 1 : endOfNamespace(names, start, prefix);
    let member: unknown;
    if (prefix === '') {
      member = make(start);
    } else if (end - start >= LEAST_LAZY) {
      member = lazily(prefix, names, start, end, make);
    } else {
      const space = {};
      fill(space, names, start, end, make);
      if (Object.keys(space).length > 0) member = space;
    }
    if (member !== undefined) define(globals, scriptName(prefix.slice(0, -1) || name), member);
  }
  return globals;
}
