// Node's `querystring`.

import * as raw from 'unenv/node/querystring';

import { name } from './web/show.ts';

/** Keeps a stray `%`. The package's own function would need the global `Buffer` for that. */
function unescape(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    const decoder = new (kit.library('text').TextDecoder)('utf-8', { ignoreBOM: true });
    return text.replace(/(?:%[\da-f]{2})+/gi, (run) =>
      decoder.decode(Uint8Array.fromHex(run.replaceAll('%', ''))),
    );
  }
}

const parse: typeof raw.parse = (text, separator, equals, options) => {
  const chosen = options?.decodeURIComponent;
  const decode = typeof chosen === 'function' ? chosen : querystring.unescape;
  return raw.parse(text, separator, equals, {
    maxKeys: options?.maxKeys,
    decodeURIComponent(part) {
      try {
        return decode(part);
      } catch {
        return unescape(part);
      }
    },
  });
};

const stringify: typeof raw.stringify = (object, separator, equals, options) =>
  raw.stringify(object, separator, equals, {
    encodeURIComponent: options?.encodeURIComponent ?? querystring.escape,
  });

name({ unescape, parse, stringify });

/** As in Node, a script may replace `escape` and `unescape`, and the other functions then use them. */
const querystring = {
  unescape,
  escape: raw.escape,
  stringify,
  encode: stringify,
  parse,
  decode: parse,
};

export const modules = { querystring };

export function exercise(): void {
  parse(stringify({ a: [1, 'b c'] }));
}
