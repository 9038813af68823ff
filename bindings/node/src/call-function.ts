// Calls a host function for a test. The steps are those of a run, and go through the same Attempt,
// but this file asks for them in place of the core, so it works on any system.

import { randomUUID } from 'node:crypto';

import { Attempt, replyToError } from './attempt.ts';
import { withBlobs } from './blobs.ts';
import { RunsdkError } from './errors.ts';
import { HostFunction } from './functions.ts';
import type { HostIterator } from './iterators.ts';
import type { Bridge, Reply, StepKind } from './native.ts';
import { pathText } from './schema.ts';
import type { CallInfo, Failure, Outcome, Request, Ruling } from './types.ts';
import { unlistedKeys } from './unlisted-keys.ts';
import { fromText, objectText, toText } from './values.ts';

/** A member that `Call` has too is what the function reads there. */
export interface CallOptions extends Partial<Omit<CallInfo, 'effect'>> {
  /** Aborting it signals the function, or keeps it from starting. */
  signal?: AbortSignal;
  /** A person approves the call if the function's `approval` asks. A denial still stands. */
  approved?: boolean;
  /**
   * The answers to the function's `ask` and `requireAuth`, in order. A login takes any value. As in
   * a run, the function starts again after each answer.
   */
  answers?: readonly unknown[];
  /** What `authorization()` returns. Without this it throws, as it does without a store. */
  authorization?: string;
  /** Leaves the loop over an iterator after this many items, which closes the iterator. */
  maxItems?: number;
}

type Question = Pick<Request, 'kind' | 'reason' | 'details'>;

type Ending =
  | { status: 'completed' }
  | { status: 'paused'; request: Question }
  | { status: 'failed'; error: Pick<Failure, 'code' | 'message' | 'details' | 'cause'> };

export type CallResult = Ending & {
  /** What the script would get. For an iterator it is the array of the items, up to any error. */
  value?: unknown;
  /** The labels that the result or the error would add to the run, sorted. */
  labels: string[];
  progress: { done: number; total?: number; message: string }[];
};

/** See Steps::Ask. */
interface Asked {
  progress?: { done: number; total?: number; message?: string };
  label?: string;
  authorization?: true;
  question?: string;
  details?: unknown;
  provider?: string;
  url?: string;
  reason?: string;
}

const OWN_OPTIONS = ['context', 'signal', 'approved', 'answers', 'authorization', 'maxItems'];
const RULING_TYPES = new Map([
  ['verdict', 'string'],
  ['reason', 'string'],
  ['expiresInMs', 'number'],
  ['summary', 'string'],
  ['approvers', 'object'],
  ['humanOnly', 'boolean'],
]);

const invalid = (message: string): Error => new RunsdkError('INVALID_OPTION', message);
const failed = (code: string, message: string): Ending => ({
  status: 'failed',
  error: { code, message },
});
const listText = (args: readonly unknown[]): string =>
  `[${args.map((arg, i) => toText(arg, `args[${i}]`)).join()}]`;

function checkLabel(label: string): string {
  if (/^[a-z\d_.:-]{1,64}$/.test(label)) return label;
  throw invalid(`a label has 1 to 64 small letters, digits and _ - . : unlike "${label}"`);
}

function infoOf(hosted: HostFunction, options: CallOptions): Omit<CallInfo, 'context'> {
  const defaults = {
    runId: `run_${randomUUID()}`,
    index: 0,
    function: 'tool',
    principal: '',
    roles: [],
    labels: [],
    scope: '',
    metadata: undefined,
    timeZone: 'UTC',
    idempotencyKey: randomUUID(),
  };
  const given = Object.entries(options).filter(([name]) => !OWN_OPTIONS.includes(name));
  const unknown = given.find(([name]) => !Object.hasOwn(defaults, name));
  if (unknown !== undefined) throw invalid(`callFunction has no option ${unknown[0]}`);
  const info = {
    ...defaults,
    ...Object.fromEntries(given.filter(([, value]) => value !== undefined)),
  };
  const labels = [...new Set(info.labels)].map(checkLabel).sort();
  return { ...info, labels, effect: hosted.options.effect ?? 'write' };
}

/** Anything else, such as the nothing of a forgotten `return`, denies. */
function rulingOf(said: unknown): Ruling {
  if (typeof said === 'boolean') return { verdict: said ? 'ask' : 'allow' };
  const ruling = Object(said) as Ruling;
  const isSound =
    ['allow', 'ask', 'deny'].includes(ruling.verdict) &&
    Object.entries(ruling).every(
      ([key, value]: [string, unknown]) =>
        RULING_TYPES.has(key) &&
        (value === undefined || value === null || typeof value === RULING_TYPES.get(key)),
    );
  return isSound
    ? ruling
    : { verdict: 'deny', reason: "a rule of the application's gave no verdict" };
}

function questionOf({ question, details, provider, url = '', reason }: Asked): Question {
  if (question !== undefined) return { kind: 'question', reason: question, details };
  return { kind: 'auth', reason: reason || `Log in to ${provider}`, details: { provider, url } };
}

