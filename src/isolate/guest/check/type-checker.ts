// Makes TypeScript's checker for one script. The checker is only asked for the types of
// expressions. Its own diagnostics hold loose JavaScript to rules that a run does not have.

import standardTypes from 'standard-types';
import ts from 'typescript';

/** Where an overload fails, TypeScript falls back on a wrong type. These overloads never fail. */
const TRIED_FIRST = `
interface Array<T> {
  reduce(step: (sum: any, item: T, index: number, all: T[]) => any, ...first: any[]): any;
  reduceRight(step: (sum: any, item: T, index: number, all: T[]) => any, ...first: any[]): any;
  concat(...items: any[]): any[];
  fill(...values: any[]): any[];
  with(...values: any[]): any[];
  toSpliced(...values: any[]): any[];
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

/** It is parsed when the library loads, and bound by the first check. The zygote does both. */
const standard = parse('/standard.d.ts', TRIED_LAST + standardTypes + TRIED_FIRST);

export function programOf(declarations: string, script: ts.SourceFile): ts.Program {
  const files = [standard, parse('/declared.d.ts', declarations), script];
  const find = (name: string): ts.SourceFile | undefined =>
    files.find(({ fileName }) => fileName === name);
  return ts.createProgram(
    files.map(({ fileName }) => fileName),
    OPTIONS,
    {
      getSourceFile: find,
      fileExists: (name) => find(name) !== undefined,
      readFile: () => undefined,
      writeFile: () => undefined,
      getDefaultLibFileName: () => standard.fileName,
      getCurrentDirectory: () => '/',
      getCanonicalFileName: (name) => name,
      useCaseSensitiveFileNames: () => true,
      getNewLine: () => '\n',
    },
  );
}
