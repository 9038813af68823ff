// Finds the names in a formula that stand for nothing, or not for what their place needs.

import type { AnyNode, Identifier } from 'acorn';

import { tools } from './lent.ts';
import type { Meanings, Names } from './meanings.ts';
import {
  adviceOnWord,
  canNameVariable,
  CURRENCY,
  firstBareField,
  howToName,
  INVISIBLE,
} from './syntax-errors.ts';
import { keyOf } from './tree.ts';
import { EQUALITY } from './uses.ts';

const MAX_LISTED = 12;

const written = (field: string): string =>
  canNameVariable(field) ? field : `input[${JSON.stringify(field)}]`;

/** Two letters that have changed places count as two steps, which is too far for a short name. */
function nearest(name: string, among: string[]): string | undefined {
  const bare = (text: string): string => text.toLowerCase().replace(/[\s_-]/g, '');
  const letters = (text: string): string => bare(text).split('').sort().join('');
  return (
    among.find((one) => bare(one) === bare(name)) ??
    among.find((one) => letters(one) === letters(name)) ??
    tools.nearest(name, among)
  );
}

function noSuchField(name: string, names: Names, others: string[] = []): string {
  const fields = [...(names.fields ?? [])];
  const twin = fields.find((one) => one.normalize() === name.normalize());
  if (twin !== undefined && twin !== name)
    return `"${name}" looks like a field, but its accents are stored differently. Copy the name from here: ${written(twin)}`;
  const field = nearest(name, fields);
  const meant = field === undefined ? nearest(name, others) : written(field);
  const opening = `There is no field "${name}"`;
  if (meant !== undefined) return `${opening}. Did you mean ${meant}?`;
  const listed = fields.slice(0, MAX_LISTED).map(written).join(', ');
  const more = fields.length > MAX_LISTED ? ` and ${fields.length - MAX_LISTED} more` : '';
  return fields.length === 0 ? opening : `${opening}. The fields are ${listed}${more}`;
}

function noSuchFunction(name: string, meant?: string, owner = ''): string {
  const advice = meant === undefined ? '' : `. Did you mean ${owner}${meant}?`;
  return `There is no function "${owner}${name}"${advice}`;
}

function onUnknown(use: Identifier, meanings: Meanings): string {
  const { tree, names } = meanings;
  const { name } = use;
  if (/[\u200c\u200d]/.test(name)) return INVISIBLE;
  if (/^\$\d/.test(name)) return CURRENCY;
  const word = name.toLowerCase();
  const isField = [...(names.fields ?? [])].some((field) => field.toLowerCase() === word);
  if (/^(?:true|false|null)$/.test(word) && !isField)
    return `There is no field "${name}". Did you mean ${word}?`;
  const bare = firstBareField(tree.code.slice(tools.startOf(use)), names.fields ?? []);
  if (bare?.[0] === 0) return howToName(bare[1]);
  if (tree.isChanged(use))
    return `There is no field "${name}" to compare with ==. To name a value, write: const ${name} = ...`;
  const known = [names.functions, names.globals].flatMap(Object.keys);
  known.push(...names.helpers, ...tree.topLevel.keys());
  if (tree.roleOf(use) === 'callee') {
    known.push(...Object.keys(names.sheet));
    const meant = nearest(name, known) ?? (Object.hasOwn(Math, word) ? `Math.${word}` : undefined);
    if (meant !== undefined) return noSuchFunction(name, meant);
    const own = [...names.helpers, ...Object.keys(names.functions)];
    const all = new Set([...Object.keys(names.sheet), ...own.slice(0, MAX_LISTED)]);
    const more = own.length > MAX_LISTED ? ` and ${own.length - MAX_LISTED} more` : '';
    return `${noSuchFunction(name)}. The functions are ${[...all].join(', ')}${more}`;
  }
  if (/^(?:and|or|not)$/i.test(name)) return adviceOnWord(name) ?? '';
  if (tree.memberOf(use)) known.push(...names.builtIns);
  const parent = tree.parentOf(use);
  const isCompared = parent?.type === 'BinaryExpression' && EQUALITY.test(parent.operator);
  const advice = noSuchField(name, names, [...known, 'true', 'false', 'null']);
  return isCompared && parent.right === use && !/\?$|looks like a field/.test(advice)
    ? `There is no field "${name}". If it is text, put it in quotes: "${name}"`
    : advice;
}

/** Whether the formula computes with the node or gives it as its result. */
function isUsedAsData(node: AnyNode, { tree }: Meanings): boolean {
  const parent = tree.parentOf(node);
  switch (parent?.type) {
    case 'BinaryExpression':
      if (!EQUALITY.test(parent.operator)) return !/^in/.test(parent.operator);
      return parent.left.type === 'Literal' || parent.right.type === 'Literal';
    case 'UnaryExpression':
      return parent.operator !== 'typeof';
    default:
      return tree.isResult(parent) || tree.roleOf(node) === 'test';
  }
}

export function problemWithName(use: Identifier, meanings: Meanings): string | undefined {
  const { tree, names } = meanings;
  const { name } = use;
  const meaning = meanings.of(use);
  if (meaning === 'unknown') return onUnknown(use, meanings);
  if (meaning === 'column' && tree.roleOf(use) === 'callee')
    return `"${name}" is a field, not a function. To multiply, write * before the (`;
  if (meaning !== 'builtIn' && meaning !== 'host' && meaning !== 'sheet') return undefined;
  if (/^(?:undefined|NaN|Infinity)$/.test(name)) return undefined;
  const member = tree.memberOf(use);
  if (member === undefined) {
    const isData = name === 'input' ? tree.parentOf(use)?.type === 'BinaryExpression' : true;
    if (!tree.isChanged(use) && !(isData && isUsedAsData(use, meanings))) return undefined;
    return noSuchField(name, names);
  }
  const key = keyOf(member);
  if (key === undefined || meaning === 'sheet') return undefined;
  if (name === 'input')
    return names.fields?.has(key) || key in Object.prototype ? undefined : noSuchField(key, names);
  const owner = meanings.valueOf(name, meaning);
  const mustExist = name === 'Math' || meaning === 'host' || tree.roleOf(member) === 'callee';
  if (!mustExist || key in owner || tree.isChanged(member)) return undefined;
  // `Date.slice(0, 4)`, where the field is called `date`.
  if ([...(names.fields ?? [])].some((field) => field.toLowerCase() === name.toLowerCase()))
    return noSuchField(name, names);
  return noSuchFunction(key, nearest(key, Object.getOwnPropertyNames(owner)), `${name}.`);
}
