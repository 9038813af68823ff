import { URL as PlainUrl, URLSearchParams } from 'whatwg-url';

import { type Inspect, name, showAs } from './web/show.ts';

const PARTS = [
  'href',
  'origin',
  'protocol',
  'username',
  'password',
  'host',
  'hostname',
  'port',
  'pathname',
  'search',
  'searchParams',
  'hash',
] as const;

/** Gives the error for an invalid URL the fields that it has in Node. An older run must not see them. */
const URL = new Proxy(PlainUrl, {
  construct(target, args: unknown[], newTarget): object {
    try {
      return Reflect.construct(target, args, newTarget) as object;
    } catch (error) {
      const isInvalid = error instanceof TypeError && /^Invalid (?:base )?URL/.test(error.message);
      if (!isInvalid || !kit.hasNodeBuiltIns()) throw error;
      Object.assign(error, { code: 'ERR_INVALID_URL', input: String(args[0]) });
      throw args[1] === undefined ? error : Object.assign(error, { base: `${args[1] as string}` });
    }
  },
});
PlainUrl.prototype.constructor = URL;

name({ URL, URLSearchParams });
showAs(URL, (url: PlainUrl) => Object.fromEntries(PARTS.map((part) => [part, url[part]])));

Object.defineProperty(URLSearchParams.prototype, Symbol.for('nodejs.util.inspect.custom'), {
  configurable: true,
  value(this: URLSearchParams, _depth: number, options: object, inspect: Inspect): string {
    const pairs = Array.from(this, (pair) =>
      pair.map((text) => inspect(text, options)).join(' => '),
    );
    return pairs.length === 0 ? 'URLSearchParams {}' : `URLSearchParams { ${pairs.join(', ')} }`;
  },
});

export { URL, URLSearchParams };
