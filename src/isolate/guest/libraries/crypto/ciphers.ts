// Node's Cipheriv and Decipheriv, for AES.

import type { StringDecoder } from '../buffer/string-decoder.ts';
import { checkString, coded, wrongValue } from '../bytes/errors.ts';
import { asBuffer, bytesFrom } from '../bytes/node.ts';
import { tag } from '../web/show.ts';
import { BlockMode, CounterMode, GaloisMode, type Mode } from './modes.ts';
import { keyBytes } from './secret-key.ts';

export type Arguments = [
  algorithm: unknown,
  key: unknown,
  iv: unknown,
  options?: { authTagLength?: number; encoding?: unknown } | null,
];

const TAG_LENGTHS = [4, 8, 12, 13, 14, 15, 16];

export const getCiphers = (): string[] =>
  [128, 192, 256].flatMap((bits) =>
    ['cbc', 'ctr', 'ecb', 'gcm'].map((mode) => `aes-${bits}-${mode}`),
  );

const wrongState = (operation: string): Error =>
  coded(Error, 'ERR_CRYPTO_INVALID_STATE', `Invalid state for operation ${operation}`);

const wrongTag = (length: number): Error =>
  coded(TypeError, 'ERR_CRYPTO_INVALID_AUTH_TAG', `Invalid authentication tag length: ${length}`);

function modeOf(encrypts: boolean, ...[algorithm, givenKey, givenIv, options]: Arguments): Mode {
  const name = checkString(algorithm, 'cipher')
    .toLowerCase()
    .replace(/^aes(\d+)$/, 'aes-$1-cbc');
  const key = keyBytes(givenKey, 'key', options?.encoding).slice();
  const iv = bytesFrom(givenIv === null ? '' : givenIv, 'iv').slice();
  if (!getCiphers().includes(name)) {
    const message = `Unknown cipher: ${name}. There are ${getCiphers().join(', ')}`;
    throw coded(Error, 'ERR_CRYPTO_UNKNOWN_CIPHER', message);
  }
  const [, bits, mode] = name.split('-');
  if (mode === 'gcm' ? iv.length < 8 : iv.length !== (mode === 'ecb' ? 0 : 16)) {
    const needed = mode === 'gcm' ? 'at least 8' : mode === 'ecb' ? 'no' : '16';
    const message = `Invalid initialization vector: ${name} takes ${needed} bytes`;
    throw coded(TypeError, 'ERR_CRYPTO_INVALID_IV', message);
  }
  if (key.length * 8 !== Number(bits))
    throw coded(RangeError, 'ERR_CRYPTO_INVALID_KEYLEN', 'Invalid key length');
  if (mode === 'ctr') return new CounterMode(key, iv);
  if (mode !== 'gcm') return new BlockMode(key, mode === 'cbc' ? iv : undefined, encrypts);
  const tagLength = options?.authTagLength ?? 16;
  if (!TAG_LENGTHS.includes(tagLength)) throw wrongTag(tagLength);
  return new GaloisMode(key, iv, encrypts, tagLength);
}

let stateOf: (cipher: Cipher) => { mode: Mode; isDone: boolean };

class Cipher {
  readonly #mode: Mode;
  #isDone = false;
  #decoder: StringDecoder | undefined;

  static {
    stateOf = (cipher) => ({ mode: cipher.#mode, isDone: cipher.#isDone });
  }

  constructor(mode: Mode) {
    this.#mode = mode;
  }

  #output(bytes: Uint8Array, encoding: unknown): Uint8Array | string {
    if (!encoding || encoding === 'buffer') return asBuffer(bytes);
    const decoder = new (kit.library('buffer').StringDecoder)(encoding);
    this.#decoder ??= decoder;
    if (decoder.encoding !== this.#decoder.encoding)
      throw wrongValue(
        'outputEncoding',
        encoding,
        `cannot be changed from '${this.#decoder.encoding}'`,
      );
    return this.#isDone ? this.#decoder.end(bytes) : this.#decoder.write(bytes);
  }

  update(data: unknown, inputEncoding?: unknown, outputEncoding?: unknown): Uint8Array | string {
    const bytes = bytesFrom(data, 'data', inputEncoding);
    if (this.#isDone) throw new Error('Trying to add data in unsupported state');
    return this.#output(this.#mode.update(bytes), outputEncoding);
  }

  final(outputEncoding?: unknown): Uint8Array | string {
    if (this.#isDone) throw wrongState('final');
    this.#isDone = true;
    return this.#output(this.#mode.final(), outputEncoding);
  }

  setAutoPadding(pads?: unknown): this {
    if (this.#isDone) throw wrongState('setAutoPadding');
    if (this.#mode instanceof BlockMode) this.#mode.pads = Boolean(pads);
    return this;
  }

  setAAD(data: unknown, options?: { encoding?: unknown }): this {
    const mode = this.#mode;
    if (!(mode instanceof GaloisMode) || this.#isDone || mode.plain.length > 0)
      throw wrongState('setAAD');
    mode.aad.push(bytesFrom(data, 'aadbuf', options?.encoding).slice());
    return this;
  }
}

export class Cipheriv extends Cipher {
  constructor(...args: Arguments) {
    super(modeOf(true, ...args));
  }

  getAuthTag(): Uint8Array {
    const { mode } = stateOf(this);
    if (!(mode instanceof GaloisMode) || mode.tag === undefined) throw wrongState('getAuthTag');
    return asBuffer(mode.tag.slice());
  }
}

export class Decipheriv extends Cipher {
  constructor(...args: Arguments) {
    super(modeOf(false, ...args));
  }

  setAuthTag(given: unknown, encoding?: unknown): this {
    const bytes = bytesFrom(given, 'buffer', encoding);
    const { mode, isDone } = stateOf(this);
    if (!(mode instanceof GaloisMode) || isDone || mode.tag !== undefined)
      throw wrongState('setAuthTag');
    if (bytes.length !== mode.tagLength) throw wrongTag(bytes.length);
    mode.tag = bytes.slice();
    return this;
  }
}

tag({ Cipheriv, Decipheriv });
