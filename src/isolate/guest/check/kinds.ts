// The kinds of value that a script can pass, and which of them a schema's check accepts.

import ts from 'typescript';

import { listed } from '../hints.ts';
import { choicesOf, type Form, keysOf, typesOf } from './schema.ts';
import { isStandard, type Subject } from './subject.ts';

export type Kind =
  'string' | 'number' | 'bigint' | 'boolean' | 'null' | 'array' | 'object' | 'Date' | 'function';

/** What is known of a value. `literal` is there if the script spells the value out. */
export interface Given {
  kind: Kind;
  literal?: string | number | boolean | null;
}

/** For each type of a schema, the kinds that the check of some binding accepts. */
const ACCEPTED = new Map<string, Kind[]>([
  // JSON has a Date as a string, and an MCP tool gets JSON.
  ['string', ['string', 'Date']],
  ['number', ['number', 'bigint']],
  ['integer', ['number', 'bigint']],
  ['boolean', ['boolean']],
  ['null', ['null']],
  ['array', ['array']],
  ['object', ['object']],
  ['Date', ['Date']],
  ['Uint8Array', []],
  ['Blob', []],
  ['File', []],
  ['Set', ['array']],
  ['Map', ['object']],
]);

export const phraseOf = (type: string): string =>
  type === 'null' ? type : `${/^[aeio]/.test(type) ? 'an' : 'a'} ${type}`;

/** Gives nothing for a type whose values could cross as any kind. */
export function kindOf(subject: Subject, type: ts.Type): Kind | undefined {
  if (type.flags & ts.TypeFlags.StringLike) return 'string';
  if (type.flags & ts.TypeFlags.NumberLike) return 'number';
  if (type.flags & ts.TypeFlags.BigIntLike) return 'bigint';
  if (type.flags & ts.TypeFlags.BooleanLike) return 'boolean';
  if (subject.elementsOf(type) !== undefined) return 'array';
  if (isStandard(type, 'Date')) return 'Date';
  const declared = subject.declaredAs(type)?.kind;
  if (declared === 'result') return 'object';
  const flags = type.getSymbol()?.flags ?? 0;
  if (declared === 'function' || flags & ts.SymbolFlags.Function) return 'function';
  return flags & ts.SymbolFlags.ObjectLiteral && !type.getProperty('toJSON') ? 'object' : undefined;
}

/** Whether pydantic's lax mode may convert the value to the type. */
function converts({ kind, literal }: Given, type: string, form: Form): boolean {
  if (kind === 'null' || kind === 'function') return false;
  if (kind === 'array' || kind === 'object') return false;
  const spelt = (pattern: RegExp): boolean =>
    literal === undefined || pattern.test(String(literal));
  if (type === 'number' || type === 'integer')
    return (
      kind === 'boolean' || (kind === 'string' && spelt(/^\s*[-+]?[\d_.]+(?:e[-+]?\d+)?\s*$/i))
    );
  if (type === 'boolean') return spelt(/^(?:[01tfyn]|true|false|yes|no|on|off)$/i);
  if (type === 'string') return form.some((part) => 'format' in part);
  return type === 'Date' || (type === 'Uint8Array' && kind === 'string');
}

export function acceptsKind(form: Form, given: Given, isLax: boolean): boolean {
  if (given.kind === 'null' && form.some(({ nullable }) => nullable === true)) return true;
  const isDecimal = form.some(({ format }) => format === 'decimal');
  if (isDecimal && (given.kind === 'string' || given.kind === 'number')) return true;
  const isFraction = typeof given.literal === 'number' && !Number.isInteger(given.literal);
  const accepts = (type: string): boolean =>
    !(type === 'integer' && isFraction) &&
    ((ACCEPTED.get(type)?.includes(given.kind) ?? true) || (isLax && converts(given, type, form)));
  return typesOf(form)?.some(accepts) ?? true;
}

export function acceptsLiteral(form: Form, { literal }: Given, isLax: boolean): boolean {
  if (literal === undefined || literal === null) return true;
  const isSame = (choice: unknown): boolean =>
    choice === literal ||
    (isLax && typeof choice !== 'string' && Number(choice) === Number(literal));
  return choicesOf(form)?.some(isSame) ?? true;
}

/** As in "a number or null". */
export function expectationOf(forms: Form[]): string {
  const phrases = forms.flatMap((form) => {
    const keys = keysOf(form);
    if (keys.length > 0) return `an object with ${listed(keys)}`;
    const choices = choicesOf(form)?.map((one) =>
      typeof one === 'string' ? JSON.stringify(one) : String(one),
    );
    if (choices !== undefined) return choices.length === 1 ? choices : `one of ${listed(choices)}`;
    return typesOf(form)?.map(phraseOf) ?? 'any value';
  });
  return [...new Set(phrases)].slice(0, 6).join(' or ');
}
