import { setMaxListeners } from 'node:events';

import { admit } from './concurrency-cap.ts';
import type { Host } from './dispatch.ts';
import {
  RunAbortedError,
  RunError,
  RunProtocolError,
  RunSourceTooLargeError,
  RunTimeoutError,
} from './errors.ts';
import { Ledger } from './ledger.ts';
import { type Limits, resolveLimits } from './limits.ts';
import { tableOf } from './names.ts';
import { runInSandbox } from './sandbox.ts';
import { createSignedContinuationCodec } from './signed-codec.ts';
import {
  checkResolutions,
  checkSize,
  checkState,
  interruptionsOf,
  newState,
  scopeHashOf,
} from './state.ts';
import { textOf } from './texts.ts';
import type * as t from './types.ts';

interface Attempt<Token> {
  input: t.RunInput<Token>;
  host: Host;
  module: boolean;
  scopeHash: string;
  codec: t.ContinuationCodec<Token>;
}

function unconfigured(): never {
  throw new TypeError(
    'Continuation signing is not configured. Set RUN_CONTINUATION_SECRET or pass continuationSecret or continuationCodec to createRunner().',
  );
}

function codecOf<Token>({
  continuationCodec,
  continuationSecret,
}: t.RunnerOptions<Token>): t.ContinuationCodec<Token> {
  if (continuationCodec !== undefined && continuationSecret !== undefined)
    throw new TypeError('Runner continuationCodec and continuationSecret cannot be used together.');
  if (continuationCodec !== undefined) return continuationCodec;
  const secret = continuationSecret ?? process.env.RUN_CONTINUATION_SECRET;
  if (secret === undefined) return { encode: unconfigured, decode: unconfigured };
  return createSignedContinuationCodec({ secret }) as t.ContinuationCodec<never>;
}

function checkInput(
  { source, sourceType, moduleLoader: loader, continuation, resolutions }: t.RunInput,
  limits: Limits,
): void {
  if (typeof source !== 'string') throw new TypeError('source must be a string.');
  const bytes = Buffer.byteLength(source);
  if (bytes > limits.maxSourceBytes) throw new RunSourceTooLargeError(bytes, limits.maxSourceBytes);
  if (![undefined, 'function-body', 'module'].includes(sourceType))
    throw new TypeError('Invalid sourceType configuration.');
  if (loader !== undefined) {
    const fits =
      typeof loader?.load === 'function' &&
      ['function', 'undefined'].includes(typeof loader.normalize) &&
      ['string', 'undefined'].includes(typeof loader.identity);
    if (!fits) throw new TypeError('Invalid moduleLoader configuration.');
    if (continuation !== undefined && !loader.identity)
      throw new TypeError(
        'A module loader must have a non-empty identity to resume a continuation.',
      );
  }
  if (continuation === undefined && (resolutions?.length ?? 0) > 0)
    throw new RunProtocolError('Interruption resolutions require a continuation.');
}

/** The application's code need not heed the signal. */
function unlessAborted<T>(work: T | Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    Promise.resolve(work).then(resolve, reject);
    signal.throwIfAborted();
    signal.addEventListener('abort', () => reject(signal.reason as Error));
  });
}

async function decode<Token>(
  { codec, input }: Attempt<Token>,
  context: t.ContinuationOperationContext,
): Promise<t.ContinuationDecodeTransaction> {
  const token = input.continuation as Token;
  try {
    if (codec.decodeTransaction !== undefined) return await codec.decodeTransaction(token, context);
    return { state: await codec.decode(token, context), commit() {}, rollback() {} };
  } catch (error) {
    if (RunError.isInstance(error)) throw error;
    throw new RunProtocolError('Continuation codec failed to decode token.', {
      cause: error instanceof Error ? error.message : String(error),
    });
  }
}

/** The continuation is consumed only if it and the resolutions are fit to run. */
async function open<Token>(
  attempt: Attempt<Token>,
  context: t.ContinuationOperationContext,
): Promise<[t.RunContinuationState, Map<string, string>]> {
  const { input, scopeHash, host } = attempt;
  const transaction = await decode(attempt, context);
  try {
    context.abortSignal.throwIfAborted();
    const state = checkState(transaction.state, input.source, scopeHash, host.limits);
    const resolutions = checkResolutions(input.resolutions, state, host.limits);
    await transaction.commit();
    return [state, resolutions];
  } catch (error) {
    // If this fails too, the claim lapses by itself.
    await Promise.allSettled([(async () => transaction.rollback())()]);
    throw error;
  }
}

