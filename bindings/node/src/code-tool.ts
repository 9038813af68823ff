import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';

import { currentCallIfAny } from './attempt.ts';
import type { Connection } from './connection.ts';
import { tableOf } from './functions.ts';
import type { RunOptions } from './options.ts';
import { Runtime } from './runtime.ts';
import type { Attachment, Decision, LatestOutcome, Request } from './types.ts';
import { objectText, toText } from './values.ts';

/** The options of every run, and those of the tool. */
export interface CodeToolOptions extends Omit<RunOptions, 'idempotencyKey'> {
  /** `run_code`. */
  name?: string;
  /** If the declarations are longer than this, 8,000, the model is told to search for them. */
  maxTypeChars?: number;
  /** The most images and PDFs in one result: by default 10. Give 0 if the model reads only text. */
  maxFiles?: number;
  /**
   * An id, unique in its scope. It names the conversation's session, and the store keeps the
   * conversation's labels under it.
   */
  conversation?: string;
  /**
   * The texts of the tool's earlier results, which list the labels and name the session. Give an
   * empty list to begin a conversation that has no id.
   */
  history?: readonly string[];
  /**
   * Text that nobody can guess, after which a new session is named if `history` names none. With
   * `history`, it is random by default. Give the same text to tools that begin one conversation.
   */
  newSession?: string;
  /** The ids of earlier runs whose result texts are lost. Their labels are read from the store. */
  earlierRuns?: readonly string[];
}

/** A person's plain yes or no to a pause. It must never come from the model. */
export interface ChatAnswer {
  approved: boolean;
  /** Who answered. By default, the principal. */
  by?: string;
  /** The script sees the reason of a no. */
  reason?: string;
  /** With a no: cancels the run, instead of letting the script handle the denial. */
  cancel?: boolean;
}

/** `context`, `onEvent` and `signal` replace the tool's for one call. */
export interface CodeCallOptions extends Pick<RunOptions, 'context' | 'onEvent' | 'signal'> {
  /** `code` with the same key finds the run that it started before. It needs a store. */
  idempotencyKey?: string;
  /** These two count only if the run is in the pause that the tool call stands for. */
  answer?: ChatAnswer;
  decisions?: readonly Decision[];
  /** Adds `prompt` and `requestsJson` to the result. */
  show?: boolean;
}

export interface CodeResult {
  /** All that the model should read. */
  text: string;
  /** The images and PDFs of the script's result, which `text` refers to. Send them after it. */
  attachments: Attachment[];
  /** The status of the run. A search is `completed`, and a mistake is `failed`. */
  status: LatestOutcome['status'];
  /** If the model's input was wrong, the error code. */
  mistake?: string;
  runId?: string;
  /** The requests that wait for a decision. */
  requests: Request[];
  /** If the run can go on, its ticket: `tool.call({ resume })`. */
  resume?: string;
  /** The pause that the tool call stands for: the one in its ticket, or 1 for `code`. */
  pause: number;
  /** True if the run is in that pause, and an `answer` would settle one of its requests. */
  awaitsAnswer: boolean;
  /** The labels of the conversation so far. */
  labels: string[];
  outcome?: LatestOutcome;
  /** With `show`: what an `answer` would settle, one line for each request, safe to print. */
  prompt?: string;
  /** With `show`: the requests as a plain JSON list, for a chat that stores or sends them. */
  requestsJson?: string;
}

type Reply = LatestOutcome & { requests?: Request[]; tool?: Omit<CodeResult, 'requests'> };

interface Definition {
  name: string;
  description: string;
  inputSchema: { type: 'object'; [keyword: string]: unknown };
}

/** The core parses the model's JSON, so that whatever is wrong with it comes back as text. */
function jsonOf(input: unknown): string {
  return (typeof input === 'string' ? input : JSON.stringify(input ?? null)).toWellFormed();
}

/** The tools whose calls led to the code that is running. */
const callers = new AsyncLocalStorage<CodeTool[]>();

/** Text that is equal for two tools of one session, or undefined if there is no session. */
function sessionKeyOf(options: CodeToolOptions): string | undefined {
  const { scope = '', principal = '', session, conversation, history, newSession } = options;
  const inHistory = /Session: (chat_\w+)/.exec(history?.join('\n') ?? '')?.[1];
  const name = [session, conversation, inHistory, newSession].find(Boolean);
  return name && JSON.stringify([scope, principal, name]);
}

