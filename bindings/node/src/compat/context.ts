import { AsyncLocalStorage } from 'node:async_hooks';

import type { HostFunctionContext } from './types.ts';

/** @internal */
export class HostFunctionInterruptSignal extends Error {
  override name = 'HostFunctionInterruptSignal';

  constructor(readonly payload: unknown) {
    super('Host function interruption requested.');
  }
}

const current = new AsyncLocalStorage<{ context: HostFunctionContext | undefined }>();

/** Throws outside a host function, and in work that one leaves behind. */
export function getHostFunctionContext(): HostFunctionContext {
  const context = current.getStore()?.context;
  if (context !== undefined) return context;
  throw new Error('getHostFunctionContext() can only be called while executing a host function.');
}

/** @internal */
export async function withContext(
  facts: Omit<HostFunctionContext, 'interrupt'>,
  action: () => unknown,
): Promise<unknown> {
  const interrupt = (payload: unknown): never => {
    throw new HostFunctionInterruptSignal(payload);
  };
  const holder: { context: HostFunctionContext | undefined } = { context: { ...facts, interrupt } };
  const end = (): void => (holder.context = undefined);
  // The function's own listeners come after this one, and may still ask.
  const endSoon = (): void => queueMicrotask(end);
  facts.abortSignal.addEventListener('abort', endSoon);
  try {
    return await current.run(holder, action);
  } finally {
    end();
    facts.abortSignal.removeEventListener('abort', endSoon);
  }
}
