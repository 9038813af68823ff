// One turn: a delivery, every microtask that follows from it, and the report to the host.

import { settleCall, startCalls } from './calls.ts';
import { fromText, setMaxDepth, toText } from './codec.ts';
import { compile } from './compile.ts';
import { setReplaying } from './console.ts';
import { report, runtimeError } from './failure.ts';
import { Frame, host, PromiseState } from './host.ts';
import { seedRandom } from './random.ts';
import { dropTimers, fireTimer, nextDue, setClock, startTimers } from './timers.ts';
import { define, TypeError } from './values/primordials.ts';

type Start = [names: string[], seed: string, maxDepth: number, input: unknown, globals?: object];

let source = '';
let refusal: string | undefined;
/** The script's result, until it is settled. */
let result: Promise<unknown> | undefined;
let ranToEnd = false;
let failed = false;

function fail(thrown: unknown): void {
  if (failed) return;
  failed = true;
  report(Frame.Thrown, thrown);
}

export const queueMicrotask = (callback: unknown): void => {
  if (typeof callback !== 'function') throw new TypeError('The callback must be a function');
  host.enqueue(() => {
    try {
      (callback as () => unknown)();
    } catch (thrown) {
      fail(thrown);
    }
  });
};

/** Makes the run fail as it starts. */
export function refuse(reason: string): void {
  refusal = reason;
}

function start(text: string): void {
  failed = ranToEnd = false;
  if (refusal !== undefined) throw runtimeError('INVALID_OPTION', refusal);
  const [names, seed, maxDepth, input, globals] = fromText(text) as Start;
  setMaxDepth(maxDepth);
  seedRandom(seed);
  startTimers();
  for (const [name, value] of Object.entries({ ...startCalls(names), ...globals, input })) {
    define(globalThis, name, value);
  }
  const script = compile(source);
  // RegExp.lastMatch and its kin would show what the guest matched last.
  /^/.test('');
  result = script(() => {
    ranToEnd = true;
  });
}

function checkResult(promise: Promise<unknown>): void {
  const state = host.promiseState(promise);
  if (state === PromiseState.Pending) return;
  result = undefined;
  if (state === PromiseState.Rejected) throw host.promiseResult(promise);
  if (!ranToEnd) dropTimers();
  host.send(Frame.Settled, 0, 0, toText(host.promiseResult(promise), 'result'));
  // A getter or a toJSON may have left work behind.
  host.drain();
}

export function receive(
  type: Frame,
  index: number,
  time: number,
  text: string,
  replayed: boolean,
): void {
  if (type === Frame.Source) {
    source = text;
    return;
  }
  setClock(time);
  setReplaying(replayed);
  try {
    if (type === Frame.Start) start(text);
    else if (type === Frame.Timer) fireTimer();
    else settleCall(index, type === Frame.Error, text);
    host.drain();
    if (result !== undefined) checkResult(result);
  } catch (thrown) {
    fail(thrown);
  }
  // Only the host knows whether this turn is the last, so it hears of one in each that could be.
  const unhandled = host.firstUnhandled();
  if (unhandled !== undefined && result === undefined && !failed) {
    report(Frame.Unhandled, host.promiseResult(unhandled));
  }
  host.send(Frame.Idle, 0, nextDue(), '');
}
