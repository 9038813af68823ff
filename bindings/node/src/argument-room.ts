import { ScriptError } from './errors.ts';
import type { Reply } from './native.ts';
import type { Call } from './types.ts';

/** Shorter arguments are no danger, even of all the calls that a run can have under way. */
const SHORT_TEXT = 16_384;
/** About 32 MB, if all are objects. */
const MAX_VALUES = 500_000;

/** The longest delay that a timer takes. */
const MAX_DELAY_MS = 2 ** 31 - 1;

/** Has the core assess the call and invoke it again, with the whole of its time. */
export const NOT_STARTED: Reply = ['notStarted', ''];

/** About the number of values in the text, holes included. */
function countValues(text: string): number {
  let count = 0;
  let inString = false;
  for (let at = 0; text.length > SHORT_TEXT && at < text.length; at++) {
    const character = text[at];
    if (character === '\\') at++;
    else if (character === '"') inString = !inString;
    else if (!inString && (character === ',' || character === '[' || character === '{')) count++;
  }
  if (text.includes('"sparse"')) {
    for (const [, length] of text.matchAll(/\{"\$runsdk":"sparse","value":\[(\d+)/g))
      count += Number(length);
  }
  return count;
}

/**
 * Bounds the decoded arguments that the steps of one attempt have at a time. A step whose arguments
 * do not fit waits, as text, for earlier ones to end. One step always fits.
 */
export class ArgumentRoom {
  #values = 0;
  readonly #inside = new Set<AbortSignal>();
  readonly #waiting = new Set<() => void>();

  /** `timeoutMs` is for a step whose time the core counts, which must not spend it on waiting. */
  enter(
    text: string,
    call: Call,
    step: () => Promise<Reply>,
    timeoutMs = Infinity,
  ): Promise<Reply> {
    const values = countValues(text);
    return values === 0 ? step() : this.#inTurn(values, call, step, timeoutMs);
  }

  async #inTurn(
    values: number,
    call: Call,
    step: () => Promise<Reply>,
    timeoutMs: number,
  ): Promise<Reply> {
    if (!this.#fits(values)) {
      const since = performance.now();
      const isTimed = timeoutMs !== Infinity;
      let wake = (): void => undefined;
      const timer = isTimed
        ? setInterval(() => wake(), Math.min(timeoutMs / 8, MAX_DELAY_MS))
        : undefined;
      call.signal.addEventListener('abort', () => wake());
      const mayWait = (): boolean =>
        !call.signal.aborted && performance.now() - since < timeoutMs / 2;
      while (!this.#fits(values) && mayWait()) {
        await new Promise<void>((resolve) => this.#waiting.add((wake = resolve)));
        this.#waiting.delete(wake);
      }
      clearInterval(timer);
      if (call.signal.aborted) {
        if (isTimed) return NOT_STARTED;
        throw new ScriptError('CANCELLED', 'the call was stopped before its function started');
      }
      if (!this.#fits(values)) return this.#giveUp(call);
      if (performance.now() - since > timeoutMs / 100) return NOT_STARTED;
    }
    this.#values += values;
    this.#inside.add(call.signal);
    try {
      return await step();
    } finally {
      this.#values -= values;
      this.#inside.delete(call.signal);
      for (const next of this.#waiting) next();
    }
  }

  #fits(values: number): boolean {
    return this.#values === 0 || this.#values + values <= MAX_VALUES;
  }

  /** A function that goes on after its signal may never make room. */
  #giveUp(call: Call): Reply {
    if ([...this.#inside].some(({ aborted }) => !aborted)) return NOT_STARTED;
    throw new ScriptError(
      'CALL_TIMEOUT',
      `${call.function} did not start, since it waits for a call with large arguments that hangs`,
    );
  }
}
