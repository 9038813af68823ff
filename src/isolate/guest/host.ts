// The guest's way out: worker/natives.cc, and the frames of protocol.h.

export const enum Frame {
  Start = 0,
  Result = 1,
  Error = 2,
  Timer = 3,
  Source = 5,
  Log = 7,
  Call = 8,
  Settled = 9,
  Thrown = 10,
  Unhandled = 11,
  Idle = 12,
}

export const enum PromiseState {
  Pending = 0,
  Fulfilled = 1,
  Rejected = 2,
}

/** A line and a column, each from 1. */
export type Position = readonly [line: number, column: number];

export type CompileProblem = readonly [error: Error, line: number, column: number];

interface Natives {
  send(type: Frame, index: number, number: number, text: string): void;
  /** Calls a function constructor, which no script can do. */
  compile<F>(constructor: unknown, parameters: string, body: string): F | CompileProblem;
  /** Where the nearest compiled script stands. */
  callerPosition(): Position | undefined;
  enqueue(microtask: () => void): void;
  drain(): void;
  /** Also marks the promise as handled. */
  promiseState(promise: Promise<unknown>): PromiseState;
  promiseResult(promise: Promise<unknown>): unknown;
  /** The oldest rejected promise that has no handler. */
  firstUnhandled(): Promise<unknown> | undefined;
}

declare const natives: Natives;

export const host: Natives = natives;
