// Web Crypto's CryptoKey, for secret keys only.

import { coded } from '../bytes/errors.ts';
import { showFields } from '../bytes/show.ts';
import { tag } from '../web/show.ts';

export interface KeyAlgorithm {
  name: string;
  length?: number;
  hash?: { name: string };
}

export interface Key {
  secret: Uint8Array;
  algorithm: KeyAlgorithm;
  extractable: boolean;
  usages: string[];
}

/** `shown` is the script's copy, which it may change without effect. */
const keys = new WeakMap<object, Key & { shown: Pick<Key, 'algorithm' | 'usages'> }>();

export function keyOf(value: unknown): NonNullable<ReturnType<typeof keys.get>> {
  const key = keys.get(value as object);
  if (key !== undefined) return key;
  const message = 'The key is not of type CryptoKey; use await crypto.subtle.importKey';
  throw coded(TypeError, 'ERR_INVALID_ARG_TYPE', message);
}

export class CryptoKey {
  constructor() {
    throw coded(TypeError, 'ERR_ILLEGAL_CONSTRUCTOR', 'Illegal constructor');
  }

  get type(): string {
    return 'secret';
  }
  get extractable(): boolean {
    return keyOf(this).extractable;
  }
  get algorithm(): KeyAlgorithm {
    return keyOf(this).shown.algorithm;
  }
  get usages(): string[] {
    return keyOf(this).shown.usages;
  }
}

tag({ CryptoKey });
kit.library('web').markUncloneable(CryptoKey);
showFields(CryptoKey, ({ type, extractable, algorithm, usages }) => ({
  type,
  extractable,
  algorithm,
  usages,
}));

export function createKey(key: Key): CryptoKey {
  const made = Object.create(CryptoKey.prototype) as CryptoKey;
  const { hash } = key.algorithm;
  const algorithm = { ...key.algorithm, ...(hash && { hash: { ...hash } }) };
  keys.set(made, { ...key, shown: { algorithm, usages: [...key.usages] } });
  return made;
}
