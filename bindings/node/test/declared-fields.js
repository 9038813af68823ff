// declared-fields.js TYPE...: prints, as JSON, the file and the fields of each TypeScript type. A
// type is an expression in which `r` is the package. A union has the fields of all its members.

import { join, relative } from 'node:path';

import ts from 'typescript';

const root = join(import.meta.dirname, '../../..');
const probe = join(root, 'bindings/node/src/probe.ts');
const types = process.argv.slice(2);
const source = `import type * as r from './index.ts';
  type Having<Union, Key> = Union extends unknown
    ? Key extends keyof Union ? NonNullable<Union[Key]> : never
    : never;
  type Argument<Method extends keyof r.Runtime, Index extends number> =
    Parameters<r.Runtime[Method]>[Index];
  ${types.map((type, i) => `let type${i}: ${type};`).join('\n')}`;

const options = {
  strict: true,
  types: [],
  lib: ['lib.esnext.d.ts'],
  module: ts.ModuleKind.Preserve,
};
const host = ts.createCompilerHost(options);
const { readFile } = host;
host.readFile = (file) => (file === probe ? source : readFile(file));
const program = ts.createProgram([probe], options, host);
const checker = program.getTypeChecker();

const found = program
  .getSourceFile(probe)
  .statements.filter(ts.isVariableStatement)
  .map(({ declarationList }, i) => {
    const type = checker.getTypeAtLocation(declarationList.declarations[0]).getNonNullableType();
    const fields = (type.isUnion() ? type.types : [type]).flatMap((one) => one.getProperties());
    if (fields.length === 0) throw new Error(`TypeScript has no fields for ${types[i]}`);
    const file = relative(root, fields[0].declarations[0].getSourceFile().fileName);
    return [types[i], { file, fields: fields.map(({ name }) => name) }];
  });
console.log(JSON.stringify(Object.fromEntries(found)));
