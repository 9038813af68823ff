// What goes in and comes out. docs/cpp.md and the C++ headers say more of each field.

import type { Condition } from './policy.ts';

export type Effect = 'read' | 'write' | 'destructive';

export interface Limits {
  cpuMs?: number;
  wallMs?: number;
  memoryBytes?: number;
  sourceBytes?: number;
  valueBytes?: number;
  valueDepth?: number;
  logBytes?: number;
  calls?: number;
  concurrentCalls?: number;
  timers?: number;
  journalBytes?: number;
}

export interface PoolOptions {
  standbyTasks?: number;
  maxRunning?: number;
  maxQueued?: number;
  maxParked?: number;
  maxParkedBytes?: number;
  parkMs?: number;
  tasksPerZygote?: number;
  workerPath?: string;
  /** No JIT, and no executable memory for a task. Heavy computing is then several times slower. */
  hardened?: boolean;
  unsafeAllowNoSeccomp?: boolean;
}

/** `true` asks and `false` allows. Anything else that a rule returns or throws denies. */
export type Verdict = boolean | Ruling;

/** All but `verdict` and `reason` are for one that asks. */
export interface Ruling {
  verdict: 'allow' | 'ask' | 'deny';
  reason?: string;
  expiresInMs?: number;
  summary?: string;
  approvers?: Partial<Approvers>;
  /** The reviewer may not settle it. To name approvers implies this. */
  humanOnly?: boolean;
}

/** Who may decide a request. */
export interface Approvers {
  /** Each must have one of these, if there are any. */
  roles: readonly string[];
  /** How many different people must approve. */
  count: number;
  /** The run's own principal may not decide. */
  notSelf: boolean;
}

/** Further calls of the same function, that an approval also grants. */
export interface GrantTerms {
  /** Bounds, as in a policy. Without them, the calls must have the very arguments that were approved. */
  args?: Readonly<Record<string, Condition>>;
  maxCalls: number;
  /** A grant for a principal must have it. */
  expiresInMs?: number;
  per?: 'run' | 'principal';
}

export interface PlanStep {
  function: string;
  effect: Effect;
  arguments: Record<string, unknown>;
  summary: string;
  line: number;
  /** Why it would ask outside a plan, if it would. */
  reason: string;
  /** The script made it after it was given a result that was not real. */
  guess: boolean;
}

/** Who calls what. No script can set any of it. */
export interface CallInfo<Context = unknown> {
  readonly runId: string;
  readonly index: number;
  readonly function: string;
  readonly effect: Effect;
  readonly principal: string;
  readonly roles: readonly string[];
  /** Those of all that the run has received so far. */
  readonly labels: readonly string[];
  readonly scope: string;
  readonly metadata: unknown;
  readonly context: Context;
  /** The same each time this call is tried, in any process. */
  readonly idempotencyKey: string;
}

export interface Call<Context = unknown> extends CallInfo<Context> {
  /** Aborted when the result is no longer wanted. */
  readonly signal: AbortSignal;
  /**
   * These two pause the run. After the decision the function is called again from its start, and
   * they return. So ask before you act, and write `while (!token) call.requireAuth(...)`.
   */
  requireAuth(prompt: { provider: string; url?: string; reason?: string }): void;
  ask(question: string, details?: unknown): unknown;
  /** A signed statement of who authorized this call, as a JWT. It needs a store. */
  authorization(): string;
  /** Its result or its error has this label too. */
  addLabel(label: string): void;
  /** Becomes an event. After the first 100, no more than 10 a second are passed on. */
  progress(progress: { done: number; total?: number; message?: string }): void;
}

/** A label that a run has, and the call whose result first brought it, unless it started so. */
export interface LabelOrigin {
  label: string;
  call?: number;
  function: string;
  line: number;
}

export interface Request {
  id: string;
  runId: string;
  kind: 'approval' | 'auth' | 'question' | 'unknown_outcome';
  function: string;
  /** That of the function, if it has one. */
  version?: string;
  /** As the function will get them. */
  args: unknown[];
  /** For a person to read: by their names, and without what is secret. */
  arguments: Record<string, unknown>;
  summary: string;
  reason: string;
  /** The rules and budgets that asked, and the hash of their policy. */
  rules: string[];
  policy: string;
  /** Those that the run had when it asked. */
  labels: LabelOrigin[];
  overBudget: boolean;
  /** All of these must be met. */
  approvers: Approvers[];
  /** Those so far, while it waits for more. */
  approvals: Decision[];
  /** Of a preview. `caveat` says where it becomes a guess, and whether it stops short. */
  plan?: { steps: PlanStep[]; caveat: string };
  details?: unknown;
  line?: number;
  principal: string;
  roles: string[];
  scope: string;
  createdAt: string;
  expiresAt?: string;
}

export type Decision = { requestId: string; by?: string; roles?: readonly string[] } & (
  | { action: 'approve'; args?: readonly unknown[]; grant?: GrantTerms }
  | { action: 'authenticated' | 'retry' }
  | { action: 'deny'; reason?: string }
  | { action: 'answer' | 'succeeded'; value: unknown }
);

export interface CallError {
  code: string;
  message: string;
  /** What the function or rule threw. It may hold secrets, so JSON.stringify leaves it out. */
  cause?: unknown;
}

export interface Failure extends CallError {
  line?: number;
  column?: number;
  stack?: string;
  /** Only the attempt ended. Resume the run to go on. */
  resumable: boolean;
}

export interface CallRecord {
  index: number;
  function: string;
  status:
    | 'queued'
    | 'waiting'
    | 'running'
    | 'succeeded'
    | 'failed'
    | 'denied'
    | 'withdrawn'
    | 'unknown'
    | 'simulated';
  /** Set once its function was about to start. */
  effect?: Effect;
  args: unknown[];
  line?: number;
  error?: CallError;
}

export interface LogLine {
  level: 'debug' | 'log' | 'info' | 'warn' | 'error';
  text: string;
}

interface Progress {
  runId: string;
  logs: LogLine[];
  calls: CallRecord[];
  /** Those of all that the run has received, if there are any. */
  labels?: string[];
  usage: { cpuMs: number; calls: number; logBytes: number; journalBytes: number; pauses: number };
  /** What to tell the model that wrote the script, by default in at most 4,000 characters. */
  toModelText(options?: { maxChars?: number }): string;
}

export type Outcome = Progress &
  (
    | { status: 'completed'; value: unknown }
    | { status: 'paused'; requests: Request[]; wakeAt?: string; continuation?: string }
    | { status: 'failed'; error: Failure; requests?: Request[]; continuation?: string }
  );

export type LatestOutcome = Outcome | (Progress & { status: 'running'; requests?: Request[] });

/** `number` grows from 1 over the whole run, and leaps after an attempt that was lost. */
export type RunEvent = { number: number; runId: string } & (
  | { kind: 'log'; log: LogLine }
  | { kind: 'call'; call: CallRecord }
  | {
      kind: 'progress';
      call: CallRecord;
      progress: { done: number; total?: number; message: string };
    }
  | { kind: 'request'; request: Request }
);

export interface RunInfo {
  runId: string;
  application: string;
  scope: string;
  principal: string;
  roles: string[];
  source: string;
  input: unknown;
  metadata: unknown;
  startedAt: string;
  /** The id of the run that it is a fork of. */
  forkedFrom?: string;
  outcome: LatestOutcome;
}

export interface SandboxReport {
  engine: string;
  layers: { name: string; active: boolean; detail: string }[];
}
