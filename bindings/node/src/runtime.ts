import { AsyncLocalStorage } from 'node:async_hooks';

import { Attempt, type Policy } from './attempt.ts';
import { RunsdkError } from './errors.ts';
import { type Functions, type HostFunction, tableOf } from './functions.ts';
import { addon, type Bridge, guarded, type MessageKind } from './native.ts';
import type * as t from './types.ts';
import { fromText, objectText, toText } from './values.ts';

export interface RuntimeOptions {
  functions?: Functions;
  /** The path of a SQLite file, made if missing. With a store, runs are resumed by their id. */
  store?: string;
  /** Newest first; 32 bytes or 64 hexadecimal digits each. Without a store they allow continuations. */
  keys?: readonly (Uint8Array | string)[];
  /** Judges every call, together with the function's own `approval`. */
  policy?: Policy;
  limits?: t.Limits;
  leaseMs?: number;
  application?: string;
  pauseAfterMs?: number;
  graceMs?: number;
  continuationTtlMs?: number;
  maxThreads?: number;
  pool?: t.PoolOptions;
}

export interface ResumeOptions {
  /** The tenant. A resume must name the one that the run has. */
  scope?: string;
  /** Handed to functions as `currentCall().context`. Never stored. */
  context?: unknown;
  /** Added to the runtime's for this attempt. */
  functions?: Functions;
  /** Narrows the functions to these: `orders.list`, `orders.*` or `*`. */
  allow?: readonly string[];
  /** What it throws is ignored. */
  onEvent?: (event: t.RunEvent) => unknown;
  /** Cancels the run for good. The outcome is then a failure with the code CANCELLED. */
  signal?: AbortSignal;
}

export interface RunOptions extends ResumeOptions {
  input?: unknown;
  globals?: Readonly<Record<string, unknown>>;
  principal?: string;
  metadata?: unknown;
  limits?: t.Limits;
  idempotencyKey?: string;
  timeZone?: string;
  locale?: string;
}

/** With `scope`, a run of another scope is refused. */
export interface Access {
  scope?: string;
}

export type Checkpoint = { runId: string } | { continuation: string };

interface Operation {
  resolve(result: unknown): void;
  reject(error: unknown): void;
  /** Runs code in the async context of whoever started the operation. */
  inContext: (action: () => unknown) => unknown;
  attempt?: Attempt;
  onEvent?: ResumeOptions['onEvent'];
}

/** Runs scripts, each in a sandboxed process of its own. An idle one keeps no process alive. */
export class Runtime {
  readonly #bridge: Bridge;
  readonly #functions: Map<string, HostFunction>;
  readonly #policy: Policy | undefined;
  readonly #operations = new Map<number, Operation>();
  #nextOperation = 1;
  #closed: Promise<void> | undefined;

  constructor({ functions, policy, ...options }: RuntimeOptions = {}) {
    const { specs, byName } = tableOf(functions);
    this.#functions = byName;
    this.#policy = policy;
    const text = objectText({
      ...options,
      functions: specs,
      policy: typeof policy === 'function' ? 'callback' : policy,
    });
    this.#bridge = guarded(() => new addon.Bridge(text, this.#receive.bind(this)));
  }

  /** Adds functions for the attempts that start from now on. */
  add(functions: Functions): this {
    const { specs, byName } = tableOf(functions);
    guarded(() => this.#bridge.do('add', toText(specs, 'functions')));
    for (const [name, hosted] of byName) this.#functions.set(name, hosted);
    return this;
  }

  /** `source` is JavaScript or TypeScript: the body of an async function. */
  async run(source: string, options: RunOptions = {}): Promise<t.Outcome> {
    return this.#attempt('run', [toText(source, 'source')], options);
  }

  /** Goes on with a run, with any number of decisions. */
  async resume(
    checkpoint: Checkpoint,
    decisions: readonly t.Decision[] = [],
    options: ResumeOptions = {},
  ): Promise<t.Outcome> {
    return this.#attempt(
      'resume',
      [toText(checkpoint, 'checkpoint'), toText(decisions, 'decisions')],
      options,
    );
  }

  /** Records all the decisions or none, without resuming, and gives their requests. */
  decide(decisions: t.Decision | readonly t.Decision[], access?: Access): Promise<t.Request[]> {
    return this.#call('decide', [decisions].flat(), access);
  }

