// setTimeout and its kin. The host decides when the next timer fires; one fires in a turn.

import { apply, list, type List, now, Number, SafeMap, TypeError } from './values/primordials.ts';

const { ceil } = Math;
const { Promise } = globalThis;

/** A longer delay, such as Infinity, is cut to this: 1,000 years. */
const MAX_DELAY = 1000 * 365 * 24 * 3600 * 1000;

interface Timer {
  id: number;
  due: number;
  /** Breaks ties: the timer that was set first fires first. */
  order: number;
  interval: number | undefined;
  callback: (...args: unknown[]) => unknown;
  args: unknown[];
  /** It fires while the script has no result, but holds no run open after that. */
  weak: boolean;
}

const active = new SafeMap<unknown, Timer>();
/** A binary heap. A cleared timer stays in it until it comes to the top. */
let heap: List<Timer> = list();
/** How many of the active timers are weak. */
let weakCount = 0;
let nextId = 1;
let nextOrder = 0;

function firesBefore(a: Timer, b: Timer): boolean {
  return a.due < b.due || (a.due === b.due && a.order < b.order);
}

function schedule(timer: Timer, delay: number): void {
  timer.due = now() + delay;
  timer.order = nextOrder++;
  let at = heap.length;
  for (; at > 0 && firesBefore(timer, heap[(at - 1) >> 1] as Timer); at = (at - 1) >> 1) {
    heap[at] = heap[(at - 1) >> 1] as Timer;
  }
  heap[at] = timer;
}

function removeFirst(): void {
  const last = heap[heap.length - 1] as Timer;
  if (--heap.length === 0) return;
  let at = 0;
  for (let child = 1; child < heap.length; child = 2 * at + 1) {
    const right = heap[child + 1];
    if (right !== undefined && firesBefore(right, heap[child] as Timer)) child++;
    if (!firesBefore(heap[child] as Timer, last)) break;
    heap[at] = heap[child] as Timer;
    at = child;
  }
  heap[at] = last;
}

function first(): Timer | undefined {
  while (heap.length > 0 && !active.has(heap[0]?.id)) removeFirst();
  return heap[0];
}

function add(
  callback: unknown,
  delay: unknown,
  args: unknown[],
  repeats: boolean,
  weak = false,
): number {
  if (typeof callback !== 'function') throw new TypeError('The callback must be a function');
  const asked = ceil(Number(delay));
  const wait = asked > MAX_DELAY ? MAX_DELAY : asked > 0 ? asked : 0;
  const interval = repeats ? wait || 1 : undefined;
  const timer = { id: nextId++, due: 0, order: 0, interval, callback, args, weak } as Timer;
  if (weak) weakCount++;
  active.set(timer.id, timer);
  schedule(timer, interval ?? wait);
  return timer.id;
}

function remove(id: unknown): void {
  const timer = active.get(Number(id));
  if (timer?.weak === true) weakCount--;
  active.delete(timer?.id);
}

export function setWeakTimeout(callback: () => void, delay: number): void {
  add(callback, delay, [], false, true);
}

export const sleep = (delay: unknown, value?: unknown): Promise<unknown> =>
  new Promise((resolve) => add(resolve, delay, [value], false));

export const timerGlobals = {
  setTimeout: (callback: unknown, delay?: unknown, ...args: unknown[]): number =>
    add(callback, delay, args, false),
  setInterval: (callback: unknown, delay?: unknown, ...args: unknown[]): number =>
    add(callback, delay, args, true),
  setImmediate: (callback: unknown, ...args: unknown[]): number => add(callback, 0, args, false),
  clearTimeout: (id: unknown): void => remove(id),
  clearInterval: (id: unknown): void => remove(id),
  clearImmediate: (id: unknown): void => remove(id),
};

export function dropTimers(): void {
  if (heap.length === 0) return;
  active.clear();
  weakCount = 0;
  heap = list();
}

/** After a jump of the clock, each timer keeps the time that it had left. */
export function postponeTimers(by: number): void {
  for (let i = 0; i < heap.length; i++) (heap[i] as Timer).due += by;
}

export function restartTimerIds(): void {
  nextId = 1;
}

/** When the next timer is due, or -1. */
export function nextDue(settled: boolean): number {
  return settled && active.size === weakCount ? -1 : (first()?.due ?? -1);
}

export function fireTimer(): void {
  const timer = first();
  if (timer === undefined) return;
  removeFirst();
  if (timer.interval === undefined) remove(timer.id);
  else schedule(timer, timer.interval);
  apply(timer.callback, undefined, timer.args);
}
