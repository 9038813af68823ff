// Compresses or decompresses one stream of data with pako, a port of zlib.

import * as pako from 'pako';

import { coded } from '../bytes/errors.ts';
import type { Bytes } from '../bytes/views.ts';

/** 'either' reads both gzip and deflate. */
export type Format = 'gzip' | 'deflate' | 'deflate-raw' | 'either';

export interface Settings {
  level?: number;
  memLevel?: number;
  strategy?: number;
  windowBits?: number;
  dictionary?: Uint8Array;
  chunkSize?: number;
  /** Stops at the end of the first member of a gzip file. */
  hasOneMember?: boolean;
}

export const CODES = {
  Z_OK: 0,
  Z_STREAM_END: 1,
  Z_NEED_DICT: 2,
  Z_ERRNO: -1,
  Z_STREAM_ERROR: -2,
  Z_DATA_ERROR: -3,
  Z_MEM_ERROR: -4,
  Z_BUF_ERROR: -5,
  Z_VERSION_ERROR: -6,
};

const DEFLATED = 8;
const GZIP_MAGIC = 0x1f;

function failure(errno: number, message: string): Error {
  const code = Object.entries(CODES).find(([, value]) => value === errno)?.[0];
  return Object.assign(new Error(message), { errno, code });
}

/** zlib takes the format as part of the size of the window. */
function windowOf(format: Format, bits: number): number {
  return { deflate: bits, 'deflate-raw': -bits, gzip: bits + 16, either: bits + 32 }[format];
}

export const trailingJunk = (): Error =>
  coded(
    TypeError,
    'ERR_TRAILING_JUNK_AFTER_STREAM_END',
    'Trailing junk found after the end of the compressed stream',
  );

export abstract class Coder {
  protected readonly stream = new pako.ZStream();
  protected status: number = pako.Z_OK;

  /** At level 0, the size of a piece decides where the blocks end. */
  constructor(private readonly chunkSize = 16_384) {}

  /** How many bytes of the last input come after the end of the compressed data. */
  get unread(): number {
    return this.stream.avail_in;
  }

  /** Gives the output piece by piece, so that the caller can stop at a limit. */
  *push(input: Uint8Array, flush: number): Generator<Bytes> {
    const { stream, chunkSize } = this;
    Object.assign(stream, { input, next_in: 0, avail_in: input.length });
    do {
      if (stream.avail_out === 0)
        Object.assign(stream, {
          output: new Uint8Array(chunkSize),
          next_out: 0,
          avail_out: chunkSize,
        });
      const start = stream.next_out;
      this.status = this.step(flush as pako.Z_FlushMode);
      if (this.status < 0 && this.status !== pako.Z_BUF_ERROR)
        throw failure(this.status, stream.msg || 'zlib error');
      if (stream.next_out > start) yield stream.output.slice(start, stream.next_out);
    } while (stream.avail_out === 0 && this.status !== pako.Z_STREAM_END);
    if (flush === pako.Z_FINISH && this.status !== pako.Z_STREAM_END)
      throw failure(pako.Z_BUF_ERROR, 'unexpected end of file');
  }

  protected abstract step(flush: pako.Z_FlushMode): number;
}

export class Compressor extends Coder {
  constructor(format: Format, settings: Settings = {}) {
    super(settings.chunkSize);
    const { level = -1, memLevel = 8, strategy = 0, windowBits = 15, dictionary } = settings;
    const window = windowOf(format, format === 'deflate' ? windowBits : Math.max(windowBits, 9));
    // The last argument selects zlib's own hash function. Paused runs rely on the exact output.
    pako.zlibDeflateInit2(this.stream, level, DEFLATED, window, memLevel, strategy as 0, true);
    if (dictionary !== undefined && format !== 'gzip')
      pako.zlibDeflateSetDictionary(this.stream, dictionary);
  }

  protected step(flush: pako.Z_FlushMode): number {
    return pako.zlibDeflate(this.stream, flush);
  }
}

export class Decompressor extends Coder {
  readonly #dictionary: Uint8Array | undefined;
  readonly #hasOneMember: boolean;
  #format: Format;

  constructor(
    format: Format,
    { windowBits = 15, dictionary, chunkSize, hasOneMember = false }: Settings = {},
  ) {
    super(chunkSize);
    this.#hasOneMember = hasOneMember;
    this.#format = format;
    this.#dictionary = dictionary;
    pako.zlibInflateInit2(this.stream, windowOf(format, windowBits));
    if (dictionary !== undefined && format === 'deflate-raw')
      pako.zlibInflateSetDictionary(this.stream, dictionary);
  }

  protected step(flush: pako.Z_FlushMode): number {
    const { stream } = this;
    if (this.#format === 'either')
      this.#format = stream.input[0] === GZIP_MAGIC ? 'gzip' : 'deflate';
    let status: number =
      this.status === pako.Z_STREAM_END ? this.status : pako.zlibInflate(stream, flush);
    if (status === pako.Z_NEED_DICT) {
      if (this.#dictionary === undefined) throw failure(status, 'Missing dictionary');
      if (pako.zlibInflateSetDictionary(stream, this.#dictionary) !== pako.Z_OK)
        throw failure(status, 'Bad dictionary');
      status = pako.zlibInflate(stream, flush);
    }
    // A gzip file may have several members, and may be padded with zeros.
    const mayGoOn = this.#format === 'gzip' && !this.#hasOneMember;
    while (status === pako.Z_STREAM_END && mayGoOn && stream.input[stream.next_in]) {
      pako.zlibInflateReset(stream);
      status = pako.zlibInflate(stream, flush);
    }
    return status;
  }
}
