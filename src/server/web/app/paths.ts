// A page knows the app's files by paths such as /style.css. With an opaque origin, their real
// addresses are under /frames/TICKET.

import { origin, URL } from '../globals.ts';

export const PREFIX = origin === 'null' ? location.pathname.split('/', 3).join('/') : '';

const withoutPrefix = (path: string): string =>
  path.startsWith(`${PREFIX}/`) ? path.slice(PREFIX.length) : path;

/** The page's path as the app knows it, without query and fragment. */
export const pathOfPage = (): string => withoutPrefix(location.pathname);

/** Resolves an address that the page gives to the URL that it means. Returns null if that is not the app's. */
export function ownUrl(address: string | URL): URL | null {
  const base = new URL(location.href);
  base.pathname = pathOfPage();
  const url = URL.parse(address, base);
  if (url?.protocol !== base.protocol || url.host !== base.host) return null;
  url.pathname = withoutPrefix(url.pathname);
  return url;
}

export const targetOf = (url: URL): string => url.pathname + url.search;

/** The address that the browser must use for one of the app's URLs. */
export const realAddressOf = (url: URL): string => PREFIX + url.href.slice(url.origin.length);

export const isForModule = (url: URL): boolean => url.pathname.startsWith('/api/');
