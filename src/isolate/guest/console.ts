import { Frame, host } from './host.ts';
import { format } from './inspect.ts';

/** In the order of LogLevel. */
const LEVELS = ['debug', 'log', 'info', 'warn', 'error'] as const;

let replaying = false;

export function setReplaying(value: boolean): void {
  replaying = value;
}

function logger(level: number): (...args: unknown[]) => void {
  return (...args) => {
    // Formatting can run the script's code, so a replay does it too.
    const text = format(args);
    if (!replaying) host.send(Frame.Log, level, 0, text);
  };
}

export function createConsole(): object {
  const methods = Object.fromEntries(LEVELS.map((name, level) => [name, logger(level)]));
  return { ...methods, dir: methods.log, table: methods.log, trace: methods.error };
}
