// The application's side of one operation that runs scripts: its checks, rules and functions.

import { AsyncLocalStorage } from 'node:async_hooks';

import { ArgumentRoom, NOT_STARTED } from './argument-room.ts';
import { withBlobs } from './blobs.ts';
import { CheckedArguments } from './checked.ts';
import { OutcomeUnknown, RunsdkError, ScriptError, Suspended } from './errors.ts';
import type { HostFunction } from './functions.ts';
import { readRecords, visitCalls } from './held.ts';
import {
  CallLink,
  HostIterator,
  isAsyncIterable,
  isIterator,
  Undeliverable,
  type Wanted,
} from './iterators.ts';
import { type Bridge, guarded, type Reply, type StepKind } from './native.ts';
import type { PolicyFunction, Reviewer } from './policy.ts';
import type { Checker } from './schema.ts';
import { traced } from './tracing.ts';
import type { Call, CallError, CallRecord, CallInfo, Outcome, Request } from './types.ts';
import { fromText, objectText, toText } from './values.ts';

/** Returns the source of a module, or nothing if there is none. It can use `currentCall()`. */
export type ModuleLoader = (
  name: string,
) => string | null | undefined | Promise<string | null | undefined>;

/** @internal */
export interface Hooks {
  find(name: string, revision?: number): HostFunction | undefined;
  policy: PolicyFunction;
  reviewer: Reviewer | undefined;
  loadModule: ModuleLoader | undefined;
  context: unknown;
}

/** `checkedBefore` says that the call had passed its check in an earlier attempt. */
type Head = CallInfo & {
  checkedBefore?: boolean;
  format?: number;
  revision?: number;
  valueBytes?: number;
};

/** The core's default for `timeoutMs`. */
const TIMEOUT_MS = 600_000;

const calls = new AsyncLocalStorage<Call>();

/** Returns the call that the current host function, schema or rule is handling. */
export function currentCall<Context = unknown>(): Call<Context> {
  const call = calls.getStore();
  if (call === undefined)
    throw new RunsdkError('INVALID_OPTION', 'currentCall() works only inside a host function');
  return call as Call<Context>;
}

/** @internal */
export function currentCallIfAny(): Call | undefined {
  return calls.getStore();
}

/**
 * Runs a schema or a rule for a call that no run makes.
 * @internal
 */
export function inCall<T>(info: CallInfo, work: () => T): T {
  return calls.run({ ...info, signal: new AbortController().signal } as Call, work);
}

/** @internal */
export function said(how: Reply[0], value: unknown): Reply {
  return [
    how,
    JSON.stringify(value, (_, part: unknown) =>
      typeof part === 'string' ? part.toWellFormed() : part,
    ),
  ];
}

/** Details that cannot cross are left out, since the code and the message must arrive. */
function replyOf({ code, message, details }: ScriptError): Reply {
  const [how, text] = said('scriptError', [code, message]);
  try {
    return [how, `${text.slice(0, -1)},${toText(details, 'details')}]`];
  } catch {
    return [how, text];
  }
}

/** @internal */
export function replyToError(error: unknown): Reply {
  if (error instanceof ScriptError) return replyOf(error);
  if (error instanceof Undeliverable) return said('undeliverable', error.message);
  return [error instanceof OutcomeUnknown ? 'outcomeUnknown' : 'hostError', ''];
}

/** The function has done its work, so nothing that goes wrong here may look like its failure. */
async function resultText(returned: unknown, output: Checker | undefined): Promise<string> {
  try {
    const result = (await output?.check(returned, 'result')) ?? { value: returned };
    // A validator quotes the value, which the script was not meant to see.
    if ('problem' in result) throw new TypeError(result.problem);
    return await withBlobs(() => toText(result.value, 'result'));
  } catch (cause) {
    const why = cause instanceof RunsdkError ? cause.message : 'its result does not fit';
    throw new Undeliverable(why, { cause });
  }
}

/** One operation can have many runs. */
const keyOf = (runId: string, index: number | null): string => `${runId} ${String(index)}`;

