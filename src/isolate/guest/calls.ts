// Host functions as the script sees them: each call is a frame out and a promise that waits.

import { fromText, toText } from './codec.ts';
import { runtimeError } from './failure.ts';
import { Frame, host, type Position } from './host.ts';
import { sourceLine, sourcePosition } from './stack.ts';
import { define, hasOwn, parse, SafeMap, String } from './values/primordials.ts';

const { Promise } = globalThis;

interface Waiting {
  resolve: (value: unknown) => void;
  reject: (error: unknown) => void;
  position: Position | undefined;
}

type Namespace = Record<string, unknown>;

const waiting = new SafeMap<number, Waiting>();
let nextCall = 0;

function encodeArguments(name: string, args: unknown[], at: Position | undefined): string {
  let text = '';
  for (let i = 0; i < args.length; i++) {
    text += (i > 0 ? ',' : '') + toText(args[i], `${name}: arguments[${String(i)}]`, at);
  }
  return `[${text}]`;
}

function hostFunction(name: string, index: number): (...args: unknown[]) => Promise<unknown> {
  return (...args) => {
    const position = host.callerPosition();
    return new Promise((resolve, reject) => {
      const text = encodeArguments(name, args, position);
      // Near the end of the stack any step can throw. Once the frame is out, none is left.
      waiting.set(nextCall, { resolve, reject, position });
      host.send(Frame.Call, index, sourceLine(position), text);
      nextCall++;
    });
  };
}

/** Gives the globals that hold the functions with these dotted names. */
export function startCalls(names: string[]): Namespace {
  nextCall = 0;
  const globals: Namespace = {};
  names.forEach((name, index) => {
    const steps = name.split('.');
    const last = steps.pop() as string;
    let namespace = globals;
    for (const step of steps) {
      if (!hasOwn(namespace, step)) define(namespace, step, {});
      namespace = namespace[step] as Namespace;
    }
    const run = hostFunction(name, index);
    Object.defineProperty(run, 'name', { value: last });
    define(namespace, last, run);
  });
  return globals;
}

export function settleCall(call: number, failed: boolean, text: string): void {
  const { resolve, reject, position } = waiting.get(call) as Waiting;
  waiting.delete(call);
  if (failed) {
    const { code, message } = parse(text) as { code: string; message: string };
    reject(runtimeError(code, message, sourcePosition(position), call));
  } else {
    resolve(fromText(text));
  }
}
