// The legacy URL parser of Node. The package's own `parse`, `format` and `resolve` write a warning
// to the console, so only its class is used.

import { Url } from 'unenv/node/url';

import { coded, wrongValue } from '../bytes/errors.ts';
import { checkType } from '../util/checks.ts';

export { Url };

/** Node's order, which shows in logs and in JSON. */
const FIELDS = 'protocol slashes auth host port hostname hash search query pathname path href';

function inOrder(url: Url): Url {
  const fields = FIELDS.split(' ').map((key) => [key, Reflect.get(url, key) as unknown]);
  return Object.assign(Object.create(Url.prototype) as Url, Object.fromEntries(fields) as object);
}

const { parseHost } = Url.prototype;

/** The package would take an invalid port for a path, and encode a name without normalizing it. */
Url.prototype.parseHost = function () {
  parseHost.call(this);
  const { host, hostname } = this;
  if (!hostname || /^\[.*\]$/.test(hostname)) return;
  if (hostname.includes(':')) throw wrongValue('url', host, 'has an invalid port');
  if (!/[\x80-\uffff]/.test(hostname)) return;
  this.hostname = kit.library('idna').toASCII(hostname);
  if (!this.hostname || /[#/:?\\]/.test(this.hostname))
    throw coded(TypeError, 'ERR_INVALID_URL', 'Invalid URL');
};

Url.prototype.resolve = function (to) {
  return this.resolveObject(parse(to, false, true)).format();
};

export function parse(url: string | Url, parseQuery?: boolean, slashesDenoteHost?: boolean): Url {
  if (url instanceof Url) return url;
  checkType(url, 'url', 'string');
  return inOrder(new Url().parse(url, parseQuery, slashesDenoteHost));
}

export function resolveObject(from: string | Url, to: string | Url): string | Url {
  return from ? inOrder(parse(from, false, true).resolveObject(parse(to, false, true))) : to;
}

export function resolve(from: string | Url, to: string | Url): string {
  return parse(from, false, true).resolve(to);
}
