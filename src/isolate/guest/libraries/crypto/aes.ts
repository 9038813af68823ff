// What Node's ciphers and Web Crypto need of AES beyond the package's whole-message functions.

import { ctr, ecb, gcm } from '@noble/ciphers/aes.js';

import { joined } from '../bytes/views.ts';

export { aeskw, cbc, ecb, gcm } from '@noble/ciphers/aes.js';

const BLOCK = 16;

/**
 * Counter mode, for data that starts `offset` bytes into the message. Only the last `bits` bits of
 * the counter count, and they wrap around.
 */
export function counterMode(
  key: Uint8Array,
  counter: Uint8Array,
  bits: number,
  data: Uint8Array,
  offset = 0,
): Uint8Array {
  const period = 1n << BigInt(bits);
  const first = BigInt(`0x${counter.toHex()}`);
  const nonce = first - (first % period);
  const count = (first + BigInt(Math.floor(offset / BLOCK))) % period;
  const run = (from: bigint, part: Uint8Array): Uint8Array =>
    ctr(key, Uint8Array.fromHex((nonce + from).toString(16).padStart(2 * BLOCK, '0'))).encrypt(
      part,
    );
  const aligned = joined([new Uint8Array(offset % BLOCK), data]);
  const untilWrap = Number(period - count) * BLOCK;
  const parts = [run(count, aligned.subarray(0, untilWrap))];
  if (aligned.length > untilWrap) parts.push(run(0n, aligned.subarray(untilWrap)));
  return joined(parts).subarray(offset % BLOCK);
}

/** The counter with which GCM encrypts the first block. Its last 32 bits count. */
export function gcmCounter(key: Uint8Array, iv: Uint8Array): Uint8Array {
  const keystream = gcm(key, iv).encrypt(new Uint8Array(BLOCK)).subarray(0, BLOCK);
  return ecb(key, { disablePadding: true }).decrypt(keystream);
}

export function gcmTag(
  key: Uint8Array,
  iv: Uint8Array,
  aad: Uint8Array,
  plain: Uint8Array,
): Uint8Array {
  return gcm(key, iv, aad).encrypt(plain).slice(-BLOCK);
}
