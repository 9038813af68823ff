// Node's `util/types`. Wherever the language allows it, a test asks what a value is, and not what
// its prototype or its tag claims.

import { name } from '../web/show.ts';

type Test = (value: unknown) => boolean;

export const isObject = (value: unknown): value is object =>
  typeof value === 'object' && value !== null;

export const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

/** A built-in method or getter throws unless its receiver is of the right kind. */
function accepts(prototype: object, key: string): Test {
  const { get, value: method } = Object.getOwnPropertyDescriptor(prototype, key) as {
    get?: () => unknown;
    value?: () => unknown;
  };
  return (value) => {
    if (!isObject(value) || value === prototype) return false;
    try {
      (get ?? method)?.call(value);
      return true;
    } catch {
      return false;
    }
  };
}

/** For the kinds that no method can test without changing the value. */
const tagged =
  (type: 'function' | 'object', ...tags: string[]): Test =>
  (value) =>
    typeof value === type &&
    !kit.isProxy(value) &&
    tags.includes(tagOf(value)) &&
    !Object.hasOwn(value as object, Symbol.toStringTag);

const typedArrayName = (value: unknown): unknown =>
  Reflect.get(Object.getPrototypeOf(Int8Array.prototype) as object, Symbol.toStringTag, value);

const typedArrays = Object.fromEntries(
  'Uint8 Uint8Clamped Uint16 Uint32 Int8 Int16 Int32 Float16 Float32 Float64 BigInt64 BigUint64'
    .split(' ')
    .map((kind) => [
      `is${kind}Array`,
      (value: unknown) => typedArrayName(value) === `${kind}Array`,
    ]),
);

const boxes = {
  isBigIntObject: accepts(BigInt.prototype, 'valueOf'),
  isBooleanObject: accepts(Boolean.prototype, 'valueOf'),
  isNumberObject: accepts(Number.prototype, 'valueOf'),
  isStringObject: accepts(String.prototype, 'valueOf'),
  isSymbolObject: accepts(Symbol.prototype, 'valueOf'),
};

export const types = {
  ...typedArrays,
  ...boxes,
  isAnyArrayBuffer: accepts(ArrayBuffer.prototype, 'byteLength'),
  isArgumentsObject: tagged('object', 'Arguments'),
  isArrayBuffer: accepts(ArrayBuffer.prototype, 'byteLength'),
  isArrayBufferView: (value: unknown): boolean => ArrayBuffer.isView(value),
  isAsyncFunction: tagged('function', 'AsyncFunction', 'AsyncGeneratorFunction'),
  isBoxedPrimitive: (value: unknown): boolean => Object.values(boxes).some((test) => test(value)),
  isCryptoKey: tagged('object', 'CryptoKey'),
  isDataView: accepts(DataView.prototype, 'buffer'),
  isDate: accepts(Date.prototype, 'getTime'),
  isGeneratorFunction: tagged('function', 'GeneratorFunction', 'AsyncGeneratorFunction'),
  isGeneratorObject: tagged('object', 'Generator', 'AsyncGenerator'),
  isKeyObject: tagged('object', 'KeyObject'),
  isMap: accepts(Map.prototype, 'size'),
  isMapIterator: tagged('object', 'Map Iterator'),
  isModuleNamespaceObject: (value: unknown): boolean =>
    tagOf(value) === 'Module' && Object.getPrototypeOf(value) === null,
  isNativeError: (value: unknown): boolean => Error.isError(value),
  isPromise: (value: unknown): boolean => kit.isPromise(value),
  isProxy: (value: unknown): boolean => kit.isProxy(value),
  isRegExp: accepts(RegExp.prototype, 'source'),
  isSet: accepts(Set.prototype, 'size'),
  isSetIterator: tagged('object', 'Set Iterator'),
  isTypedArray: (value: unknown): boolean => typedArrayName(value) !== undefined,
  isWeakMap: accepts(WeakMap.prototype, 'has'),
  isWeakSet: accepts(WeakSet.prototype, 'has'),
  // A script can have no value of these two kinds.
  isExternal: (): boolean => false,
  isSharedArrayBuffer: (): boolean => false,
};

name(types);
