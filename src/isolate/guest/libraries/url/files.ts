// Converts between paths and `file:` URLs.

import * as legacy from 'unenv/node/url';
import type { URL } from 'whatwg-url';

import { coded, wrongType } from '../bytes/errors.ts';
import { checkType } from '../util/checks.ts';

interface Options {
  windows?: boolean;
}

export function pathToFileURL(path: string, options?: Options): URL {
  checkType(path, 'path', 'string');
  const { URL } = kit.library('url');
  if (options?.windows) return new URL(legacy.pathToFileURL(path, options).href);
  let whole = kit.library('path').modules.path.resolve(path);
  if (path.endsWith('/') && whole !== '/') whole += '/';
  // The URL parser would drop these characters, or give them a meaning.
  const escaped = whole.replace(/[^!-~\x80-\uffff]|[%\\?#[\]^|~]/g, (character) =>
    character === '~' ? '%7E' : encodeURIComponent(character),
  );
  return new URL(`file://${escaped}`);
}

export function fileURLToPath(given: string | URL, options?: Options): string {
  const { URL } = kit.library('url');
  const url = typeof given === 'string' ? new URL(given) : given;
  if (!(url instanceof URL)) throw wrongType('path', 'of type string or an instance of URL', url);
  if (url.protocol !== 'file:')
    throw coded(TypeError, 'ERR_INVALID_URL_SCHEME', 'The URL must be of scheme file');
  if (options?.windows) return legacy.fileURLToPath(url, options);
  if (url.hostname !== '') {
    const message = 'File URL host must be "localhost" or empty on linux';
    throw coded(TypeError, 'ERR_INVALID_FILE_URL_HOST', message);
  }
  if (/%2f/i.test(url.pathname)) {
    const message = 'File URL path must not include encoded / characters';
    throw coded(TypeError, 'ERR_INVALID_FILE_URL_PATH', message);
  }
  return decodeURIComponent(url.pathname);
}
