// What the guest lends to the files of libraries/, which are bundled apart from it.

import type { Libraries } from './library.ts';

export interface Kit {
  library<Name extends keyof Libraries>(name: Name): Libraries[Name];
  /** 32 bytes of the run's seed that nothing else uses, in hexadecimal. A fork changes them. */
  secret(): string;
  inSession(): boolean;
  /** False in a run that started before scripts had Node's built-ins, and must replay as it ran. */
  hasNodeBuiltIns(): boolean;
  /** The copy of node-inspect-extracted that the console uses. */
  inspector: typeof import('node-inspect-extracted');
  isProxy(value: unknown): boolean;
  isPromise(value: unknown): boolean;
  /** The script's clock when it started. */
  startedAt(): number;
  /** How many runs the task had before this one. A library must not let a script see their state. */
  earlierRuns(): number;
  now(): number;
  clone(value: unknown, makeError: (message: string) => Error): unknown;
  setWeakTimeout(callback: () => void, delay: number): void;
  /** Fails the run, as an exception in a timer does. */
  fail(thrown: unknown): void;
  domException(message: string, name: string): Error;
}

declare global {
  /** Only in a library. */
  const kit: Kit;
}
