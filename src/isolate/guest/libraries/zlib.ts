// The module `zlib`, without its streams.

import { coded, outOfRange, unavailable, wrongType } from './bytes/errors.ts';
import { asBuffer, bytesFrom, callBack } from './bytes/node.ts';
import { checkView, joined } from './bytes/views.ts';
import { CODES, Compressor, Decompressor, type Format, trailingJunk } from './zlib/coder.ts';
import { crc32 } from './zlib/crc32.ts';

type Options = Record<string, unknown>;
type Kind = [type: typeof Compressor | typeof Decompressor, format: Format];

const constants = Object.freeze({
  Z_NO_FLUSH: 0,
  Z_PARTIAL_FLUSH: 1,
  Z_SYNC_FLUSH: 2,
  Z_FULL_FLUSH: 3,
  Z_FINISH: 4,
  Z_BLOCK: 5,
  ...CODES,
  Z_NO_COMPRESSION: 0,
  Z_BEST_SPEED: 1,
  Z_BEST_COMPRESSION: 9,
  Z_DEFAULT_COMPRESSION: -1,
  Z_FILTERED: 1,
  Z_HUFFMAN_ONLY: 2,
  Z_RLE: 3,
  Z_FIXED: 4,
  Z_DEFAULT_STRATEGY: 0,
  Z_MIN_WINDOWBITS: 8,
  Z_MAX_WINDOWBITS: 15,
  Z_DEFAULT_WINDOWBITS: 15,
  Z_MIN_CHUNK: 64,
  Z_MAX_CHUNK: Infinity,
  Z_DEFAULT_CHUNK: 16_384,
  Z_MIN_MEMLEVEL: 1,
  Z_MAX_MEMLEVEL: 9,
  Z_DEFAULT_MEMLEVEL: 8,
  Z_MIN_LEVEL: -1,
  Z_MAX_LEVEL: 9,
  Z_DEFAULT_LEVEL: -1,
});

const KINDS: Record<string, Kind> = {
  deflate: [Compressor, 'deflate'],
  deflateRaw: [Compressor, 'deflate-raw'],
  gunzip: [Decompressor, 'gzip'],
  gzip: [Compressor, 'gzip'],
  inflate: [Decompressor, 'deflate'],
  inflateRaw: [Decompressor, 'deflate-raw'],
  unzip: [Decompressor, 'either'],
};

function numberOf(options: Options, key: string, min: number, max: number): number | undefined {
  const value = options[key];
  if (value === undefined || Number.isNaN(value)) return undefined;
  if (typeof value !== 'number') throw wrongType(`options.${key}`, 'of type number', value);
  if (value >= min && value <= max) return Math.trunc(value);
  throw outOfRange(`options.${key}`, `>= ${min} and <= ${max}`, value);
}

/** Checks the arguments, and gives the function that does the work. */
function prepare([type, format]: Kind, data: unknown, given: unknown): () => unknown {
  const options = (given ?? {}) as Options;
  const input = bytesFrom(data, 'buffer');
  // With a size of 0, zlib reads the size of the window from the header.
  const readsWindow = type === Decompressor && format !== 'deflate-raw' && options.windowBits === 0;
  const minWindow = type === Compressor && format === 'gzip' ? 9 : 8;
  const coder = new type(format, {
    level: numberOf(options, 'level', -1, 9),
    memLevel: numberOf(options, 'memLevel', 1, 9),
    strategy: numberOf(options, 'strategy', 0, 4),
    windowBits: readsWindow ? undefined : numberOf(options, 'windowBits', minWindow, 15),
    chunkSize: numberOf(options, 'chunkSize', 64, Infinity),
    hasOneMember: options.rejectGarbageAfterEnd === true,
    dictionary:
      options.dictionary === undefined
        ? undefined
        : checkView(options.dictionary, 'options.dictionary'),
  });
  // All the input is given at once, so only the last flush has an effect.
  numberOf(options, 'flush', 0, 5);
  const flush = numberOf(options, 'finishFlush', 0, 5) ?? constants.Z_FINISH;
  const limit = numberOf(options, 'maxOutputLength', 1, 2 ** 53 - 1) ?? Infinity;
  return () => {
    const pieces: Uint8Array[] = [];
    let size = 0;
    for (const piece of coder.push(input, flush)) {
      pieces.push(piece);
      size += piece.length;
      if (size > limit)
        throw coded(
          RangeError,
          'ERR_BUFFER_TOO_LARGE',
          `Cannot create a Buffer larger than ${limit} bytes`,
        );
    }
    if (options.rejectGarbageAfterEnd === true && coder.unread > 0) throw trailingJunk();
    const buffer = asBuffer(joined(pieces));
    return options.info
      ? { buffer, engine: { bytesWritten: input.length - coder.unread } }
      : buffer;
  };
}

const zlib: Record<string, unknown> = {
  constants,
  codes: Object.freeze({
    ...CODES,
    ...Object.fromEntries(Object.entries(CODES).map(([code, errno]) => [errno, code])),
  }),
  crc32,
  ...unavailable(
    'zlib',
    `brotliCompress brotliCompressSync brotliDecompress brotliDecompressSync zstdCompress
     zstdCompressSync zstdDecompress zstdDecompressSync createBrotliCompress createBrotliDecompress
     createZstdCompress createZstdDecompress createDeflate createDeflateRaw createGunzip createGzip
     createInflate createInflateRaw createUnzip BrotliCompress BrotliDecompress ZstdCompress
     ZstdDecompress Deflate DeflateRaw Gunzip Gzip Inflate InflateRaw Unzip ZipBuffer ZipEntry ZipFile
     createZipArchive createZipArchiveSync zipFiles`,
    `There are ${Object.keys(KINDS).join(', ')} and their Sync forms. For streams, use CompressionStream and DecompressionStream.`,
  ),
};
for (const [name, kind] of Object.entries(KINDS)) {
  zlib[`${name}Sync`] = (data: unknown, options?: unknown): unknown =>
    prepare(kind, data, options)();
  zlib[name] = (data: unknown, options: unknown, callback?: unknown): void => {
    if (typeof options === 'function') callBack(options, prepare(kind, data, undefined));
    else callBack(callback, prepare(kind, data, options));
  };
}
// Node still has the constants here too, and older code reads them.
for (const [key, value] of Object.entries(constants)) Object.defineProperty(zlib, key, { value });

export const modules = { zlib };

export function exercise(): void {
  const text = Array.from({ length: 999 }, (_, i) => i * i).join();
  for (const sample of [text, 'a'])
    prepare([Decompressor, 'gzip'], prepare([Compressor, 'gzip'], sample, {})(), {})();
}