function setCauseOfCall(causes: Map<string, unknown>, runId: string, call: CallRecord): void {
  setCause(call.error, causes, keyOf(runId, call.index));
}

function setCause(error: CallError | undefined, causes: Map<string, unknown>, key: string): void {
  if (error === undefined || !causes.has(key)) return;
  Object.defineProperty(error, 'cause', {
    value: causes.get(key),
    configurable: true,
    writable: true,
  });
}

function tracedCall(call: Call, take: () => Promise<Reply>): Promise<Reply> {
  const attributes = {
    'runsdk.run_id': call.runId,
    'runsdk.call.index': call.index,
    'runsdk.call.function': call.function,
    'runsdk.call.effect': call.effect,
  };
  return traced(
    `runsdk.call ${call.function}`,
    attributes,
    take,
    ([how]) => (how === 'notStarted' ? { 'error.type': 'CANCELLED' } : {}),
    (error) => {
      if (error instanceof Suspended) return { 'runsdk.status': 'paused' };
      if (error instanceof OutcomeUnknown) return { 'error.type': 'OUTCOME_UNKNOWN' };
      if (error instanceof Undeliverable) return { 'error.type': 'NOT_SERIALIZABLE' };
      return { 'error.type': error instanceof ScriptError ? error.code : 'HOST_ERROR' };
    },
  );
}

function callOf(info: CallInfo, link: CallLink): Call {
  return {
    ...info,
    get context() {
      return link.context;
    },
    get signal() {
      return link.controller.signal;
    },
    requireAuth: (prompt) => void link.ask(prompt),
    ask: (question, details) => link.ask({ question, details }),
    progress: (progress) =>
      void link.ask({ progress: { ...progress, message: progress.message?.toWellFormed() } }),
    authorization: () => link.ask({ authorization: true }) as string,
    addLabel: (label) => void link.ask({ label }),
  };
}

/** @internal */
export class Attempt {
  readonly #checked = new CheckedArguments();
  readonly #room = new ArgumentRoom();
  readonly #causes = new Map<string, unknown>();
  readonly #hosted = new WeakMap<Call, HostFunction | undefined>();
  readonly #running = new Map<number, CallLink>();

  constructor(
    private readonly bridge: Pick<Bridge, 'reply' | 'ask'>,
    private readonly hooks: Hooks,
    private readonly iterators: Map<number, HostIterator>,
  ) {}

