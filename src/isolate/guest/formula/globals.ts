// The global object of a task that runs one input after another.

import { define, deleteProperty, hasOwn } from '../values/primordials.ts';
import { tools } from './lent.ts';

type Globals = Record<string, unknown>;

const root = globalThis as Globals;
const { sleep } = root;

/** The names that a script has without the application's doing. Call it before any input runs. */
export function namesOfBuiltIns(): Set<string> {
  const names = new Set(['input']);
  let owner: object = root;
  for (; owner !== Object.prototype; owner = Object.getPrototypeOf(owner) as object) {
    for (const name of Object.getOwnPropertyNames(owner)) names.add(name);
  }
  names.delete('constructor');
  return names;
}

/**
 * Sets these globals, and removes any other that an earlier input has left: the built-ins are the
 * ones that are not enumerable. Gives false if an earlier input has made that impossible.
 */
export function replaceGlobals(globals: Globals): boolean {
  try {
    for (const name in root) {
      if (!hasOwn(globals, name) && !deleteProperty(root, name)) return false;
    }
    if (root.sleep !== sleep) define(root, 'sleep', sleep, false);
    tools.setGlobals(globals);
    return true;
  } catch {
    return false;
  }
}

/** A quicker way, for a script that cannot change globals, and reads only `columns` of its row. */
export function updateGlobals(input: unknown, columns: string[]): void {
  root.input = input;
  for (let i = 0; i < columns.length; i++) {
    const name = columns[i] as string;
    if (hasOwn(input as object, name)) root[name] = (input as Globals)[name];
    else deleteProperty(root, name);
  }
}
