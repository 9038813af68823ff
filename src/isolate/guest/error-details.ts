// What an uncaught error has besides its message, as plain data of bounded size. It runs no getter.

import { host } from './host.ts';
import { inspect } from './inspect.ts';
import { isArray, keys } from './values/primordials.ts';

const { getOwnPropertyDescriptor } = Reflect;

const MAX_DEPTH = 6;
const MAX_ITEMS = 20;
const MAX_STRING_LENGTH = 1000;
/** Once the strings and keys are this long together, the rest is left out. */
const MAX_LENGTH = 8000;

/** An error has these as its own, but does not list them. */
const UNLISTED = ['cause', 'errors', 'error', 'suppressed'];

const isError = (value: object): boolean => Error.isError(value);

class Copier {
  private length = 0;
  private readonly entered = new Set<object>();

  private text(whole: string): string {
    const kept =
      whole.length > MAX_STRING_LENGTH ? `${whole.slice(0, MAX_STRING_LENGTH)}...` : whole;
    this.length += kept.length + 8;
    return kept.toWellFormed();
  }

  private copy(value: unknown): unknown {
    this.length += 8;
    if (value === null || typeof value === 'boolean' || Number.isFinite(value)) return value;
    if (typeof value === 'string') return this.text(value);
    if (host.isProxy(value)) return '[Proxy]';
    if (typeof value !== 'object')
      return this.text(inspect(value, { depth: -1, customInspect: false }));
    if (this.entered.has(value)) return '[Circular]';
    if (this.entered.size >= MAX_DEPTH || this.length > MAX_LENGTH) return '...';
    if (
      value instanceof Date ||
      value instanceof Map ||
      value instanceof Set ||
      ArrayBuffer.isView(value)
    )
      return this.text(inspect(value, { breakLength: Infinity, customInspect: false }));
    if (!isArray(value)) return this.fieldsOf(value, true);
    this.entered.add(value);
    const items = Array.from({ length: Math.min(value.length, MAX_ITEMS) }, (_, i) =>
      this.copy(getOwnPropertyDescriptor(value, i)?.value),
    );
    this.entered.delete(value);
    return value.length > MAX_ITEMS ? [...items, `... ${value.length - MAX_ITEMS} more`] : items;
  }

  fieldsOf(object: object, isInner: boolean): Record<string, unknown> {
    const fields = Object.create(null) as Record<string, unknown>;
    this.entered.add(object);
    if (isInner && isError(object)) {
      fields.name = this.text(String((object as Error).name));
      fields.message = this.text(String((object as Error).message));
    }
    const names = keys(object).filter(
      (name) => !isError(object) || !/^(?:name|message|stack)$/.test(name),
    );
    for (const name of [...names.slice(0, MAX_ITEMS), ...(isError(object) ? UNLISTED : [])]) {
      const value = getOwnPropertyDescriptor(object, name)?.value as unknown;
      if (value !== undefined) fields[this.text(name)] ??= this.copy(value);
    }
    this.entered.delete(object);
    return fields;
  }
}

/** The text of a JSON object, or empty if there is nothing to add. `known` fields are left out. */
export function detailsOf(thrown: unknown, known: string[]): string {
  if (typeof thrown !== 'object' || thrown === null || !isError(thrown)) return '';
  const fields = new Copier().fieldsOf(thrown, false);
  for (const name of known) Reflect.deleteProperty(fields, name);
  return keys(fields).length === 0 ? '' : JSON.stringify(fields);
}
