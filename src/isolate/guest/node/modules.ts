// The built-in modules of Node that scripts have. None of them reaches outside the task.

import { type Libraries, library } from '../library.ts';

/** Each of these libraries exports `modules`, an object with the exports of each of its modules. */
export const MODULE_LIBRARIES: Record<string, keyof Libraries> = {
  assert: 'assert',
  'assert/strict': 'assert',
  buffer: 'buffer',
  crypto: 'node_crypto',
  events: 'events',
  path: 'path',
  'path/posix': 'path',
  querystring: 'querystring',
  'stream/web': 'text_streams',
  string_decoder: 'buffer',
  timers: 'timers',
  'timers/promises': 'timers',
  url: 'node_url',
  util: 'util',
  'util/types': 'util',
  zlib: 'zlib',
};

/** Gives what loads the module, or nothing if the sandbox has no such module. */
export function nodeModule(specifier: string): (() => unknown) | undefined {
  const name = specifier.replace(/^node:/, '');
  if (!Object.hasOwn(MODULE_LIBRARIES, name)) return undefined;
  const from = MODULE_LIBRARIES[name] as keyof Libraries;
  return () => (library(from) as { modules: Record<string, unknown> }).modules[name];
}
