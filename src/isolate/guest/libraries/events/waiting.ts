// Waiting for the events of an EventEmitter or an EventTarget with `await`.

import type EventEmitter from 'events/events.js';
import type { Listener } from 'events/events.js';

import { wrongType } from '../bytes/errors.ts';
import { AbortError, liveSignal } from '../util/checks.ts';
import type { AbortSignal } from '../web/abort.ts';
import type { EventTarget } from '../web/events.ts';

export type Source = EventEmitter | EventTarget;

interface Options {
  signal?: AbortSignal;
  /** The events that end the iteration. */
  close?: string[];
  /** With more unread events than this, the source is paused. */
  highWaterMark?: number;
  /** With fewer unread events than this, the source is resumed. */
  lowWaterMark?: number;
}

export const isEmitter = (source: Source): source is EventEmitter =>
  typeof (source as Partial<EventEmitter> | undefined)?.on === 'function';

/** Listens for `type`, for errors and for the signal. Gives what removes all of these listeners. */
function subscribe(
  source: Source,
  type: string,
  options: Options,
  to: { event: Listener; failure: Listener; close?: Listener },
): () => void {
  const signal = liveSignal(options);
  const removals: (() => unknown)[] = [];
  const listen = (from: Source, name: string, listener: Listener): void => {
    if (isEmitter(from)) {
      from.on(name, listener);
      removals.push(() => from.removeListener(name, listener));
    } else if (typeof from?.addEventListener === 'function') {
      from.addEventListener(name, listener);
      removals.push(() => from.removeEventListener(name, listener));
    } else {
      throw wrongType('emitter', 'an instance of EventEmitter', from);
    }
  };
  listen(source, type, to.event);
  if (type !== 'error' && isEmitter(source)) listen(source, 'error', to.failure);
  if (to.close) for (const name of options.close ?? []) listen(source, name, to.close);
  if (signal) listen(signal, 'abort', () => to.failure(new AbortError(signal)));
  return () => removals.splice(0).forEach((remove) => remove());
}

export async function once(source: Source, type: string, options: Options = {}): Promise<unknown> {
  const { promise, resolve, reject } = Promise.withResolvers();
  const unsubscribe = subscribe(source, type, options, {
    event(...args) {
      unsubscribe();
      resolve(args);
    },
    failure(error) {
      unsubscribe();
      reject(error);
    },
  });
  return promise;
}

type Step = IteratorResult<unknown[], undefined>;

export function on(source: Source, type: string, options: Options = {}): AsyncIterator<unknown[]> {
  const { highWaterMark = Infinity, lowWaterMark = 1 } = options;
  const flow = source as unknown as { pause(): void; resume(): void };
  const unread: unknown[][] = [];
  const readers: PromiseWithResolvers<Step>[] = [];
  /** Holds the error that the reader gets after the unread events. */
  const failures: unknown[] = [];
  let isPaused = false;
  let isClosed = false;

  function event(...value: unknown[]): void {
    const reader = readers.shift();
    if (reader) return reader.resolve({ value, done: false });
    if (unread.push(value) <= highWaterMark || isPaused) return;
    isPaused = true;
    flow.pause();
  }
  function close(): Promise<Step> {
    unsubscribe();
    isClosed = true;
    for (const reader of readers.splice(0)) reader.resolve({ value: undefined, done: true });
    return Promise.resolve({ value: undefined, done: true });
  }
  function failure(error: unknown): Promise<Step> {
    const reader = readers.shift();
    if (reader) reader.reject(error);
    else failures.push(error);
    return close();
  }
  async function next(): Promise<Step> {
    const value = unread.shift();
    if (isPaused && unread.length < lowWaterMark) {
      isPaused = false;
      flow.resume();
    }
    if (value) return { value, done: false };
    if (failures.length > 0) throw failures.pop();
    if (isClosed) return close();
    const reader = Promise.withResolvers<Step>();
    readers.push(reader);
    return reader.promise;
  }

  const unsubscribe = subscribe(source, type, options, { event, failure, close });
  const iterator = {
    next,
    return: close,
    throw: failure,
    [Symbol.asyncIterator]: () => iterator,
    [Symbol.toStringTag]: 'EventEmitterAsyncIterator',
  };
  return iterator;
}
