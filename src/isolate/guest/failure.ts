// Errors that the runtime makes, and how an uncaught exception is told to the host.

import { detailsOf } from './error-details.ts';
import { hintFor } from './hints.ts';
import { type Frame, host, type Position } from './host.ts';
import { inspect } from './inspect.ts';
import { languageHint } from './source/languages.ts';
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
const MAX_DETAILS = 32_768;

const errorToString = uncurry(Error.prototype.toString);
const objectToString = uncurry(Object.prototype.toString);
const toWellFormed = uncurry(String.prototype.toWellFormed);

interface Origin {
  code: string;
  message: string;
  call: number;
}

/** Only an error in here fails a run with a code of its own. Setting `error.code` forges nothing. */
let origins = new SafeWeakMap<object, Origin>();

/** For the next script of a session, to whose run the calls of these errors mean nothing. */
export function forgetErrors(): void {
  origins = new SafeWeakMap();
}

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

/** Some Python and some shell commands are valid JavaScript that names nothing. */
function adviceOn(message: string, line: number | undefined, source: string): string {
  const isUnknownName = /^ReferenceError: \S+ is not defined$/.test(message);
  return (isUnknownName ? languageHint(source) : '') || hintFor(message, line);
}

export function report(
  type: Frame.Thrown | Frame.Unhandled,
  thrown: unknown,
  source: string,
): void {
  const origin = origins.get(thrown as object);
  const call = origin?.call ?? -1;
  const code = origin !== undefined && call < 0 ? origin.code : 'SCRIPT_ERROR';
  let message = origin?.message ?? attempt(() => messageOf(thrown), 'Uncaught exception');
  // Reading the stack is what makes V8 work out the position.
  const stack = attempt(() => (thrown as Error).stack, '');
  const position = positionOf(thrown as object);
  if (origin === undefined) message += attempt(() => adviceOn(message, position?.[0], source), '');
  const details = attempt(() => detailsOf(thrown, origin ? ['code'] : []), '');
  const fits = details !== '' && details.length <= MAX_DETAILS;
  host.send(
    type,
    0,
    call,
    `{"code":"${code}","message":${quote(message)},"line":${String(position?.[0] ?? 0)},` +
      `"column":${String(position?.[1] ?? 0)},"stack":${quote(stack)},` +
      `${fits ? `"details":${stringify(details)},` : ''}"resumable":false}`,
  );
}
