// A runtime's link to the core: its operations, and the messages that come for them.

import { AsyncLocalStorage } from 'node:async_hooks';

import { Attempt, type Hooks, replyToError } from './attempt.ts';
import { withBlobs } from './blobs.ts';
import { CompileError, RunsdkError } from './errors.ts';
import { explain } from './explain.ts';
import type { WorkOptions, WorkReport } from './fleet.ts';
import { type Functions, type HostFunction, tableOf } from './functions.ts';
import { readRecords } from './held.ts';
import type { HostIterator } from './iterators.ts';
import { ManualClock } from './manual-clock.ts';
import { addon, type Bridge, guarded, type MessageKind, type Receive } from './native.ts';
import type { ResumeOptions, RuntimeOptions } from './options.ts';
import { withMethods } from './outcome.ts';
import type { Explanation, PolicyCall } from './oversight.ts';
import { PacedBridge } from './paced-bridge.ts';
import { type Policy, type PolicyFunction, specOfPolicy } from './policy.ts';
import { traced } from './tracing.ts';
import type * as t from './types.ts';
import { fromText, objectText, toText } from './values.ts';
import { Worker } from './worker.ts';

interface Operation {
  resolve(result: unknown): void;
  reject(error: unknown): void;
  /** Runs code in the async context of whoever started the operation. */
  inContext: (action: () => unknown) => unknown;
  attempt?: Attempt;
  worker?: Worker;
  onEvent?: (event: never) => unknown;
}

/** A function cannot cross to the core, so "callback" stands for it. The core checks other values. */
const asCallback = (given: unknown): unknown => (typeof given === 'function' ? 'callback' : given);

/** @internal */
export class Connection {
  readonly #bridge: Bridge;
  readonly #clock: ManualClock | undefined;
  readonly #paced: PacedBridge;
  /** Every function that each name has had, oldest first. An attempt may still use an old one. */
  readonly #functions = new Map<string, HostFunction[]>();
  readonly #hooks: Pick<Hooks, 'policy' | 'reviewer' | 'loadModule'>;
  /** The last policy function that was set. It is kept because the core may still call it. */
  #policy: PolicyFunction | undefined;
  readonly #operations = new Map<number, Operation>();
  /** The open iterators, by number. They outlive an attempt that pauses. */
  readonly #iterators = new Map<number, HostIterator>();
  #nextOperation = 1;
  #closed: Promise<void> | undefined;

  constructor({ functions, policy, reviewer, loadModule, clock, ...options }: RuntimeOptions) {
    if (clock !== undefined && !(clock instanceof ManualClock))
      throw new RunsdkError('INVALID_OPTION', 'clock must be a ManualClock');
    this.#clock = clock;
    const { specs, byName } = tableOf(functions);
    this.#remember(byName);
    if (typeof policy === 'function') this.#policy = policy;
    this.#hooks = {
      policy: (call, args) => (this.#policy as PolicyFunction)(call, args),
      reviewer,
      loadModule,
    };
    const text = objectText({
      ...options,
      functions: specs,
      policy: specOfPolicy(policy),
      reviewer: asCallback(reviewer),
      loadModule: asCallback(loadModule),
      clock: clock?.now().getTime(),
    });
    this.#bridge = guarded(() => new (addon().Bridge)(text, this.#receive.bind(this)));
    clock?.add(this);
    this.#paced = new PacedBridge(this.#bridge);
  }

  add(functions: Functions): void {
    const { specs, byName } = tableOf(functions);
    const revised = specs.map((spec: { name?: string }) => {
      const revision = this.#functions.get(spec.name ?? '')?.length;
      return revision === undefined ? spec : { ...spec, revision };
    });
    this.do('add', toText(revised, 'functions'));
    this.#remember(byName);
  }

