// The built-in modules of Node that scripts have. None of them reaches outside the task.

import type { Libraries } from '../library.ts';

/** Each of these libraries exports `modules`, an object with the exports of each of its modules. */
export const MODULE_LIBRARIES: Record<string, keyof Libraries> = {
  assert: 'assert',
  'assert/strict': 'assert',
  buffer: 'buffer',
  crypto: 'node_crypto',
  events: 'events',
  path: 'path',
  'path/posix': 'path',
  'path/win32': 'path',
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

/** Gives the name without `node:`, or nothing if the sandbox has no such module. */
export function nodeModuleName(specifier: string): string | undefined {
  const name = specifier.replace(/^node:/, '');
  return Object.hasOwn(MODULE_LIBRARIES, name) ? name : undefined;
}
