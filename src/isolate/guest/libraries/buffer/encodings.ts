// Buffer's encodings. Like Node, they accept any text and any bytes.

import { utf8fromStringLoose, utf8toStringLoose } from '@exodus/bytes/utf8.js';

import { coded } from '../bytes/errors.ts';
import type { Bytes } from '../bytes/views.ts';

export interface Encoding {
  name: string;
  toBytes(text: string): Bytes;
  /** `bytes` must be a plain Uint8Array. */
  toText(bytes: Uint8Array): string;
}

/** A function takes only so many arguments. */
const CHUNK = 8192;

function fromCodes(codes: Uint8Array | Uint16Array): string {
  let text = '';
  for (let i = 0; i < codes.length; i += CHUNK)
    text += Reflect.apply(String.fromCharCode, undefined, codes.subarray(i, i + CHUNK)) as string;
  return text;
}

function toCodes(text: string, type: typeof Uint8Array | typeof Uint16Array): Bytes {
  const codes = new type(text.length);
  for (let i = 0; i < text.length; i++) codes[i] = text.charCodeAt(i);
  return new Uint8Array(codes.buffer);
}

/** It takes both alphabets, skips other characters, and stops at the padding. */
function fromBase64(text: string): Bytes {
  try {
    return Uint8Array.fromBase64(text, { alphabet: /[-_]/.test(text) ? 'base64url' : 'base64' });
  } catch {
    const digits = text
      .replace(/=.*|[^\w+/-]/gs, '')
      .replaceAll('-', '+')
      .replaceAll('_', '/');
    return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
  }
}

/** It stops at the first pair that is not hexadecimal. */
function fromHex(text: string): Bytes {
  const fault = text.search(/[^\da-f]/i);
  return Uint8Array.fromHex(text.slice(0, (fault < 0 ? text.length : fault) & ~1));
}

export const UTF8: Encoding = {
  name: 'utf8',
  toBytes: (text) => utf8fromStringLoose(text) as Bytes,
  toText: utf8toStringLoose,
};

export const UTF16: Encoding = {
  name: 'utf16le',
  toBytes: (text) => toCodes(text, Uint16Array),
  toText: (bytes) => fromCodes(new Uint16Array(bytes.slice(0, bytes.length & ~1).buffer)),
};

const LATIN1: Encoding = {
  name: 'latin1',
  toBytes: (text) => toCodes(text, Uint8Array),
  toText: fromCodes,
};

const ALL: Encoding[] = [
  UTF8,
  UTF16,
  LATIN1,
  { ...LATIN1, name: 'ascii', toText: (bytes) => fromCodes(bytes.map((byte) => byte & 0x7f)) },
  { name: 'hex', toBytes: fromHex, toText: (bytes) => bytes.toHex() },
  { name: 'base64', toBytes: fromBase64, toText: (bytes) => bytes.toBase64() },
  {
    name: 'base64url',
    toBytes: fromBase64,
    toText: (bytes) => bytes.toBase64({ alphabet: 'base64url', omitPadding: true }),
  },
];

const BY_NAME = new Map<string, Encoding>([
  ...ALL.map((encoding) => [encoding.name, encoding] as const),
  ['binary', LATIN1],
  ['ucs-2', UTF16],
  ['ucs2', UTF16],
  ['utf-16le', UTF16],
  ['utf-8', UTF8],
]);

export const encodingNamed = (name: unknown): Encoding | undefined =>
  typeof name === 'string' ? BY_NAME.get(name.toLowerCase()) : undefined;

export function checkEncoding(name: unknown = 'utf8'): Encoding {
  const encoding = encodingNamed(name);
  if (encoding !== undefined) return encoding;
  throw coded(TypeError, 'ERR_UNKNOWN_ENCODING', `Unknown encoding: ${String(name)}`);
}

export const isContinuation = (byte: number | undefined): boolean => ((byte ?? 0) & 0xc0) === 0x80;