  #remember(byName: Map<string, HostFunction>): void {
    for (const [name, hosted] of byName)
      this.#functions.set(name, [...(this.#functions.get(name) ?? []), hosted]);
  }

  setPolicy(policy: Policy): void {
    // Nothing would mean to allow everything, which must not come of a slip.
    this.do('setPolicy', toText(specOfPolicy(policy) ?? { data: undefined }, 'policy'));
    if (typeof policy === 'function') this.#policy = policy;
  }

  do(method: string, text: string): unknown {
    return fromText(guarded(() => this.#bridge.do(method, text)));
  }

  explain(call: PolicyCall, policy: Policy | undefined): Explanation {
    const given = `${toText(call, 'call')},${toText(specOfPolicy(policy), 'policy')}`;
    return explain(
      (replies) => this.do('explainPolicy', `[${given},${JSON.stringify(replies)}]`),
      this.#functions.get(call.function)?.at(-1),
    );
  }

  forget(script: number): void {
    if (this.#closed === undefined) this.do('forget', String(script));
  }

  async close(options?: object): Promise<void> {
    if (this.#closed === undefined && options instanceof Object) await this.call('drain', options);
    this.#clock?.remove(this);
    return (this.#closed ??= this.#begin(0, {}, () => {
      this.#bridge.beginClose();
    }));
  }

  async call<Result>(method: string, ...args: unknown[]): Promise<Result> {
    const text = `[${args.map((arg) => toText(arg, 'argument')).join()}]`;
    return this.#start(method, text, {}, undefined);
  }

  /** For a method that runs scripts. `texts` gives its arguments before the options. */
  async attempt<Result>(
    method: string,
    texts: () => string[],
    given: ResumeOptions,
  ): Promise<Result> {
    const { context, functions, onEvent, signal, ...options } = given;
    const { specs, byName } = tableOf(functions);
    const find = (name: string, revision = 0): HostFunction | undefined =>
      byName.get(name) ?? this.#functions.get(name)?.[revision];
    const attempt = new Attempt(this.#paced, { ...this.#hooks, find, context }, this.#iterators);
    const made = withBlobs(
      () => `[${[...texts(), objectText({ ...options, functions: specs })].join()}]`,
    );
    const text = typeof made === 'string' ? made : await made;
    const start = (): Promise<Result> => this.#start(method, text, { attempt, onEvent }, signal);
    return ['compile', 'check', 'dryRun'].includes(method) ? start() : tracedAttempt(method, start);
  }

  async watch(
    runId: string,
    options: object,
    onEvent: (event: t.RunEvent) => void,
    signal: AbortSignal,
  ): Promise<t.LatestOutcome> {
    return this.#start(
      'watch',
      `[${toText(runId, 'runId')},${objectText(options)}]`,
      { onEvent },
      signal,
    );
  }

  /** For `work` and `tick`. */
  async work(method: string, { signal, ...options }: WorkOptions): Promise<WorkReport> {
    const worker = new Worker(options, (step, given) =>
      this.attempt('answerPrepare', () => [String(step)], given),
    );
    const spec = Object.entries(options).map(([name, given]) => [name, asCallback(given)]);
    const text = `[${objectText(Object.fromEntries(spec) as object)}]`;
    return this.#start(method, text, { worker, onEvent: worker.report.bind(worker) }, signal);
  }

  async #start<Result>(
    method: string,
    text: string,
    parts: Partial<Operation>,
    signal: AbortSignal | undefined,
  ): Promise<Result> {
    const id = this.#nextOperation++;
    const abort = (): void => {
      this.#bridge.abort(id);
    };
    signal?.addEventListener('abort', abort);
    try {
      return await this.#begin(id, parts, () => {
        this.#bridge.start(id, method, text, parts.onEvent !== undefined, signal?.aborted === true);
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
      this.#bridge.keepAlive(this.#operations.size);
    });
  }

  async #closeIterator(number: number): Promise<void> {
    const iterator = this.#iterators.get(number);
    this.#iterators.delete(number);
    await iterator?.close();
  }

  #receive(...[kind, id, step, head, body, held, calls]: Parameters<Receive>): void {
    const read = (): unknown => readRecords(body, held, calls);
    const operation = this.#operations.get(id);
    this.#paced.count(body.length);
    if (kind === 'warning') {
      process.emitWarning(read() as string, 'RunsdkWarning');
    } else if (kind === 'closeIterator') {
      this.#closeIterator(Number(body)).then(
        () => this.#bridge.reply(step, 'value', 'null'),
        (error: unknown) => this.#bridge.reply(step, ...replyToError(error)),
      );
    } else if (operation === undefined) {
      // A check or a rule of an attempt that has ended.
      this.#bridge.reply(step, 'hostError', '');
    } else if (kind === 'result' || kind === 'error' || kind === 'closed') {
      this.#operations.delete(id);
      this.#bridge.keepAlive(this.#operations.size);
      if (kind !== 'closed') return settle(operation, kind, head, read);
      this.#bridge.release();
      const closing = [...this.#iterators.keys()].map((number) => this.#closeIterator(number));
      void Promise.allSettled(closing).then(() => settle(operation, kind, head, read));
    } else if (kind === 'event') {
      const tell = async (): Promise<unknown> => await operation.onEvent?.(read() as never);
      operation.inContext(() => tell().catch(() => undefined));
    } else if (kind === 'handle') {
      operation.inContext(() =>
        operation.worker?.handle(step, head, read).then((reply) => {
          this.#bridge.reply(step, ...reply);
        }),
      );
    } else if (kind === 'signal') {
      operation.attempt?.signal(step);
    } else {
      operation.inContext(() =>
        operation.attempt?.step(kind, step, head, body, held).catch(() => undefined),
      );
    }
  }
}

function tracedAttempt<Result>(method: string, start: () => Promise<Result>): Promise<Result> {
  return traced(
    method.startsWith('map') ? 'runsdk.map' : 'runsdk.attempt',
    {},
    start,
    (result) => {
      const { runId, status, error } = result as {
        runId?: string;
        status?: string;
        error?: t.Failure;
      };
      return { 'runsdk.run_id': runId, 'runsdk.status': status, 'error.type': error?.code };
    },
    (error) => ({ 'error.type': error instanceof RunsdkError ? error.code : 'HOST_ERROR' }),
  );
}

function errorOf(failure: t.Failure & { uncompiled?: true }): Error {
  return failure.uncompiled
    ? new CompileError(failure)
    : new RunsdkError(failure.code, failure.message);
}

function settle(operation: Operation, kind: MessageKind, head: string, read: () => unknown): void {
  try {
    const result = read();
    if (kind === 'error') throw errorOf(result as t.Failure);
    (fromText(head) as (number | null)[] | undefined)?.forEach((failedBy, i) => {
      const outcome = withMethods((Array.isArray(result) ? result[i] : result) as t.Outcome);
      operation.attempt?.attachCauses(outcome, failedBy);
    });
    operation.resolve(result);
  } catch (error) {
    operation.reject(error);
  }
}