  /** The requests that wait for a decision, oldest first. `after` is the id of the last one seen. */
  pending(query?: Access & { limit?: number; after?: string }): Promise<t.Request[]> {
    return this.#call('pending', query);
  }

  get(runId: string, access?: Access): Promise<t.LatestOutcome> {
    return this.#call('get', runId, access);
  }

  describe(runId: string, access?: Access): Promise<t.RunInfo> {
    return this.#call('describe', runId, access);
  }

  /** Ends a stored run for good, in whichever process it runs. */
  cancel(runId: string, access?: Access): Promise<t.Outcome> {
    return this.#call('cancel', runId, access);
  }

  inspectSandbox(): Promise<t.SandboxReport> {
    return this.#call('inspectSandbox');
  }

  /** TypeScript declarations of the runtime's functions. */
  types(): string {
    return fromText(guarded(() => this.#bridge.do('types', ''))) as string;
  }

  /** Ends the attempts in flight, resumably, and leaves no process, thread or descriptor. */
  close(): Promise<void> {
    return (this.#closed ??= this.#begin(0, {}, () => {
      this.#bridge.beginClose();
    }));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #call<Result>(method: string, ...args: unknown[]): Promise<Result> {
    const id = this.#nextOperation++;
    const text = `[${args.map((arg) => toText(arg, 'argument')).join()}]`;
    return this.#begin(id, {}, () => {
      this.#bridge.start(id, method, text, false, false);
    });
  }

  async #attempt(method: string, texts: string[], given: ResumeOptions): Promise<t.Outcome> {
    const { context, functions, onEvent, signal, ...options } = given;
    const { specs, byName } = tableOf(functions);
    const find = (name: string): HostFunction | undefined =>
      byName.get(name) ?? this.#functions.get(name);
    const attempt = new Attempt(this.#bridge, find, this.#policy, context);
    const text = `[${[...texts, objectText({ ...options, functions: specs })].join()}]`;
    const id = this.#nextOperation++;
    const abort = (): void => {
      this.#bridge.abort(id);
    };
    signal?.addEventListener('abort', abort);
    try {
      return await this.#begin(id, { attempt, onEvent }, () => {
        this.#bridge.start(id, method, text, onEvent !== undefined, signal?.aborted === true);
      });
    } finally {
      signal?.removeEventListener('abort', abort);
    }
  }

  #begin<Result>(id: number, parts: Partial<Operation>, start: () => void): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#closed !== undefined)
        throw new RunsdkError('RUNTIME_CLOSED', 'the runtime is closed');
      guarded(start);
      this.#operations.set(id, {
        ...parts,
        resolve,
        reject,
        inContext: AsyncLocalStorage.snapshot(),
      });
      this.#bridge.keepAlive(true);
    });
  }

  #receive(kind: MessageKind, id: number, step: number, head: string, body: string): void {
    const operation = this.#operations.get(id);
    if (operation === undefined) {
      // A check or a rule of an attempt that has ended.
      this.#bridge.reply(step, 'hostError', '');
    } else if (kind === 'result' || kind === 'error' || kind === 'closed') {
      this.#operations.delete(id);
      this.#bridge.keepAlive(this.#operations.size > 0);
      if (kind === 'closed') this.#bridge.release();
      settle(operation, kind, head, body);
    } else if (kind === 'event') {
      const tell = async (): Promise<unknown> =>
        await operation.onEvent?.(fromText(body) as t.RunEvent);
      operation.inContext(() => tell().catch(() => undefined));
    } else if (kind === 'signal') {
      operation.attempt?.signal(step);
    } else {
      operation.inContext(() =>
        operation.attempt?.step(kind, step, head, body).catch(() => undefined),
      );
    }
  }
}

function settle(operation: Operation, kind: MessageKind, head: string, body: string): void {
  try {
    const result = fromText(body);
    if (kind === 'error') {
      const { code, message } = result as t.CallError;
      throw new RunsdkError(code, message);
    }
    operation.attempt?.attachCauses(result as t.Outcome, fromText(head));
    operation.resolve(result);
  } catch (error) {
    operation.reject(error);
  }
}
