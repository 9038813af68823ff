// Errors that the runtime makes, and how an uncaught exception is told to the host.

import { hintFor } from './hints.ts';
import { type Frame, host, type Position } from './host.ts';
import { inspect } from './inspect.ts';
import { placeError, positionOf } from './stack.ts';
import {
  define,
  Error,
  SafeWeakMap,
  slice,
  String,
  stringify,
  uncurry,
} from './values/primordials.ts';

const { SyntaxError } = globalThis;

const MAX_TEXT = 8192;

const errorToString = uncurry(Error.prototype.toString);
const objectToString = uncurry(Object.prototype.toString);
const toWellFormed = uncurry(String.prototype.toWellFormed);

interface Origin {
  code: string;
  message: string;
  call: number;
}

/** Only an error in here fails a run with a code of its own. Setting `error.code` forges nothing. */
const origins = new SafeWeakMap<object, Origin>();

export function runtimeError(code: string, message: string, position?: Position, call = -1): Error {
  const error = code === 'SYNTAX_ERROR' ? new SyntaxError(message) : new Error(message);
  define(error, 'code', code);
  if (position !== undefined) placeError(error, position);
  origins.set(error, { code, message, call });
  return error;
}

function quote(text: string): string {
  const cut = text.length > MAX_TEXT ? `${slice(text, 0, MAX_TEXT)}...` : text;
  return stringify(toWellFormed(cut));
}

/** Each step can run the script's own getters, which may throw. */
export function attempt(describe: () => unknown, fallback: string): string {
  try {
    const text = describe();
    return typeof text === 'string' ? text : fallback;
  } catch {
    return fallback;
  }
}

function messageOf(thrown: unknown): string {
  if (typeof thrown === 'string') return thrown;
  if (objectToString(thrown) !== '[object Error]') return `Uncaught ${inspect(thrown)}`;
  const error = thrown as Error;
  return error.name === 'Error' && error.message !== '' ? error.message : errorToString(error);
}

export function report(type: Frame.Thrown | Frame.Unhandled, thrown: unknown): void {
  const origin = origins.get(thrown as object);
  const call = origin?.call ?? -1;
  const code = origin !== undefined && call < 0 ? origin.code : 'SCRIPT_ERROR';
  let message = origin?.message ?? attempt(() => messageOf(thrown), 'Uncaught exception');
  // Reading the stack is what makes V8 work out the position.
  const stack = attempt(() => (thrown as Error).stack, '');
  const position = positionOf(thrown as object);
  if (origin === undefined) message += attempt(() => hintFor(message, position?.[0]), '');
  host.send(
    type,
    0,
    call,
    `{"code":"${code}","message":${quote(message)},"line":${String(position?.[0] ?? 0)},` +
      `"column":${String(position?.[1] ?? 0)},"stack":${quote(stack)},"resumable":false}`,
  );
}
