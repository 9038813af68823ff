// Declares the variables of a session. The text of each type comes from a task, which a script may
// have taken over, so it is parsed alone and only the forms that are known here are written again.

import ts from 'typescript';

import { type Declarations, memberText } from './declarations.ts';
import { keyNamed } from './syntax.ts';
import { parse, syntaxErrorsOf } from './type-checker.ts';

const MAX_TEXT = 20_000;
const MAX_DEPTH = 12;

/** A variable may hold another value by now, so only the keys of objects are kept. */
function typeText(
  node: ts.TypeNode | undefined,
  declarations: Declarations,
  depth = 0,
  isInCollection = false,
): string {
  if (node === undefined || depth > MAX_DEPTH) return 'any';
  const inner = (one?: ts.TypeNode): string =>
    typeText(one, declarations, depth + 1, isInCollection);
  const element = (one?: ts.TypeNode): string => typeText(one, declarations, depth + 1, true);
  const sample = (members: string[], base?: string): string =>
    declarations.addClass({ kind: 'sample', isArray: base !== undefined }, () => members, base);
  if (ts.isParenthesizedTypeNode(node)) return inner(node.type);
  if (ts.isArrayTypeNode(node)) {
    const array = `Array<${element(node.elementType)}>`;
    // Where the sampled elements have an array, another element may have an object with any keys.
    return isInCollection ? array : sample([], array);
  }
  if (ts.isUnionTypeNode(node)) {
    const present = node.types.filter((one) => !/^(?:null|undefined)$/.test(one.getText()));
    return present.map(inner).join(' | ') || 'any';
  }
  if (ts.isTypeLiteralNode(node)) {
    // An index signature says that some of the objects were not read.
    if (node.members.some(ts.isIndexSignatureDeclaration)) return 'any';
    return sample(
      node.members.filter(ts.isPropertySignature).flatMap(({ name, type }) => {
        const key = keyNamed(name);
        return key === undefined ? [] : [memberText(key, inner(type))];
      }),
    );
  }
  const [first, second] = ts.isTypeReferenceNode(node) ? (node.typeArguments ?? []) : [];
  const name = ts.isTypeReferenceNode(node) ? node.typeName.getText() : '';
  if (name === 'Map') return `Map<any, ${element(second)}>`;
  return name === 'Set' ? `Set<${element(first)}>` : 'any';
}

export function declareSample(name: string, text: string, declarations: Declarations): void {
  if (text.length > MAX_TEXT) return;
  let file;
  try {
    file = parse('/sample.ts', `type T = ${text}`);
  } catch {
    // It is nested more deeply than the stack allows.
    return;
  }
  const [alias, another] = file.statements;
  if (alias && !another && ts.isTypeAliasDeclaration(alias) && syntaxErrorsOf(file).length === 0)
    declarations.addGlobal(name, typeText(alias.type, declarations));
}

/** Whether a value of this type may hold code, which could change the objects that it is given. */
export function mayHoldCode(text: string): boolean {
  const names = text.slice(0, MAX_TEXT).match(/(?<![\w$"])[\w$]+(?![\w$"]|\??:)/g) ?? [];
  return !names.every((name) =>
    /^(?:string|number|boolean|bigint|null|undefined|unknown|Date|RegExp|Map|Set)$/.test(name),
  );
}
