// CommonJS modules, which is what most bundles of npm packages are.

import { host } from '../host.ts';
import { hasNodeBuiltIns } from '../node/globals.ts';
import { MODULE_PREFIX, noteFunctionFile } from '../stack.ts';
import { keys, SafeMap } from '../values/primordials.ts';

const { Function } = globalThis;

type Require = (specifier: string) => unknown;

/** Runs the module, the first time, and gives its exports. */
export type CommonJs = (require: Require) => unknown;

/** Nothing if the code is no function body, as that of an ES module is not. */
export function compileCommonJs(name: string, code: string): CommonJs | undefined {
  const file = `${MODULE_PREFIX}${name}`.replace(/[\s'"]/g, '_');
  const text = name.endsWith('.json')
    ? `module.exports = JSON.parse(${JSON.stringify(code)})`
    : code;
  const body = host.compile<(...args: unknown[]) => void>(
    Function,
    'module, exports, require',
    `${text}\n//# sourceURL=${file}`,
  );
  if (typeof body !== 'function') return undefined;
  // A run from before Node's built-ins must replay with the stacks that it saw.
  if (hasNodeBuiltIns()) noteFunctionFile(file);
  return runOnce(body);
}

/** `body` takes `module`, `exports` and `require`. */
export function runOnce(body: (...args: unknown[]) => void): CommonJs {
  let module: { exports: unknown } | undefined;
  return (require) => {
    if (module !== undefined) return module.exports;
    const running = (module = { exports: {} });
    try {
      body.call(running.exports, running, running.exports, require);
    } catch (thrown) {
      module = undefined;
      throw thrown;
    }
    return running.exports;
  };
}

/**
 * What `require` gives for an ES module. Node would take a package's CommonJS build if it has one,
 * whose exports are usually the default export. So the result can stand for that too.
 */
export function exportsOf(namespace: Record<string, unknown>): unknown {
  if (!('default' in namespace)) return namespace;
  const main = namespace.default;
  const members = Object.create(typeof main === 'object' ? main : null) as Record<string, unknown>;
  Object.defineProperty(members, '__esModule', { configurable: true, value: true });
  for (const name of keys(namespace))
    Object.defineProperty(members, name, { enumerable: true, get: () => namespace[name] });
  if (typeof main !== 'function') return members;
  return new Proxy(main, {
    get: (target, key): unknown => Reflect.get(key in members ? members : target, key),
  });
}

/**
 * An ES module with these exports, and with all of them as its default. Unless `asInNode`, exports
 * that were compiled from an ES module keep their own default, as bundlers have it.
 */
export function moduleOf(exports: unknown, asInNode = false): number {
  const members = Object(exports) as Record<string, unknown>;
  const names = members === exports && !Array.isArray(exports) ? keys(members) : [];
  const all = new SafeMap<string, unknown>();
  for (let i = 0; i < names.length; i++) {
    const name = names[i] as string;
    if (name !== 'default' && name.isWellFormed()) all.set(name, members[name]);
  }
  const hasOwnDefault = !asInNode && members.__esModule === true && 'default' in members;
  return host.wrapAsModule(all.set('default', hasOwnDefault ? members.default : exports));
}
