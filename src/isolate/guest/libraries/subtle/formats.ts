// How keys are made from bytes, and imported and exported.

import { wrongType, wrongValue } from '../bytes/errors.ts';
import { checkView, viewOf } from '../bytes/views.ts';
import {
  type Algorithm,
  algorithmsFor,
  hashIn,
  integerIn,
  normalize,
  operationError,
  USAGES,
} from './algorithms.ts';
import { createKey, type CryptoKey, type KeyAlgorithm, keyOf } from './key.ts';

type Jwk = Record<string, unknown>;

const AES_BITS = [128, 192, 256];
const FORMATS = ['raw', 'raw-secret', 'jwk'];
const OTHER_FORMATS = ['spki', 'pkcs8', 'raw-public', 'raw-seed'];

const dataError = (message: string): Error => kit.domException(message, 'DataError');

export const isDeriver = (name: string): boolean => algorithmsFor('deriveBits').includes(name);

/** How long a new key of the algorithm is, in bits. */
export function bitsOf(algorithm: Algorithm): number | undefined {
  if (isDeriver(algorithm.name)) return undefined;
  if (algorithm.name === 'HMAC' && algorithm.length === undefined)
    return hashIn(algorithm).hash.blockLen * 8;
  const bits = integerIn(algorithm, 'length');
  if (algorithm.name !== 'HMAC' && !AES_BITS.includes(bits))
    throw operationError('AES key length must be 128, 192, or 256 bits');
  if (bits === 0 || bits % 8 !== 0)
    throw operationError('The length of a key must be a multiple of 8, and not 0');
  return bits;
}

function checkUsages(name: string, given: unknown): string[] {
  if (typeof given !== 'object' || given === null || !(Symbol.iterator in given))
    throw wrongType('keyUsages', 'an instance of Array', given);
  const usages = Array.from(given as Iterable<unknown>, String);
  const unknown = usages.find((usage) => algorithmsFor(usage).length === 0);
  if (unknown !== undefined) throw wrongValue('keyUsages', unknown, 'has an unknown usage');
  const possible = USAGES[name] as string[];
  if (usages.length > 0 && usages.every((usage) => possible.includes(usage)))
    return possible.filter((usage) => usages.includes(usage));
  throw kit.domException(
    `The usages of a key for ${name} must be some of ${possible.join(', ')}`,
    'SyntaxError',
  );
}

function describe(algorithm: Algorithm, length: number): KeyAlgorithm {
  const { name } = algorithm;
  if (isDeriver(name)) return { name };
  if (name !== 'HMAC') {
    if (!AES_BITS.includes(length)) throw dataError('Invalid key length');
    return { name, length };
  }
  const hash = { name: hashIn(algorithm).name };
  if (length === 0) throw dataError('Zero-length key is not supported');
  if (algorithm.length !== undefined && integerIn(algorithm, 'length') !== length)
    throw dataError('Invalid key length');
  return { name, length, hash };
}

export function keyFrom(
  secret: Uint8Array,
  algorithm: Algorithm,
  extractable: unknown,
  given: unknown,
): CryptoKey {
  const usages = checkUsages(algorithm.name, given);
  if (extractable && isDeriver(algorithm.name))
    throw kit.domException(`${algorithm.name} keys are not extractable`, 'SyntaxError');
  return createKey({
    secret: secret.slice(),
    algorithm: describe(algorithm, secret.length * 8),
    extractable: Boolean(extractable),
    usages,
  });
}

/** Tells whether the format is JWK, and not raw bytes. */
export function isJwk(format: unknown): boolean {
  if (FORMATS.includes(String(format))) return format === 'jwk';
  if (!OTHER_FORMATS.includes(String(format)))
    throw wrongValue('format', format, "must be 'raw' or 'jwk'");
  const message = `There are only secret keys here, in the formats raw and jwk, and not ${String(format)}`;
  throw kit.domException(message, 'NotSupportedError');
}

/** The `alg` of a JWK, such as HS256 or A128GCM. */
const jwkName = ({ name, length, hash }: KeyAlgorithm): string =>
  hash ? hash.name.replace('SHA-', 'HS') : name.replace('AES-', `A${length}`);

function importJwk(
  jwk: Jwk,
  algorithm: Algorithm,
  extractable: unknown,
  usages: unknown,
): CryptoKey {
  if (isDeriver(algorithm.name))
    throw kit.domException(`A key for ${algorithm.name} must be raw`, 'NotSupportedError');
  if (jwk.kty !== 'oct' || typeof jwk.k !== 'string')
    throw dataError('Invalid JWK "kty" or "k" Parameter');
  const key = keyFrom(
    viewOf(kit.library('buffer').Buffer.from(jwk.k, 'base64url')) as Uint8Array,
    algorithm,
    extractable,
    usages,
  );
  const allowed = jwk.key_ops as string[] | undefined;
  if (jwk.use !== undefined && jwk.use !== (algorithm.name === 'HMAC' ? 'sig' : 'enc'))
    throw dataError('Invalid JWK "use" Parameter');
  if (allowed !== undefined && !key.usages.every((usage) => allowed.includes(usage)))
    throw dataError('Key operations and usage mismatch');
  if (jwk.ext === false && key.extractable)
    throw dataError('JWK "ext" Parameter and extractable mismatch');
  if (jwk.alg !== undefined && jwk.alg !== jwkName(key.algorithm))
    throw dataError('JWK "alg" does not match the requested algorithm');
  return key;
}

export function importKey(
  format: unknown,
  data: unknown,
  given: unknown,
  extractable: unknown,
  usages: unknown,
): CryptoKey {
  const algorithm = normalize(given, Object.keys(USAGES));
  if (!isJwk(format)) return keyFrom(checkView(data, 'keyData'), algorithm, extractable, usages);
  if (typeof data !== 'object' || data === null) throw wrongType('keyData', 'of type object', data);
  return importJwk(data as Jwk, algorithm, extractable, usages);
}

export function exportKey(format: unknown, key: unknown): ArrayBufferLike | Jwk {
  const { secret, algorithm, extractable, usages } = keyOf(key);
  if (isDeriver(algorithm.name))
    throw kit.domException(`${algorithm.name} key export is not supported`, 'NotSupportedError');
  if (!extractable) throw kit.domException('key is not extractable', 'InvalidAccessError');
  if (!isJwk(format)) return secret.slice().buffer;
  const k = secret.toBase64({ alphabet: 'base64url', omitPadding: true });
  return { key_ops: [...usages], ext: true, alg: jwkName(algorithm), kty: 'oct', k };
}
