// What goes in and comes out. docs/cpp.md and the C++ headers say more of each field.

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
  unsafeAllowNoSeccomp?: boolean;
}

/** `true` asks and `false` allows. Anything else that a rule returns or throws denies. */
export type Verdict =
  boolean | { verdict: 'allow' | 'ask' | 'deny'; reason?: string; expiresInMs?: number };

/** Who calls what. No script can set any of it. */
export interface CallInfo<Context = unknown> {
  readonly runId: string;
  readonly index: number;
  readonly function: string;
  readonly effect: Effect;
  readonly principal: string;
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
}

export interface Request {
  id: string;
  runId: string;
  kind: 'approval' | 'auth' | 'question' | 'unknown_outcome';
  function: string;
  args: unknown[];
  reason: string;
  details?: unknown;
  line?: number;
  principal: string;
  scope: string;
  createdAt: string;
  expiresAt?: string;
}

export type Decision = { requestId: string; by?: string } & (
  | { action: 'approve' | 'authenticated' | 'retry' }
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
    'queued' | 'waiting' | 'running' | 'succeeded' | 'failed' | 'denied' | 'withdrawn' | 'unknown';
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

export type RunEvent = { runId: string } & (
  | { kind: 'log'; log: LogLine }
  | { kind: 'call'; call: CallRecord }
  | { kind: 'request'; request: Request }
);

export interface RunInfo {
  application: string;
  scope: string;
  principal: string;
  source: string;
  input: unknown;
  metadata: unknown;
  startedAt: string;
  outcome: LatestOutcome;
}

export interface SandboxReport {
  engine: string;
  layers: { name: string; active: boolean; detail: string }[];
}
