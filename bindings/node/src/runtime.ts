import type { CheckOptions, CheckReport } from './check.ts';
import { Connection } from './connection.ts';
import type { Erasure, ErasureReport, SecretOwner } from './erasure.ts';
import { type EventOptions, EventStream } from './events.ts';
import type * as f from './fleet.ts';
import { type Functions, tableOf } from './functions.ts';
import type { McpLogin, McpOptions, McpStatus } from './mcp.ts';
import type {
  Access,
  Checkpoint,
  CompileOptions,
  ResumeOptions,
  RunOptions,
  RuntimeOptions,
  SearchOptions,
  Selection,
} from './options.ts';
import { withMethods } from './outcome.ts';
import type * as o from './oversight.ts';
import { type Policy, specOfPolicy } from './policy.ts';
import { Script } from './script.ts';
import type { SessionInfo, SessionOwner, SessionQuery, SessionSummary } from './sessions.ts';
import type * as t from './types.ts';
import { objectText, toText } from './values.ts';

function selectionText({ functions, ...options }: Selection): string {
  return objectText({ ...options, functions: tableOf(functions).specs });
}

/**
 * Copies the filters that `given` inherits, such as the getters of a class. The encoder sends only
 * an object's own members, and an operation that lost a filter would remove too much.
 */
function withOwnFilters(given: unknown): unknown {
  if (typeof given !== 'object' || given === null) return given;
  const filters = ['application', 'scope', 'principal', 'runId', 'runIds', 'label'].filter(
    (name) => name in given,
  );
  return {
    ...given,
    ...Object.fromEntries(filters.map((name) => [name, Reflect.get(given, name)])),
  };
}

function alsoTelling<Options extends ResumeOptions>(
  options: Options,
  tell: (event: t.RunEvent) => void,
): Options {
  const onEvent = (event: t.RunEvent): unknown => {
    tell(event);
    return options.onEvent?.(event);
  };
  return { ...options, onEvent };
}

/**
 * Runs scripts, each in a sandboxed process of its own. An idle runtime does not keep the Node
 * process alive.
 */
export class Runtime {
  readonly #connection: Connection;

  constructor(options: RuntimeOptions = {}) {
    this.#connection = new Connection(options);
  }

  /** @internal */
  static connectionOf(runtime: Runtime): Connection {
    return runtime.#connection;
  }

  /**
   * Adds host functions. Attempts that start after this call can use them. A function replaces an
   * earlier one of the same name. What was approved for the earlier one then counts only if both
   * have the same `version`.
   */
  add(functions: Functions): this {
    this.#connection.add(functions);
    return this;
  }

  /**
   * Adds the tools of MCP servers as host functions, and keeps them up to date until the runtime
   * closes.
   */
  connectMcp(options: McpOptions): Promise<McpStatus[]> {
    return this.#connection.call('connectMcp', options);
  }

  /** Returns the current state of each server that `connectMcp` added. */
  mcpStatus(): McpStatus[] {
    return this.#connection.do('mcpStatus', 'null') as McpStatus[];
  }

  /**
   * Completes a login to an MCP server, given the URL that the browser was redirected to. Decide
   * the run's `auth` request afterwards.
   */
  finishMcpLogin(redirectedTo: string | URL): Promise<McpLogin> {
    return this.#connection.call('finishMcpLogin', String(redirectedTo));
  }

  /**
   * Reads a credential for host functions. Secrets are sealed in the store, and every runtime on
   * the store shares them.
   */
  secret(name: string): Promise<unknown> {
    return this.#connection.call('secret', name);
  }

  /**
   * Stores a secret, or removes it if `value` is `undefined`. Returns whether it existed before.
   * `owner` lets `erase` find the secret. Without it, the secret keeps the owner that it had.
   */
  setSecret(name: string, value: unknown, owner?: SecretOwner): Promise<boolean> {
    return this.#connection.call('setSecret', name, value, withOwnFilters(owner));
  }

  /**
   * Runs a script until it completes, fails or pauses. `source` is JavaScript or TypeScript, in one
   * of the forms that docs/scripts.md describes.
   */
  async run(source: string, options: RunOptions = {}): Promise<t.Outcome> {
    return this.#connection.attempt('run', () => [toText(source, 'source')], options);
  }

  /**
   * Finds the mistakes that a script would make if it ran, such as a misspelt function or a wrong
   * argument, and runs none of it.
   */
  async check(source: string, options: CheckOptions = {}): Promise<CheckReport> {
    return this.#connection.attempt('check', () => [toText(source, 'source')], options);
  }

