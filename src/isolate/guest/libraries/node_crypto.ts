// The module `crypto`, without public keys.

import { equalBytes } from '@noble/ciphers/utils.js';

import { coded, unavailable } from './bytes/errors.ts';
import { checkView } from './bytes/views.ts';
import { type Arguments, Cipheriv, Decipheriv, getCiphers } from './crypto/ciphers.ts';
import { derivers } from './crypto/derive.ts';
import { getHashes, Hash, hash, Hmac } from './crypto/hashes.ts';
import * as random from './crypto/random.ts';
import { createSecretKey, KeyObject } from './crypto/secret-key.ts';

function timingSafeEqual(a: unknown, b: unknown): boolean {
  const [first, second] = [checkView(a, 'buf1'), checkView(b, 'buf2')];
  if (first.length === second.length) return equalBytes(first, second);
  const message = 'Input buffers must have the same byte length';
  throw coded(RangeError, 'ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH', message);
}

const crypto = {
  Cipheriv,
  Decipheriv,
  Hash,
  Hmac,
  KeyObject,
  createCipheriv: (...args: Arguments): Cipheriv => new Cipheriv(...args),
  createDecipheriv: (...args: Arguments): Decipheriv => new Decipheriv(...args),
  createHash: (...args: ConstructorParameters<typeof Hash>): Hash => new Hash(...args),
  createHmac: (...args: ConstructorParameters<typeof Hmac>): Hmac => new Hmac(...args),
  createSecretKey,
  getCiphers,
  getHashes,
  hash,
  timingSafeEqual,
  ...derivers,
  ...random,
  ...unavailable(
    'crypto',
    `argon2 argon2Sync checkPrime checkPrimeSync createDiffieHellman createDiffieHellmanGroup createECDH
     createMac createPrivateKey createPublicKey createSign createVerify decapsulate diffieHellman
     encapsulate generateKey generateKeyPair generateKeyPairSync generateKeySync generatePrime
     generatePrimeSync getCipherInfo getCurves getDiffieHellman privateDecrypt privateEncrypt
     publicDecrypt publicEncrypt randomUUIDv7 sign verify Certificate DiffieHellman ECDH Sign Verify
     X509Certificate`,
    'There are no public keys here. There are createHash, createHmac, createCipheriv and createDecipheriv for AES, pbkdf2, scrypt, hkdf, randomBytes, randomInt, randomUUID and timingSafeEqual.',
  ),
  get subtle(): object {
    return kit.library('crypto').crypto.subtle;
  },
  get webcrypto(): object {
    return kit.library('crypto').crypto;
  },
};

export const modules = { crypto };

export function exercise(): void {
  for (const algorithm of ['md5', 'sha1', 'sha256', 'sha512'])
    crypto.createHmac(algorithm, 'key').update(hash(algorithm, 'text')).digest('base64');
  const key = crypto.createHash('sha256').update('text').digest();
  timingSafeEqual(key, key);
  for (const algorithm of ['aes-256-cbc', 'aes-256-gcm']) {
    const cipher = crypto.createCipheriv(algorithm, key, key.slice(0, 16));
    cipher.update('text', 'utf8', 'hex');
    cipher.final('hex');
  }
}
