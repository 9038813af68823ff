// What the packages in libraries/ expect of a runtime and a script must not have. The bundler puts
// these in the place of the globals.

/** They ask whether a buffer is a shared one by reading these of it. */
export class SharedArrayBuffer {
  get byteLength(): never {
    throw new TypeError('It is not a SharedArrayBuffer');
  }
  get growable(): never {
    return this.byteLength;
  }
}

/**
 * Packages take these globals for a runtime's fast native code. Here, reading one loads a library,
 * or gives whatever the application has put under that name.
 */
const HIDDEN: PropertyKey[] = [
  'Buffer',
  'Temporal',
  'TextDecoder',
  'TextEncoder',
  'atob',
  'btoa',
  'global',
  'process',
  'require',
  'self',
];

const withoutHidden = /* @__PURE__ */ new Proxy(globalThis, {
  get: (root, key): unknown => (HIDDEN.includes(key) ? undefined : Reflect.get(root, key)),
  has: (root, key) => !HIDDEN.includes(key) && key in root,
});

export { withoutHidden as globalThis };
