// The guest's way out: sandbox/natives.cc, and the frames of protocol.h.

import type { Prepared } from './source/prepare.ts';

export const enum Frame {
  Start = 0,
  Result = 1,
  Error = 2,
  Timer = 3,
  Source = 5,
  Setup = 6,
  Log = 8,
  Call = 9,
  Settled = 10,
  Thrown = 11,
  Unhandled = 12,
  Idle = 13,
  Place = 15,
  GiveUp = 17,
  Seed = 18,
  Variables = 19,
  Batch = 20,
  Pull = 21,
  Close = 22,
}

/** What holds for one script, which outside a session is the whole life of a task. Header in base/model/records.h says more. */
export interface Setup {
  functions: string[];
  synchronous: number[];
  fetches?: number[];
  /** A journal of format 1 has no unknown option of `fetch` in its calls. */
  laxFetch?: boolean;
  /** The run started before scripts had Node's built-ins. */
  withoutNode?: boolean;
  jsonTexts?: number[];
  contents?: number[];
  conclusions?: { function: number }[];
  modules: string[];
  packages?: string[];
  seed: string;
  maxDepth: number;
  allowEval: boolean;
  /** A key of PROFILES. */
  profile: string;
  purpose: 'run' | 'compile' | 'share' | 'describe';
  /** In a session, the script's number. */
  script?: number;
  /** The task has had another run, of which this one must see nothing, or its replay would differ. */
  followsRun?: boolean;
  /** In a retry, the clock shows the times of an earlier try, until it jumps past this time. */
  retriedAt?: number;
  /** The limits leave room for a second opinion on a syntax error. */
  ample: boolean;
  /** The options of a compiled script that change what its source means. */
  formula?: { fields?: string[]; helpers?: string; input_as_globals: boolean };
  prepared?: Prepared;
  sources?: [name: string, source: ModuleSource][];
}

/** The files that one import of an npm package needs, as runtime/packages/import_result.cc writes them. */
export interface PackageSource {
  entry: string;
  files: PackageFile[];
}

export interface PackageFile {
  name: string;
  key: string;
  is_module: boolean;
  /** The name of the file that each specifier means. Any other can only be a built-in module. */
  imports: Record<string, string>;
  /** It is left out if the host has sent it with its compiled form. */
  text?: string;
}

/** What the application answers to an import. Null if it has no such module. */
export type ModuleSource = string | PackageSource | { refused: string } | null;

export const enum PromiseState {
  Pending = 0,
  Fulfilled = 1,
  Rejected = 2,
}

/** A line and a column, each from 1. */
export type Position = readonly [line: number, column: number];

export type CompileProblem = readonly [error: Error, line: number, column: number, file?: string];

export type ModuleRequest = readonly [specifier: string, line: number, column: number];

interface Natives {
  send(type: Frame, index: number, number: number, text: string): void;
  /** Sends a call, ends the turn, and gives what starts the next. */
  callAndWait(
    index: number,
    line: number,
    text: string,
  ): [failed: boolean, text: string, seed: string | undefined];
  /** Calls a function constructor, which no script can do. */
  compile<F>(constructor: unknown, parameters: string, body: string): F | CompileProblem;
  allowEval(allowed: boolean): void;
  isProxy(value: unknown): boolean;

  compileModule(file: string, code: string): [module: number, ...ModuleRequest[]] | CompileProblem;
  /** Makes a module with these exports. The keys must be strings, whatever a script has changed. */
  wrapAsModule(exports: Map<string, unknown>): number;
  /** Says which module a specifier in another stands for. */
  bindImport(importer: number, specifier: string, module: number): void;
  linkModule(module: number): CompileProblem | undefined;
  /** Only for a module that is linked, and not while it or one that it imports is being evaluated. */
  evaluateModule(module: number): Promise<void>;
  isEvaluating(module: number): boolean;
  namespaceOf(module: number): Record<string, unknown>;

  /**
   * Gives what `compileModule` does, or else the function of a CommonJS module. Without `text`, it
   * compiles what the host has sent under `key`. Throws a SyntaxError.
   */
  compilePackageFile(
    file: string,
    key: string,
    isModule: boolean,
    text: string | undefined,
  ): [module: number, ...ModuleRequest[]] | ((...args: unknown[]) => void);
  /** V8's compiled form of a file, as far as it has run. Nothing if it was never compiled. */
  codeOfPackageFile(key: string): Uint8Array | undefined;

  /** Compiles a file of libraries/. */
  library(name: string): (kit: unknown) => unknown;
  clone(value: unknown, makeError: (message: string) => Error): unknown;
  /** Where the nearest code of this file stands. */
  callerPosition(file: string): Position | undefined;
  enqueue(microtask: () => void): void;
  drain(): void;
  /** Also marks the promise as handled, unless this is only a look. */
  promiseState(promise: Promise<unknown>, onlyLook?: true): PromiseState | undefined;
  promiseResult(promise: Promise<unknown>): unknown;
  /** What is left in an iterator of a Map or a Set, and whether that is keys and values in turn. */
  previewEntries(iterator: unknown): [entries: unknown[], paired: boolean] | undefined;
  /** The oldest rejected promise that has no handler. */
  firstUnhandled(): Promise<unknown> | undefined;
}

declare const natives: Natives;

export const host: Natives = natives;
