// The console of the WHATWG standard, with Node's wording.

import { Frame, host } from './host.ts';
import { format, inspect } from './inspect.ts';
import { callerPosition, sourceLine } from './stack.ts';
import { tableOf } from './table.ts';
import { Error, now, SafeMap, slice, String, uncurry } from './values/primordials.ts';

const replaceAll = uncurry<string, [string, string], string>(String.prototype.replaceAll);

/** As LogLevel. */
const enum Level {
  Debug,
  Log,
  Info,
  Warn,
  Error,
}

let indent = '';
const counts = new SafeMap<string, number>();
const starts = new SafeMap<string, number>();

export function resetConsole(): void {
  indent = '';
  if (counts.size > 0) counts.clear();
  if (starts.size > 0) starts.clear();
}

export function write(level: Level, text: string): void {
  const indented = indent === '' ? text : indent + replaceAll(text, '\n', `\n${indent}`);
  host.send(Frame.Log, level, sourceLine(callerPosition()), indented);
}

export const warn = (text: string): void => write(Level.Warn, text);

function durationText(ms: number): string {
  if (ms < 1000) return `${ms}ms`;
  const seconds = ((ms % 60_000) / 1000).toFixed(3);
  if (ms < 60_000) return `${seconds}s`;
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return `${minutes}:${seconds.padStart(6, '0')} (m:ss.mmm)`;
  const rest = `${String(minutes % 60).padStart(2, '0')}:${seconds.padStart(6, '0')}`;
  return `${Math.floor(minutes / 60)}:${rest} (h:mm:ss.mmm)`;
}

function logTime(method: string, label: string, data: unknown[]): void {
  const start = starts.get(label);
  if (start === undefined) write(Level.Warn, `No such label '${label}' for console.${method}()`);
  else write(Level.Log, format(['%s: %s', label, durationText(now() - start), ...data]));
}

function group(...label: unknown[]): void {
  if (label.length > 0) write(Level.Log, format(label));
  indent += '  ';
}

export function createConsole(): object {
  return {
    debug: (...args: unknown[]) => write(Level.Debug, format(args)),
    log: (...args: unknown[]) => write(Level.Log, format(args)),
    info: (...args: unknown[]) => write(Level.Info, format(args)),
    warn: (...args: unknown[]) => write(Level.Warn, format(args)),
    error: (...args: unknown[]) => write(Level.Error, format(args)),
    dirxml: (...args: unknown[]) => write(Level.Log, format(args)),
    dir: (value: unknown, options?: object) =>
      write(Level.Log, inspect(value, { customInspect: false, ...options })),
    table: (data: unknown, columns?: string[]) =>
      write(Level.Log, tableOf(data, columns) ?? format([data])),
    trace: (...args: unknown[]) => {
      const frames = slice(new Error().stack ?? '', 'Error'.length);
      write(Level.Error, `Trace${args.length > 0 ? `: ${format(args)}` : ''}${frames}`);
    },
    assert: (holds: unknown, ...args: unknown[]) => {
      if (holds) return;
      const words =
        typeof args[0] === 'string'
          ? [`Assertion failed: ${args.shift() as string}`]
          : ['Assertion failed'];
      write(Level.Warn, format([...words, ...args]));
    },
    count: (label: unknown = 'default') => {
      const count = (counts.get(String(label)) ?? 0) + 1;
      counts.set(String(label), count);
      write(Level.Log, `${String(label)}: ${count}`);
    },
    countReset: (label: unknown = 'default') => void counts.delete(String(label)),
    group,
    groupCollapsed: group,
    groupEnd: () => void (indent = slice(indent, 2)),
    time: (label: unknown = 'default') => {
      if (!starts.has(String(label))) starts.set(String(label), now());
    },
    timeLog: (label: unknown = 'default', ...data: unknown[]) =>
      logTime('timeLog', String(label), data),
    timeEnd: (label: unknown = 'default') => {
      logTime('timeEnd', String(label), []);
      starts.delete(String(label));
    },
    clear: () => {},
  };
}
