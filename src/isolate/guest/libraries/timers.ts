// Node's `timers` and `timers/promises`, on the run's own timers.

import type { timerGlobals } from '../timers.ts';
import { AbortError, checkType, liveSignal } from './util/checks.ts';
import type { AbortSignal } from './web/abort.ts';
import { name } from './web/show.ts';

const { setTimeout, clearTimeout, setImmediate, clearImmediate, setInterval, clearInterval } =
  globalThis as unknown as typeof timerGlobals;

interface Options {
  signal?: AbortSignal;
  /** If false, the timer does not keep the run open once the script has its result. */
  ref?: boolean;
}

/** Gives what cancels the timer. A weak timer cannot be cleared, so it fires to no effect. */
function startTimer(callback: () => void, delay: number, ref = true): () => void {
  checkType(ref, 'options.ref', 'boolean');
  if (ref) {
    const id = setTimeout(callback, delay);
    return () => clearTimeout(id);
  }
  let isCancelled = false;
  kit.setWeakTimeout(() => isCancelled || callback(), delay);
  return () => void (isCancelled = true);
}

function wait(delay = 1, value?: unknown, options: Options = {}): Promise<unknown> {
  return new Promise((resolve, reject) => {
    checkType(delay, 'delay', 'number');
    const signal = liveSignal(options);
    const abort = (): void => {
      cancel();
      reject(new AbortError(signal as AbortSignal));
    };
    const fire = (): void => {
      signal?.removeEventListener('abort', abort);
      resolve(value);
    };
    const cancel = startTimer(fire, delay, options.ref);
    signal?.addEventListener('abort', abort, { once: true });
  });
}

/** The ticks that pass while the loop's body runs are not lost: each is given afterwards. */
async function* repeat(delay = 1, value?: unknown, options: Options = {}): AsyncGenerator<unknown> {
  checkType(delay, 'delay', 'number');
  const signal = liveSignal(options);
  const period = delay >= 1 ? delay : 1;
  let ticks = 0;
  let wake = (): void => {};
  const tick = (): void => {
    ticks++;
    cancel = startTimer(tick, period, options.ref);
    wake();
  };
  const stop = (): void => {
    cancel();
    signal?.removeEventListener('abort', stop);
    wake();
  };
  let cancel = startTimer(tick, period, options.ref);
  signal?.addEventListener('abort', stop);
  try {
    while (ticks > 0 || !signal?.aborted) {
      if (ticks === 0) await new Promise<void>((resolve) => (wake = resolve));
      for (; ticks > 0; ticks--) yield value;
    }
    throw new AbortError(signal);
  } finally {
    stop();
  }
}

const functions = {
  setTimeout: wait,
  setImmediate: (value?: unknown, options?: Options) => wait(0, value, options),
  setInterval: repeat,
};
name(functions);

const promises = {
  ...functions,
  scheduler: {
    wait: (delay: number, options?: Options): Promise<unknown> => wait(delay, undefined, options),
    yield: (): Promise<unknown> => wait(0),
  },
};

const timers = {
  setTimeout,
  clearTimeout,
  setImmediate,
  clearImmediate,
  setInterval,
  clearInterval,
  promises,
};

export const modules = { timers, 'timers/promises': promises };
