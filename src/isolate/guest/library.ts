// Loads a file of libraries/ when it is first needed.

import { host } from './host.ts';
import type { Kit } from './kit.ts';
import { SafeMap } from './values/primordials.ts';

export interface Libraries {
  assert: typeof import('./libraries/assert.ts');
  buffer: typeof import('./libraries/buffer.ts');
  check: typeof import('./libraries/check.ts');
  compression: typeof import('./libraries/compression.ts');
  crypto: typeof import('./libraries/crypto.ts');
  events: typeof import('./libraries/events.ts');
  fetch: typeof import('./libraries/fetch.ts');
  forms: typeof import('./libraries/forms.ts');
  formula: typeof import('./libraries/formula.ts');
  idna: typeof import('./libraries/idna.ts');
  node_crypto: typeof import('./libraries/node_crypto.ts');
  node_url: typeof import('./libraries/node_url.ts');
  path: typeof import('./libraries/path.ts');
  querystring: typeof import('./libraries/querystring.ts');
  streams: typeof import('./libraries/streams.ts');
  subtle: typeof import('./libraries/subtle.ts');
  temporal: typeof import('./libraries/temporal.ts');
  text: typeof import('./libraries/text.ts');
  text_streams: typeof import('./libraries/text_streams.ts');
  timers: typeof import('./libraries/timers.ts');
  typescript: typeof import('./libraries/typescript.ts');
  url: typeof import('./libraries/url.ts');
  util: typeof import('./libraries/util.ts');
  web: typeof import('./libraries/web.ts');
  zlib: typeof import('./libraries/zlib.ts');
  /** The same text with a code cache of its own, so that a run loads none of the checker's code. */
  typescript_for_check: Libraries['typescript'];
}

const loaded = new SafeMap<string, unknown>();
let lent: Kit;

export function setKit(kit: Kit): void {
  lent = kit;
}

/** Loading runs beside the script, which can tell. So each run loads for itself; only the compiled code is kept. */
export function forgetLibraries(): void {
  loaded.clear();
}

/** To a library that asks for itself while it loads, it has no exports. */
export function library<Name extends keyof Libraries>(name: Name): Libraries[Name] {
  if (!loaded.has(name)) {
    let exports: unknown;
    loaded.set(name, {});
    try {
      exports = host.library(name)(lent);
    } finally {
      if (exports === undefined) loaded.delete(name);
      else loaded.set(name, exports);
    }
  }
  return loaded.get(name) as Libraries[Name];
}
