// Node's functions that derive keys. Each checks its arguments, and gives the function that does the
// work, because Node throws for a bad argument even if there is a callback.

import { hkdf } from '@noble/hashes/hkdf.js';
import { pbkdf2 } from '@noble/hashes/pbkdf2.js';
import { scrypt } from '@noble/hashes/scrypt.js';

import { checkInteger, coded } from '../bytes/errors.ts';
import { asBuffer, bytesFrom, callBack } from '../bytes/node.ts';
import { checkDigest } from './hashes.ts';
import { keyBytes } from './secret-key.ts';

type Prepare = (...args: unknown[]) => () => unknown;

const MAX_INT = 2 ** 31 - 1;

const preparePbkdf2: Prepare = (password, salt, iterations, length, digest) => {
  const hash = checkDigest(digest);
  const inputs = [bytesFrom(password, 'password'), bytesFrom(salt, 'salt')] as const;
  const c = checkInteger(iterations, 'iterations', 1, MAX_INT);
  const dkLen = checkInteger(length, 'keylen', 0, MAX_INT);
  return () => asBuffer(dkLen > 0 ? pbkdf2(hash, ...inputs, { c, dkLen }) : new Uint8Array());
};

const prepareScrypt: Prepare = (password, salt, length, given) => {
  const inputs = [bytesFrom(password, 'password'), bytesFrom(salt, 'salt')] as const;
  const dkLen = checkInteger(length, 'keylen', 0, MAX_INT);
  const options = (given ?? {}) as Record<string, unknown>;
  const option = (key: string, alias: string, usual: number): number => {
    if (key !== alias && options[key] !== undefined && options[alias] !== undefined) {
      const message = `Option "${key}" cannot be used in combination with option "${alias}"`;
      throw coded(TypeError, 'ERR_INCOMPATIBLE_OPTION_PAIR', message);
    }
    return checkInteger(options[key] ?? options[alias] ?? 0, key) || usual;
  };
  const N = option('N', 'cost', 16_384);
  const r = option('r', 'blockSize', 8);
  const p = option('p', 'parallelization', 1);
  const maxmem = option('maxmem', 'maxmem', 2 ** 25);
  if (N < 2 || !Number.isInteger(Math.log2(N)) || 128 * r * (N + p + 2) > maxmem) {
    const message =
      'Invalid scrypt params: N must be a power of 2, and 128 * N * r less than maxmem';
    throw coded(RangeError, 'ERR_CRYPTO_INVALID_SCRYPT_PARAMS', message);
  }
  return () =>
    asBuffer(dkLen > 0 ? scrypt(...inputs, { N, r, p, dkLen, maxmem }) : new Uint8Array());
};

const prepareHkdf: Prepare = (digest, key, salt, info, length) => {
  const hash = checkDigest(digest);
  const inputs = [keyBytes(key, 'ikm'), bytesFrom(salt, 'salt'), bytesFrom(info, 'info')] as const;
  const size = checkInteger(length, 'length');
  if (size > 255 * hash.outputLen)
    throw coded(RangeError, 'ERR_CRYPTO_INVALID_KEYLEN', 'Invalid key length');
  return () => hkdf(hash, ...inputs, size).slice().buffer;
};

export const derivers: Record<string, (...args: unknown[]) => unknown> = {};
const ALL = { hkdf: prepareHkdf, pbkdf2: preparePbkdf2, scrypt: prepareScrypt };
for (const [name, prepare] of Object.entries(ALL)) {
  derivers[`${name}Sync`] = (...args) => prepare(...args)();
  derivers[name] = (...args) => callBack(args.pop(), prepare(...args));
}
