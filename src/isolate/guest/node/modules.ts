// Loads a built-in module of Node.

import { type Libraries, library } from '../library.ts';
import { MODULE_LIBRARIES, nodeModuleName } from './module-names.ts';

/** Gives what loads the module, or nothing if the sandbox has no such module. */
export function nodeModule(specifier: string): (() => unknown) | undefined {
  const name = nodeModuleName(specifier);
  if (name === undefined) return undefined;
  const from = MODULE_LIBRARIES[name] as keyof Libraries;
  return () => (library(from) as { modules: Record<string, unknown> }).modules[name];
}
