// The cap on how many runs this process has in progress at once.

import { freemem } from 'node:os';

import { RunConcurrencyError } from './errors.ts';
import { positiveInteger } from './limits.ts';

/** Each run holds a process and two descriptors. */
const MOST_BY_DEFAULT = 256;

let cap: number | undefined;
let active = 0;

/**
 * Caps the number of concurrent runs. Without a number, a run is admitted if it is the only one or
 * there is memory for it.
 */
export function setMaxWorkers(maxWorkers?: number): void {
  cap = maxWorkers === undefined ? undefined : positiveInteger('maxWorkers', maxWorkers);
}

/**
 * Returns the function to call when the run is over.
 * @internal
 */
export function admit(memoryBytes: number): () => void {
  const room = (): number => Math.floor((process.availableMemory?.() ?? freemem()) / memoryBytes);
  const most = cap ?? Math.max(1, Math.min(room(), MOST_BY_DEFAULT));
  if (active >= most) throw new RunConcurrencyError(most);
  active++;
  return () => void active--;
}
