// setTimeout and its kin. The host decides when the next timer fires; one fires in a turn.

import { apply, list, type List, Number, SafeMap, TypeError } from './values/primordials.ts';

const { ceil } = Math;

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
}

const active = new SafeMap<unknown, Timer>();
/** A binary heap. A cleared timer stays in it until it comes to the top. */
let heap: List<Timer> = list();
let now = 0;
let nextId = 1;
let nextOrder = 0;

function firesBefore(a: Timer, b: Timer): boolean {
  return a.due < b.due || (a.due === b.due && a.order < b.order);
}

function schedule(timer: Timer, delay: number): void {
  timer.due = now + delay;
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

function add(callback: unknown, delay: unknown, args: unknown[], repeats: boolean): number {
  if (typeof callback !== 'function') throw new TypeError('The callback must be a function');
  const asked = ceil(Number(delay));
  const wait = asked > MAX_DELAY ? MAX_DELAY : asked > 0 ? asked : 0;
  const interval = repeats ? wait || 1 : undefined;
  const timer = { id: nextId++, due: 0, order: 0, interval, callback, args } as Timer;
  active.set(timer.id, timer);
  schedule(timer, interval ?? wait);
  return timer.id;
}

export const timerGlobals = {
  setTimeout: (callback: unknown, delay?: unknown, ...args: unknown[]): number =>
    add(callback, delay, args, false),
  setInterval: (callback: unknown, delay?: unknown, ...args: unknown[]): number =>
    add(callback, delay, args, true),
  clearTimeout: (id: unknown): void => void active.delete(Number(id)),
  clearInterval: (id: unknown): void => void active.delete(Number(id)),
};

export function startTimers(): void {
  nextId = 1;
  dropTimers();
}

export function dropTimers(): void {
  active.clear();
  heap = list();
}

export function setClock(time: number): void {
  now = time;
}

/** When the next timer is due, or -1. */
export function nextDue(): number {
  return first()?.due ?? -1;
}

export function fireTimer(): void {
  const timer = first();
  if (timer === undefined) return;
  removeFirst();
  if (timer.interval === undefined) active.delete(timer.id);
  else schedule(timer, timer.interval);
  apply(timer.callback, undefined, timer.args);
}
