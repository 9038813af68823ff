// What the encoder and the decoder share of the value format (docs/formats.md).

export const TAG = '$runsdk';

export interface Tagged<Payload = unknown> {
  $runsdk: string;
  value: Payload;
}

/** Each engine has its own fast way to do this. */
export interface Base64 {
  encode(bytes: Uint8Array): string;
  decode(text: string): Uint8Array<ArrayBuffer>;
}

/** A Blob, or with a name a File. */
export interface BlobParts<Bytes> {
  type: string;
  name?: string;
  bytes: Bytes;
}

export const VIEW_NAMES = [
  'Int8Array',
  'Uint8Array',
  'Uint8ClampedArray',
  'Int16Array',
  'Uint16Array',
  'Float16Array',
  'Int32Array',
  'Uint32Array',
  'Float32Array',
  'Float64Array',
  'BigInt64Array',
  'BigUint64Array',
  'DataView',
] as const;
