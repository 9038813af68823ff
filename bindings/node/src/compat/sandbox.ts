// Runs the script of one attempt in the core, which for this layer is a sandbox and nothing more.

import { setImmediate } from 'node:timers/promises';

import type {
  Answer,
  Configuration,
  Detached,
  Ending,
  ErrorRecord,
  Exchange,
} from '../../../../src/isolate/guest/compat/protocol.ts';
import { hostFunction } from '../functions.ts';
import type { RunOptions } from '../options.ts';
import { Runtime } from '../runtime.ts';
import type { Failure, Limits as CoreLimits, RunEvent } from '../types.ts';
import type { Host } from './dispatch.ts';
import { RunDetachedBridgeRequestError, RunError, RunTimeoutError } from './errors.ts';
import type { Ledger } from './ledger.ts';
import type { Limits } from './limits.ts';
import { SERIALIZATION_ERROR, textOf } from './texts.ts';
import type { RunContinuationState } from './types.ts';

const MIB = 2 ** 20;
const SOURCE_ERROR = 'RUN_USER_SOURCE_ERROR';

const POOL = { maxRunning: 100_000, guestProfile: 'run-package' };

let runtime: Runtime | undefined;

/** The layer enforces its own limits, so the core's only have to stay out of their way. */
function coreLimits(limits: Limits): CoreLimits {
  const batch = limits.maxHostFunctionArgumentsBytes * (limits.maxInFlightBridgeRequests + 1);
  const largest = Math.max(batch, limits.maxResultBytes, 2 * limits.maxHostFunctionOutputBytes);
  return {
    cpuMs: limits.timeoutMs,
    wallMs: limits.timeoutMs,
    memoryBytes: Math.max(limits.memoryLimitBytes, 8 * MIB),
    sourceBytes: 64 * MIB,
    valueBytes: Math.min(largest + MIB, 256 * MIB),
    valueDepth: 990,
    logBytes: Math.min(17 * limits.maxConsoleOutputBytes, 256 * MIB),
    calls: Math.min(2 * limits.maxBridgeRequests + 2, 100_000_000),
    journalBytes: 768 * MIB,
  };
}

function errorFrom({ name, message, stack, details }: ErrorRecord, code: string): RunError {
  const error = new RunError(message, code, details);
  const frames = stack?.match(/\n {4}at .*/g)?.join('') ?? '';
  error.name = name;
  error.stack = `${name}: ${message}${name === 'SyntaxError' ? frames : frames.replace(/at ([^ \n]+)$/gm, 'at <anonymous> ($1)')}`;
  return error;
}

function errorOfCore({ code, message }: Failure, limits: Limits): RunError {
  if (code === 'CPU_LIMIT' || code === 'TIME_LIMIT') return new RunTimeoutError(limits.timeoutMs);
  if (code === 'MEMORY_LIMIT')
    return errorFrom({ name: 'InternalError', message: 'out of memory' }, SOURCE_ERROR);
  return new RunError(message, code === 'SIZE_LIMIT' ? SERIALIZATION_ERROR : 'RUN_ERROR');
}

function detachedError({ id, name, status }: Detached): RunError {
  const what =
    status === 'idle'
      ? 'created an unawaited hostFunction bridge request'
      : 'returned while a hostFunction bridge request was still pending';
  return new RunDetachedBridgeRequestError(`JavaScript runtime ${what}: ${name}.`, {
    id,
    kind: 'hostFunction',
    name,
    status,
  });
}

function valueOf(end: Ending, value: unknown, ledger: Ledger, limits: Limits): unknown {
  if (end.ending === 'detached') throw detachedError(end.detached);
  if (end.ending === 'error') {
    // The script can put any code on an error, so only the host's own record counts.
    const own = ledger.errorOf(end.from);
    throw errorFrom(
      { ...end.error, ...own },
      own?.code ?? (end.unserializable === true ? SERIALIZATION_ERROR : SOURCE_ERROR),
    );
  }
  textOf(value, 'JavaScript runtime result', limits.maxResultBytes);
  return value;
}

/** To ask Intl takes a tenth of a run. Only setting TZ changes its answer. */
const zones = new Map<string | undefined, string>();

function localZone(): string {
  const zone: string | undefined =
    zones.get(process.env.TZ) ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  zones.set(process.env.TZ, zone);
  return zone === undefined || zone === 'Etc/Unknown' ? 'UTC' : zone.replace(/^(?=[+-])/, 'GMT');
}

function print(event: RunEvent): void {
  if (event.kind === 'log') console[event.log.level]('%s', event.log.text);
}

/** Gives the script's value, or nothing if it is interrupted. */
export async function runInSandbox(
  host: Host,
  state: RunContinuationState,
  module: boolean,
  ledger: Ledger,
  signal: AbortSignal,
): Promise<{ value: unknown } | undefined> {
  const { limits } = host;
  const input: Configuration = {
    module,
    hasLoader: host.loader !== undefined,
    namespaces: host.functions.namespaces,
    syncNamespaces: host.syncFunctions.namespaces,
    seed: state.determinism.randomSeed,
    now: state.determinism.dateNowMs,
    maxRequests: limits.maxBridgeRequests,
    maxArgumentBytes: limits.maxHostFunctionArgumentsBytes,
    maxConsoleBytes: limits.maxConsoleOutputBytes,
  };

  /** Gives the answer, or how the attempt ends. */
  async function exchange(
    { requests, end }: Exchange,
    parts: unknown[],
  ): Promise<Answer | { result: { value: unknown } | undefined }> {
    let awaited: Promise<Answer> | undefined;
    for (const [i, [kind, name]] of requests.entries()) {
      // Calls that need not wait for anything leave the others their room.
      if (ledger.full) await setImmediate();
      awaited = ledger.request(kind, name, parts[i] as unknown[]);
    }
    const answer = end === undefined ? await (awaited ?? ledger.next()) : undefined;
    if (answer !== undefined) return answer;
    await ledger.finish();
    if (ledger.interrupted) return { result: undefined };
    // Nothing can ever wake it, which that package finds out by waiting.
    if (end === undefined) throw new RunTimeoutError(limits.timeoutMs);
    return { result: { value: valueOf(end, parts[requests.length], ledger, limits) } };
  }

  const stop = new AbortController();
  try {
    return await new Promise((resolve, reject: (error: Error) => void) => {
      const run = async (message: Exchange, ...parts: unknown[]): Promise<unknown> => {
        const answer = await exchange(message, parts).catch(reject);
        if (answer !== undefined && 'request' in answer) return answer;
        resolve(answer?.result);
        return stop.abort();
      };
      const options: RunOptions = {
        input,
        functions: { exchange: hostFunction({ synchronous: true, effect: 'read', run }) },
        limits: coreLimits(limits),
        timeZone: localZone(),
        onEvent: print,
        signal: stop.signal,
      };
      signal.addEventListener('abort', () => reject(signal.reason as Error));
      runtime ??= new Runtime({ pool: POOL });
      runtime.run(state.source.toWellFormed(), options).then((outcome) => {
        reject(
          outcome.status === 'failed'
            ? errorOfCore(outcome.error, limits)
            : new RunError('The script gave no result.'),
        );
      }, reject);
    });
  } finally {
    stop.abort();
  }
}
