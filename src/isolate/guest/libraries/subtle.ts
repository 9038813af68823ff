// The methods of `crypto.subtle` that use keys. crypto.ts offers them, and makes them asynchronous.

import { equalBytes } from '@noble/ciphers/utils.js';
import { hmac } from '@noble/hashes/hmac.js';

import { bytesFrom } from './bytes/node.ts';
import { checkView } from './bytes/views.ts';
import { type Algorithm, algorithmsFor, hashIn, normalize, USAGES } from './subtle/algorithms.ts';
import { bitsOf, exportKey, importKey, isJwk, keyFrom } from './subtle/formats.ts';
import { CryptoKey, keyOf } from './subtle/key.ts';
import { crypt, derive } from './subtle/operations.ts';

export * as aes from './crypto/aes.ts';
export { CryptoKey };

export const secretOf = (key: unknown): Uint8Array => keyOf(key).secret;

/** Throws unless the key is meant for this algorithm and this usage. */
function use(usage: string, given: unknown, key: unknown): [Algorithm, secret: Uint8Array] {
  const algorithm = normalize(given, algorithmsFor(usage));
  const { algorithm: own, usages, secret } = keyOf(key);
  if (own.name === algorithm.name && usages.includes(usage)) return [algorithm, secret];
  throw kit.domException(
    `Unable to use this key to ${usage} with ${algorithm.name}: it is for ${own.name}, with the usages ${usages.join(', ')}`,
    'InvalidAccessError',
  );
}

function signature(usage: string, algorithm: unknown, key: unknown, data: unknown): Uint8Array {
  const [, secret] = use(usage, algorithm, key);
  return hmac(hashIn(keyOf(key).algorithm).hash, secret, checkView(data, 'data'));
}

function parseJwk(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(kit.library('buffer').UTF8.toText(bytes));
  } catch {
    throw kit.domException('Invalid wrapped JWK key', 'DataError');
  }
}

const own = (bytes: Uint8Array): ArrayBufferLike => bytes.slice().buffer;

export const methods = {
  importKey,
  exportKey,
  sign: (algorithm, key, data) => own(signature('sign', algorithm, key, data)),
  verify: (algorithm, key, given, data) =>
    equalBytes(signature('verify', algorithm, key, data), checkView(given, 'signature')),
  encrypt: (algorithm, key, data) =>
    own(crypt('encrypt', ...use('encrypt', algorithm, key), checkView(data, 'data'))),
  decrypt: (algorithm, key, data) =>
    own(crypt('decrypt', ...use('decrypt', algorithm, key), checkView(data, 'data'))),
  deriveBits: (algorithm, key, bits) => own(derive(...use('deriveBits', algorithm, key), bits)),

  generateKey(given, extractable, usages) {
    const algorithm = normalize(given, algorithmsFor('sign', 'wrapKey'));
    const secret = kit.library('crypto').randomBytes((bitsOf(algorithm) as number) / 8);
    return keyFrom(secret, algorithm, extractable, usages);
  },

  deriveKey(algorithm, key, given, extractable, usages) {
    const wanted = normalize(given, Object.keys(USAGES));
    const secret = derive(...use('deriveKey', algorithm, key), bitsOf(wanted));
    return keyFrom(secret, wanted, extractable, usages);
  },

  wrapKey(format, key, wrappingKey, given) {
    const [algorithm, secret] = use('wrapKey', given, wrappingKey);
    let exported: unknown = exportKey(format, key);
    if (isJwk(format)) {
      // AES-KW takes only multiples of 8 bytes.
      const text = JSON.stringify(exported);
      exported = algorithm.name === 'AES-KW' ? text.padEnd(Math.ceil(text.length / 8) * 8) : text;
    }
    return own(crypt('encrypt', algorithm, secret, bytesFrom(exported, 'key')));
  },

  unwrapKey(format, wrapped, key, algorithm, wanted, extractable, usages) {
    const bytes = crypt(
      'decrypt',
      ...use('unwrapKey', algorithm, key),
      checkView(wrapped, 'wrappedKey'),
    );
    return importKey(format, isJwk(format) ? parseJwk(bytes) : bytes, wanted, extractable, usages);
  },
} satisfies Record<string, (...args: unknown[]) => unknown>;

export function exercise(): void {
  const bytes = new Uint8Array(32);
  const signer = importKey('raw', bytes, { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']);
  methods.sign('HMAC', signer, bytes);
  const password = importKey('raw', bytes, 'PBKDF2', false, ['deriveKey']);
  const how = { name: 'PBKDF2', hash: 'SHA-256', salt: bytes, iterations: 2 };
  const cipher = { name: 'AES-GCM', length: 256, iv: bytes.subarray(0, 12) };
  const key = methods.deriveKey(how, password, cipher, false, ['encrypt', 'decrypt']);
  methods.decrypt(cipher, key, methods.encrypt(cipher, key, bytes));
}
