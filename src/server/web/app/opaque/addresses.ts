// Turns the addresses of images, scripts and styles into ones that the frame can load. A file of
// public/ is loaded from under the frame's prefix. A response of the server module has no address
// that works without the person's cookie, so it is fetched through the shell and gets a blob: URL.

import { Map, URL } from '../../globals.ts';
import { isForModule, ownUrl, realAddressOf } from '../paths.ts';
import { bridgedFetch } from './fetch.ts';

/** The attributes from which an element loads something, by the element's name. */
export const SOURCES = new Map([
  ['img', ['src', 'srcset']],
  ['source', ['src', 'srcset']],
  ['video', ['src', 'poster']],
  ['audio', ['src']],
  ['track', ['src']],
  ['input', ['src']],
  ['script', ['src']],
  ['link', ['href']],
  ['image', ['href']],
]);

// The first group is the text before an address, and the second is the address.
const PATTERNS = {
  url: /^(\s*)([^]+)/g,
  srcset: /((?:^|,\s|\s[\d.]+[wx],)\s*)(\S*[^\s,])/g,
  css: /(url\(\s*["']?|@import\s*["'])((?<=")[^"]+|(?<=')[^']+|[^\s"')]+)/gi,
};

export type Syntax = keyof typeof PATTERNS;

export const syntaxOf = (attribute: string): Syntax =>
  attribute === 'style' ? 'css' : attribute === 'srcset' ? 'srcset' : 'url';

/** An image fails to load this, and so reports an error as it would for a 404. */
const BROKEN = 'data:,';

async function blobUrlOf(url: URL, made: string[]): Promise<string> {
  try {
    const response = await bridgedFetch(url);
    if (!response.ok) return BROKEN;
    const address = URL.createObjectURL(await response.blob());
    made.push(address);
    return address + url.hash;
  } catch {
    return BROKEN;
  }
}

function replaced(text: string, syntax: Syntax, replace: (url: URL, address: string) => string) {
  return text.replace(PATTERNS[syntax], (all, before: string, address: string) => {
    const url = !address.startsWith('#') && ownUrl(address);
    return url ? before + replace(url, address) : all;
  });
}

/** Rewrites the addresses of files in `text`, and leaves those of the server module as they are. */
export const withFileAddresses = (text: string, syntax: Syntax): string =>
  replaced(text, syntax, (url, address) =>
    isForModule(url) || URL.parse(address, location.href)?.href === url.origin + realAddressOf(url)
      ? address
      : realAddressOf(url),
  );

/**
 * Rewrites all addresses in `text`. The result is a promise only if the server module must be asked.
 * The blob: URLs are added to `made`, for the caller to revoke.
 */
export function loadable(text: string, syntax: Syntax, made: string[]): string | Promise<string> {
  const fetched: Promise<string>[] = [];
  const ready = withFileAddresses(text, syntax);
  replaced(ready, syntax, (url, address) => {
    if (isForModule(url)) fetched.push(blobUrlOf(url, made));
    return address;
  });
  if (fetched.length === 0) return ready;
  return Promise.all(fetched).then((blobs) =>
    replaced(ready, syntax, (url, address) => (isForModule(url) ? blobs.shift()! : address)),
  );
}
