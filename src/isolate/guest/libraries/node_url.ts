// Node's `url`.

import type { URL as WebUrl } from 'whatwg-url';

import { unavailable, wrongType } from './bytes/errors.ts';
import { fileURLToPath, pathToFileURL } from './url/files.ts';
import { parse, resolve, resolveObject, Url } from './url/legacy.ts';
import { checkType } from './util/checks.ts';
import { name } from './web/show.ts';

const { URL, URLSearchParams } = kit.library('url');

function domainToASCII(domain: string): string {
  // A URL would take the text around an `@` or a `:` for a user or a port.
  if (/^[^/?#\\]*@|^[^/?#\\[]*:/.test(domain)) return '';
  const text = `ws://${domain}`;
  return URL.canParse(text) ? new URL(text).hostname : '';
}

function domainToUnicode(domain: string): string {
  const ascii = domainToASCII(domain);
  return ascii.includes('xn--') ? kit.library('idna').toUnicode(ascii).domain : ascii;
}

type Shown = Partial<Record<'auth' | 'fragment' | 'search' | 'unicode', boolean>>;

function formatWebUrl(url: WebUrl, shown: Shown): string {
  checkType(shown, 'options', 'object');
  const copy = new URL(url.href);
  if (!(shown.auth ?? true)) copy.username = copy.password = '';
  if (!(shown.fragment ?? true)) copy.hash = '';
  if (!(shown.search ?? true)) copy.search = '';
  const { href, hostname, protocol, username, password } = copy;
  if (!shown.unicode || !hostname.includes('xn--')) return href;
  const start = username || password ? href.indexOf('@') + 1 : `${protocol}//`.length;
  return href.slice(0, start) + domainToUnicode(hostname) + href.slice(start + hostname.length);
}

function format(url: unknown, shown?: Shown): string {
  if (typeof url === 'string') return parse(url).format();
  if (url instanceof URL) return formatWebUrl(url, shown || {});
  if (typeof url !== 'object' || url === null)
    throw wrongType('urlObject', 'one of type object or string', url);
  return Url.prototype.format.call(url);
}

function urlToHttpOptions(url: WebUrl): object {
  checkType(url, 'url', 'object');
  const { protocol, hostname, hash, search, pathname, href, port, username, password } = url;
  return {
    __proto__: null,
    ...url,
    protocol,
    hostname: hostname?.replace(/^\[(.*)\]$/, '$1'),
    hash,
    search,
    pathname,
    path: `${pathname ?? ''}${search ?? ''}`,
    href,
    ...(port !== '' && { port: Number(port) }),
    ...((username || password) && { auth: decodeURIComponent(`${username}:${password}`) }),
  };
}

const own = {
  Url,
  parse,
  resolve,
  resolveObject,
  format,
  domainToASCII,
  domainToUnicode,
  pathToFileURL,
  fileURLToPath,
  urlToHttpOptions,
};
name(own);

const missing = unavailable('url', ['URLPattern'], 'Match the parts of a URL with a RegExp');

export const modules: Record<string, object> = {
  url: { ...own, ...missing, URL, URLSearchParams },
};

export function exercise(): void {
  format(parse(resolve('https://example.com/a', 'b?c=1'), true));
  fileURLToPath(pathToFileURL('a'));
}
