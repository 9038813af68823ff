// The package reads a Blob's bytes only asynchronously, and the arguments of a call are needed at
// once. So these subclasses keep the bytes where `bytesOf` finds them.

import * as base from 'formdata-node';

import { name } from './web/show.ts';

const CHUNK = 65_536;

const contents = new WeakMap<object, Uint8Array[]>();

function chunksOf(part: unknown): Uint8Array[] {
  if (ArrayBuffer.isView(part))
    return [new Uint8Array(part.buffer, part.byteOffset, part.byteLength).slice()];
  if (part instanceof ArrayBuffer) return [new Uint8Array(part).slice()];
  return contents.get(part as object) ?? [new TextEncoder().encode(String(part))];
}

/** The parts are read twice, and an iterator can be read only once. The package refuses the rest. */
function listOf(parts: unknown): unknown[] {
  const isIterable = typeof parts === 'object' && parts !== null && Symbol.iterator in parts;
  return isIterable ? [...(parts as Iterable<unknown>)] : (parts as unknown[]);
}

export function bytesOf(blob: object): Uint8Array<ArrayBuffer> | undefined {
  const chunks = contents.get(blob);
  if (chunks === undefined) return undefined;
  const bytes = new Uint8Array(chunks.reduce((size, { length }) => size + length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

export class Blob extends base.Blob {
  constructor(parts: unknown = [], options?: base.BlobPropertyBag) {
    const list = listOf(parts);
    super(list, options);
    contents.set(this, list.flatMap(chunksOf));
  }

  override slice(start?: number, end?: number, type?: string): Blob {
    const chunks = contents.get(this) ?? [];
    // Joined once, so that cutting a Blob into many pieces does not copy all of it for each.
    if (chunks.length !== 1) chunks.splice(0, chunks.length, bytesOf(this) as Uint8Array);
    return new Blob([chunks[0]?.subarray(start, end)], { type });
  }

  /** The package's stream closes itself even after it was cancelled, and that fails the run. */
  override stream(): ReturnType<base.Blob['stream']> {
    if (!kit.hasNodeBuiltIns()) return super.stream();
    const bytes = bytesOf(this) as Uint8Array;
    let offset = 0;
    const stream = new (kit.library('streams').ReadableStream)({
      type: 'bytes',
      pull(controller) {
        if (offset < bytes.length)
          return controller.enqueue(bytes.slice(offset, (offset += CHUNK)));
        controller.close();
        controller.byobRequest?.respond(0);
      },
    });
    return stream as ReturnType<base.Blob['stream']>;
  }

  async bytes(): Promise<Uint8Array> {
    return new Uint8Array(await this.arrayBuffer());
  }
}

export class File extends base.File {
  constructor(...args: [parts: unknown, name: string, options?: base.FilePropertyBag]) {
    const list = (args[0] = listOf(args[0]));
    super(...(args as ConstructorParameters<typeof base.File>));
    contents.set(this, list.flatMap(chunksOf));
  }
}
for (const method of ['slice', 'stream', 'bytes']) {
  const descriptor = Object.getOwnPropertyDescriptor(Blob.prototype, method);
  Object.defineProperty(File.prototype, method, descriptor as PropertyDescriptor);
}

type Entry = Parameters<base.FormData['append']>;

/** The package would make a File of its own class. */
function withOwnFile(entry: Entry): Entry {
  const [key, value, fileName] = entry;
  if (!(value instanceof Blob) || (value instanceof File && fileName === undefined)) return entry;
  const { type, lastModified } = value as Partial<File>;
  return [key, new File([value], fileName ?? 'blob', { type, lastModified })];
}

export class FormData extends base.FormData {
  override append(...entry: Entry): void {
    super.append(...withOwnFile(entry));
  }

  override set(...entry: Entry): void {
    super.set(...withOwnFile(entry));
  }
}

name({ Blob, File, FormData });
