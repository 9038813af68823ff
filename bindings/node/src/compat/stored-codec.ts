import { randomBytes } from 'node:crypto';

import { RunProtocolError } from './errors.ts';
import { positiveInteger } from './limits.ts';
import { DEFAULT_MAX_AGE_MS } from './signed-codec.ts';
import type {
  ContinuationCodec,
  ContinuationDecodeTransaction,
  ContinuationOperationContext,
  ContinuationStorage,
} from './types.ts';

const newKey = (): string => randomBytes(32).toString('base64url');

/** Creates a codec whose tokens are keys into the storage. Each token can be used once. */
export function createStoredContinuationCodec({
  storage,
  maxAgeMs = DEFAULT_MAX_AGE_MS,
}: {
  storage: ContinuationStorage;
  maxAgeMs?: number;
}): ContinuationCodec<string> {
  positiveInteger('Continuation maxAgeMs', maxAgeMs);

  async function decodeTransaction(
    key: string,
    context?: ContinuationOperationContext,
  ): Promise<ContinuationDecodeTransaction> {
    if (typeof key !== 'string' || !/^[\w-]{43}$/.test(key))
      throw new RunProtocolError('Stored continuation key is invalid.');
    const claim = newKey();
    const stored = await storage.acquire(key, claim, context);
    if (stored === undefined || stored === null)
      throw new RunProtocolError('Stored continuation was not found.');
    if (!(stored.expiresAtMs > Date.now())) {
      await storage.consume(key, claim);
      throw new RunProtocolError('Stored continuation has expired.');
    }
    return {
      state: stored.state,
      commit: () => storage.consume(key, claim),
      rollback: () => storage.release(key, claim),
    };
  }

  return {
    async decode(key, context) {
      const transaction = await decodeTransaction(key, context);
      await transaction.commit();
      return transaction.state;
    },
    decodeTransaction,
    async encode(state, context) {
      const key = newKey();
      await storage.set(key, { expiresAtMs: Date.now() + maxAgeMs, state }, context);
      return key;
    },
  };
}
