// node standard-types.js OUTPUT: a step of the build. It joins TypeScript's library files into the
// one text that the script checker parses. Each zygote of the checker parses that text and each
// check merges it, so it has no comments, and none of the types that tell nothing about a host
// function's result. The checker takes a type that is left out as `any`.

import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import ts from 'typescript';

const LEFT_OUT =
  /^(?:(?:Big)?(?:Int|Uint|Float)\d|(?:Shared)?ArrayBuffer|DataView|Atomics|Intl$|Temporal$|Reflect$|Proxy|Weak|Finalization|\w*Disposable|\w*Decorator)/;

const folder = dirname(ts.getDefaultLibFilePath({}));
const printer = ts.createPrinter({ removeComments: true });
const seen = new Set();

function textOf(library) {
  if (seen.has(library)) return '';
  seen.add(library);
  const name = join(folder, `lib.${library}.d.ts`);
  const file = ts.createSourceFile(name, readFileSync(name, 'utf8'), ts.ScriptTarget.ESNext);
  const earlier = file.libReferenceDirectives.map(({ fileName }) => textOf(fileName)).join('');
  // A module's declarations would make a module of the whole text.
  if (ts.isExternalModule(file)) return earlier;
  const nameOf = (statement) => (statement.declarationList?.declarations[0] ?? statement).name.text;
  const own = file.statements
    .filter((statement) => !LEFT_OUT.test(nameOf(statement)))
    .map((statement) => printer.printNode(ts.EmitHint.Unspecified, statement, file));
  return `${earlier}${own.join('\n').replace(/\n\s*/g, ' ')}\n`;
}

writeFileSync(process.argv[2], textOf('esnext'));
