// Host functions as the script sees them: each call is a frame out, and a promise or a wait.

import { fromText, toText } from './codec.ts';
import { runtimeError } from './failure.ts';
import { Frame, host, type Position, type Setup } from './host.ts';
import { type Batch, iterable, iteratorOf, type Source } from './iterators.ts';
import { library } from './library.ts';
import { takeSeed } from './random.ts';
import { callerPosition, sourceLine, sourcePosition } from './stack.ts';
import { resultOf, setUpToolResults } from './tool-results.ts';
import { apply, define, Error, hasOwn, parse, SafeMap, String } from './values/primordials.ts';

const { Promise } = globalThis;

/** As in base/model/records.h. */
export const IMPORT_FUNCTION = 'import';

interface Waiting {
  resolve: (value: unknown) => void;
  reject: (error: unknown) => void;
  position: Position | undefined;
  /** The function's name and place. A call that continues an iterator has neither. */
  of: { name: string; index: number } | undefined;
}

type Namespace = Record<string, unknown>;
type HostFunction = (...args: unknown[]) => unknown;

const waiting = new SafeMap<number, Waiting>();
let nextCall = 0;
let shared = false;
/** In a session, the functions of the run under way, by name. */
let current: Map<string, HostFunction> | undefined;

function encodeArguments(name: string, args: unknown[], at: Position | undefined): string {
  let text = '';
  for (let i = 0; i < args.length; i++) {
    text += (i > 0 ? ',' : '') + toText(args[i], `${name}: arguments[${String(i)}]`, at);
  }
  return `[${text}]`;
}

function errorOf(call: number, text: string, position: Position | undefined): Error {
  const { code, message } = parse(text) as { code: string; message: string };
  return runtimeError(code, message, sourcePosition(position), call);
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
    const run = current?.get(name);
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
  return (
    functions[index] !== IMPORT_FUNCTION &&
    conclusions?.some((one) => one.function === index) !== true
  );
}

/** A name as a script can write it with dots. */
export function scriptName(name: string): string {
  return name.replaceAll('-', '_');
}

/** The names that have the same spelling with underscores as another. They get no such alias. */
function contestedNames(functions: readonly string[]): Set<string> {
  const contested = new Set<string>();
  if (!functions.some((name) => name.includes('-'))) return contested;
  const holders = new Map<string, string>();
  functions.forEach((name) => {
    const rival = holders.get(scriptName(name));
    if (rival !== undefined) contested.add(name).add(rival);
    holders.set(scriptName(name), name);
  });
  return contested;
}

/** Gives the globals that hold the functions. */
export function createFunctions(setup: Setup): Namespace {
  const { functions, synchronous, fetches, purpose } = setup;
  shared = purpose === 'share';
  setUpToolResults(setup);
  nextCall = 0;
  current = setup.script === undefined ? undefined : new SafeMap();
  if (current) waiting.clear();
  const globals: Namespace = {};
  const blocking = new Set(synchronous);
  const contested = contestedNames(functions);
  const add = (namespace: Namespace, step: string, member: unknown, hasAlias = true): void => {
    const isGlobal = namespace === globals;
    if (!isGlobal) define(namespace, step, member);
    if (isGlobal || (hasAlias && step.includes('-')))
      define(namespace, scriptName(step), member, isGlobal);
  };
  functions.forEach((name, index) => {
    if (!isOffered(setup, index)) return;
    const steps = name.split('.');
    const last = steps.pop() as string;
    let namespace = globals;
    for (const step of steps) {
      const key = scriptName(step);
      if (!hasOwn(namespace, key)) add(namespace, step, {});
      namespace = namespace[key] as Namespace;
    }
    const direct = fetches?.includes(index)
      ? standardFetch(name, index, setup.laxFetch === true)
      : hostFunction(name, index, blocking.has(index));
    current?.set(name, direct);
    const run = current ? ofCurrentRun(name) : direct;
    Object.defineProperty(run, 'name', { value: last });
    add(namespace, last, run, !contested.has(name));
  });
  return globals;
}

export function settleCall(call: number, type: Frame, text: string): void {
  const { resolve, reject, position, of } = waiting.get(call) as Waiting;
  waiting.delete(call);
  if (type === Frame.Error) reject(errorOf(call, text, position));
  else if (of === undefined) resolve(fromText(text));
  else if (type !== Frame.Batch) resolve(resultOf(of.index, fromText(text)));
  else resolve(iteratorOf(fromText(text) as Batch, sourceOf(call, of.name, position)));
}
