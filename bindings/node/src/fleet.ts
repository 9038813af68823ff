// Workers, the list of runs, and counters. See docs/fleet.md.

import type { Access, ResumeOptions } from './options.ts';
import type { Failure, Outcome, Request, RunInfo } from './types.ts';

type Prepared = Omit<ResumeOptions, 'scope'> | undefined;

export interface WorkOptions {
  /** Gives the `context` and the `functions` for the next attempt of a run. */
  prepare?: (run: RunInfo) => Prepared | Promise<Prepared>;
  /** In place of `prepare`: calls `resume` itself, to wrap the attempt in something. */
  resume?: (run: RunInfo) => Promise<Outcome>;
  /** At least once, for each request that still waits. If it throws, it is called again. */
  onRequest?: (request: Request) => unknown;
  /** The same, for each run that ends or is set aside. */
  onOutcome?: (outcome: Outcome) => unknown;
  /** Hears of what will be tried again. By default, that is a warning of the process. */
  onError?: (error: Failure, runId: string | undefined) => unknown;
  /** How many attempts it has under way at once, and as many calls of each handler: 16. With 0 it only tells. */
  concurrency?: number;
  /** A handler that has not answered by then counts as failed: 60,000. */
  handlerTimeoutMs?: number;
  /** How often it looks for what nobody announced: 250. */
  pollMs?: number;
  /** It then takes nothing more, and ends when what it has taken has. */
  signal?: AbortSignal;
}

export interface WorkReport {
  resumed: number;
  told: number;
  pruned: number;
  errors: number;
}

export type RunState = 'running' | 'paused' | 'set_aside' | 'completed' | 'failed';

export interface RunQuery extends Access {
  runId?: string;
  application?: string;
  idempotencyKey?: string;
  state?: RunState;
  limit?: number;
  newestFirst?: boolean;
  /** The id of the last run of the page before. */
  after?: string;
}

export interface RunSummary {
  runId: string;
  application: string;
  scope: string;
  state: RunState;
  startedAt: string;
  /** When a worker is to take it up, unless something else happens first. */
  dueAt?: string;
  endedAt?: string;
  /** Why it was set aside. */
  error?: Failure;
}

export interface ForkOptions {
  /** That of the run. */
  scope?: string;
  /** Which of its pauses, from 1. By default, the one that it is in. */
  pause?: number;
}

export interface ResealReport {
  resealed: number;
  /** Damaged, or sealed with a key that the runtime lacks. */
  unreadable: number;
}

export interface Latency {
  count: number;
  sumMs: number;
  p50Ms: number;
  p99Ms: number;
  maxMs: number;
}

export interface Stats {
  runsStarted: number;
  runsCompleted: number;
  runsFailed: number;
  pauses: number;
  interruptions: number;
  overloads: number;
  storeWrites: number;
  storeCommits: number;
  storeFailures: number;
  attempts: number;
  queued: number;
  tasksRunning: number;
  tasksStandby: number;
  tasksParked: number;
  attemptLatency: Latency;
  queueLatency: Latency;
  callLatency: Latency;
  appendLatency: Latency;
}
