import { URL, URLSearchParams } from 'whatwg-url';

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

name({ URL, URLSearchParams });
showAs(URL, (url: URL) => Object.fromEntries(PARTS.map((part) => [part, url[part]])));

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
