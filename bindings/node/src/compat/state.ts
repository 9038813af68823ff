// The state in a continuation: what it is bound to, and whether it may be resumed.

import { createHash, randomBytes } from 'node:crypto';

import { fromText } from '../values.ts';
import { foreignToken, RunProtocolError } from './errors.ts';
import type { Limits } from './limits.ts';
import { textOf } from './texts.ts';
import type { RunContinuationState, RunInterruption, RunLedgerEntry } from './types.ts';

/** "runsdk" and the format's version. It tells our states from the package's, which look the same. */
const SCOPE_MARK = '72756e73646b01';

const KIND = { version: 2, runtime: 'run-replay-v2', serde: 'run-js-v1' } as const;

type Interrupted = Extract<RunLedgerEntry, { status: 'interrupted' }>;

export const isInterrupted = (entry: RunLedgerEntry | undefined): entry is Interrupted =>
  entry?.status === 'interrupted';

export function scopeHashOf(bindings: unknown[]): string {
  return (SCOPE_MARK + createHash('sha256').update(JSON.stringify(bindings)).digest('hex')).slice(
    0,
    64,
  );
}

export function newState(source: string, scopeHash: string): RunContinuationState {
  const [logicalRunId, randomSeed] = [
    randomBytes(16).toString('hex'),
    randomBytes(16).toString('hex'),
  ];
  return {
    ...KIND,
    source,
    logicalRunId,
    scopeHash,
    determinism: { dateNowMs: Date.now(), randomSeed },
    ledger: [],
  };
}

export function checkSize(state: unknown, { maxContinuationBytes: maxBytes }: Limits): void {
  const bytes = Buffer.byteLength(JSON.stringify(state));
  if (bytes > maxBytes)
    throw new RunProtocolError(`Continuation state exceeds the ${maxBytes} byte size limit.`, {
      bytes,
      maxBytes,
    });
}

function isText(text: unknown): boolean {
  try {
    fromText(text as string);
    return typeof text === 'string';
  } catch {
    return false;
  }
}

function isWhole(entry: RunLedgerEntry, index: number): boolean {
  if (Object(entry) !== entry || typeof entry.bindingName !== 'string' || !isText(entry.inputJson))
    return false;
  if (entry.status === 'interrupted')
    return entry.interruptionId === interruptionIdOf(index) && isText(entry.payloadJson);
  const placed =
    'bridgeKind' in entry ||
    (Number.isSafeInteger(entry.settledOrder) && Number.isSafeInteger(entry.dateNowMs));
  return (
    placed &&
    (entry.status === 'fulfilled'
      ? isText(entry.valueJson)
      : entry.status === 'rejected' && typeof entry.error?.message === 'string')
  );
}

export const interruptionIdOf = (index: number): string => `interrupt-${index + 1}`;

/** Gives a copy of the decoded state, if it is that of this source and scope. */
export function checkState(
  decoded: unknown,
  source: string,
  scopeHash: string,
  limits: Limits,
): RunContinuationState {
  const state = Object(decoded) as RunContinuationState;
  const ofKind = Object.entries(KIND).every(([key, value]) => Reflect.get(state, key) === value);
  if (ofKind && /^[\da-f]{64}$/.test(state.scopeHash) && !state.scopeHash.startsWith(SCOPE_MARK))
    throw foreignToken();
  if (!ofKind || state.source !== source || state.scopeHash !== scopeHash)
    throw new RunProtocolError(
      'Continuation does not match the supplied source, scope, or runtime version.',
    );
  checkSize(state, limits);
  const { ledger, determinism, logicalRunId } = state;
  if (!Array.isArray(ledger) || ledger.length > limits.maxBridgeRequests)
    throw new RunProtocolError('Continuation ledger length is invalid.');
  const seeded =
    Number.isSafeInteger(determinism?.dateNowMs) && /^[\da-f]{32}$/.test(determinism.randomSeed);
  if (!seeded || typeof logicalRunId !== 'string' || !Array.from(ledger).every(isWhole))
    throw new RunProtocolError('Continuation state is malformed.');
  return structuredClone(state);
}

/** The text of each resolution, by its interruption. */
export function checkResolutions(
  resolutions: unknown,
  { ledger }: RunContinuationState,
  limits: Limits,
): Map<string, string> {
  const pending = new Set(ledger.filter(isInterrupted).map(({ interruptionId }) => interruptionId));
  if (!Array.isArray(resolutions) || resolutions.length === 0) {
    throw new RunProtocolError(
      'A continuation requires at least one resolution for a pending interruption.',
      { pending: pending.size, received: 0 },
    );
  }
  const texts = new Map<string, string>();
  for (const resolution of resolutions) {
    const { interruptionId, value } = Object(resolution) as {
      interruptionId: unknown;
      value: unknown;
    };
    if (
      typeof interruptionId !== 'string' ||
      Object.keys(resolution as object)
        .sort()
        .join() !== 'interruptionId,value'
    )
      throw new RunProtocolError('An interruption resolution is malformed.');
    if (!pending.delete(interruptionId))
      throw new RunProtocolError('A resolution does not match exactly one pending interruption.', {
        interruptionId,
      });
    texts.set(
      interruptionId,
      textOf(value, `Resolution "${interruptionId}"`, limits.maxHostFunctionOutputBytes),
    );
  }
  return texts;
}

export function interruptionsOf({ ledger }: RunContinuationState): RunInterruption[] {
  return ledger.filter(isInterrupted).map((entry) => ({
    arguments: fromText(entry.inputJson) as unknown[],
    hostFunctionName: entry.bindingName,
    id: entry.interruptionId,
    payload: fromText(entry.payloadJson),
  }));
}
