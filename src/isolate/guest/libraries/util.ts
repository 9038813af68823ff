// Node's `util` and `util/types`.

import { unavailable, wrongType } from './bytes/errors.ts';
import { checkSignal, checkType } from './util/checks.ts';
import { difference, type Step } from './util/difference.ts';
import { deepEqual } from './util/equality.ts';
import { callbackify, deprecate, inherits, promisify } from './util/functions.ts';
import { parseArgs, parseEnv } from './util/parsers.ts';
import { styleText } from './util/style.ts';
import { types } from './util/types.ts';
import type { AbortSignal } from './web/abort.ts';
import { name } from './web/show.ts';

const { format, formatWithOptions, inspect, stripVTControlCharacters } = kit.inspector;

function isDeepStrictEqual(a: unknown, b: unknown, skipPrototype?: boolean): boolean {
  return deepEqual(a, b, skipPrototype ? 'strictWithoutPrototypes' : 'strict');
}

function diff(actual: string | string[], expected: string | string[]): Step[] {
  const itemsOf = (value: string | string[], what: string): string[] => {
    if (!Array.isArray(value)) checkType(value, what, 'string');
    else value.forEach((item, i) => checkType(item, `${what}[${i}]`, 'string'));
    return typeof value === 'string' ? value.split('') : value;
  };
  if (actual === expected) return [];
  return difference(itemsOf(actual, 'actual'), itemsOf(expected, 'expected'));
}

/** Node writes these logs only if NODE_DEBUG names the section, and a script has no environment. */
function debuglog(): () => void {
  return Object.assign(() => {}, { enabled: false });
}

async function aborted(signal: AbortSignal): Promise<void> {
  checkSignal(signal, 'signal');
  if (signal.aborted) return;
  await new Promise((resolve) => signal.addEventListener('abort', resolve, { once: true }));
}

function markPromiseAsHandled(promise: Promise<unknown>): void {
  if (!kit.isPromise(promise)) throw wrongType('promise', 'an instance of Promise', promise);
  promise.catch(() => {});
}

const functions = {
  aborted,
  callbackify,
  debuglog,
  deprecate,
  diff,
  inherits,
  isDeepStrictEqual,
  markPromiseAsHandled,
  parseArgs,
  parseEnv,
  promisify,
  styleText,
  toUSVString: (value: string): string => `${value}`.toWellFormed(),
};
name(functions);

const util = {
  ...functions,
  ...unavailable('util', ['MIMEParams', 'MIMEType'], 'Split the text at each semicolon'),
  ...unavailable('util', ['debounce', 'throttle'], 'Use setTimeout'),
  debug: debuglog,
  format,
  formatWithOptions,
  inspect,
  isArray: Array.isArray,
  stripVTControlCharacters,
  types,
  // These load large tables, so they wait until they are read.
  get TextDecoder(): unknown {
    return kit.library('text').TextDecoder;
  },
  get TextEncoder(): unknown {
    return kit.library('text').TextEncoder;
  },
};

export const modules = { util, 'util/types': types };

export function exercise(): void {
  void (promisify((done) => (done as () => void)()) as () => unknown)();
  isDeepStrictEqual({ a: [types.isDate(new Date(0))] }, { a: [true] });
}
