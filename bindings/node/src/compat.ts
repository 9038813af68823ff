// runsdk/compat: the API of the npm package `run` 2.1.5. docs/compat.md lists the differences.

export { createSignedContinuationCodec } from './compat/signed-codec.ts';
export { createStoredContinuationCodec } from './compat/stored-codec.ts';
export { getHostFunctionContext } from './compat/context.ts';
export {
  RunAbortedError,
  RunBridgeLimitError,
  RunConcurrencyError,
  RunDetachedBridgeRequestError,
  RunError,
  RunHostFunctionError,
  RunProtocolError,
  RunSourceTooLargeError,
  RunTimeoutError,
} from './compat/errors.ts';
export { createRunner, isRunInterruptedResult, run } from './compat/runner.ts';
export type * from './compat/types.ts';
export { setMaxWorkers } from './compat/concurrency-cap.ts';
