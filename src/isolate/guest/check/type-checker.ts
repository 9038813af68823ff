// TypeScript's parser and checker. The checker is only asked for the types of expressions, because
// its own diagnostics hold loose JavaScript to rules that a run does not have.

import standardTypes from 'standard-types';
import ts from 'typescript';

/**
 * Where every overload fails, TypeScript falls back on a type that may be wrong, so most of these
 * accept anything. Those of `filter`, `find` and `all` are only quicker than the standard ones.
 */
const TRIED_FIRST = `
interface Array<T> {
  reduce(step: (sum: any, item: T, index: number, all: T[]) => any, ...first: any[]): any;
  reduceRight(step: (sum: any, item: T, index: number, all: T[]) => any, ...first: any[]): any;
  filter(test: (item: T, index: number, all: T[]) => any): T[];
  find(test: (item: T, index: number, all: T[]) => any): T;
  concat(...items: any[]): any[];
  fill(...values: any[]): any[];
  with(...values: any[]): any[];
  toSpliced(...values: any[]): any[];
}
interface PromiseConstructor {
  all<T extends [unknown, ...unknown[]]>(each: T): Promise<{ [K in keyof T]: T[K] extends Promise<infer V> ? V : T[K] }>;
  all<T>(promises: Promise<T>[]): Promise<T[]>;
}
interface ObjectConstructor {
  assign(...objects: any[]): any;
}`;
const TRIED_LAST = `
interface MapConstructor {
  new (entries: any): Map<any, any>;
}`;

const OPTIONS: ts.CompilerOptions = {
  target: ts.ScriptTarget.ESNext,
  module: ts.ModuleKind.Preserve,
  noLib: true,
  noResolve: true,
  types: [],
  // A value that may be null or undefined counts as one that is there.
  strict: false,
  // With this, the type of `let x` and of `[]` follows what the script puts there.
  noImplicitAny: true,
};

export function parse(name: string, text: string): ts.SourceFile {
  const options = {
    languageVersion: ts.ScriptTarget.ESNext,
    jsDocParsingMode: ts.JSDocParsingMode.ParseNone,
  };
  return ts.createSourceFile(name, text, options, true);
}

function createChecker(): ts.TypeChecker {
  const standard = parse('/standard.d.ts', TRIED_LAST + standardTypes + TRIED_FIRST);
  const host: ts.CompilerHost = {
    getSourceFile: () => standard,
    fileExists: (name) => name === standard.fileName,
    readFile: () => undefined,
    writeFile: () => undefined,
    getDefaultLibFileName: () => standard.fileName,
    getCurrentDirectory: () => '/',
    getCanonicalFileName: (name) => name,
    useCaseSensitiveFileNames: () => true,
    getNewLine: () => '\n',
  };
  return ts.createProgram([standard.fileName], OPTIONS, host).getTypeChecker();
}

/**
 * To make a checker and resolve the standard types takes several times as long as to check a script.
 * So the zygote makes the only checker, for the library files alone, and each task asks its copy.
 */
export const checker = createChecker();

// The next two functions use parts of TypeScript that its public declarations leave out.

/** Lets `checker` answer for a module that is not in its program. A module changes no global type. */
export function bindModule(file: ts.SourceFile): void {
  type Binder = { bindSourceFile(file: ts.SourceFile, options: ts.CompilerOptions): void };
  (ts as unknown as Binder).bindSourceFile(file, OPTIONS);
}

export function syntaxErrorsOf(file: ts.SourceFile): readonly ts.Diagnostic[] {
  return (file as ts.SourceFile & { parseDiagnostics: ts.Diagnostic[] }).parseDiagnostics;
}