async function carryOut<Token>(
  attempt: Attempt<Token>,
  signal: AbortSignal,
): Promise<t.RunResult<unknown, Token>> {
  const { input, host, codec } = attempt;
  const context = { abortSignal: signal, deadlineMs: Date.now() + host.limits.timeoutMs };
  const [state, resolutions] =
    input.continuation === undefined
      ? [newState(input.source, attempt.scopeHash), new Map<string, string>()]
      : await open(attempt, context);
  signal.throwIfAborted();
  const ended = await runInSandbox(
    host,
    state,
    attempt.module,
    new Ledger(host, state, resolutions, signal),
    signal,
  );
  if (ended !== undefined) return { status: 'completed', value: ended.value };

  if (host.loader !== undefined && !host.loader.identity)
    throw new RunProtocolError(
      'A module loader must have a non-empty identity to create a continuation.',
    );
  checkSize(state, host.limits);
  const interruptions = interruptionsOf(state);
  return { status: 'interrupted', interruptions, continuation: await codec.encode(state, context) };
}

/** Holds an attempt to its time, its caller's signal and the cap on runs. */
async function supervise<Token>(attempt: Attempt<Token>): Promise<t.RunResult<unknown, Token>> {
  const { abortSignal } = attempt.input;
  const { timeoutMs, memoryLimitBytes } = attempt.host.limits;
  if (abortSignal?.aborted === true) throw new RunAbortedError();
  const leave = admit(memoryLimitBytes);
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const abort = (): void => controller.abort(new RunAbortedError());
  const timer = setTimeout(() => controller.abort(new RunTimeoutError(timeoutMs)), timeoutMs);
  try {
    abortSignal?.addEventListener('abort', abort);
    const result = await unlessAborted(carryOut(attempt, controller.signal), controller.signal);
    if (result.status === 'interrupted') controller.abort();
    return result;
  } catch (error) {
    controller.abort(error);
    throw error;
  } finally {
    clearTimeout(timer);
    leave();
    abortSignal?.removeEventListener('abort', abort);
  }
}

export function createRunner<Token = string>(
  options: t.RunnerOptions<Token> = {},
): t.Runner<Token> {
  const codec = codecOf(options);
  const syncFunctions = tableOf(options.syncHostFunctions);
  const { continuationAudience: audience = 'run' } = options;
  if (typeof audience !== 'string' || audience === '' || Buffer.byteLength(audience) > 512)
    throw new TypeError('Runner continuationAudience must contain between 1 and 512 bytes.');

  return {
    async run<Output>(input: t.RunInput<Token>): Promise<t.RunResult<Output, Token>> {
      const functions = tableOf(input.hostFunctions);
      const both = functions.namespaces.find((name) => syncFunctions.namespaces.includes(name));
      if (both !== undefined)
        throw new TypeError(
          `Host function namespace "${both}" cannot be both asynchronous and synchronous.`,
        );
      const limits = resolveLimits(options.limits, input.limits);
      checkInput(input, limits);
      const loader = input.moduleLoader;
      const module =
        input.sourceType === undefined ? loader !== undefined : input.sourceType === 'module';
      const scopeHash = scopeHashOf([
        audience,
        module,
        [...functions.functions.keys()].sort(),
        [...syncFunctions.functions.keys()].sort(),
        loader?.identity ?? null,
        textOf(input.continuationContext, 'Continuation context', limits.maxContinuationBytes),
      ]);
      const host = { functions, syncFunctions, loader, limits };
      return (await supervise({
        input: { ...input },
        host,
        module,
        scopeHash,
        codec,
      })) as t.RunResult<Output, Token>;
    },
  };
}

/** Runs a script, with the secret in RUN_CONTINUATION_SECRET if it is interrupted. */
export async function run<Output = unknown>(
  input: t.RunInput<string>,
): Promise<t.RunResult<Output, string>> {
  return createRunner().run(input);
}

export function isRunInterruptedResult(value: unknown): value is t.RunInterruptedResult {
  const result = Object(value) as Partial<t.RunInterruptedResult>;
  return (
    result.status === 'interrupted' &&
    Array.isArray(result.interruptions) &&
    'continuation' in result
  );
}