  /**
   * Compiles a script without running it, so that it can run on many inputs. Rejects with a
   * CompileError if the source cannot be run.
   */
  async compile(source: string, options: CompileOptions = {}): Promise<Script> {
    const { inputAsGlobals, reuse, quick, limits, fields, helpers, ...defaults } = options;
    const { scope, context, functions, allow, globals } = defaults;
    // Only with `fields` does compiling ask which names there are.
    const names = fields === undefined ? {} : { functions, allow, globals };
    const given = {
      inputAsGlobals,
      reuse,
      quick,
      limits,
      fields,
      helpers,
      scope,
      context,
      ...names,
    };
    const number = await this.#connection.attempt<number>(
      'compile',
      () => [toText(source, 'source')],
      given,
    );
    const used = fields && (this.#connection.do('scriptFields', String(number)) as string[]);
    return new Script(
      this.#connection,
      number,
      defaults,
      fields && used && { offered: [...fields], used },
    );
  }

  /** Records the decisions, if any, and continues the run. */
  async resume(
    checkpoint: Checkpoint,
    decisions: readonly t.Decision[] = [],
    options: ResumeOptions = {},
  ): Promise<t.Outcome> {
    return this.#connection.attempt(
      'resume',
      () => [toText(checkpoint, 'checkpoint'), toText(decisions, 'decisions')],
      options,
    );
  }

  /**
   * Like `run`, but returns a stream of the run's events. Leaving the loop does not stop the run.
   */
  stream(source: string, options: RunOptions = {}): EventStream<t.Outcome> {
    return new EventStream((tell) => this.run(source, alsoTelling(options, tell)));
  }

  /** Like `resume`, but returns a stream of the run's events. */
  streamResume(
    checkpoint: Checkpoint,
    decisions: readonly t.Decision[] = [],
    options: ResumeOptions = {},
  ): EventStream<t.Outcome> {
    return new EventStream((tell) =>
      this.resume(checkpoint, decisions, alsoTelling(options, tell)),
    );
  }

  /**
   * Streams the events of a stored run, whichever process runs it: first the past events, then new
   * ones while it runs.
   */
  events(runId: string, { signal, ...options }: EventOptions = {}): EventStream<t.LatestOutcome> {
    return new EventStream((tell, left) =>
      this.#connection.watch(runId, options, tell, signal ? AbortSignal.any([signal, left]) : left),
    );
  }

  /**
   * Checks whether `resume` could replay the run to its current state. No host function is called
   * and nothing changes, but the schemas check the open calls, and they can read `context`.
   */
  async dryRun(
    checkpoint: Checkpoint,
    options: Access & Pick<RunOptions, 'functions' | 'allow' | 'context'> = {},
  ): Promise<o.ReplayReport> {
    return this.#connection.attempt('dryRun', () => [toText(checkpoint, 'checkpoint')], options);
  }

  /** Copies a run as it was at a pause. The new run inherits no approvals. */
  fork(checkpoint: Checkpoint, options?: f.ForkOptions): Promise<t.Outcome> {
    return this.#connection.call('fork', checkpoint, options);
  }

  /** Lists this application's sessions. A runtime without a store has only its own sessions. */
  sessions(query?: SessionQuery): Promise<SessionSummary[]> {
    return this.#connection.call('sessions', withOwnFilters(query));
  }

  /**
   * Describes a session and its variables, which takes a replay of its scripts. No host function is
   * called. Rejects with UNKNOWN_SESSION if there is no such session.
   */
  describeSession(name: string, owner?: SessionOwner): Promise<SessionInfo> {
    return this.#connection.call('describeSession', name, withOwnFilters(owner));
  }

  /**
   * Drops a session's variables, and keeps its labels and the writes that it remembers. Returns
   * whether the session existed.
   */
  resetSession(name: string, owner?: SessionOwner): Promise<boolean> {
    return this.#connection.call('resetSession', name, withOwnFilters(owner));
  }

  /** Drops all of a session except its runs. Returns whether the session existed. */
  removeSession(name: string, owner?: SessionOwner): Promise<boolean> {
    return this.#connection.call('removeSession', name, withOwnFilters(owner));
  }

  /**
   * Starts a worker, which resumes this application's stored runs as they fall due. The worker
   * keeps the process alive until its signal is aborted or the runtime closes.
   */
  work(options: f.WorkOptions = {}): Promise<f.WorkReport> {
    return this.#connection.work('work', options);
  }

  /**
   * Does one round of `work`, for what is due now, and resolves when its attempts and handlers have
   * ended.
   */
  tick(options: f.WorkOptions = {}): Promise<f.WorkReport> {
    return this.#connection.work('tick', options);
  }

  /**
   * Records all the decisions or none of them, and returns their requests. It does not resume the
   * runs.
   */
  decide(decisions: t.Decision | readonly t.Decision[], access?: Access): Promise<t.Request[]> {
    return this.#connection.call('decide', [decisions].flat(), access);
  }

  /**
   * Lists the requests that wait for a decision, oldest first. For the next page, set `after` to
   * the id of the last request.
   */
  pending(
    query?: Access & { ids?: readonly string[]; limit?: number; after?: string },
  ): Promise<t.Request[]> {
    return this.#connection.call('pending', query);
  }

  /**
   * Counts the waiting requests and their approvals so far, which is a cheap way to detect a
   * change. `newest` is the id of the latest request.
   */
  countPending(access?: Access): Promise<{ requests: number; approvals: number; newest: string }> {
    return this.#connection.call('countPending', access);
  }

  /** Lists the ids of all the requests that wait, oldest first. It is much quicker than `pending`. */
  pendingMarks(access?: Access): Promise<{ id: string; approvals: number }[]> {
    return this.#connection.call('pendingMarks', access);
  }

  /** Returns a stored request, whether it is pending or closed, and what became of it. */
  describeRequest(requestId: string, access?: Access): Promise<t.RequestInfo> {
    return this.#connection.call('describeRequest', requestId, access);
  }

  /** Returns the other waiting requests that the decision's grant would approve. It records nothing. */
  previewGrant(decision: t.Decision, access?: Access): Promise<t.Request[]> {
    return this.#connection.call('previewGrant', decision, access);
  }

  /** Returns the latest outcome of a stored run. Its status can be `running`. */
  get(runId: string, access?: Access): Promise<t.LatestOutcome> {
    return this.#connection.call('get', runId, access);
  }

  /** Returns how a stored run was started, with its latest outcome. */
  async describe(runId: string, access?: Access): Promise<t.RunInfo> {
    const info = await this.#connection.call<t.RunInfo>('describe', runId, access);
    withMethods(info.outcome);
    return info;
  }

  /** Lists stored runs, by default oldest first. */
  runs(query?: f.RunQuery): Promise<f.RunSummary[]> {
    return this.#connection.call('runs', query);
  }

  /** Returns up to `limit` stored ids that start with `prefix`, such as `req_3fa9`, in any scope. */
  findIds(prefix: string, limit: number): Promise<string[]> {
    return this.#connection.call('findIds', prefix, limit);
  }

  /**
   * Removes the runs that ended more than `olderThanMs` ago, and returns how many. Their receipts
   * are kept. The options can also blank old receipts, and remove old totals of budgets.
   */
  prune(options: f.PruneOptions): Promise<number> {
    return this.#connection.call('prune', withOwnFilters(options));
  }

  /**
   * Removes for good what the store holds of a scope, a principal or a run, and cancels their runs
   * that are under way. If it fails part of the way, call it again.
   */
  erase(erasure: Erasure): Promise<ErasureReport> {
    return this.#connection.call('erase', withOwnFilters(erasure));
  }

  /**
   * Writes a consistent copy of a SQLite store to a new file while runs continue, and returns the
   * copy's size in bytes. If the store has a key file, that is copied to `path` + `.key`.
   */
  backup(path: string): Promise<number> {
    return this.#connection.call('backup', path);
  }

  /**
   * Seals all stored data again with the first of `keys`, so that the other keys can be retired.
   */
  reseal(): Promise<f.ResealReport> {
    return this.#connection.call('reseal');
  }

  /** Ends a stored run permanently, whichever process runs it. */
  cancel(runId: string, access?: Access): Promise<t.Outcome> {
    return this.#connection.call('cancel', runId, access);
  }

  /** Lists the grants that can still be used, oldest first. */
  grants(query?: Access & { principal?: string }): Promise<o.Grant[]> {
    return this.#connection.call('grants', query);
  }

  /** Withdraws a grant. `by` is recorded in the receipt. */
  revokeGrant(id: string, options?: Access & { by?: string }): Promise<o.Grant> {
    return this.#connection.call('revokeGrant', id, options);
  }

  /**
   * Denies every call that matches the revocation, from the next call on, in every process that
   * uses the store.
   */
  revoke(revocation: o.RevokeOptions): Promise<o.Revocation> {
    return this.#connection.call('revoke', revocation);
  }

  /** Lists the revocations that are in force, oldest first. */
  revocations(access?: Access): Promise<o.Revocation[]> {
    return this.#connection.call('revocations', access);
  }

  /** Lifts the revocation with this id. */
  restore(id: string, options?: Access & { by?: string }): Promise<o.Revocation> {
    return this.#connection.call('restore', id, options);
  }

  /** Lists receipts in the order in which they were written. */
  receipts(query?: o.ReceiptQuery): Promise<o.Receipt[]> {
    return this.#connection.call('receipts', query);
  }

  /** Returns receipts as JSON Lines, which `verifyAudit` can check without the store. */
  exportReceipts(query?: o.ReceiptQuery): Promise<string> {
    return this.#connection.call('exportReceipts', query);
  }

  /** Returns the Ed25519 public key, in hexadecimal, that verifies receipts and authorizations. */
  publicKey(): Promise<string> {
    return this.#connection.call('publicKey');
  }

  /**
   * Replaces the key that signs receipts and authorizations, in every process, and returns the new
   * public key. Old receipts still verify.
   */
  rotateSigningKey(): Promise<string> {
    return this.#connection.call('rotateSigningKey');
  }

  /** Checks the signature of every receipt, and its place in the chain. */
  verifyAudit(options?: o.AuditOptions): Promise<o.AuditReport> {
    return this.#connection.call('verifyAudit', options);
  }

  /**
   * Runs a script again and compares what it does with its journal. No host function is called and
   * nothing changes.
   */
  replay(runId: string, access?: Access): Promise<o.ReplayReport> {
    return this.#connection.call('replay', runId, access);
  }

  /** Replaces the policy, from the next call of every run. If this throws, the old policy stays. */
  setPolicy(policy: Policy): void {
    this.#connection.setPolicy(policy);
  }

  /** Reads the policy's file again. If this throws, the old policy stays. */
  reloadPolicy(): void {
    this.#connection.do('reloadPolicy', 'null');
  }

  /** The hash by which requests and receipts identify the current policy. */
  get policyHash(): string {
    return this.#connection.do('policyHash', 'null') as string;
  }

  /**
   * Explains the verdict that a call would get under `policy`, which defaults to the runtime's. If
   * the function's schema or `approval` is asynchronous, await the result.
   */
  explainPolicy(call: o.PolicyCall, policy?: Policy): o.Explanation {
    return this.#connection.explain(call, policy);
  }

  /** Lists the calls in the receipts that `policy` would have treated differently. */
  testPolicy(policy: Policy): Promise<o.PolicyTest> {
    return this.#connection.call('testPolicy', specOfPolicy(policy));
  }

  /** Drafts narrow rules, in TOML, for calls that people have approved repeatedly. */
  suggestPolicy(options?: { minApprovals?: number }): Promise<string> {
    return this.#connection.call('suggestPolicy', options);
  }

  /**
   * Proves that `policy` is never more permissive than `boundary`, or finds a case where it is. It
   * needs z3.
   */
  checkPolicy(policy: Policy, boundary: Policy): Promise<o.PolicyCheck> {
    return this.#connection.call('checkPolicy', specOfPolicy(policy), specOfPolicy(boundary));
  }

  /** Reports which layers of the sandbox are active on this machine. */
  inspectSandbox(): Promise<t.SandboxReport> {
    return this.#connection.call('inspectSandbox');
  }

  /** Returns this runtime's counters and latencies. */
  stats(): Promise<f.Stats> {
    return this.#connection.call('stats');
  }

  /** Returns TypeScript declarations of the host functions, to show to a model. */
  types(selection: Selection = {}): string {
    return this.#connection.do('types', selectionText(selection)) as string;
  }

  /** Returns the declarations of the functions that best match the words of `query`, best first. */
  search(query: string, options: SearchOptions = {}): string {
    return this.#connection.do(
      'search',
      `[${toText(query, 'query')},${selectionText(options)}]`,
    ) as string;
  }

  /**
   * Returns a short prompt that tells a model how to write a script for this runtime. The
   * declarations are not included; see `types`.
   */
  instructions(selection: Selection = {}): string {
    return this.#connection.do('instructions', selectionText(selection)) as string;
  }

  /**
   * Stops the workers, refuses new runs and resumes, and waits for the attempts in progress.
   * Returns whether they all ended in time.
   */
  drain(timeoutMs: number): Promise<boolean> {
    return this.#connection.call('drain', { drainMs: timeoutMs });
  }

  /**
   * Interrupts the attempts in progress, whose runs can be resumed later, and releases every
   * process, thread and descriptor. With `drainMs`, it calls `drain` first.
   */
  close(options?: { drainMs?: number }): Promise<void> {
    return this.#connection.close(options);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
