import type { Failure, Outcome } from './types.ts';

/** An input of `mapValues` that failed. */
export interface InputError {
  index: number;
  error: Failure;
  /** Set if the input became a run. It shows which calls took effect, and may be resumable. */
  outcome?: Outcome;
}

/** An input of `mapValues` that became a run and paused. Resuming the run gives its value. */
export interface PausedInput {
  index: number;
  outcome: Outcome;
}

/** An input either has a value or is in one of the three lists, which are sorted by index. */
export interface MappedValues {
  /** One for each input, in order. It is undefined for an input that is in one of the lists. */
  values: unknown[];
  errors: InputError[];
  paused: PausedInput[];
  /** The inputs that were not evaluated, because of `maxFailures`. They had no effect. */
  skipped: number[];
  /** Whether any input was skipped. */
  stopped: boolean;
}
