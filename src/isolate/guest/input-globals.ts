// The globals that a script gets for one input, and their removal before the next input of a shared
// task.

import { fromText, toText } from './codec.ts';
import type { Setup } from './host.ts';
import { scriptName } from './namespaces.ts';
import { sleep } from './timers.ts';
import {
  define,
  deleteProperty,
  hasOwn,
  indexOf,
  keys,
  SafeMap,
  uncurry,
} from './values/primordials.ts';

type Globals = Record<string, unknown>;

const root = globalThis as Globals;
const isEnumerable = uncurry(Object.prototype.propertyIsEnumerable);

/**
 * The built-ins are not enumerable, and all that the application or a script adds is. A column may
 * replace `sleep`, as a global may.
 */
const isBuiltIn = (name: string): boolean =>
  name === 'input' || (name !== 'sleep' && name in root && !isEnumerable(root, name));

/** Gives the input with objects of its own, so that a change to a column leaves `input` as it is. */
export function separateCopy(input: Globals): Globals {
  let copy: Globals | undefined;
  const names = keys(input);
  for (let i = 0; i < names.length; i++) {
    const name = names[i] as string;
    const value = input[name];
    if (typeof value === 'object' && value !== null)
      define((copy ??= { ...input }), name, fromText(toText(value, name)));
  }
  return copy ?? input;
}

/** The members of an input that can become globals without hiding a built-in. */
export function columnsOf(given: Globals): Globals {
  const input = separateCopy(given);
  const columns: Globals = {};
  const names = keys(input);
  for (let i = 0; i < names.length; i++) {
    const name = names[i] as string;
    if (!isBuiltIn(name)) columns[name] = input[name];
  }
  return columns;
}

/** Gives a test of whether the source may mention a member of an input that cannot be a global. */
export function contestFinder({ functions }: Setup, source: string): (input: Globals) => boolean {
  const roots = new SafeMap<unknown, true>();
  for (const name of functions) roots.set(scriptName(name).split('.')[0], true);
  return (input) => {
    const names = keys(input);
    for (let i = 0; i < names.length; i++) {
      const name = names[i] as string;
      if ((roots.has(name) || isBuiltIn(name)) && indexOf(source, name) >= 0) return true;
    }
    return false;
  };
}

export function setGlobals(globals: Globals): void {
  const names = keys(globals);
  for (let i = 0; i < names.length; i++) {
    const name = names[i] as string;
    // Assigning takes half the time, and says if it did not work.
    if (hasOwn(root, name) && name !== 'sleep') root[name] = globals[name];
    else define(root, name, globals[name]);
  }
}

/** Also removes any other global that an earlier input has left. Gives false if it cannot. */
export function replaceGlobals(globals: Globals): boolean {
  try {
    for (const name in root) {
      if (!hasOwn(globals, name) && !deleteProperty(root, name)) return false;
    }
    if (root.sleep !== sleep) define(root, 'sleep', sleep, false);
    setGlobals(globals);
    return true;
  } catch {
    return false;
  }
}
