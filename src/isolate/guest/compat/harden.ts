// The guest of the `run` package: few globals, a clock that ticks when it is read, and frozen built-ins.

import { removeNodeGlobals } from '../node/globals.ts';

const REMOVED =
  'AbortController AbortSignal AsyncDisposableStack Blob DOMException DisposableStack Event EventTarget File FormData Headers Intl ReadableStream Request Response SuppressedError TextDecoder TextEncoder URL URLSearchParams atob btoa clearImmediate clearInterval clearTimeout crypto input performance queueMicrotask setImmediate setInterval setTimeout sleep structuredClone';

/** The globals whose names the application may give to functions of its own. */
const OPEN = ['console', 'Temporal'];
const LOCKED = { writable: false, configurable: false };

/** No global leads to the prototypes of these. */
const HIDDEN = [
  async (): Promise<void> => {},
  function* (): Generator {},
  async function* (): AsyncGenerator {},
  [].values(),
  ''[Symbol.iterator](),
  new Map().values(),
  new Set().values(),
  ''.matchAll(/./g),
];

/** Until a run starts, the clock stands still. */
let clock = (): number => 0;
let areFrozen = false;

function replaceDate(): void {
  const tick = (): number => clock();
  const ticking = new Proxy(Date, {
    construct: (target, args, newTarget) =>
      Reflect.construct(target, args.length > 0 ? args : [tick()], newTarget) as object,
    apply: (target) => new target(tick()).toString(),
  });
  Date.now = tick;
  globalThis.Date = Date.prototype.constructor = ticking;
}

function refuseFunctionConstructors(): void {
  const refuse = (): never => {
    throw new TypeError('Function constructor is not allowed');
  };
  for (const sample of [refuse, ...HIDDEN.filter((one) => typeof one === 'function')]) {
    const value = new Proxy(sample.constructor, { apply: refuse, construct: refuse });
    Object.defineProperty(Object.getPrototypeOf(sample), 'constructor', { value });
  }
  globalThis.Function = refuse.constructor as FunctionConstructor;
}

/** An error class sets these on its instances, which a frozen prototype would forbid. */
function letInstancesSet(prototype: object, key: 'name' | 'message'): void {
  const value = (prototype as Error)[key];
  Object.defineProperty(prototype, key, {
    get: () => value,
    set(this: object, own: unknown) {
      Reflect.defineProperty(this, key, {
        value: own,
        writable: true,
        enumerable: true,
        configurable: true,
      });
    },
  });
}

/** TypeScript's compiler sets what objects inherit from these, so they are frozen only after it has run. */
const LAST: unknown[] = [Object.prototype, Function.prototype];

function freezeAll(roots: unknown[]): void {
  const reached = new Set(roots);
  for (const part of reached) {
    if (Object(part) !== part || part === globalThis) continue;
    if (
      part === Error.prototype ||
      (Object.getPrototypeOf(part) === Error.prototype && Object.hasOwn(part as object, 'name'))
    ) {
      letInstancesSet(part as object, 'name');
      letInstancesSet(part as object, 'message');
    }
    reached.add(Object.getPrototypeOf(LAST.includes(part) ? part : Object.freeze(part)));
    for (const key of Reflect.ownKeys(part as object))
      reached.add(Reflect.getOwnPropertyDescriptor(part as object, key)?.value);
  }
}

/** All that is the same for every run, so that a zygote can do it once. */
export function freezeBuiltIns(): void {
  if (areFrozen) return;
  areFrozen = true;
  removeNodeGlobals();
  for (const name of [...REMOVED.split(' '), ...Object.keys(globalThis)])
    Reflect.deleteProperty(globalThis, name);
  replaceDate();
  refuseFunctionConstructors();
  Object.defineProperty(globalThis, 'eval', { value: undefined });
  const names = Object.getOwnPropertyNames(globalThis);
  freezeAll([
    ...names.map((name): unknown => Reflect.get(globalThis, name)),
    ...HIDDEN.map((one): unknown => Object.getPrototypeOf(one)),
  ]);
  for (const name of names.filter((one) => !OPEN.includes(one)))
    Object.defineProperty(globalThis, name, LOCKED);
}

export function harden(given: Record<string, unknown>, tick: () => number): void {
  freezeBuiltIns();
  clock = tick;
  for (const prototype of LAST) Object.freeze(prototype);
  for (const name of Object.keys(globalThis)) Reflect.deleteProperty(globalThis, name);
  for (const name of OPEN)
    if (name in globalThis && !Object.hasOwn(given, name))
      Object.defineProperty(globalThis, name, LOCKED);
  for (const [name, value] of Object.entries(given))
    Object.defineProperty(globalThis, name, { ...LOCKED, value });
}
