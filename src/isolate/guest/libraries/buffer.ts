// The global Buffer, and the modules `buffer` and `string_decoder`.

import { utf8toString } from '@exodus/bytes/utf8.js';

import { Buffer, MAX_LENGTH, wrap } from './buffer/base.ts';
import { encodingNamed, UTF8 } from './buffer/encodings.ts';
import { methods, settings } from './buffer/methods.ts';
import { numberMethods } from './buffer/numbers.ts';
import { statics } from './buffer/statics.ts';
import { StringDecoder } from './buffer/string-decoder.ts';
import { unavailable } from './bytes/errors.ts';
import { checkView } from './bytes/views.ts';
import { name } from './web/show.ts';

const MAX_STRING_LENGTH = 2 ** 29 - 24;

Object.assign(Buffer, statics);
Object.assign(Buffer.prototype, methods, numberMethods);
name({ Buffer, StringDecoder });

function isUtf8(input: unknown): boolean {
  const bytes = checkView(input, 'input');
  try {
    utf8toString(bytes);
    return true;
  } catch {
    return false;
  }
}

const buffer = Object.assign(settings, {
  Buffer,
  constants: { MAX_LENGTH, MAX_STRING_LENGTH },
  isAscii: (input: unknown): boolean => checkView(input, 'input').every((byte) => byte < 0x80),
  isUtf8,
  kMaxLength: MAX_LENGTH,
  kStringMaxLength: MAX_STRING_LENGTH,
  ...unavailable('buffer', 'transcode', 'Use Buffer.from(source.toString(from), to).'),
});
const LAZY = { Blob: 'forms', File: 'forms', atob: 'web', btoa: 'web' } as const;
for (const [key, from] of Object.entries(LAZY)) {
  const get = (): unknown => Reflect.get(kit.library(from), key);
  Object.defineProperty(buffer, key, { configurable: true, enumerable: true, get });
}

export const modules = { buffer, string_decoder: { StringDecoder } };
export { Buffer, encodingNamed, StringDecoder, UTF8, wrap };

export function exercise(): void {
  const sample = statics.concat([statics.from('h\u00e9llo'), statics.alloc(4, 1)]);
  for (const encoding of ['utf8', 'base64', 'base64url', 'hex', 'latin1'] as const)
    statics.from(sample.toString(encoding), encoding).equals(sample.slice(1));
  sample.writeUInt32BE(sample.readUInt8(0) + statics.byteLength('a') + sample.indexOf('l'), 0);
  statics.isBuffer(statics.from([1]));
}
