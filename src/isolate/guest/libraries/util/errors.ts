// The errors that Node's modules throw for wrong arguments, with Node's codes and wording.

import type { AbortSignal } from '../web/abort.ts';
import { name } from '../web/show.ts';

export type Callable = (...args: unknown[]) => unknown;

export function coded(
  Type: new (message: string) => Error,
  code: string,
  message: string,
): Error & { code: string } {
  return Object.assign(new Type(message), { code });
}

export function describe(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value === 'function') return `function ${value.name}`;
  if (typeof value === 'object') {
    const type = (value.constructor as { name?: string } | undefined)?.name;
    return type ? `an instance of ${type}` : kit.inspector.inspect(value, { depth: -1 });
  }
  const short = typeof value === 'string' && value.length > 28 ? `${value.slice(0, 25)}...` : value;
  return `type ${typeof value} (${kit.inspector.inspect(short)})`;
}

const roleOf = (what: string): string => (what.includes('.') ? 'property' : 'argument');

/** `wanted` follows "must be", as in "of type string" or "an instance of Array". */
export function wrongType(what: string, wanted: string, value: unknown): Error {
  const message = `The "${what}" ${roleOf(what)} must be ${wanted}. Received ${describe(value)}`;
  return coded(TypeError, 'ERR_INVALID_ARG_TYPE', message);
}

export function wrongValue(what: string, problem: string, value: unknown): Error {
  const message = `The ${roleOf(what)} '${what}' ${problem}. Received ${kit.inspector.inspect(value)}`;
  return coded(TypeError, 'ERR_INVALID_ARG_VALUE', message);
}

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
