// Node reads a Blob only asynchronously, and a value is encoded at once. So the text first gets a
// stand-in for the bytes, which `withBlobs` then replaces.

import { randomUUID } from 'node:crypto';

import type { BlobParts } from '../../../src/isolate/guest/values/format.ts';
import { RunsdkError } from './errors.ts';

/** The bytes of the Blobs that came from the core, which can be sent back without waiting. */
const known = new WeakMap<object, Uint8Array>();
let unread: Map<string, Blob> | undefined;

const toBase64 = (bytes: Uint8Array): string => Buffer.from(bytes).toString('base64');

export function makeBlob({ type, name, bytes }: BlobParts<Uint8Array<ArrayBuffer>>): Blob {
  const blob =
    name === undefined
      ? new Blob([bytes], { type })
      : new File([bytes], name, { type, lastModified: 0 });
  known.set(blob, bytes);
  return blob;
}

export function base64OfBlob(blob: object): string {
  const bytes = known.get(blob);
  if (bytes !== undefined) return toBase64(bytes);
  if (unread === undefined)
    throw new RunsdkError('NOT_SERIALIZABLE', 'a new Blob cannot be passed here; pass its bytes');
  const standIn = `blob ${randomUUID()}`;
  unread.set(standIn, blob as Blob);
  return standIn;
}

/** Calls `encode`, which may meet Blobs. Gives a promise only if it does. */
export function withBlobs(encode: () => string): string | Promise<string> {
  const outer = unread;
  const blobs = (unread = new Map<string, Blob>());
  try {
    const text = encode();
    return blobs.size === 0 ? text : filledIn(text, blobs);
  } finally {
    unread = outer;
  }
}

async function filledIn(text: string, blobs: Map<string, Blob>): Promise<string> {
  const contents = new Map<string, string>();
  for (const [standIn, blob] of blobs)
    contents.set(standIn, toBase64(new Uint8Array(await blob.arrayBuffer())));
  return text.replace(/blob [\da-f-]{36}/g, (found) => contents.get(found) ?? found);
}
