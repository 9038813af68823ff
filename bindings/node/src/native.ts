// The types of addon.cc. bindings/bridge/bridge.h has the contract of each method.

import { loadAddon } from './addon-file.ts';
import { RunsdkError } from './errors.ts';

export type StepKind =
  'check' | 'policy' | 'approval' | 'review' | 'simulate' | 'run' | 'load' | 'hook' | 'pull';
export type MessageKind =
  | StepKind
  | 'closeIterator'
  | 'handle'
  | 'result'
  | 'error'
  | 'event'
  | 'signal'
  | 'warning'
  | 'closed';
/** A handle to the calls of an outcome. See `calls` in bindings/bridge/message.h. */
export type UnreadCalls = object;
export type Receive = (
  kind: MessageKind,
  operation: number,
  step: number,
  head: string,
  body: string,
  held: Buffer[] | undefined,
  calls: UnreadCalls | undefined,
) => void;
export type Reply = [
  how:
    | 'value'
    | 'iterator'
    | 'scriptError'
    | 'mismatch'
    | 'undeliverable'
    | 'outcomeUnknown'
    | 'hostError'
    | 'notStarted',
  text: string,
];

export interface Bridge {
  start(operation: number, method: string, args: string, watched: boolean, aborted: boolean): void;
  abort(operation: number): void;
  do(method: string, argument: string): string;
  reply(step: number, ...reply: Reply): void;
  ask(step: number, request: string): string | undefined;
  /** The process waits for a runtime that has any. */
  keepAlive(operations: number): void;
  /** Messages wait, in order, while it is paused. */
  pause(paused: boolean): void;
  beginClose(): void;
  /** After the message `closed`. */
  release(): void;
}

interface Addon {
  Bridge: new (options: string, receive: Receive) => Bridge;
  /** Whether a function may have this dotted name. */
  isUsableName(name: string): boolean;
  modelText(args: Buffer): string;
  modelContent(args: Buffer): string;
  /** Works once for each handle. */
  takeCalls(calls: UnreadCalls): { body: string; held: Buffer[] | undefined };
}

let loaded: Addon | undefined;

/** Loads the addon on first use, so that the package can be imported on any system. */
export function addon(): Addon {
  return (loaded ??= loadAddon() as Addon);
}

/** The addon's errors are plain ones with a code. */
export function guarded<T>(action: () => T): T {
  try {
    return action();
  } catch (error) {
    const { code, message } = error as { code?: unknown; message: string };
    throw typeof code === 'string' && !(error instanceof RunsdkError)
      ? new RunsdkError(code, message)
      : error;
  }
}
