// The package's EventEmitter, with what Node has gained since the package was taken from it.

import EventEmitter, { type Listener } from 'events/events.js';

import { coded, outOfRange } from '../bytes/errors.ts';
import { type Callable, checkType } from '../util/checks.ts';
import { name } from '../web/show.ts';

const errorMonitor = Symbol('events.errorMonitor');
const captureRejectionSymbol = Symbol.for('nodejs.rejection');

/** The emitters that turn the rejection of an async listener into an `error` event. */
const capturing = new WeakSet<EventEmitter>();

const { prototype } = EventEmitter;
const methods = prototype as unknown as Record<string, Callable>;

/** The package's constructor takes no options. This one may also be called without `new`. */
function Emitter(this: EventEmitter, options?: { captureRejections?: boolean }): void {
  EventEmitter.init.call(this);
  if (options?.captureRejections)
    checkType(options.captureRejections, 'options.captureRejections', 'boolean');
  if (options?.captureRejections || emitterClass.captureRejections) capturing.add(this);
}
Emitter.prototype = prototype;
prototype.constructor = Emitter;
name({ EventEmitter: Emitter });

export function checkCount(count: number, what: string): void {
  checkType(count, what, 'number');
  if (!(count >= 0)) throw outOfRange(what, '>= 0', count);
}

function checkFirst(key: string, check: (...args: never[]) => void): void {
  const method = methods[key] as Callable;
  methods[key] = function (this: EventEmitter, ...args) {
    check(...(args as never[]));
    return method.apply(this, args);
  };
  name({ [key]: methods[key] });
}

for (const key of [
  'addListener',
  'prependListener',
  'once',
  'prependOnceListener',
  'removeListener',
])
  checkFirst(key, (_type, listener) => checkType(listener, 'listener', 'function'));
checkFirst('setMaxListeners', (count) => checkCount(count, 'setMaxListeners'));
Object.assign(methods, { on: methods.addListener, off: methods.removeListener });

function passOnRejection(emitter: EventEmitter, reason: unknown, event: unknown[]): void {
  const handler = (emitter as unknown as Record<symbol, unknown>)[captureRejectionSymbol];
  if (typeof handler === 'function') return void handler.call(emitter, reason, ...event);
  // A rejection of the `error` listener itself must not start a loop.
  capturing.delete(emitter);
  try {
    emitter.emit('error', reason);
  } finally {
    capturing.add(emitter);
  }
}

function unhandled(context: unknown): Error {
  if (context instanceof Error) return context;
  const message = `Unhandled error. (${kit.inspector.inspect(context)})`;
  return Object.assign(coded(Error, 'ERR_UNHANDLED_ERROR', message), { context });
}

const { rawListeners } = prototype;

prototype.emit = function emit(this: EventEmitter, type, ...args) {
  if (type === 'error' && rawListeners.call(this, errorMonitor).length > 0)
    this.emit(errorMonitor, ...args);
  const listeners = rawListeners.call(this, type);
  if (type === 'error' && listeners.length === 0) throw unhandled(args[0]);
  for (const listener of listeners) {
    const result = listener.apply(this, args) as Partial<Promise<unknown>> | undefined;
    if (!capturing.has(this) || typeof result?.then !== 'function') continue;
    void result.then(undefined, (reason) =>
      queueMicrotask(() => passOnRejection(this, reason, [type, ...args])),
    );
  }
  return listeners.length > 0;
};

prototype.listenerCount = function listenerCount(this: EventEmitter, type, wanted) {
  const counts = (one: Listener): boolean => !wanted || one === wanted || one.listener === wanted;
  return rawListeners.call(this, type).filter(counts).length;
};

Object.defineProperty(Emitter, 'defaultMaxListeners', {
  enumerable: true,
  get: () => EventEmitter.defaultMaxListeners,
  set(count: number) {
    checkCount(count, 'defaultMaxListeners');
    EventEmitter.defaultMaxListeners = count;
  },
});

export const emitterClass = Object.assign(Emitter as unknown as typeof EventEmitter, {
  EventEmitter: Emitter,
  captureRejections: false,
  captureRejectionSymbol,
  errorMonitor,
});
