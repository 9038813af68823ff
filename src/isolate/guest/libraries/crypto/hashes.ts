// Node's hashes and HMAC.

import { blake2b, blake2s } from '@noble/hashes/blake2.js';
import { hmac } from '@noble/hashes/hmac.js';
import { md5, ripemd160, sha1 } from '@noble/hashes/legacy.js';
import { sha224, sha256, sha384, sha512, sha512_224, sha512_256 } from '@noble/hashes/sha2.js';
import { sha3_224, sha3_256, sha3_384, sha3_512, shake128, shake256 } from '@noble/hashes/sha3.js';
import type { CHash } from '@noble/hashes/utils.js';

import { checkInteger, checkString, coded, wrongType, wrongValue } from '../bytes/errors.ts';
import { asBuffer, bytesFrom } from '../bytes/node.ts';
import { tag } from '../web/show.ts';
import { keyBytes } from './secret-key.ts';

interface State {
  update(bytes: Uint8Array): unknown;
  digest(): Uint8Array;
  clone(): State;
  /** Only SHAKE can give any number of bytes. */
  xof?(length: number): Uint8Array;
}

type Options = { outputLength?: unknown; encoding?: unknown } | null | undefined;

const HASHES = {
  blake2b512: blake2b,
  blake2s256: blake2s,
  md5,
  ripemd160,
  sha1,
  sha224,
  sha256,
  'sha3-224': sha3_224,
  'sha3-256': sha3_256,
  'sha3-384': sha3_384,
  'sha3-512': sha3_512,
  sha384,
  sha512,
  'sha512-224': sha512_224,
  'sha512-256': sha512_256,
  shake128,
  shake256,
} as unknown as Record<string, CHash>;

export const getHashes = (): string[] => Object.keys(HASHES);

/** OpenSSL also knows names such as SHA-256, SHA2-256, RSA-SHA256 and sha256WithRSAEncryption. */
function hashNamed(name: string): CHash | undefined {
  const usual = name
    .toLowerCase()
    .replace(/^rsa-|withrsa(encryption)?$/g, '')
    .replace(/^(?:(sha)2?|(shake|ripemd|blake2[bs]))-/, '$1$2')
    .replace(/^(rmd160|ripemd)$/, 'ripemd160')
    .replace('/', '-');
  return Object.hasOwn(HASHES, usual) ? HASHES[usual] : undefined;
}

const choices = (): string => `There are ${getHashes().join(', ')}`;

/** For HMAC and for deriving keys, which SHAKE cannot do. */
export function checkDigest(name: unknown, argument = 'digest'): CHash {
  const hash = hashNamed(checkString(name, argument));
  if (hash !== undefined && !hash.canXOF) return hash;
  throw coded(
    TypeError,
    'ERR_CRYPTO_INVALID_DIGEST',
    `Invalid digest: ${String(name)}. ${choices()}`,
  );
}

function dataOf(data: unknown, encoding: unknown): Uint8Array {
  if (data instanceof ArrayBuffer)
    throw wrongType(
      'data',
      'of type string or an instance of Buffer, TypedArray, or DataView',
      data,
    );
  return bytesFrom(data, 'data', encoding);
}

/** As in Node, an unknown encoding gives a Buffer. */
const output = (bytes: Uint8Array, encoding: unknown): Uint8Array | string =>
  kit.library('buffer').encodingNamed(encoding)?.toText(bytes) ?? asBuffer(bytes);

const finalized = (): Error => coded(Error, 'ERR_CRYPTO_HASH_FINALIZED', 'Digest already called');

export class Hash {
  readonly #hash: CHash;
  readonly #length: number;
  #state: State | undefined;

  constructor(algorithm: unknown, options?: Options) {
    const source = algorithm instanceof Hash ? algorithm : undefined;
    const hash = source ? source.#hash : hashNamed(checkString(algorithm, 'algorithm'));
    if (hash === undefined)
      throw new Error(`Digest method not supported: ${String(algorithm)}. ${choices()}`);
    this.#hash = hash;
    this.#state = source ? source.#open().clone() : (hash.create() as State);
    this.#length = checkInteger(options?.outputLength ?? hash.outputLen, 'options.outputLength');
    if (this.#length !== hash.outputLen && !hash.canXOF) {
      const message = 'Only shake128 and shake256 take an outputLength';
      throw coded(Error, 'ERR_OSSL_EVP_NOT_XOF_OR_INVALID_LENGTH', message);
    }
  }

  #open(): State {
    if (this.#state === undefined) throw finalized();
    return this.#state;
  }

  update(data: unknown, encoding?: unknown): this {
    this.#open().update(dataOf(data, encoding));
    return this;
  }

  copy(options?: Options): Hash {
    return new Hash(this, options);
  }

  digest(encoding?: unknown): Uint8Array | string {
    const state = this.#open();
    this.#state = undefined;
    return output(
      this.#hash.canXOF ? (state.xof?.(this.#length) as Uint8Array) : state.digest(),
      encoding,
    );
  }
}

export class Hmac {
  #state: State | undefined;

  constructor(algorithm: unknown, key: unknown, options?: Options) {
    const hash = checkDigest(algorithm, 'hmac');
    this.#state = hmac.create(hash, keyBytes(key, 'key', options?.encoding));
  }

  update(data: unknown, encoding?: unknown): this {
    if (this.#state === undefined) throw finalized();
    this.#state.update(dataOf(data, encoding));
    return this;
  }

  /** As in Node, a second call gives no bytes. */
  digest(encoding?: unknown): Uint8Array | string {
    const bytes = this.#state?.digest() ?? new Uint8Array();
    this.#state = undefined;
    return output(bytes, encoding);
  }
}

tag({ Hash, Hmac });

export function hash(
  algorithm: unknown,
  data: unknown,
  given: unknown = 'hex',
): Uint8Array | string {
  const options = (typeof given === 'string' ? { outputEncoding: given } : given) as Options & {
    outputEncoding?: unknown;
  };
  const encoding = options?.outputEncoding ?? 'hex';
  if (encoding !== 'buffer' && kit.library('buffer').encodingNamed(encoding) === undefined)
    throw wrongValue('outputEncoding', encoding);
  return new Hash(algorithm, options).update(data).digest(encoding);
}
