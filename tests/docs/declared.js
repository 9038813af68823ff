// Prints, as JSON, the member names of each type that the built Node package exports.

import { fileURLToPath } from 'node:url';

import ts from 'typescript';

const entry = fileURLToPath(new URL('../../dist/node/index.d.ts', import.meta.url));
const program = ts.createProgram([entry], { target: ts.ScriptTarget.ESNext, types: [] });
const checker = program.getTypeChecker();

function membersOf(symbol) {
  const type = checker.getDeclaredTypeOfSymbol(symbol);
  const members = (type.isUnion() ? type.types : [type]).flatMap((one) => one.getProperties());
  return members.map(({ name }) => name).filter((name) => /^[a-z]/.test(name));
}

const exported = checker.getExportsOfModule(
  checker.getSymbolAtLocation(program.getSourceFile(entry)),
);
console.log(JSON.stringify(Object.fromEntries(exported.map((one) => [one.name, membersOf(one)]))));
