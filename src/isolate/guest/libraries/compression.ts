// CompressionStream and DecompressionStream.

import { Z_FINISH, Z_NO_FLUSH } from 'pako';
import type { Transformer, TransformStreamDefaultController } from 'web-streams-polyfill';

import { wrongValue } from './bytes/errors.ts';
import { bytesFrom } from './bytes/node.ts';
import { showFields } from './bytes/show.ts';
import { Transform } from './bytes/transform.ts';
import { viewOf } from './bytes/views.ts';
import { tag } from './web/show.ts';
import { type Coder, Compressor, Decompressor, type Format, trailingJunk } from './zlib/coder.ts';

const FORMATS = ['gzip', 'deflate', 'deflate-raw'];

/** As in Node, a script may await its writes before it starts to read, while the output is small. */
const OUTPUT = { highWaterMark: 2 ** 20, size: (piece: Uint8Array) => piece.length };

function checkFormat(format: unknown): Format {
  if (FORMATS.includes(String(format))) return String(format) as Format;
  throw wrongValue('format', format, `must be one of ${FORMATS.join(', ')}`);
}

function transformerOf(coder: Coder): Transformer<unknown, unknown> {
  function push(
    input: Uint8Array,
    flush: number,
    to: TransformStreamDefaultController<unknown>,
  ): void {
    try {
      for (const piece of coder.push(input, flush)) to.enqueue(piece);
    } catch (cause) {
      const { code, message } = cause as Error & { code?: string };
      // The standard asks for a TypeError if the data is bad.
      throw code === undefined ? cause : Object.assign(new TypeError(message, { cause }), { code });
    }
    if (coder.unread > 0) throw trailingJunk();
  }
  return {
    // Node also takes text.
    transform: (chunk, to) => push(viewOf(chunk) ?? bytesFrom(chunk, 'chunk'), Z_NO_FLUSH, to),
    flush: (to) => push(new Uint8Array(), Z_FINISH, to),
  };
}

export class CompressionStream extends Transform {
  constructor(format: unknown) {
    super(transformerOf(new Compressor(checkFormat(format))), OUTPUT);
  }
}

export class DecompressionStream extends Transform {
  constructor(format: unknown) {
    super(transformerOf(new Decompressor(checkFormat(format), { hasOneMember: true })), OUTPUT);
  }
}

tag({ CompressionStream, DecompressionStream });
for (const type of [CompressionStream, DecompressionStream])
  showFields(type, ({ readable, writable }) => ({ readable, writable }));

export function exercise(): void {
  const { ReadableStream, WritableStream } = kit.library('streams');
  void ReadableStream.from([Uint8Array.from({ length: 999 }, (_, i) => (i * i) % 23)])
    .pipeThrough(new CompressionStream('gzip'))
    .pipeThrough(new DecompressionStream('gzip'))
    .pipeTo(new WritableStream());
}