class LoneCall {
  readonly #info: Omit<CallInfo, 'context'>;
  readonly #attempt: Attempt;
  readonly #iterators = new Map<number, HostIterator>();
  readonly #labels = new Set<string>();
  readonly #progress: CallResult['progress'] = [];
  /** The questions that have had an answer, as texts, in the order of `answers`. */
  readonly #answered: string[] = [];
  /** Those of them that the function has not asked yet since it last started. */
  #unused: (string | undefined)[] = [];
  #waitsFor: Question | undefined;
  #value: unknown;
  #step = 0;
  #isRunning = false;
  #onReply: (step: number, reply: Reply) => void = () => undefined;

  constructor(
    private readonly hosted: HostFunction,
    private readonly options: CallOptions,
  ) {
    this.#info = infoOf(hosted, options);
    const core: Pick<Bridge, 'reply' | 'ask'> = {
      reply: (step, ...reply) => this.#onReply(step, reply),
      ask: (_, request) => this.#answer(fromText(request) as Asked),
    };
    const hooks = { policy: () => false, reviewer: undefined, loadModule: undefined };
    this.#attempt = new Attempt(
      core,
      { ...hooks, find: () => hosted, context: options.context },
      this.#iterators,
    );
  }

  async make(given: string): Promise<CallResult> {
    for (;;) {
      const checked = await this.#check(given);
      const ending =
        typeof checked === 'string'
          ? ((await this.#judge(checked)) ?? (await this.#run(checked)))
          : checked;
      if (
        this.#waitsFor === undefined ||
        this.#answered.length === (this.options.answers ?? []).length
      ) {
        const labels = [...this.#labels].sort();
        return { ...ending, value: this.#value, labels, progress: this.#progress };
      }
      this.#answered.push(identityOf(this.#waitsFor));
      this.#unused = [...this.#answered];
      this.#waitsFor = this.#value = undefined;
    }
  }

  /** Returns the text of the checked arguments, unless the call ends here. */
  async #check(given: string): Promise<string | Ending> {
    const { input, options } = this.hosted;
    if (input === undefined) return given;
    const args = fromText(given) as unknown[];
    const unlisted = unlistedKeys(args[0], input.json);
    if (unlisted[0] !== undefined && options.unknownKeys !== 'drop')
      return this.#failure([
        'mismatch',
        JSON.stringify(`${pathText('input', unlisted[0].path)}: no such field`),
      ]);
    for (const { owner, path } of unlisted) Reflect.deleteProperty(owner, path.at(-1) as string);
    let reply = await this.#take(
      'check',
      unlisted.length === 0 ? given : await withBlobs(() => listText(args)),
    );
    // A script may leave out an object whose members are all optional.
    if (
      reply[0] !== 'value' &&
      args.every((arg) => arg === undefined) &&
      'properties' in input.json
    )
      reply = await this.#take('check', '[{}]');
    return reply[0] === 'value' ? reply[1] : this.#failure(reply);
  }

  /** Returns nothing if the function may run. */
  async #judge(args: string): Promise<Ending | undefined> {
    const name = this.#info.function;
    let said: unknown = this.hosted.options.approval ?? false;
    if (typeof said === 'function') {
      const [how, text] = await this.#take('approval', args);
      if (how !== 'value')
        return this.#withCause(
          failed('POLICY_DENIED', `${name} was denied, since a rule for it failed`),
        );
      said = fromText(text);
    }
    const { verdict, reason } = rulingOf(said);
    if (verdict === 'deny')
      return failed('POLICY_DENIED', `${name} was denied by policy${reason ? `: ${reason}` : ''}`);
    if (verdict === 'allow' || this.options.approved === true) return undefined;
    return {
      status: 'paused',
      request: { kind: 'approval', reason: reason || `${name} needs approval` },
    };
  }

  async #run(args: string): Promise<Ending> {
    for (const label of this.hosted.options.labels ?? []) this.#labels.add(checkLabel(label));
    let reply = await this.#takeTimed('run', args);
    if (reply?.[0] === 'iterator') {
      reply = await this.#readItems(this.#step);
    } else if (reply?.[0] === 'value' && this.#waitsFor === undefined) {
      this.#value = fromText(reply[1]);
    }
    const { function: name, effect } = this.#info;
    if (this.#waitsFor !== undefined) {
      if (effect === 'read' || !Array.isArray(this.#value) || this.#value.length === 0)
        return { status: 'paused', request: this.#waitsFor };
      this.#waitsFor = undefined;
      const problem = 'needs a person, but may write, so it can ask only before its first item';
      return failed('ITERATOR_LOST', `${name} ${problem}`);
    }
    if (reply?.[0] === 'value') return { status: 'completed' };
    const wasCutOff = reply?.[0] === 'hostError' && this.options.signal?.aborted === true;
    if (effect !== 'read' && (reply === undefined || reply[0] === 'outcomeUnknown' || wasCutOff))
      return {
        status: 'paused',
        request: { kind: 'unknown_outcome', reason: 'its effect may have happened' },
      };
    if (reply !== undefined) return this.#failure(reply);
    return failed('CALL_TIMEOUT', `${name} did not end within ${this.#timeoutMs} ms`);
  }

  /** Returns the reply to the last pull, or the failure to close the iterator. */
  async #readItems(iterator: number): Promise<Reply | undefined> {
    const items: unknown[] = (this.#value = []);
    const wanted = JSON.stringify({ iterator, items: 1, bytes: 0, ms: 0, mayWorkAhead: false });
    let reply: Reply | undefined;
    while (this.#iterators.has(iterator) && items.length !== this.options.maxItems) {
      reply = await this.#takeTimed('pull', wanted);
      if (reply?.[0] !== 'value' || this.#waitsFor !== undefined) break;
      items.push(...(fromText(reply[1]) as [boolean, unknown[]])[1]);
    }
    try {
      await this.#iterators.get(iterator)?.close();
    } catch (error) {
      if (reply?.[0] === 'value') return replyToError(error);
    }
    return reply;
  }

  get #timeoutMs(): number {
    return this.hosted.options.timeoutMs ?? 600_000;
  }

  #take(kind: StepKind, body: string): Promise<Reply> {
    const own = ++this.#step;
    return new Promise((resolve) => {
      this.#onReply = (step, reply) => step === own && resolve(reply);
      void this.#attempt.step(kind, own, objectText(this.#info), body);
    });
  }

  /** For a step of the function itself. Returns nothing if its time runs out. */
  async #takeTimed(kind: StepKind, body: string): Promise<Reply | undefined> {
    const { signal } = this.options;
    if (signal?.aborted === true) return ['notStarted', ''];
    const stop = (): void => this.#attempt.signal(this.#step);
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => resolve(void stop()), Math.min(this.#timeoutMs, 2 ** 31 - 1));
    });
    signal?.addEventListener('abort', stop);
    this.#isRunning = true;
    try {
      return await Promise.race([this.#take(kind, body), late]);
    } finally {
      this.#isRunning = false;
      clearTimeout(timer);
      signal?.removeEventListener('abort', stop);
    }
  }

  /** Returns the text of the answer, or nothing to suspend the call. */
  #answer(asked: Asked): string | undefined {
    let answer: unknown;
    if (asked.progress !== undefined) {
      const { done, total, message = '' } = asked.progress;
      if (this.#isRunning)
        this.#progress.push({ done, ...(total !== undefined && { total }), message });
    } else if (!this.#isRunning) {
      throw invalid(
        'only a function that is running can ask, add a label, or have its authorization',
      );
    } else if (asked.label !== undefined) {
      this.#labels.add(checkLabel(asked.label));
    } else if (asked.authorization) {
      answer = this.options.authorization;
      if (answer === undefined) throw invalid('give callFunction the option `authorization`');
    } else {
      const question = questionOf(asked);
      const at = this.#unused.indexOf(identityOf(question));
      if (at === -1) this.#waitsFor ??= question;
      if (this.#waitsFor !== undefined) return undefined;
      this.#unused[at] = undefined;
      answer = this.options.answers?.[at];
    }
    return toText(answer, 'answer');
  }

  #failure([how, text]: Reply): Ending {
    const name = this.#info.function;
    if (how === 'notStarted') return failed('CANCELLED', 'the call was cancelled');
    if (how === 'hostError' || how === 'outcomeUnknown')
      return this.#withCause(
        failed('HOST_ERROR', `${name} failed in the host; the application has the details`),
      );
    if (how === 'scriptError') {
      const [code, message, details] = fromText(text) as [string, string, Failure['details']];
      const error = { code: code || 'HOST_ERROR', message, ...(details && { details }) };
      return this.#withCause({ status: 'failed', error });
    }
    const code = how === 'mismatch' ? 'INVALID_ARGUMENTS' : 'NOT_SERIALIZABLE';
    return this.#withCause(failed(code, `${name}: ${fromText(text) as string}`));
  }

  #withCause(ending: Ending): Ending {
    const { runId, index } = this.#info;
    this.#attempt.attachCauses({ ...ending, runId, calls: [] } as unknown as Outcome, index);
    return ending;
  }
}

/** A login's address often differs each time, so only the provider counts. */
function identityOf({ kind, reason, details }: Question): string {
  return listText(kind === 'auth' ? [(details as Asked).provider] : [reason, details]);
}

/**
 * Calls a host function as a script would: checks the arguments, asks the function's `approval`,
 * runs the function, and checks its result. It needs no runtime, and works on any system.
 */
export async function callFunction(
  given: HostFunction | ((...args: never[]) => unknown),
  args: readonly unknown[] = [],
  options: CallOptions = {},
): Promise<CallResult> {
  if (!(given instanceof HostFunction) && typeof given !== 'function')
    throw invalid('callFunction takes a function or hostFunction(...)');
  if (!Array.isArray(args) || !Array.isArray(options.answers ?? []))
    throw invalid('`args` and `answers` must be arrays');
  const { maxItems = 1 } = options;
  if (!Number.isInteger(maxItems) || maxItems < 1) throw invalid('maxItems must be at least 1');
  const hosted =
    given instanceof HostFunction ? given : new HostFunction({ run: given as () => unknown });
  return new LoneCall(hosted, options).make(await withBlobs(() => listText(args)));
}
