import type {
  QueuingStrategy,
  ReadableStream,
  Transformer,
  TransformStream,
  WritableStream,
} from 'web-streams-polyfill';

/** The two ends of a TransformStream, which is all that the text and compression streams show of it. */
export class Transform {
  readonly #stream: TransformStream;

  constructor(transformer: Transformer<unknown, unknown>, output?: QueuingStrategy) {
    this.#stream = new (kit.library('streams').TransformStream)(transformer, undefined, output);
  }

  get readable(): ReadableStream {
    return this.#stream.readable;
  }
  get writable(): WritableStream {
    return this.#stream.writable;
  }
}
