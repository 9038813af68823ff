import { wrongType } from '../bytes/errors.ts';
import { joined, viewOf } from '../bytes/views.ts';
import { checkEncoding, type Encoding, isContinuation, UTF8, UTF16 } from './encodings.ts';

/** How many bytes at the end belong to a character, or a group of base64, that is not complete. */
function unfinished(bytes: Uint8Array, encoding: Encoding): number {
  const { length } = bytes;
  if (encoding.name.startsWith('base64')) return length % 3;
  if (encoding === UTF16) {
    const odd = length % 2;
    return ((bytes[length - odd - 1] ?? 0) & 0xfc) === 0xd8 ? odd + 2 : odd;
  }
  if (encoding !== UTF8) return 0;
  let count = 1;
  while (count < 3 && isContinuation(bytes[length - count])) count++;
  // The first byte of a character starts with as many ones as the character has bytes.
  const needed = Math.clz32(~((bytes[length - count] ?? 0) << 24));
  return needed > count && needed <= 4 ? count : 0;
}

export class StringDecoder {
  encoding: string;
  readonly #encoding: Encoding;
  #held: Uint8Array = new Uint8Array();

  constructor(encoding?: unknown) {
    this.#encoding = checkEncoding(encoding || undefined);
    this.encoding = this.#encoding.name;
  }

  write(chunk: unknown): string {
    if (typeof chunk === 'string') return chunk;
    if (!ArrayBuffer.isView(chunk))
      throw wrongType('buf', 'an instance of Buffer, TypedArray, or DataView', chunk);
    const bytes = joined([this.#held, viewOf(chunk) as Uint8Array]);
    const end = bytes.length - unfinished(bytes, this.#encoding);
    this.#held = bytes.slice(end);
    return this.#encoding.toText(bytes.subarray(0, end));
  }

  end(chunk?: unknown): string {
    const text = (chunk === undefined ? '' : this.write(chunk)) + this.#encoding.toText(this.#held);
    this.#held = new Uint8Array();
    return text;
  }
}
