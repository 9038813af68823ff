// The global object of a task that runs one input after another.

import { deleteProperty, hasOwn } from '../values/primordials.ts';

type Globals = Record<string, unknown>;

const root = globalThis as Globals;

/** The names that a script has without the application's doing. */
export function namesOfBuiltIns(): Set<string> {
  const names = new Set<string>();
  let owner: object = root;
  for (; owner !== Object.prototype; owner = Object.getPrototypeOf(owner) as object) {
    for (const name of Object.getOwnPropertyNames(owner)) names.add(name);
  }
  for (const name of ['constructor', ...Object.keys(root)]) names.delete(name);
  names.add('input');
  return names;
}

/** Sets the next input's globals quickly, for a script that cannot change globals, and reads only `columns` of its row. */
export function updateGlobals(input: unknown, columns: string[]): void {
  root.input = input;
  for (let i = 0; i < columns.length; i++) {
    const name = columns[i] as string;
    if (hasOwn(input as object, name)) root[name] = (input as Globals)[name];
    else deleteProperty(root, name);
  }
}
