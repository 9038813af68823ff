// Checks of arguments and of abort signals, which throw Node's errors.

import { wrongType } from '../bytes/errors.ts';
import type { AbortSignal } from '../web/abort.ts';
import { name } from '../web/show.ts';

export type Callable = (...args: unknown[]) => unknown;

export function checkType(
  value: unknown,
  what: string,
  type: 'boolean' | 'function' | 'number' | 'object' | 'string',
): void {
  if (typeof value !== type || value === null || Array.isArray(value))
    throw wrongType(what, `of type ${type}`, value);
}

export function checkSignal(signal: unknown, what: string): void {
  if (typeof signal !== 'object' || signal === null || !('aborted' in signal))
    throw wrongType(what, 'an instance of AbortSignal', signal);
}

export class AbortError extends Error {
  code = 'ABORT_ERR';
  override name = 'AbortError';

  constructor(signal: AbortSignal) {
    super('The operation was aborted', { cause: signal.reason });
  }
}

name({ AbortError });

/** Gives the signal of `options`, if there is one. It throws if the signal is already aborted. */
export function liveSignal(options: { signal?: AbortSignal }): AbortSignal | undefined {
  checkType(options, 'options', 'object');
  const { signal } = options;
  if (signal === undefined) return undefined;
  checkSignal(signal, 'options.signal');
  if (signal.aborted) throw new AbortError(signal);
  return signal;
}
