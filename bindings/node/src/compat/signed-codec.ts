import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';

import { foreignToken, RunProtocolError } from './errors.ts';
import { DEFAULT_LIMITS, positiveInteger } from './limits.ts';
import type {
  ContinuationCodec,
  RunContinuationState,
  SignedContinuationCodecOptions,
} from './types.ts';

/** @internal */
export const DEFAULT_MAX_AGE_MS = 3_600_000;

const FORMAT = 'runsdk-compat-1';
/** How the tokens of the `run` package begin. */
const FOREIGN_START = Buffer.from('{"algorithm":"HS256",').toString('base64url');

interface Envelope {
  format: string;
  issuedAtMs: number;
  expiresAtMs: number;
  nonce: string;
  state: RunContinuationState;
}

function keyOf(secret: string | Uint8Array): Buffer {
  const key =
    typeof secret === 'string' || secret instanceof Uint8Array
      ? Buffer.from(secret)
      : Buffer.alloc(0);
  if (key.length >= 32) return key;
  throw new TypeError('Continuation secret must contain at least 32 bytes of key material.');
}

const sign = (key: Buffer, payload: string): string =>
  createHmac('sha256', key).update(`${FORMAT}.${payload}`).digest('base64url');

/** Creates a codec whose tokens are signed but not encrypted, and can be used more than once. */
export function createSignedContinuationCodec(
  options: SignedContinuationCodecOptions,
): ContinuationCodec<string> {
  const {
    maxAgeMs = DEFAULT_MAX_AGE_MS,
    maxTokenBytes = DEFAULT_LIMITS.maxContinuationBytes,
    clockSkewMs = 60_000,
  } = options;
  const newest = keyOf(options.secret);
  const keys = [newest, ...(options.verificationSecrets ?? []).map(keyOf)];
  positiveInteger('Continuation maxAgeMs', maxAgeMs);
  positiveInteger('Continuation maxTokenBytes', maxTokenBytes);
  if (!Number.isInteger(clockSkewMs) || clockSkewMs < 0)
    throw new TypeError('Continuation clockSkewMs must be a non-negative integer.');

  const withinLimit = (token: string): string => {
    const bytes = Buffer.byteLength(token);
    if (bytes <= maxTokenBytes) return token;
    throw new RunProtocolError(`Continuation token exceeds the ${maxTokenBytes} byte size limit.`, {
      bytes,
      maxBytes: maxTokenBytes,
    });
  };

  return {
    decode(token) {
      if (typeof token !== 'string')
        throw new RunProtocolError('Continuation token must be a string.');
      if (withinLimit(token).startsWith(FOREIGN_START)) throw foreignToken();
      const [payload = '', signature = '', more] = token.split('.', 3);
      if (payload === '' || signature === '' || more !== undefined)
        throw new RunProtocolError('Continuation token is malformed.');
      const given = Buffer.from(signature);
      const signed = keys
        .map((key) => Buffer.from(sign(key, payload)))
        .some((due) => due.length === given.length && timingSafeEqual(due, given));
      if (!signed) throw new RunProtocolError('Continuation signature is invalid.');

      const { issuedAtMs, expiresAtMs, state } = JSON.parse(
        Buffer.from(payload, 'base64url').toString(),
      ) as Envelope;
      if (issuedAtMs > Date.now() + clockSkewMs)
        throw new RunProtocolError('Continuation was issued in the future.');
      if (expiresAtMs <= Date.now()) throw new RunProtocolError('Continuation has expired.');
      return state;
    },
    encode(state) {
      const issuedAtMs = Date.now();
      const envelope: Envelope = {
        format: FORMAT,
        issuedAtMs,
        expiresAtMs: issuedAtMs + maxAgeMs,
        nonce: randomBytes(16).toString('hex'),
        state,
      };
      const payload = Buffer.from(JSON.stringify(envelope)).toString('base64url');
      return withinLimit(`${payload}.${sign(newest, payload)}`);
    },
  };
}
