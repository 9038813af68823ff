import type { ModuleLoader } from './attempt.ts';
import type { Functions } from './functions.ts';
import type { ManualClock } from './manual-clock.ts';
import type { Policy, Reviewer } from './policy.ts';
import type { OnRepeat, SessionLimits } from './sessions.ts';
import type * as t from './types.ts';

export interface RuntimeOptions {
  /** The host functions that scripts can call. A nested object is a namespace. */
  functions?: Functions;
  /**
   * The path of a runsdk.toml, whose tables of capabilities become functions. For its MCP
   * servers, call `connectMcp`.
   */
  config?: string;
  /** The modules that scripts may import: the source of each ES or CommonJS module, by name. */
  modules?: Readonly<Record<string, string>>;
  /** Called for an import that is not in `modules`. */
  loadModule?: ModuleLoader;
  /** The installed npm packages that scripts may import, with their subpaths. */
  packages?: readonly string[];
  /** The folder from which `packages` are looked for. The default is the working directory. */
  packagesFrom?: string;
  /** Lets scripts use `eval` and `new Function`, inside the same sandbox and limits. */
  allowEval?: boolean;
  /**
   * The path of a SQLite file, made if missing, a `postgresql://` URL, which needs `keys`, or
   * `:memory:` for a store that lasts as long as the runtime.
   */
  store?: string;
  /** The most connections to PostgreSQL for reading and writing, at least 2. The default is 8. */
  storeConnections?: number;
  /** With `false`, the runtime neither creates nor migrates the store, which must be up to date. */
  migrate?: boolean;
  /**
   * The keys that seal stored runs and continuations, newest first. Each is 32 bytes or 64
   * hexadecimal digits. Without a store, a run needs keys to pause with a continuation.
   */
  keys?: readonly (Uint8Array | string)[];
  /** Judges every call, together with the function's own `approval`. */
  policy?: Policy;
  reviewer?: Reviewer;
  /** How long the reviewer may take before a person is asked instead. The default is 5,000. */
  reviewerTimeoutMs?: number;
  limits?: t.Limits;
  sessionLimits?: SessionLimits;
  /** How long a stored run stays with a process that has gone silent. The default is 15,000. */
  leaseMs?: number;
  /**
   * How many times workers try a run that makes no progress before they set it aside. The default
   * is 5.
   */
  maxAttempts?: number;
  /** If set, workers remove this application's runs that ended more than this long ago. */
  retentionMs?: number;
  /** If set, workers blank the details of older receipts, of every application in the store. */
  receiptRetentionMs?: number;
  /** If set, workers remove the older totals that no budget counts, of every application. */
  totalsRetentionMs?: number;
  /** A runtime resumes only the runs of its own application. The default is `default`. */
  application?: string;
  /** A script that waits longer than this for a timer pauses. The default is 5,000. */
  pauseAfterMs?: number;
  /** How long a write may take to end after it was told to stop. The default is 2,000. */
  graceMs?: number;
  /**
   * How long a continuation stays valid after its `wakeAt`, or else its pause. The default is 30
   * days.
   */
  continuationTtlMs?: number;
  maxThreads?: number;
  pool?: t.PoolOptions;
  /** Replaces the system clock, for tests. */
  clock?: ManualClock;
}

export interface ResumeOptions {
  /** The tenant that the run belongs to. A resume must give the same scope as the run. */
  scope?: string;
  /**
   * Host functions read this as `currentCall().context`. It is never stored, so give it again on
   * resume.
   */
  context?: unknown;
  /** Host functions that this attempt has in addition to the runtime's. */
  functions?: Functions;
  /** Limits the script to the functions that match a pattern: `orders.list`, `orders.*` or `*`. */
  allow?: readonly string[];
  /** Called with each event of the attempt. Its exceptions are ignored. */
  onEvent?: (event: t.RunEvent) => unknown;
  /**
   * Aborting it cancels the run permanently. The outcome is then a failure with the code CANCELLED.
   */
  signal?: AbortSignal;
  /** With `interrupt`, the signal ends only the attempt, and the run can be resumed. */
  onStop?: 'cancel' | 'interrupt';
  /**
   * Applies when the script calls a function that the run started with and this attempt lacks. With
   * `true` the attempt ends and the run can be resumed; with `false` only the call fails. The
   * default is `true`, except for functions that `allow` leaves out.
   */
  requireFunctions?: boolean;
}

