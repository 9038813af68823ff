import { addon, guarded } from './native.ts';
import type { CallError, CallRecord, LatestOutcome, Outcome, Request } from './types.ts';
import { objectText, toText } from './values.ts';

function toModelText(this: LatestOutcome, options: { maxChars?: number } = {}): string {
  const { calls, requests = [], ...rest } = this as LatestOutcome & { requests?: Request[] };
  const listText = (items: object[]): string => `[${items.map(objectText).join()}]`;
  const withoutArguments = (call: CallRecord): object => ({ ...call, args: undefined });
  const text = `{"calls":${listText(calls.map(withoutArguments))},"requests":${listText(requests)},${objectText(rest).slice(1)}`;
  return guarded(() => addon.modelText(`[${text},${toText(options, 'options')}]`));
}

const METHOD = { value: toModelText, configurable: true, writable: true };

/** The method is not enumerable, so an outcome stays plain data to copy, compare and serialize. */
export function withMethods<Shape extends LatestOutcome>(outcome: Shape): Shape {
  return Object.defineProperty(outcome, 'toModelText', METHOD);
}

/** The outcome of an input that the core was never given. */
export function notStarted({ code, message }: CallError): Outcome {
  const usage = { cpuMs: 0, calls: 0, logBytes: 0, journalBytes: 0, pauses: 0 };
  const error = { code, message, resumable: false };
  return withMethods({
    status: 'failed',
    runId: '',
    error,
    logs: [],
    calls: [],
    usage,
  } as unknown as Outcome);
}
