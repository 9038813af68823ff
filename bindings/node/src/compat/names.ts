// The application's functions, with that package's checks on their names.

import type { HostFunctions } from './types.ts';

const NAME = /^[A-Za-z_$][\w$]*$/;
const SPECIAL = /^(?:__run.*|__proto__|constructor|prototype|then)$/;
const GLOBALS = new Set(
  `AggregateError Array ArrayBuffer Atomics BigInt BigInt64Array BigUint64Array Boolean DataView Date Error EvalError
   FinalizationRegistry Float16Array Float32Array Float64Array Function Infinity Int16Array Int32Array Int8Array
   InternalError Intl Iterator JSON Map Math NaN Number Object Promise Proxy RangeError ReferenceError Reflect RegExp Set
   SharedArrayBuffer String Symbol SyntaxError TypeError URIError Uint16Array Uint32Array Uint8Array Uint8ClampedArray
   WeakMap WeakRef WeakSet WebAssembly console crypto decodeURI decodeURIComponent encodeURI encodeURIComponent escape
   eval globalThis isFinite isNaN parseFloat parseInt performance undefined unescape`.split(/\s+/),
);

export interface Table {
  namespaces: string[];
  /** By their full names. */
  functions: Map<string, (...args: unknown[]) => unknown>;
}

function membersOf(owner: object, describe: (name: string) => string): [string, unknown][] {
  return Object.getOwnPropertyNames(owner).map((name) => {
    if (!Object.prototype.propertyIsEnumerable.call(owner, name))
      throw new TypeError(`${describe(name)} must be enumerable.`);
    return [name, Reflect.get(owner, name)];
  });
}

/** Only own properties count. */
export function tableOf(groups: HostFunctions | undefined): Table {
  const table: Table = { namespaces: [], functions: new Map() };
  for (const [space, group] of membersOf(
    groups ?? {},
    (name) => `Host function namespace "${name}"`,
  )) {
    if (!NAME.test(space)) throw new TypeError(`Invalid host function namespace: ${space}`);
    if (SPECIAL.test(space) || GLOBALS.has(space))
      throw new TypeError(`Reserved host function namespace: ${space}`);
    if (typeof group !== 'object' || group === null || Array.isArray(group))
      throw new TypeError(`Host function namespace "${space}" must be an object.`);
    table.namespaces.push(space);
    for (const [name, member] of membersOf(group, (key) => `Host function "${space}.${key}"`)) {
      if (!NAME.test(name) || SPECIAL.test(name))
        throw new TypeError(`Invalid host function name: ${space}.${name}`);
      if (typeof member !== 'function')
        throw new TypeError(`Host function "${space}.${name}" must be a function.`);
      table.functions.set(`${space}.${name}`, member as () => unknown);
    }
  }
  return table;
}
