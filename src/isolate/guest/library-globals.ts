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
