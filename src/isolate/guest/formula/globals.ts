// The global object of a task that runs one input after another.

import { deleteProperty, hasOwn } from '../values/primordials.ts';
import { tools } from './lent.ts';

type Globals = Record<string, unknown>;

/** The names that a script has without the application's doing. */
export function namesOfBuiltIns(): Set<string> {
  const { root } = tools;
  const names = new Set<string>();
  let owner: object = root;
  for (; owner !== Object.prototype; owner = Object.getPrototypeOf(owner) as object) {
    for (const name of Object.getOwnPropertyNames(owner)) names.add(name);
  }
  for (const name of ['constructor', ...Object.keys(root)]) names.delete(name);
  names.add('input');
  return names;
}

/** Sets the next input's globals quickly, for a script that cannot change globals. */
export function updateGlobals(input: unknown, columns: Globals, previous: Globals): void {
  const { root } = tools;
  root.input = input;
  for (const name in previous) if (!hasOwn(columns, name)) deleteProperty(root, name);
  for (const name in columns) root[name] = columns[name];
}