/**
 * One tool through which a model runs scripts. Each run starts with the labels of the runs before
 * it. Variables persist only if `session`, `conversation`, `history` or `newSession` identifies a
 * conversation, because the tool might otherwise serve several people. A paused run can go on only
 * if the runtime has a store.
 */
export class CodeTool {
  readonly #connection: Connection;
  readonly #tool: CodeToolOptions;
  readonly #run: RunOptions;

  constructor(runtime: Runtime, options: CodeToolOptions = {}) {
    const { name, maxTypeChars, maxFiles, conversation, history, newSession, earlierRuns, ...run } =
      options;
    this.#connection = Runtime.connectionOf(runtime);
    const texts = history?.map((one: unknown) =>
      typeof one === 'string' ? one.toWellFormed() : (one as string),
    );
    this.#tool = {
      name,
      maxTypeChars,
      maxFiles,
      conversation,
      history: texts,
      newSession: newSession ?? (texts && randomUUID()),
      earlierRuns,
    };
    this.#run = run;
  }

  get name(): string {
    return this.#define().name;
  }

  /** Describes the functions that the runtime has now. */
  get description(): string {
    return this.#define().description;
  }

  /**
   * The JSON Schema of the input, which has one of `code`, `search` and `resume`. With `code`, it
   * may have `onRepeat`, `check` and `reset`. It may also have `reset` alone.
   */
  get inputSchema(): Definition['inputSchema'] {
    return this.#define().inputSchema;
  }

  /**
   * Handles a tool call. `input` is the model's arguments, as an object or as JSON text. Nothing in
   * it can decide a request. A mistake of the model's is a result, and does not reject.
   */
  async call(input: unknown, options: CodeCallOptions = {}): Promise<CodeResult> {
    const run = this.#run;
    const { context = run.context, onEvent = run.onEvent, signal = run.signal, ...call } = options;
    const texts = (): string[] => [
      toText(jsonOf(input), 'input'),
      objectText(this.#tool),
      objectText(call),
    ];
    const given = { ...run, context, onEvent, signal, ...this.#apartFromCaller() };
    return this.#take(
      await callers.run([...(callers.getStore() ?? []), this], () =>
        this.#connection.attempt('callCodeTool', texts, given),
      ),
    );
  }

  /** Reports where the run of a tool call stands, as with `show`. It runs and decides nothing. */
  async inspect(
    input: unknown,
    options: Pick<CodeCallOptions, 'idempotencyKey'> = {},
  ): Promise<CodeResult> {
    const { scope, principal, labels, session } = this.#run;
    const call = { ...options, inspect: true, show: true };
    return this.#take(
      await this.#connection.call('callCodeTool', jsonOf(input), this.#tool, call, {
        scope,
        principal,
        labels,
        session,
      }),
    );
  }

  /**
   * Gives the scripts that a host function starts a session of their own. In the session of the
   * calling script, they would wait for that script while it waits for them.
   */
  #apartFromCaller(): RunOptions {
    const call = currentCallIfAny();
    if (call === undefined) return {};
    const keyOf = (tool: CodeTool) => sessionKeyOf({ ...tool.#run, ...tool.#tool });
    const key = keyOf(this);
    const isSame = (tool: CodeTool) => tool.#connection === this.#connection && keyOf(tool) === key;
    if (key === undefined || !callers.getStore()?.some(isSame)) return {};
    const labels = [this.#run.labels ?? [], call.labels].flat();
    return { session: `call_${call.idempotencyKey}`, labels };
  }

  #define(): Definition {
    const selection = objectText({
      functions: tableOf(this.#run.functions).specs,
      allow: this.#run.allow,
      inSession: Boolean(this.#run.session),
    });
    return this.#connection.do(
      'describeCodeTool',
      `[${objectText(this.#tool)},${selection}]`,
    ) as Definition;
  }

  #take(reply: Reply): CodeResult {
    const result = reply.tool as Omit<CodeResult, 'requests'>;
    delete reply.tool;
    this.#run.labels = [...new Set([this.#run.labels ?? [], result.labels].flat())];
    return { ...result, requests: reply.requests ?? [], ...(result.runId && { outcome: reply }) };
  }
}