  /** Never rejects. */
  async step(
    kind: StepKind,
    step: number,
    head: string,
    body: string,
    held?: Buffer[],
  ): Promise<void> {
    const link = new CallLink(this.hooks.context, (request) => this.#ask(step, request));
    this.#running.set(step, link);
    let reply: Reply = ['hostError', ''];
    let key = '';
    try {
      const { checkedBefore = false, revision, ...info } = fromText(head) as Head;
      delete info.format;
      delete info.valueBytes;
      const call = callOf(info, link);
      this.#hosted.set(call, this.hooks.find(call.function, revision));
      key = keyOf(call.runId, call.index);
      const take = (): Promise<Reply> =>
        calls.run(call, () => {
          if (kind === 'review') return this.#review(call, readRecords(body, held) as Request);
          return kind === 'check'
            ? this.#check(call, body, checkedBefore)
            : this.#take(kind, call, body, step);
        });
      if (kind === 'pull') {
        reply = await tracedCall(call, () => this.#pull(step, fromText(body) as Wanted));
      } else if (kind === 'run') {
        const timeoutMs = this.#hosted.get(call)?.options.timeoutMs ?? TIMEOUT_MS;
        reply = await this.#room.enter(body, call, () => tracedCall(call, take), timeoutMs);
      } else {
        reply = await this.#room.enter(body, call, take);
      }
    } catch (error) {
      this.#causes.set(key, error instanceof Undeliverable ? error.cause : error);
      reply = replyToError(error);
    } finally {
      this.#running.delete(step);
      this.bridge.reply(step, ...reply);
    }
  }

  signal(step: number): void {
    this.#running
      .get(step)
      ?.controller.abort(new RunsdkError('CANCELLED', 'the call was cancelled'));
  }

  /** `failedBy` is the index of the call that failed the run. */
  attachCauses(outcome: Outcome, failedBy: number | null): void {
    if (this.#causes.size === 0) return;
    visitCalls(outcome, setCauseOfCall.bind(undefined, this.#causes, outcome.runId));
    if (outcome.status === 'failed')
      setCause(outcome.error, this.#causes, keyOf(outcome.runId, failedBy));
  }

  #ask(step: number, request: object): unknown {
    const answer = guarded(() => this.bridge.ask(step, objectText(request)));
    if (answer === undefined) throw new Suspended('the call waits for a person');
    return fromText(answer);
  }

  async #pull(step: number, wanted: Wanted): Promise<Reply> {
    const iterator = this.iterators.get(wanted.iterator) as HostIterator;
    this.#running.set(step, iterator.link);
    try {
      iterator.link.attach(this.hooks.context, (request) => this.#ask(step, request));
      return ['value', await iterator.pull(wanted)];
    } finally {
      iterator.link.detach();
      if (iterator.isDone) this.iterators.delete(wanted.iterator);
    }
  }

  async #review(call: Call, request: Request): Promise<Reply> {
    return ['value', toText(await this.hooks.reviewer?.(call, request), 'verdict')];
  }

  async #check(call: Call, body: string, checkedBefore: boolean): Promise<Reply> {
    const { options, input } = this.#hosted.get(call) as HostFunction;
    const refusesKeys = !checkedBefore && options.unknownKeys !== 'drop';
    const key = keyOf(call.runId, call.index);
    const result = await this.#checked.check(key, input as Checker, body, refusesKeys);
    return 'problem' in result ? said('mismatch', result.problem) : ['value', result.text];
  }

  async #take(kind: StepKind, call: Call, body: string, step: number): Promise<Reply> {
    if (kind === 'hook') {
      const [name, given] = fromText(body) as [string, unknown[]];
      return ['value', toText(await this.hooks.find(name)?.options.run(...given), 'result')];
    }
    const key = keyOf(call.runId, call.index);
    const receiver = kind === 'run' || kind === 'simulate' ? 'function' : 'rule';
    const args =
      kind === 'load'
        ? (fromText(body) as unknown[])
        : await this.#checked.restore(key, body, receiver);
    if (kind === 'policy') return ['value', toText(await this.hooks.policy(call, args), 'verdict')];
    if (kind === 'load')
      return ['value', toText(await this.hooks.loadModule?.(args[0] as string), 'source')];

    const { options, output, iterates } = this.#hosted.get(call) as HostFunction;
    if (kind === 'approval') {
      const rule = options.approval as (...args: unknown[]) => unknown;
      return ['value', toText(await rule(...args), 'verdict')];
    }

    const link = this.#running.get(step) as CallLink;
    if (kind === 'run' && link.isSignalled) return NOT_STARTED;
    if (kind === 'run') this.#checked.forget(key);
    const given = kind === 'run' ? options.run(...args) : options.simulate?.(...args);
    // Some clients return a promise of the first page that can also iterate over every page.
    const returned = iterates && isAsyncIterable(given) ? given : await given;
    if (!iterates && (output !== undefined || !isIterator(returned)))
      return ['value', await resultText(returned, output)];
    const items = (returned ?? []) as Iterable<unknown>;
    if (kind === 'simulate') {
      const texts = [];
      for await (const item of items as unknown as AsyncIterable<unknown>)
        texts.push(await resultText(item, output));
      return ['value', `[${texts.join()}]`];
    }
    const inItsCall = AsyncLocalStorage.snapshot();
    this.iterators.set(
      step,
      new HostIterator(items, link, inItsCall, (item) => resultText(item, output)),
    );
    link.detach();
    return ['iterator', ''];
  }
}
