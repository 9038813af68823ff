// Randomness is the ChaCha20 stream of a secret in the run's seed, so a replay draws the same.

import { chacha20 } from '@noble/ciphers/chacha.js';
import { sha1 } from '@noble/hashes/legacy.js';
import { sha256, sha384, sha512 } from '@noble/hashes/sha2.js';

const MAX_RANDOM_BYTES = 65_536;

const HASHES = new Map<string, (bytes: Uint8Array) => Uint8Array>([
  ['SHA-1', sha1],
  ['SHA-256', sha256],
  ['SHA-384', sha384],
  ['SHA-512', sha512],
]);

const { fromHex } = Uint8Array;

/** The nonce: each draw has a stream of its own. */
const draws = new DataView(new ArrayBuffer(12));
let drawsOfRun = 0;

function randomBytes(count: number): Uint8Array {
  if (drawsOfRun !== kit.earlierRuns()) draws.setBigUint64(0, 0n);
  drawsOfRun = kit.earlierRuns();
  draws.setBigUint64(0, draws.getBigUint64(0, true) + 1n, true);
  return chacha20(fromHex(kit.secret()), new Uint8Array(draws.buffer), new Uint8Array(count));
}

function bytesOf(data: unknown): Uint8Array {
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  if (ArrayBuffer.isView(data))
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  throw new TypeError(
    'The data must be an ArrayBuffer or a view of one; for text, use TextEncoder',
  );
}

function digest(algorithm: string | { name: string }, data: unknown): ArrayBuffer {
  const bytes = bytesOf(data);
  const hash = HASHES.get(
    String(typeof algorithm === 'object' ? algorithm.name : algorithm).toUpperCase(),
  );
  if (hash !== undefined) return hash(bytes).slice().buffer;
  throw kit.domException(
    `Unrecognized algorithm name; there are ${[...HASHES.keys()].join(', ')}`,
    'NotSupportedError',
  );
}

const crypto = {
  getRandomValues<View>(view: View): View {
    const kind = ArrayBuffer.isView(view) ? Object.prototype.toString.call(view) : '';
    if (!/int/i.test(kind))
      throw kit.domException('The data must be an integer-type TypedArray', 'TypeMismatchError');
    const bytes = bytesOf(view);
    if (bytes.length > MAX_RANDOM_BYTES)
      throw kit.domException('The requested length exceeds 65,536 bytes', 'QuotaExceededError');
    bytes.set(randomBytes(bytes.length));
    return view;
  },
  randomUUID(): string {
    const bytes = randomBytes(16);
    // Version 4, of the variant of RFC 9562.
    bytes[6] = ((bytes[6] as number) & 0x0f) | 0x40;
    bytes[8] = ((bytes[8] as number) & 0x3f) | 0x80;
    // By this tag, checkpoint/write_digests.cc knows the ids that the run made itself.
    if (kit.inSession())
      bytes.set(sha256(fromHex(kit.secret() + bytes.subarray(0, 12).toHex())).subarray(0, 4), 12);
    return bytes.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  },
  subtle: {
    digest: (algorithm: string | { name: string }, data: unknown): Promise<ArrayBuffer> =>
      new Promise((resolve) => resolve(digest(algorithm, data))),
  },
};

const SUBTLE_METHODS = [
  'decrypt',
  'deriveBits',
  'deriveKey',
  'encrypt',
  'exportKey',
  'generateKey',
  'importKey',
  'sign',
  'unwrapKey',
  'verify',
  'wrapKey',
] as const;

/** A script often names the module `crypto`, and in a session that name lasts for one script only. */
const NODE_FUNCTIONS =
  'createCipheriv createDecipheriv createHash createHmac createSecretKey getHashes hash hkdf hkdfSync pbkdf2 pbkdf2Sync randomBytes randomFill randomFillSync randomInt scrypt scryptSync timingSafeEqual webcrypto';

const { subtle } = crypto;
let hasAllMethods = false;

/** A run without Node's built-ins has only `digest`, because its script may have tested for more. */
function updateMethods(): void {
  if (hasAllMethods === kit.hasNodeBuiltIns()) return;
  hasAllMethods = !hasAllMethods;
  for (const name of SUBTLE_METHODS) {
    const { [name]: method } = {
      [name]: (...args: unknown[]): Promise<unknown> =>
        new Promise((resolve) =>
          resolve(Reflect.apply(kit.library('subtle').methods[name], undefined, args)),
        ),
    };
    if (hasAllMethods) Reflect.set(subtle, name, method);
    else Reflect.deleteProperty(subtle, name);
  }
  for (const name of NODE_FUNCTIONS.split(' ')) {
    const get = (): unknown => Reflect.get(kit.library('node_crypto').modules.crypto, name);
    if (hasAllMethods) Reflect.defineProperty(crypto, name, { configurable: true, get });
    else Reflect.deleteProperty(crypto, name);
  }
}

// The scripts of one session may differ in what they have. The global `crypto` is read through this
// getter each time, which the exports of an ES module could not do.
export = {
  get crypto(): typeof crypto {
    updateMethods();
    return crypto;
  },
  randomBytes,
};
