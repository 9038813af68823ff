// multipart/form-data, both ways.

import type { FormData } from 'formdata-node';

import { joined } from '../bytes/views.ts';

export const toBytes = (text: string): Uint8Array =>
  new (kit.library('text').TextEncoder)().encode(text);
export const toText = (bytes: Uint8Array): string =>
  new (kit.library('text').TextDecoder)().decode(bytes);

const withCrLf = (text: string): string => text.replace(/\r\n?|\n/g, '\r\n');
const escaped = (name: string): string => name.replace(/["\r\n]/g, encodeURIComponent);

export async function encodeForm(
  entries: ReturnType<FormData['entries']>,
  boundary: string,
): Promise<Uint8Array> {
  const parts: Uint8Array[] = [];
  for (const [name, value] of [...entries]) {
    const start = `--${boundary}\r\nContent-Disposition: form-data; name="${escaped(withCrLf(name))}"`;
    if (typeof value === 'string') {
      parts.push(toBytes(`${start}\r\n\r\n${withCrLf(value)}\r\n`));
    } else {
      const type = value.type || 'application/octet-stream';
      parts.push(
        toBytes(`${start}; filename="${escaped(value.name)}"\r\nContent-Type: ${type}\r\n\r\n`),
      );
      parts.push(new Uint8Array(await value.arrayBuffer()), toBytes('\r\n'));
    }
  }
  return joined([...parts, toBytes(`--${boundary}--\r\n`)]);
}

const hasAt = (bytes: Uint8Array, part: Uint8Array, at: number): boolean =>
  part.every((byte, index) => bytes[at + index] === byte);

/** It searches the bytes themselves, since a copy of a large upload as text would fill the heap. */
function find(bytes: Uint8Array, part: Uint8Array, from: number): number | undefined {
  for (let at = Math.max(from, 0); (at = bytes.indexOf(part[0] ?? 0, at)) >= 0; at++)
    if (hasAt(bytes, part, at)) return at;
  return undefined;
}

export function decodeForm(bytes: Uint8Array, type: string): FormData {
  const { File, FormData } = kit.library('forms');
  const form = new FormData();
  if (/^application\/x-www-form-urlencoded/i.test(type)) {
    for (const [name, value] of new (kit.library('url').URLSearchParams)(toText(bytes)))
      form.append(name, value);
    return form;
  }
  const boundary = /^multipart\/form-data.*?boundary="?([^";]+)/i.exec(type)?.[1];
  const mark = toBytes(`\r\n--${boundary ?? ''}`);
  const [blankLine, dashes] = [toBytes('\r\n\r\n'), toBytes('--')];
  // The first mark may lack its line break, which would then lie before the start.
  let at = hasAt(bytes, mark.subarray(2), 0) ? -2 : find(bytes, mark, 0);
  while (at === undefined || !hasAt(bytes, dashes, at + mark.length)) {
    if (boundary === undefined || at === undefined) throw new TypeError('The body is not a form');
    const [blank, end] = [find(bytes, blankLine, at), find(bytes, mark, at + 1)];
    if (blank === undefined || end === undefined || end < blank + 4)
      throw new TypeError('The body is not a form');
    const head = toText(bytes.subarray(at + 2, blank + 4));
    const field = (name: string): string | undefined =>
      new RegExp(`;\\s*${name}="([^"]*)"`, 'i')
        .exec(head)?.[1]
        ?.replace(/%(22|0D|0A)/g, decodeURIComponent);
    const [content, file] = [bytes.subarray(blank + 4, end), field('filename')];
    const given = /\r\ncontent-type:\s*(.*)/i.exec(head)?.[1] ?? 'text/plain';
    form.append(
      field('name') ?? '',
      file === undefined ? toText(content) : new File([content], file, { type: given }),
    );
    at = end;
  }
  return form;
}
