// The global object of a session. Its enumerable properties are the session's variables, apart from
// the globals that the run under way was given. The built-ins are not enumerable.

import type { Declared } from '../source/variables.ts';
import {
  define,
  defineProperty,
  deleteProperty,
  descriptorOf,
  hasOwn,
  keys,
  list,
  type List,
  SafeMap,
  TypeError,
} from '../values/primordials.ts';

const { getOwnPropertyDescriptor, ownKeys } = Reflect;
const redefine = Reflect.defineProperty;
const { is, isExtensible, prototype: PLAIN } = Object;
const { ReferenceError } = globalThis;

type Globals = Record<string, unknown>;

const root = globalThis as Globals;

/** The variables that the globals of the run under way hide. */
const hidden = new SafeMap<string, PropertyDescriptor>();

/** It repeats two fields of the descriptor, which has no prototype and is slow to read. */
interface BuiltIn {
  name: string;
  descriptor: PropertyDescriptor;
  value: unknown;
  get: unknown;
}

const builtIns = new SafeMap<string, true>();
const originals: BuiltIn[] = [];
let given: Globals = {};
let hasScript = false;
/** The names that the script has declared, and has not given a value yet. */
let unset: List<string> = list();
/** The getter of each imported variable, which runs none of a script's code. */
const importGetters = new WeakSet<object>();

/** Once, in the zygote. */
export function noteBuiltIns(): void {
  for (const name of ownKeys(root)) {
    if (typeof name !== 'string') continue;
    const descriptor = descriptorOf(root, name) as PropertyDescriptor;
    builtIns.set(name, true);
    originals.push({ name, descriptor, value: descriptor.value, get: descriptor.get });
  }
}

/** Takes back all that was meant for the last script only. It runs none of a script's code. */
export function endScript(): void {
  if (!hasScript) return;
  hasScript = false;
  const names = keys(given);
  for (let i = 0; i < names.length; i++) {
    const variable = hidden.get(names[i] as string);
    if (variable) redefine(root, names[i] as string, variable);
    else deleteProperty(root, names[i] as string);
  }
  hidden.clear();
  given = {};
  for (let i = 0; i < unset.length; i++) {
    if (descriptorOf(root, unset[i] as string)?.enumerable === false)
      deleteProperty(root, unset[i] as string);
  }
  unset = list();
  for (let i = 0; i < originals.length; i++) {
    const { name, descriptor, value, get } = originals[i] as BuiltIn;
    const current = getOwnPropertyDescriptor(root, name);
    const isData = current !== undefined && hasOwn(current, 'value');
    const isAsItWas = get ? !isData && current?.get === get : isData && is(current.value, value);
    if (!isAsItWas) redefine(root, name, descriptor);
  }
}

export function giveGlobals(globals: Globals): void {
  if (!isExtensible(root))
    throw new TypeError(
      'An earlier script has frozen globalThis, so no script can run until the session is reset',
    );
  hasScript = true;
  given = globals;
  const names = keys(globals);
  for (let i = 0; i < names.length; i++) {
    const name = names[i] as string;
    const variable = builtIns.has(name) ? undefined : descriptorOf(root, name);
    if (variable) hidden.set(name, variable);
    define(root, name, globals[name]);
  }
}

/** What the run was given under this name, if anything. */
export const givenAs = (name: string): unknown => (hasOwn(given, name) ? given[name] : undefined);

export const isHidden = (name: string): boolean => hidden.has(name);

/** Our parsers take it that objects inherit no enumerable property, which a script can have added. */
export function withPlainObjects<T>(work: () => T): T {
  const added = keys(PLAIN).map((name) => [name, descriptorOf(PLAIN, name)] as const);
  for (const [name] of added) deleteProperty(PLAIN, name);
  try {
    return work();
  } finally {
    for (const [name, descriptor] of added) redefine(PLAIN, name, descriptor as PropertyDescriptor);
  }
}

/** Whether a declaration of this name lasts for its own script only. */
export function isTaken(name: string): boolean {
  return builtIns.has(name) || hasOwn(given, name);
}

export function isVariable(name: string): boolean {
  return !isTaken(name) && descriptorOf(root, name)?.enumerable === true;
}

export function variableNames(): string[] {
  return keys(root).filter((name) => !isTaken(name));
}

/** Gives nothing where reading the variable would run a script's getter. */
export function peek(name: string): { value: unknown } | undefined {
  const descriptor = descriptorOf(root, name);
  if (descriptor?.get === undefined) return { value: descriptor?.value };
  return importGetters.has(descriptor.get) ? { value: root[name] } : undefined;
}

/** Defines a variable that becomes an ordinary one when it is assigned. */
function defineUntilSet(name: string, get: () => unknown, enumerable: boolean): void {
  const set = (value: unknown): void => define(root, name, value);
  const descriptor = { __proto__: null, get, set, enumerable, configurable: true };
  defineProperty(root, name, descriptor);
}

export function defineImport(name: string, get: () => unknown): void {
  importGetters.add(get);
  defineUntilSet(name, get, true);
}

export function defineVariable(name: string, value: unknown): void {
  define(root, name, value);
}

/** A variable that the session has already keeps its value until the new declaration runs. */
export function declare(
  { lexical, vars, blankVars, strict, imports }: Declared,
  source: string,
): void {
  for (const name of vars) if (!hasOwn(root, name)) define(root, name, undefined);
  for (const name of blankVars) if (!isTaken(name)) define(root, name, undefined);
  // In sloppy code, the assignment itself creates the global.
  if (!strict && imports.length === 0) return;
  // A getter cannot tell `a` from `globalThis.a`, which must not throw.
  const mayProbe = source.includes('globalThis');
  for (const name of lexical) {
    if (hasOwn(root, name)) continue;
    unset[unset.length] = name;
    const get = (): undefined => {
      if (!mayProbe) throw new ReferenceError(`Cannot access '${name}' before initialization`);
    };
    defineUntilSet(name, get, false);
  }
}
