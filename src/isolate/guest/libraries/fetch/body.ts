// What a Request and a Response have in common. Text stays text until bytes are asked for.

import type { Blob, FormData } from 'formdata-node';
import type { ReadableStream } from 'web-streams-polyfill';

import { joined } from '../bytes/views.ts';
import type { Headers } from './headers.ts';
import { decodeForm, encodeForm, toBytes, toText } from './multipart.ts';

export type Content = string | Uint8Array;
/** A function is called when the body is first read. */
export type Source = Content | (() => Promise<Content>) | undefined;

const asBytes = (content: Content = new Uint8Array()): Uint8Array =>
  typeof content === 'string' ? toBytes(content) : content.slice();

async function drain(stream: AsyncIterable<unknown>): Promise<Uint8Array> {
  const parts: Uint8Array[] = [];
  for await (const part of stream) {
    if (!(part instanceof Uint8Array)) throw new TypeError('A body is a stream of Uint8Array');
    parts.push(part);
  }
  return joined(parts);
}

function sourceAndType(given: unknown): [Source, type?: string] {
  if (given === undefined || given === null) return [undefined];
  if (ArrayBuffer.isView(given))
    return [new Uint8Array(given.buffer, given.byteOffset, given.byteLength).slice()];
  if (given instanceof ArrayBuffer) return [new Uint8Array(given.slice(0))];
  // By their tags, since to name their classes would load those.
  const kind = Object.prototype.toString.call(given).slice(8, -1);
  if (kind === 'Blob' || kind === 'File') {
    const blob = given as Blob;
    return [async () => new Uint8Array(await blob.arrayBuffer()), blob.type || undefined];
  }
  if (kind === 'FormData') {
    const boundary = `form-${kit.library('crypto').crypto.randomUUID()}`;
    const bytes = encodeForm((given as FormData).entries(), boundary);
    return [() => bytes, `multipart/form-data; boundary=${boundary}`];
  }
  if (Symbol.asyncIterator in Object(given)) return [() => drain(given as AsyncIterable<unknown>)];
  // eslint-disable-next-line @typescript-eslint/no-base-to-string -- the next line looks for that.
  const text = String(given).toWellFormed();
  if (kind === 'Object' && text === '[object Object]')
    throw new TypeError('A body cannot be an object; use JSON.stringify');
  return [
    text,
    kind === 'URLSearchParams'
      ? 'application/x-www-form-urlencoded;charset=UTF-8'
      : 'text/plain;charset=UTF-8',
  ];
}

/** Also gives the headers its type, unless they have one. */
export function sourceOf(given: unknown, headers: Headers): Source {
  const [source, type] = sourceAndType(given);
  if (type !== undefined && !headers.has('content-type')) headers.set('content-type', type);
  return source;
}

/** Uses the body up. */
export let contentOf: (body: Body) => Content | Promise<Content> | undefined;
/** With `moves`, it is used up. */
export let sourceFrom: (body: Body, moves: boolean) => Source;
/** A function is called when the headers are first asked for. */
export let setBody: (body: Body, source: Source, headers: Headers | (() => Headers)) => void;

export class Body {
  #source: Source;
  #headers!: Headers | (() => Headers);
  #used = false;
  #stream: ReadableStream<Uint8Array> | undefined;

  static {
    contentOf = (body) => {
      const source = sourceFrom(body, true);
      return typeof source === 'function' ? source() : source;
    };
    sourceFrom = (body, moves) => {
      if (body.#used || body.#stream?.locked) throw new TypeError('The body has already been read');
      body.#used = moves && body.#source !== undefined;
      return body.#source;
    };
    setBody = (body, source, headers) => {
      let content: Promise<Content> | undefined;
      body.#source = typeof source === 'function' ? () => (content ??= source()) : source;
      body.#headers = headers;
    };
  }

  get headers(): Headers {
    if (typeof this.#headers === 'function') this.#headers = this.#headers();
    return this.#headers;
  }
  get bodyUsed(): boolean {
    return this.#used;
  }
  get body(): ReadableStream<Uint8Array> | null {
    const source = this.#source;
    if (source === undefined) return null;
    return (this.#stream ??= new (kit.library('streams').ReadableStream<Uint8Array>)(
      {
        pull: async (controller) => {
          if (this.#used) throw new TypeError('The body has already been read');
          this.#used = true;
          const bytes = asBytes(typeof source === 'function' ? await source() : source);
          if (bytes.length > 0) controller.enqueue(bytes);
          controller.close();
        },
        cancel: () => void (this.#used = true),
      },
      { highWaterMark: 0 },
    ));
  }

  async text(): Promise<string> {
    const content = (await contentOf(this)) ?? '';
    if (typeof content !== 'string') return toText(content);
    return content.startsWith('\uFEFF') ? content.slice(1) : content;
  }
  async json(): Promise<unknown> {
    return JSON.parse(await this.text()) as unknown;
  }
  async bytes(): Promise<Uint8Array> {
    return asBytes(await contentOf(this));
  }
  async arrayBuffer(): Promise<ArrayBufferLike> {
    return (await this.bytes()).buffer;
  }
  async blob(): Promise<Blob> {
    const type = this.headers.get('content-type') ?? '';
    return new (kit.library('forms').Blob)([await this.bytes()], { type });
  }
  async formData(): Promise<FormData> {
    const content = (await contentOf(this)) ?? '';
    const bytes = typeof content === 'string' ? toBytes(content) : content;
    return decodeForm(bytes, this.headers.get('content-type') ?? '');
  }
}
