// The parts of Node's `util` that wrap functions and classes.

import { coded } from '../bytes/errors.ts';
import { type Callable, checkType } from './checks.ts';

const custom = Symbol.for('nodejs.util.promisify.custom');

/** The global timers take their callback first, and carry no `promisify.custom` of their own. */
function promisedTimer(original: Callable): unknown {
  const { timers } = kit.library('timers').modules;
  if (original === timers.setTimeout) return timers.promises.setTimeout;
  return original === timers.setImmediate ? timers.promises.setImmediate : undefined;
}

export function promisify(original: Callable): unknown {
  checkType(original, 'original', 'function');
  let promised: unknown = Reflect.get(original, custom) ?? promisedTimer(original);
  if (promised === undefined) {
    promised = function (this: unknown, ...args: unknown[]): Promise<unknown> {
      return new Promise((resolve, reject) => {
        original.call(this, ...args, (error?: Error, value?: unknown) =>
          error ? reject(error) : resolve(value),
        );
      });
    };
    Object.defineProperties(promised, Object.getOwnPropertyDescriptors(original));
  }
  checkType(promised, 'util.promisify.custom', 'function');
  return Object.defineProperty(promised, custom, { configurable: true, value: promised });
}
promisify.custom = custom;

export function callbackify(original: (...args: unknown[]) => Promise<unknown>): Callable {
  checkType(original, 'original', 'function');
  function withCallback(this: unknown, ...args: unknown[]): void {
    const callback = args.pop() as Callable;
    checkType(callback, 'last argument', 'function');
    // What the callback throws is then an uncaught exception, and not a rejection.
    const answer = (...result: unknown[]): void =>
      queueMicrotask(() => callback.apply(this, result));
    original.apply(this, args).then(
      (value) => answer(null, value),
      (reason: unknown) => {
        if (reason) return answer(reason);
        const message = 'Promise was rejected with falsy value';
        answer(Object.assign(coded(Error, 'ERR_FALSY_VALUE_REJECTION', message), { reason }));
      },
    );
  }
  return Object.defineProperties(withCallback, {
    name: { value: `${original.name}Callbackified` },
    length: { value: original.length + 1 },
  });
}

export function inherits(Child: Callable, Parent: Callable): void {
  checkType(Child, 'ctor', 'function');
  checkType(Parent, 'superCtor', 'function');
  checkType(Parent.prototype, 'superCtor.prototype', 'object');
  Object.defineProperty(Child, 'super_', { configurable: true, writable: true, value: Parent });
  Object.setPrototypeOf(Child.prototype, Parent.prototype as object);
}

/** The codes and the functions whose warning has been written. */
const warned = new Set<unknown>();

/** The warning goes to the run's logs, where Node writes it to stderr. */
export function deprecate(original: Callable, message: string, code?: string): Callable {
  if (code !== undefined) checkType(code, 'code', 'string');
  const warn = (): void => {
    if (warned.has(code ?? warn)) return;
    warned.add(code ?? warn);
    console.warn(`${code === undefined ? '' : `[${code}] `}DeprecationWarning: ${message}`);
  };
  function deprecated(this: unknown, ...args: unknown[]): unknown {
    warn();
    if (new.target) return Reflect.construct(original, args, new.target);
    return original.apply(this, args);
  }
  deprecated.prototype = original.prototype as unknown;
  Object.defineProperty(deprecated, 'length', { value: original.length });
  return Object.setPrototypeOf(deprecated, original) as Callable;
}
