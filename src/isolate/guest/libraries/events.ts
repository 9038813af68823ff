// Node's `events`.

import type EventEmitter from 'events/events.js';

import { unavailable, wrongType } from './bytes/errors.ts';
import { checkCount, emitterClass } from './events/emitter.ts';
import { isEmitter, on, once, type Source } from './events/waiting.ts';
import { checkSignal, checkType } from './util/checks.ts';
import type { AbortSignal } from './web/abort.ts';
import type { EventTarget } from './web/events.ts';
import { name } from './web/show.ts';

/** An EventTarget never warns of many listeners, so its limit is only kept to be read again. */
const targetLimits = new WeakMap<EventTarget, number>();

function asTarget(source: unknown, what = 'emitter'): EventTarget {
  if (source instanceof kit.library('web').EventTarget) return source;
  throw wrongType(what, 'an instance of EventEmitter or EventTarget', source);
}

function getEventListeners(source: Source, type: string): unknown[] {
  if (isEmitter(source)) return source.listeners(type);
  return kit.library('web').listenersOf(asTarget(source), type);
}

function listenerCount(source: Source, type: string): number {
  return getEventListeners(source, type).length;
}

function getMaxListeners(source: Source): number {
  if (isEmitter(source)) return source.getMaxListeners();
  const isSignal = source instanceof kit.library('web').AbortSignal;
  return targetLimits.get(asTarget(source)) ?? (isSignal ? 0 : emitterClass.defaultMaxListeners);
}

function setMaxListeners(count = emitterClass.defaultMaxListeners, ...sources: Source[]): void {
  checkCount(count, 'setMaxListeners');
  if (sources.length === 0) emitterClass.defaultMaxListeners = count;
  for (const source of sources) {
    if (isEmitter(source)) source.setMaxListeners(count);
    else targetLimits.set(asTarget(source, 'eventTargets'), count);
  }
}

function addAbortListener(signal: AbortSignal, listener: () => void): Disposable {
  checkSignal(signal, 'signal');
  checkType(listener, 'listener', 'function');
  if (signal.aborted) queueMicrotask(listener);
  else signal.addEventListener('abort', listener, { once: true });
  return { [Symbol.dispose]: () => signal.removeEventListener('abort', listener) };
}

const functions = {
  addAbortListener,
  getEventListeners,
  getMaxListeners,
  listenerCount,
  on,
  once,
  setMaxListeners,
};
name(functions);

const missing = unavailable('events', ['EventEmitterAsyncResource'], 'Use EventEmitter');

export const modules = { events: Object.assign(emitterClass, functions, missing) };

export function exercise(): void {
  const emitter: EventEmitter = new emitterClass();
  void once(emitter, 'a');
  emitter.once('a', () => {}).emit('a', emitter.listenerCount('a'));
}
