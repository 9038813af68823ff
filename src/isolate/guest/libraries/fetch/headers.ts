import { showAs, tag } from '../web/show.ts';

export type HeadersInit = Iterable<Iterable<unknown>> | Record<string, unknown>;

function nameOf(given: unknown): string {
  const name = String(given);
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name))
    throw new TypeError(`${JSON.stringify(name.slice(0, 100))} is not the name of a header`);
  return name.toLowerCase();
}

function valueOf(name: string, given: unknown): string {
  const value = String(given).replace(/^[ \t\r\n]+|(?<![ \t\r\n])[ \t\r\n]+$/g, '');
  if (/[\0\r\n\u0100-\uffff]/.test(value))
    throw new TypeError(`The header ${name} has a line break, or a character past Latin-1`);
  return value;
}

/** Those of a response that came, which cannot be changed. Line feeds part the values of one name. */
export let receivedHeaders: (record: Record<string, string>) => Headers;
export let copyOfHeaders: (headers: Headers) => Headers;

export class Headers {
  #values = new Map<string, string[]>();
  #immutable = false;

  static {
    receivedHeaders = (record) => {
      const headers = new Headers();
      for (const name of Object.keys(record))
        headers.#values.set(name, (record[name] as string).split('\n'));
      headers.#immutable = true;
      return headers;
    };
    copyOfHeaders = (headers) => {
      const copy = new Headers(headers);
      copy.#immutable = headers.#immutable;
      return copy;
    };
  }

  constructor(init?: HeadersInit) {
    if (init === undefined) return;
    if (Object(init) !== init) throw new TypeError('Headers are an object, or a list of pairs');
    if (#values in init) {
      for (const [name, values] of init.#values) this.#values.set(name, [...values]);
      return;
    }
    const pairs = Symbol.iterator in init ? init : Object.entries(init);
    for (const given of pairs) {
      const pair = [...given];
      if (typeof given === 'string' || pair.length !== 2)
        throw new TypeError('A header is a pair of a name and a value');
      this.append(pair[0], pair[1]);
    }
  }

  append(name: unknown, value: unknown): void {
    const key = this.#toChange(name);
    const text = valueOf(key, value);
    if (this.#values.get(key)?.push(text) === undefined) this.#values.set(key, [text]);
  }
  set(name: unknown, value: unknown): void {
    const key = this.#toChange(name);
    this.#values.set(key, [valueOf(key, value)]);
  }
  delete(name: unknown): void {
    this.#values.delete(this.#toChange(name));
  }
  get(name: unknown): string | null {
    const key = nameOf(name);
    return this.#values.get(key)?.join(key === 'cookie' ? '; ' : ', ') ?? null;
  }
  has(name: unknown): boolean {
    return this.#values.has(nameOf(name));
  }
  getSetCookie(): string[] {
    return [...(this.#values.get('set-cookie') ?? [])];
  }

  *entries(): Generator<[string, string]> {
    for (const name of [...this.#values.keys()].sort()) {
      for (const value of name === 'set-cookie' ? this.getSetCookie() : [this.get(name)]) {
        if (value !== null) yield [name, value];
      }
    }
  }
  *keys(): Generator<string> {
    for (const [name] of this) yield name;
  }
  *values(): Generator<string> {
    for (const [, value] of this) yield value;
  }
  [Symbol.iterator](): Generator<[string, string]> {
    return this.entries();
  }
  forEach(visit: (value: string, name: string, headers: Headers) => void, self?: unknown): void {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  #toChange(name: unknown): string {
    if (this.#immutable) throw new TypeError('These headers are immutable');
    return nameOf(name);
  }
}

export const headerRecord = (headers: Headers): Record<string, string> =>
  Object.fromEntries(headers);

tag({ Headers });
showAs(Headers, headerRecord);
