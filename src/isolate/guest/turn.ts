// One turn: a delivery, every microtask that follows from it, and the report to the host.

import inspector from 'node-inspect-extracted';

import { hasOpenCalls, settleCall } from './calls.ts';
import { fromText, setMaxDepth, toText } from './codec.ts';
import { resetConsole } from './console.ts';
import { forgetErrors, report, runtimeError } from './failure.ts';
import { programChooser } from './formula/choice.ts';
import { Frame, host, PromiseState, type Setup } from './host.ts';
import type { Kit } from './kit.ts';
import { library } from './library.ts';
import { hasNodeBuiltIns, offerNodeGlobals } from './node/globals.ts';
import { PROFILES } from './profiles.ts';
import type { Program } from './program.ts';
import { secret, takeSeed } from './random.ts';
import { SessionProgram } from './session/program.ts';
import { callerPosition, sourceLine } from './stack.ts';
import {
  dropTimers,
  fireTimer,
  nextDue,
  postponeTimers,
  restartTimerIds,
  setWeakTimeout,
} from './timers.ts';
import { indexOf, now, TypeError } from './values/primordials.ts';

/** As in turn_reader.cc. */
const ENDS_INPUT = 1;
/** As in turn_writer.cc. */
const NEXT_RUN = 1;

type Globals = Record<string, unknown> | undefined;

let source = '';
let setup: Setup;
let refusal: string | undefined;
let nextRefusal: string | undefined;
let allowsEval = false;
let program: Program | undefined;
/** Set for a compiled script, whose program depends on the input. */
let chooseProgram: ((input: unknown) => Program) | undefined;
let startedAt = 0;
let earlierRuns = 0;
let lastTurnAt = 0;
/** The script's result, until it is settled. */
let result: Promise<unknown> | undefined;
let failed = false;

function fail(thrown: unknown): void {
  if (failed) return;
  failed = true;
  program?.reword?.(thrown);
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
  earlierRuns: () => earlierRuns,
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

/** Gets ready for a quick run, which has the setup of the last but for its seed. */
function followRun(seed: string): void {
  setup = { ...setup, seed, followsRun: true };
  program = undefined;
  takeSeed(seed);
  forgetLastInput();
  forgetErrors();
  restartTimerIds();
  earlierRuns++;
}

/** Gets ready for an input. */
function begin(): void {
  if (program !== undefined || setup.script !== undefined) forgetLastInput();
  failed = false;
  if (setup.script !== undefined) program = new SessionProgram(setup, source);
  if (refusal !== undefined) throw runtimeError('INVALID_OPTION', refusal);
  const profile = PROFILES[setup.profile];
  if (!profile) throw runtimeError('INVALID_OPTION', `there is no guest profile ${setup.profile}`);
  const isStandard = setup.profile === 'standard';
  if (setup.formula === undefined && !(isStandard && setup.purpose === 'share'))
    program ??= new profile.Program(setup, source);
  else if (isStandard) chooseProgram ??= programChooser(setup, source);
  else throw runtimeError('INVALID_OPTION', 'only the standard guest profile can run a formula');
}

function startOn(input: unknown, globals: Globals): void {
  if (chooseProgram !== undefined) program = chooseProgram(input);
  result = program?.start(input, globals);
}

function start(text: string): void {
  startedAt = now();
  begin();
  const given = fromText(text) as [input: unknown, globals: Globals];
  startOn(given[0], given[1]);
}

/** Gives the text of the script's result, if it has one by now. */
function takeResult(): string | undefined {
  const promise = result;
  if (promise === undefined) return undefined;
  const state = host.promiseState(promise);
  if (state === PromiseState.Pending) return undefined;
  result = undefined;
  const value = host.promiseResult(promise);
  if (state === PromiseState.Rejected) throw value;
  if (program?.returned === true) dropTimers();
  program?.accept?.(value);
  return toText(value, 'result');
}

/** In a shared task. Gives false, and reports no result, if the input needs a run of its own. */
function compute(input: unknown, globals: Globals): boolean {
  let text: string | undefined;
  try {
    begin();
    startOn(input, globals);
    host.drain();
    text = takeResult();
  } catch (thrown) {
    fail(thrown);
  }
  // Getters of the result or of an error may leave work, which must not wait for a later input.
  host.drain();
  if (!failed && (text === undefined || host.firstUnhandled() !== undefined)) return false;
  if (hasOpenCalls() || nextDue(result === undefined) >= 0) return false;
  host.send(Frame.Settled, ENDS_INPUT, 0, failed ? '' : (text as string));
  return true;
}

/** A turn of a shared task, which takes one input after another. */
function computeAll(text: string): void {
  startedAt = now();
  const given = fromText(text) as [inputs: unknown[], globals: string];
  const inputs = given[0];
  // Each input gets its own copy of any object, since it may change it.
  const hasObjects = indexOf(given[1], '{', 1) > 0 || indexOf(given[1], '[') > 0;
  let globals = fromText(given[1]) as Globals;
  for (let i = 0; i < inputs.length && compute(inputs[i], globals); i++) {
    if (hasObjects) globals = fromText(given[1]) as Globals;
  }
  host.send(Frame.Idle, 0, -1, '');
}

function takeSetup(text: string): void {
  setup = fromText(text) as Setup;
  program = chooseProgram = undefined;
  setMaxDepth(setup.maxDepth);
  takeSeed(setup.seed);
  offerNodeGlobals(setup.withoutNode !== true);
  refusal = nextRefusal;
  nextRefusal = undefined;
  if (setup.allowEval !== allowsEval) host.allowEval((allowsEval = setup.allowEval));
}

export function receive(type: Frame, index: number, text: string): void {
  if (type === Frame.Source) return void (source = text);
  if (type === Frame.Setup) return index === NEXT_RUN ? followRun(text) : takeSetup(text);
  if (type === Frame.Seed) return takeSeed(text);
  if (setup.purpose === 'share') return computeAll(text);
  const { retriedAt = 0 } = setup;
  if (lastTurnAt < retriedAt && now() >= retriedAt) postponeTimers(now() - lastTurnAt);
  lastTurnAt = now();
  const hadResult = type !== Frame.Start && result === undefined;
  try {
    if (type === Frame.Start) start(text);
    else if (type === Frame.Timer) fireTimer();
    else settleCall(index, type, text);
    host.drain();
    const settled = takeResult();
    if (settled !== undefined) {
      host.send(Frame.Settled, 0, 0, settled);
      // A getter or a toJSON may have left work behind.
      host.drain();
    }
  } catch (thrown) {
    fail(thrown);
  }
  // Only the host knows whether this turn is the last, so it hears of one in each that could be.
  const unhandled = host.firstUnhandled();
  if (unhandled !== undefined && result === undefined && !failed) {
    report(Frame.Unhandled, host.promiseResult(unhandled), source);
  }
  // Reporting can run the script's getters, and what they leave must not wait for a later script.
  // Nor must the microtasks that an exception has left.
  if (setup.script !== undefined) host.drain();
  const due = nextDue(result === undefined);
  const isOver = failed || (result === undefined && due < 0 && !hasOpenCalls());
  if (isOver || (result === undefined && !hadResult)) program?.reportVariables?.(failed);
  host.send(Frame.Idle, 0, due, '');
  if (isOver) program?.end?.();
}
