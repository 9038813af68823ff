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

export function decodeForm(bytes: Uint8Array, type: string): FormData {
  const { File, FormData } = kit.library('forms');
  const form = new FormData();
  if (/^application\/x-www-form-urlencoded/i.test(type)) {
    for (const [name, value] of new (kit.library('url').URLSearchParams)(toText(bytes)))
      form.append(name, value);
    return form;
  }
  const boundary = /^multipart\/form-data.*?boundary="?([^";]+)/i.exec(type)?.[1];
  // One character for each byte, so that a place in one is that in the other.
  const text = `\r\n${kit.library('web').atob(bytes.toBase64())}`;
  const mark = `\r\n--${boundary ?? ''}`;
  for (let at = text.indexOf(mark); !text.startsWith('--', at + mark.length);) {
    const [start, end] = [text.indexOf('\r\n\r\n', at) + 4, text.indexOf(mark, at + 1)];
    if (boundary === undefined || at < 0 || start < 4 || end < start)
      throw new TypeError('The body is not a form');
    const head = toText(bytes.subarray(at, start - 2));
    const field = (name: string): string | undefined =>
      new RegExp(`;\\s*${name}="([^"]*)"`, 'i')
        .exec(head)?.[1]
        ?.replace(/%(22|0D|0A)/g, decodeURIComponent);
    const [content, file] = [bytes.subarray(start - 2, end - 2), field('filename')];
    const given = /\r\ncontent-type:\s*(.*)/i.exec(head)?.[1] ?? 'text/plain';
    form.append(
      field('name') ?? '',
      file === undefined ? toText(content) : new File([content], file, { type: given }),
    );
    at = end;
  }
  return form;
}
