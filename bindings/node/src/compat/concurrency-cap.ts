// How many runs this process lets go at once.

import { freemem } from 'node:os';

import { RunConcurrencyError } from './errors.ts';
import { positiveInteger } from './limits.ts';

/** Each run holds a process and two descriptors. */
const MOST_BY_DEFAULT = 256;

let cap: number | undefined;
let active = 0;

/** With no number, a run is let in if it is the only one or there is memory for it. */
export function setMaxWorkers(maxWorkers?: number): void {
  cap = maxWorkers === undefined ? undefined : positiveInteger('maxWorkers', maxWorkers);
}

/**
 * Gives what to call when the run is over.
 * @internal
 */
export function admit(memoryBytes: number): () => void {
  const room = (): number => Math.floor((process.availableMemory?.() ?? freemem()) / memoryBytes);
  const most = cap ?? Math.max(1, Math.min(room(), MOST_BY_DEFAULT));
  if (active >= most) throw new RunConcurrencyError(most);
  active++;
  return () => void active--;
}
