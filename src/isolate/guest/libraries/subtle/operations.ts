// What Web Crypto computes from the bytes of a key.

import { equalBytes } from '@noble/ciphers/utils.js';
import { hkdf } from '@noble/hashes/hkdf.js';
import { pbkdf2 } from '@noble/hashes/pbkdf2.js';

import { aeskw, cbc, counterMode, gcm, gcmCounter, gcmTag } from '../crypto/aes.ts';
import { type Algorithm, bytesIn, hashIn, integerIn, operationError } from './algorithms.ts';

export interface Cipher {
  encrypt(data: Uint8Array): Uint8Array;
  decrypt(data: Uint8Array): Uint8Array;
}

const TAG_BITS = [32, 64, 96, 104, 112, 120, 128];

function galoisCipher(algorithm: Algorithm, key: Uint8Array): Cipher {
  const iv = bytesIn(algorithm, 'iv');
  const aad =
    algorithm.additionalData === undefined
      ? new Uint8Array()
      : bytesIn(algorithm, 'additionalData');
  const bits = algorithm.tagLength === undefined ? 128 : integerIn(algorithm, 'tagLength');
  if (iv.length < 12) throw operationError('algorithm.iv must contain at least 12 bytes');
  if (!TAG_BITS.includes(bits)) throw operationError(`${bits} is not a valid AES-GCM tag length`);
  const whole = gcm(key, iv, aad);
  if (bits === 128) return whole;
  const size = bits / 8;
  return {
    encrypt: (data) => whole.encrypt(data).subarray(0, data.length + size),
    decrypt(data) {
      const plain = counterMode(key, gcmCounter(key, iv), 32, data.subarray(0, -size));
      if (equalBytes(gcmTag(key, iv, aad, plain).subarray(0, size), data.subarray(-size)))
        return plain;
      throw new Error('invalid tag');
    },
  };
}

function cipherOf(algorithm: Algorithm, key: Uint8Array): Cipher {
  if (algorithm.name === 'AES-KW') return aeskw(key);
  if (algorithm.name === 'AES-GCM') return galoisCipher(algorithm, key);
  const member = algorithm.name === 'AES-CBC' ? 'iv' : 'counter';
  const start = bytesIn(algorithm, member);
  if (start.length !== 16)
    throw operationError(`algorithm.${member} must contain exactly 16 bytes`);
  if (algorithm.name === 'AES-CBC') return cbc(key, start);
  const bits = integerIn(algorithm, 'length');
  if (bits < 1 || bits > 128)
    throw operationError('AES-CTR algorithm.length must be between 1 and 128');
  const run = (data: Uint8Array): Uint8Array => {
    if (data.length > 16 * 2 ** bits) throw new Error('the counter would repeat');
    return counterMode(key, start, bits, data);
  };
  return { encrypt: run, decrypt: run };
}

export function crypt(
  way: keyof Cipher,
  algorithm: Algorithm,
  key: Uint8Array,
  data: Uint8Array,
): Uint8Array {
  const cipher = cipherOf(algorithm, key);
  try {
    return cipher[way](data);
  } catch (error) {
    throw operationError(`The data cannot be ${way}ed: ${(error as Error).message}`);
  }
}

export function derive(algorithm: Algorithm, key: Uint8Array, bits: unknown): Uint8Array {
  const { hash } = hashIn(algorithm);
  const salt = bytesIn(algorithm, 'salt');
  const dkLen = Number(bits ?? NaN) / 8;
  if (!Number.isInteger(dkLen) || dkLen < 0) throw operationError('length must be a multiple of 8');
  if (algorithm.name === 'HKDF') {
    if (dkLen > 255 * hash.outputLen) throw operationError('length is too large for this hash');
    return hkdf(hash, key, salt, bytesIn(algorithm, 'info'), dkLen);
  }
  const c = integerIn(algorithm, 'iterations');
  if (c === 0) throw operationError('iterations cannot be zero');
  return dkLen > 0 ? pbkdf2(hash, key, salt, { c, dkLen }) : new Uint8Array();
}
