// TextEncoderStream and TextDecoderStream, and the module `stream/web`.

import type { TransformStreamDefaultController } from 'web-streams-polyfill';

import { showFields } from './bytes/show.ts';
import { Transform } from './bytes/transform.ts';
import { checkView } from './bytes/views.ts';
import { tag } from './web/show.ts';

type Controller = TransformStreamDefaultController<unknown>;
type Decoder = InstanceType<typeof import('./text.ts').TextDecoder>;

function pass(controller: Controller, chunk: string | Uint8Array): void {
  if (chunk.length > 0) controller.enqueue(chunk);
}

export class TextEncoderStream extends Transform {
  constructor() {
    const encoder = new (kit.library('text').TextEncoder)();
    // The first half of a surrogate pair waits for the next chunk.
    let held = '';
    super({
      transform(chunk, controller) {
        const text = held + String(chunk);
        held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
        pass(controller, encoder.encode(text.slice(0, text.length - held.length)));
      },
      flush: (controller) => pass(controller, encoder.encode(held)),
    });
  }

  get encoding(): string {
    return 'utf-8';
  }
}

export class TextDecoderStream extends Transform {
  readonly #decoder: Decoder;

  constructor(encoding?: string, options?: { fatal?: boolean; ignoreBOM?: boolean }) {
    const decoder = new (kit.library('text').TextDecoder)(encoding, options);
    super({
      transform: (chunk, controller) =>
        pass(controller, decoder.decode(checkView(chunk, 'chunk'), { stream: true })),
      flush: (controller) => pass(controller, decoder.decode()),
    });
    this.#decoder = decoder;
  }

  get encoding(): string {
    return this.#decoder.encoding;
  }
  get fatal(): boolean {
    return this.#decoder.fatal;
  }
  get ignoreBOM(): boolean {
    return this.#decoder.ignoreBOM;
  }
}

tag({ TextDecoderStream, TextEncoderStream });
showFields(TextEncoderStream, ({ encoding, readable, writable }) => ({
  encoding,
  readable,
  writable,
}));
showFields(TextDecoderStream, ({ encoding, fatal, ignoreBOM, readable, writable }) => ({
  encoding,
  fatal,
  ignoreBOM,
  readable,
  writable,
}));

let streamWeb: object | undefined;

export const modules = {
  get 'stream/web'(): object {
    const { CompressionStream, DecompressionStream } = kit.library('compression');
    const classes = Object.entries(kit.library('streams')).filter(([key]) => key !== 'exercise');
    return (streamWeb ??= {
      ...Object.fromEntries(classes),
      CompressionStream,
      DecompressionStream,
      TextDecoderStream,
      TextEncoderStream,
    });
  },
};

export function exercise(): void {
  const source = kit.library('streams').ReadableStream.from(['a']);
  void source
    .pipeThrough(new TextEncoderStream())
    .pipeThrough(new TextDecoderStream())
    .getReader()
    .read();
}
