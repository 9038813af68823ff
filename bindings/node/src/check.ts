// Checking a script without running it. See docs/check.md.

import type { RunOptions } from './options.ts';

/** Describes the run that the script is meant for. */
export type CheckOptions = Pick<
  RunOptions,
  'functions' | 'allow' | 'globals' | 'session' | 'scope' | 'principal'
>;

/** Code that would be wrong if the script reached it. */
export interface Problem {
  /** The position in the source as it was given, counted from 1. */
  line: number;
  column: number;
  /** Says what is wrong, and what to write instead. */
  message: string;
}

export interface CheckReport {
  /** In the order of the source. A syntax error is reported alone. */
  problems: Problem[];
  /** If the checker failed or ran out of time, the reason. `problems` is then empty. */
  unchecked?: string;
}
