// One turn: a delivery, every microtask that follows from it, and the report to the host.

import inspector from 'node-inspect-extracted';

import { hasOpenCalls, settleCall } from './calls.ts';
import { fromText, setMaxDepth, toText } from './codec.ts';
import { resetConsole } from './console.ts';
import { report, runtimeError } from './failure.ts';
import { Frame, host, PromiseState, type Setup } from './host.ts';
import type { Kit } from './kit.ts';
import { library } from './library.ts';
import { hasNodeBuiltIns, offerNodeGlobals } from './node/globals.ts';
import { PROFILES } from './profiles.ts';
import type { Program } from './program.ts';
import { secret, takeSeed } from './random.ts';
import { SessionProgram } from './session/program.ts';
import { callerPosition, sourceLine } from './stack.ts';
import { dropTimers, fireTimer, nextDue, setWeakTimeout } from './timers.ts';
import { now, TypeError } from './values/primordials.ts';

let source = '';
let setup: Setup;
let refusal: string | undefined;
let nextRefusal: string | undefined;
let allowsEval = false;
let program: Program | undefined;
let startedAt = 0;
/** The script's result, until it is settled. */
let result: Promise<unknown> | undefined;
let failed = false;

function fail(thrown: unknown): void {
  if (failed) return;
  failed = true;
  report(Frame.Thrown, thrown, source);
}

export const kit: Kit = {
  library,
  secret,
  inSession: () => setup.script !== undefined,
  hasNodeBuiltIns,
  inspector,
  isProxy: host.isProxy,
  isPromise: (value) => host.promiseState(value as Promise<unknown>, true) !== undefined,
  startedAt: () => startedAt,
  now,
  clone: host.clone,
  setWeakTimeout,
  fail,
  domException: (message, name) => new (library('web').DOMException)(message, name),
};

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

/** Makes the run whose setup comes next fail as it starts. */
export function refuse(reason: string): void {
  nextRefusal = reason;
}

export function importDynamically(specifier: string, file: unknown): Promise<unknown> | undefined {
  return program?.graph.importDynamically(specifier, file);
}

/** The global `require`. */
export const requireModule = (specifier: string): unknown =>
  program?.graph.requireInScript(specifier);

export function tellPlace(): void {
  host.send(Frame.Place, 0, sourceLine(callerPosition()), '');
}

/** What the last input of a shared task or the last script of a session left undone is dropped. */
function forgetLastInput(): void {
  for (let left = host.firstUnhandled(); left !== undefined; left = host.firstUnhandled())
    host.promiseState(left);
  result = undefined;
  dropTimers();
  resetConsole();
}

function start(text: string): void {
  if (program !== undefined || setup.script !== undefined) forgetLastInput();
  failed = false;
  startedAt = now();
  if (setup.script !== undefined) program = new SessionProgram(setup, source);
  if (refusal !== undefined) throw runtimeError('INVALID_OPTION', refusal);
  const profile = PROFILES[setup.profile];
  if (!profile) throw runtimeError('INVALID_OPTION', `there is no guest profile ${setup.profile}`);
  program ??= new profile.Program(setup, source);
  const given = fromText(text) as [input: unknown, globals: Record<string, unknown> | undefined];
  result = program.start(given[0], given[1]);
}

function checkResult(promise: Promise<unknown>): void {
  const state = host.promiseState(promise);
  if (state === PromiseState.Pending) return;
  result = undefined;
  if (state === PromiseState.Rejected) throw host.promiseResult(promise);
  if (program?.returned === true) dropTimers();
  host.send(Frame.Settled, 0, 0, toText(host.promiseResult(promise), 'result'));
  // A getter or a toJSON may have left work behind.
  host.drain();
}

function takeSetup(text: string): void {
  setup = fromText(text) as Setup;
  program = undefined;
  setMaxDepth(setup.maxDepth);
  takeSeed(setup.seed);
  offerNodeGlobals(setup.withoutNode !== true);
  refusal = nextRefusal;
  nextRefusal = undefined;
  if (setup.allowEval !== allowsEval) host.allowEval((allowsEval = setup.allowEval));
}

export function receive(type: Frame, index: number, text: string): void {
  if (type === Frame.Source) return void (source = text);
  if (type === Frame.Setup) return takeSetup(text);
  if (type === Frame.Seed) return takeSeed(text);
  const hadResult = type !== Frame.Start && result === undefined;
  try {
    if (type === Frame.Start) start(text);
    else if (type === Frame.Timer) fireTimer();
    else settleCall(index, type, text);
    host.drain();
    if (result !== undefined) checkResult(result);
  } catch (thrown) {
    fail(thrown);
  }
  // Only the host knows whether this turn is the last, so it hears of one in each that could be.
  const unhandled = host.firstUnhandled();
  if (unhandled !== undefined && result === undefined && !failed) {
    report(Frame.Unhandled, host.promiseResult(unhandled), source);
  }
  // Reporting can run the script's getters, and what they leave must not wait for a later input or
  // script. Nor must the microtasks that an exception has left.
  if (setup.purpose === 'share' || setup.script !== undefined) host.drain();
  const due = nextDue(result === undefined);
  const isOver = failed || (result === undefined && due < 0 && !hasOpenCalls());
  if (isOver || (result === undefined && !hadResult)) program?.reportVariables?.(failed);
  host.send(Frame.Idle, 0, due, '');
  if (isOver) program?.end?.();
}
