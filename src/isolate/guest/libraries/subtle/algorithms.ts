// The algorithms of Web Crypto, and how their parameters are read.

import { sha1 } from '@noble/hashes/legacy.js';
import { sha256, sha384, sha512 } from '@noble/hashes/sha2.js';
import type { CHash } from '@noble/hashes/utils.js';

import { coded } from '../bytes/errors.ts';
import { checkView } from '../bytes/views.ts';

export type Algorithm = Record<string, unknown> & { name: string };

const HASHES: Record<string, CHash> = {
  'SHA-1': sha1,
  'SHA-256': sha256,
  'SHA-384': sha384,
  'SHA-512': sha512,
};

const ENCRYPTING = ['encrypt', 'decrypt', 'wrapKey', 'unwrapKey'];
const DERIVING = ['deriveKey', 'deriveBits'];

/** What a key of each algorithm can be used for. */
export const USAGES: Record<string, string[]> = {
  'AES-CBC': ENCRYPTING,
  'AES-CTR': ENCRYPTING,
  'AES-GCM': ENCRYPTING,
  'AES-KW': ['wrapKey', 'unwrapKey'],
  HKDF: DERIVING,
  HMAC: ['sign', 'verify'],
  PBKDF2: DERIVING,
};

/** The names of the algorithms whose keys can have one of these usages. */
export const algorithmsFor = (...usages: string[]): string[] =>
  Object.keys(USAGES).filter((name) => usages.some((usage) => USAGES[name]?.includes(usage)));

export function required(algorithm: Record<string, unknown>, key: string): unknown {
  if (algorithm[key] !== undefined) return algorithm[key];
  throw coded(TypeError, 'ERR_MISSING_OPTION', `The algorithm needs the member '${key}'`);
}

const MEMBERS = 'additionalData counter hash info iterations iv length salt tagLength'.split(' ');

/** `names` are the algorithms that the operation can use. */
export function normalize(given: unknown, names: string[]): Algorithm {
  const members = (typeof given === 'object' && given ? given : { name: given }) as Algorithm;
  const name = String(required(members, 'name'));
  if (names.includes(name.toUpperCase())) {
    // The members may be inherited, such as the getters of a class.
    const read = MEMBERS.map((key) => [key, members[key]]);
    return { ...Object.fromEntries(read), name: name.toUpperCase() } as Algorithm;
  }
  throw kit.domException(
    `Unrecognized algorithm name ${name}; for this operation there are ${names.join(', ')}`,
    'NotSupportedError',
  );
}

export const bytesIn = (algorithm: Algorithm, key: string): Uint8Array =>
  checkView(required(algorithm, key), `algorithm.${key}`);

export function integerIn(algorithm: Algorithm, key: string): number {
  const value = Math.trunc(Number(required(algorithm, key)));
  if (value >= 0 && value < 2 ** 32) return value;
  throw coded(
    TypeError,
    'ERR_OUT_OF_RANGE',
    `The algorithm's '${key}' must be a whole number, and not negative`,
  );
}

export function hashIn(algorithm: object): { name: string; hash: CHash } {
  const { name } = normalize(required(algorithm as Algorithm, 'hash'), Object.keys(HASHES));
  return { name, hash: HASHES[name] as CHash };
}

export const operationError = (message: string): Error =>
  kit.domException(message, 'OperationError');