export interface RunOptions extends Omit<ResumeOptions, 'requireFunctions'> {
  /** The value of `input` in the script. */
  input?: unknown;
  /** Each member becomes a global of the script. */
  globals?: Readonly<Record<string, unknown>>;
  /** Who the run acts for. Policies and host functions see the principal and its `roles`. */
  principal?: string;
  roles?: readonly string[];
  /**
   * The labels that the run starts with: those of its input, and of anything its author has read.
   */
  labels?: readonly string[];
  /**
   * First runs the script with its writes only recorded, then pauses with one request for that
   * plan.
   */
  preview?: boolean;
  /**
   * The name of the session that the run belongs to. The script sees the variables of the session's
   * earlier scripts, and waits until none of them is running.
   */
  session?: string;
  /**
   * In a session: what to do about a write that an earlier script made before it failed or paused.
   * The default is `refuse`, which fails the run with ALREADY_DONE before the effect.
   */
  onRepeat?: OnRepeat;
  /**
   * Checks the script first, and fails the run with TYPE_ERROR before any call if it has a problem.
   * It is off by default, except in a CodeTool.
   */
  check?: boolean;
  /** Stored with the run. Host functions and `describe` can read it. */
  metadata?: unknown;
  limits?: t.Limits;
  /**
   * If a run of this application and scope already has this key, that run's outcome is returned and
   * no new run starts. It needs a store.
   */
  idempotencyKey?: string;
  /**
   * The id of an ended run that this run tries again. A write that took effect in that run is not
   * repeated, and gives the result that it gave then. It needs a store.
   */
  retryOf?: string;
  /** An IANA time zone. The default is `UTC`. */
  timeZone?: string;
  /** A BCP 47 language tag. The default is `en-US`. */
  locale?: string;
}

/** If `scope` is set, an operation on a run of another scope is refused. */
export interface Access {
  scope?: string;
}

export type Checkpoint = { runId: string } | { continuation: string };

/** Selects the functions to describe to a model, in the same way as the options of a run. */
export interface Selection extends Pick<RunOptions, 'functions' | 'allow'> {
  /** The scripts will run in a session, so `instructions` says that variables persist. */
  inSession?: boolean;
}

export interface SearchOptions extends Omit<Selection, 'inSession'> {
  /** The most functions to return. The default is 10. */
  limit?: number;
  /** The most characters to return. The default is 4,000. */
  maxChars?: number;
}

/** A compiled script is neither checked nor part of a session. */
export type ScriptRunOptions = Omit<RunOptions, 'input' | 'session' | 'onRepeat' | 'check'>;

/** Any option of a run that is given here is the default for each run of the script. */
export interface CompileOptions extends Omit<
  ScriptRunOptions,
  'idempotencyKey' | 'retryOf' | 'signal'
> {
  /** Also makes the members of each input globals, so that a formula can read `qty * price`. */
  inputAsGlobals?: boolean;
  /**
   * Keeps the script's task between runs of one scope. A later input of that scope can then see
   * whatever the script left on built-ins or in its modules.
   */
  reuse?: boolean;
  /**
   * Makes each run a quick run, which takes over the task of an earlier one. A run that completes
   * and has only read, through the functions that match these patterns, is not stored.
   */
  quick?: readonly string[];
  /**
   * The names that a formula may use. Each input's members of these names are its variables, and
   * `compile` refuses an unknown name and other likely mistakes.
   */
  fields?: readonly string[];
  /** JavaScript or TypeScript whose top-level declarations the script can use in the sandbox. */
  helpers?: string;
}

export interface MapValuesOptions extends Omit<ScriptRunOptions, 'idempotencyKey' | 'retryOf'> {
  /** Once this many inputs have failed, no further input is started. */
  maxFailures?: number;
}
