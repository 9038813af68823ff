// The result of a host function that iterates, as the script sees it.

import { host } from './host.ts';
import { define, defineProperty, SafeWeakMap, TypeError } from './values/primordials.ts';

const { Promise } = globalThis;
const { asyncIterator } = Symbol;

/** As in Frame::Type::kBatch. */
export type Batch = [items: unknown[], more: boolean, writes: boolean];

export interface Source {
  name: string;
  pull(): Promise<Batch>;
  close(): Promise<unknown>;
  /** Makes an error that has the position of the call. */
  error(message: string): Error;
}

const HOW_TO_READ = 'Read it with for await, or get an array with await Array.fromAsync(...)';

const names = new SafeWeakMap<object, string>();

async function* itemsOf(
  first: Batch,
  source: Source,
  unread: Promise<never> | undefined,
): AsyncGenerator<unknown, void> {
  if (unread !== undefined) host.promiseState(unread);
  let batch = first;
  let isOpen = batch[1];
  try {
    for (;;) {
      const items = batch[0];
      for (let i = 0; i < items.length; i++) yield items[i];
      if (!isOpen) return;
      // The host closes an iterator that fails.
      isOpen = false;
      batch = await source.pull();
      isOpen = batch[1];
    }
  } finally {
    if (isOpen) await source.close();
  }
}

// A script that takes the iterator for an array would otherwise compute with `undefined` or "{}".
const prototype = (itemsOf as { prototype: object }).prototype;
const ofArrays = [...Object.getOwnPropertyNames(Array.prototype), '0', 'toJSON', Symbol.iterator];
for (const key of ofArrays) {
  if (key in prototype) continue;
  defineProperty(prototype, key, {
    configurable: true,
    get(this: object) {
      const name = names.get(this);
      if (name === undefined) return undefined;
      throw new TypeError(`${name} gives an AsyncIterable, not an array. ${HOW_TO_READ}`);
    },
  });
}

define(
  prototype,
  Symbol.for('nodejs.util.inspect.custom'),
  function (this: object) {
    return `[AsyncIterable of ${names.get(this) ?? 'a function'}. ${HOW_TO_READ}]`;
  },
  false,
);

export function iteratorOf(first: Batch, source: Source): AsyncIterable<unknown> {
  // A write that is never read has done only a part of its work. The rejection fails the script at
  // its end, unless the script has begun to read by then.
  const unread =
    first[1] && first[2]
      ? new Promise<never>((_, reject) => {
          const problem = `${source.name} gives an AsyncIterable that was never read, so it stopped after its first item`;
          reject(source.error(`${problem}. ${HOW_TO_READ}`));
        })
      : undefined;
  const iterator = itemsOf(first, source, unread);
  names.set(iterator, source.name);
  return iterator;
}

async function* itemsOfResult(this: Promise<unknown>): AsyncGenerator<unknown, void> {
  yield* (await this) as AsyncIterable<unknown>;
}

/** Lets `for await` read a call directly, since only its result shows that it is an iterator. */
export function iterable(call: Promise<unknown>): Promise<unknown> {
  define(call, asyncIterator, itemsOfResult, false);
  return call;
}
