// Host functions as the script sees them: each call is a frame out, and a promise or a wait.

import { fromText, toText } from './codec.ts';
import { runtimeError } from './failure.ts';
import { Frame, host, type Position, type Setup } from './host.ts';
import { type Batch, iterable, iteratorOf, type Source } from './iterators.ts';
import { library } from './library.ts';
import { createGlobals, type Namespace, placeOf } from './namespaces.ts';
import { takeSeed } from './random.ts';
import { callerPosition, sourceLine, sourcePosition } from './stack.ts';
import { resultOf, setUpToolResults } from './tool-results.ts';
import {
  apply,
  define,
  defineProperty,
  Error,
  hasOwn,
  keys,
  SafeMap,
  slice,
  String,
  uncurry,
} from './values/primordials.ts';

const { Promise } = globalThis;
const lastIndexOf = uncurry(String.prototype.lastIndexOf);

/** As in base/model/records.h. */
export const IMPORT_FUNCTION = 'import';

interface Waiting {
  resolve: (value: unknown) => void;
  reject: (error: unknown) => void;
  position: Position | undefined;
  /** The function's name and place. A call that continues an iterator has neither. */
  of: { name: string; index: number } | undefined;
}

interface CallError {
  code: string;
  message: string;
  details: Record<string, unknown>;
}

type HostFunction = (...args: unknown[]) => unknown;

const waiting = new SafeMap<number, Waiting>();
let nextCall = 0;
let shared = false;
/** In a session, the functions of the run under way, by name. */
let current: ((name: string) => HostFunction | undefined) | undefined;

function encodeArguments(name: string, args: unknown[], at: Position | undefined): string {
  let text = '';
  for (let i = 0; i < args.length; i++) {
    text += (i > 0 ? ',' : '') + toText(args[i], `${name}: arguments[${String(i)}]`, at);
  }
  return `[${text}]`;
}

function errorOf(call: number, text: string, position: Position | undefined): Error {
  const { code, message, details } = fromText(text) as CallError;
  const error = runtimeError(code, message, sourcePosition(position), call);
  const names = keys(details);
  for (let i = 0; i < names.length; i++) {
    const name = names[i] as string;
    if (!hasOwn(error, name)) define(error, name, details[name]);
  }
  return error;
}

/** Gives the result of a synchronous call, whose arguments are the list in `text`. */
export function callAndWait(index: number, text: string, position: Position | undefined): unknown {
  if (shared) {
    // The host sees the call, drops this task, and gives the input a run of its own.
    host.send(Frame.Call, index, 0, text);
    throw new Error('A shared task cannot wait');
  }
  const answer = host.callAndWait(index, sourceLine(position), text);
  const call = nextCall++;
  if (answer[2] !== undefined) takeSeed(answer[2]);
  if (answer[0]) throw errorOf(call, answer[1], position);
  return resultOf(index, fromText(answer[1]));
}

function call(
  name: string,
  index: number,
  args: unknown[],
  position: Position | undefined,
): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const text = encodeArguments(name, args, position);
    // Near the end of the stack any step can throw. Once the frame is out, none is left.
    waiting.set(nextCall, { resolve, reject, position, of: { name, index } });
    host.send(Frame.Call, index, sourceLine(position), text);
    nextCall++;
  });
}

/** Gives the further calls of the iterator that the call `start` has started. */
function sourceOf(start: number, name: string, position: Position | undefined): Source {
  const atStart = current;
  const step = (type: Frame.Pull | Frame.Close): Promise<unknown> =>
    new Promise((resolve, reject) => {
      if (current === atStart) {
        waiting.set(nextCall, { resolve, reject, position, of: undefined });
        host.send(type, start, sourceLine(position), '');
        nextCall++;
      } else if (type === Frame.Close) {
        resolve(undefined);
      } else {
        const problem = `the iterator of ${name} was closed when its script ended. Call the function again`;
        reject(runtimeError('ITERATOR_LOST', problem));
      }
    });
  return {
    name,
    pull: () => step(Frame.Pull) as Promise<Batch>,
    close: () => step(Frame.Close),
    error: (message) => runtimeError('SCRIPT_ERROR', message, sourcePosition(position)),
  };
}

function hostFunction(name: string, index: number, synchronous: boolean): HostFunction {
  if (!synchronous)
    return (...args: unknown[]) => iterable(call(name, index, args, callerPosition()));
  return (...args: unknown[]) => {
    const position = callerPosition();
    return callAndWait(index, encodeArguments(name, args, position), position);
  };
}

function standardFetch(name: string, index: number, isLax: boolean): HostFunction {
  return (input: unknown, init?: unknown) => {
    const position = callerPosition();
    const atStart = current;
    const send = (request: unknown): [Promise<unknown>, () => void] => {
      const number = nextCall;
      const giveUp = (): void => {
        if (current === atStart) host.send(Frame.GiveUp, number, 0, '');
      };
      if (current === atStart) return [call(name, index, [request], position), giveUp];
      // The request's body was still being read, or it was redirected, when its run ended.
      return [new Promise(() => {}), () => {}];
    };
    return library('fetch').fetchBy(send, input, init as object | undefined, isLax);
  };
}

/** A script may keep a function for a later one, whose run has its own functions to judge it by. */
function ofCurrentRun(name: string): HostFunction {
  return (...args) => {
    const run = current?.(name);
    if (run !== undefined) return apply(run, undefined, args);
    const error = runtimeError(
      'FUNCTION_MISSING',
      `${name} is not available to this script`,
      sourcePosition(callerPosition()),
    );
    return iterable(new Promise((_, reject) => reject(error)));
  };
}

export const hasOpenCalls = (): boolean => waiting.size > 0;

/** Whether a script can call the function at this place by its name. */
export function isOffered({ functions, conclusions }: Setup, index: number): boolean {
  for (let i = 0; conclusions !== undefined && i < conclusions.length; i++) {
    if (conclusions[i]?.function === index) return false;
  }
  return functions[index] !== IMPORT_FUNCTION;
}

/** Gives the globals that hold the functions. */
export function createFunctions(setup: Setup): Namespace {
  const { functions, synchronous, fetches, purpose } = setup;
  shared = purpose === 'share';
  setUpToolResults(setup);
  nextCall = 0;
  const direct = (index: number): HostFunction | undefined => {
    if (index < 0 || !isOffered(setup, index)) return undefined;
    const name = functions[index] as string;
    return fetches !== undefined && placeOf(fetches, index) >= 0
      ? standardFetch(name, index, setup.laxFetch === true)
      : hostFunction(name, index, placeOf(synchronous, index) >= 0);
  };
  const inSession = setup.script !== undefined;
  current = inSession ? (name) => direct(placeOf(functions, name)) : undefined;
  if (inSession || setup.followsRun === true) waiting.clear();
  return createGlobals(functions, (index) => {
    if (!isOffered(setup, index)) return undefined;
    const name = functions[index] as string;
    const value = slice(name, lastIndexOf(name, '.') + 1);
    const descriptor = { __proto__: null, value };
    return defineProperty(inSession ? ofCurrentRun(name) : direct(index), 'name', descriptor);
  });
}

export function settleCall(call: number, type: Frame, text: string): void {
  const { resolve, reject, position, of } = waiting.get(call) as Waiting;
  waiting.delete(call);
  if (type === Frame.Error) reject(errorOf(call, text, position));
  else if (of === undefined) resolve(fromText(text));
  else if (type !== Frame.Batch) resolve(resultOf(of.index, fromText(text)));
  else resolve(iteratorOf(fromText(text) as Batch, sourceOf(call, of.name, position)));
}
