export type HostFunction<Args extends unknown[] = unknown[], Output = unknown> = (
  ...args: Args
) => Output | Promise<Output>;
export type HostFunctionGroup = Record<string, HostFunction<never[]>>;
/** Each group is a global of the script. */
export type HostFunctions = Record<string, HostFunctionGroup>;
export type SyncHostFunctions = HostFunctions;

export interface HostFunctionResumeContext {
  interruptionId: string;
  payload: unknown;
  resolution: unknown;
}

export interface HostFunctionContext {
  /** Aborted when the attempt ends in any way but by completing. */
  abortSignal: AbortSignal;
  invocationId: string;
  /** This value is the same in every attempt. */
  logicalRunId: string;
  requestId: string;
  /** Counted from 1. */
  requestIndex: number;
  hostFunctionName: string;
  /** Pauses the run. It throws an exception, which the host function must not catch. */
  interrupt(payload: unknown): never;
  /** Set when the function is called again after `interrupt`. */
  resume?: HostFunctionResumeContext;
}

export interface RunModuleLoader {
  /** A run that has a loader can be interrupted only if this is set. */
  identity?: string;
  normalize?(specifier: string, importer: string): string | Promise<string>;
  load(specifier: string): string | Promise<string>;
}

export interface RunLimits {
  timeoutMs?: number;
  memoryLimitBytes?: number;
  /** The value is validated but has no effect, because the stack has a fixed size. */
  maxStackSizeBytes?: number;
  maxResultBytes?: number;
  maxConsoleOutputBytes?: number;
  maxSourceBytes?: number;
  maxHostFunctionArgumentsBytes?: number;
  maxHostFunctionOutputBytes?: number;
  maxBridgeRequests?: number;
  maxInFlightBridgeRequests?: number;
  maxContinuationBytes?: number;
}

export interface RunnerOptions<Token = string> {
  limits?: RunLimits;
  syncHostFunctions?: SyncHostFunctions;
  continuationSecret?: string | Uint8Array;
  continuationCodec?: ContinuationCodec<Token>;
  continuationAudience?: string;
}

export type RunSourceType = 'function-body' | 'module';

export interface RunInput<Token = unknown> {
  source: string;
  /** By default `module` if there is a loader. */
  sourceType?: RunSourceType;
  hostFunctions?: HostFunctions;
  moduleLoader?: RunModuleLoader;
  abortSignal?: AbortSignal;
  limits?: RunLimits;
  continuation?: Token;
  resolutions?: RunResolution[];
  /** A resume must give the same value. */
  continuationContext?: unknown;
}

export interface RunResolution<Value = unknown> {
  interruptionId: string;
  value: Value;
}

export interface RunInterruption<Payload = unknown> {
  id: string;
  hostFunctionName: string;
  arguments: unknown[];
  payload: Payload;
}

export interface RunCompletedResult<Output = unknown> {
  status: 'completed';
  value: Output;
}

export interface RunInterruptedResult<Token = unknown> {
  status: 'interrupted';
  interruptions: RunInterruption[];
  continuation: Token;
}

export type RunResult<Output = unknown, Token = unknown> =
  RunCompletedResult<Output> | RunInterruptedResult<Token>;

export interface Runner<Token = unknown> {
  run<Output = unknown>(input: RunInput<Token>): Promise<RunResult<Output, Token>>;
}

export interface ContinuationOperationContext {
  abortSignal: AbortSignal;
  deadlineMs: number;
}

export interface ContinuationDecodeTransaction {
  state: RunContinuationState;
  commit(): void | Promise<void>;
  rollback(): void | Promise<void>;
}

/** Across a trust boundary, a codec must authenticate the state. */
export interface ContinuationCodec<Token = unknown> {
  encode(
    state: RunContinuationState,
    context?: ContinuationOperationContext,
  ): Token | Promise<Token>;
  decode(
    token: Token,
    context?: ContinuationOperationContext,
  ): RunContinuationState | Promise<RunContinuationState>;
  /**
   * Used instead of `decode`. The transaction is committed once the state has been validated,
   * before anything runs.
   */
  decodeTransaction?(
    token: Token,
    context?: ContinuationOperationContext,
  ): ContinuationDecodeTransaction | Promise<ContinuationDecodeTransaction>;
}

export interface RunContinuationState {
  version: 2;
  runtime: 'run-replay-v2';
  serde: 'run-js-v1';
  source: string;
  logicalRunId: string;
  scopeHash: string;
  determinism: { dateNowMs: number; randomSeed: string };
  ledger: RunLedgerEntry[];
}

/** One request of the script, and what became of it. The texts in it are opaque. */
export type RunLedgerEntry = { bindingName: string; inputJson: string } & (
  | { status: 'interrupted'; interruptionId: string; payloadJson: string }
  | ((
      | { settledOrder: number; dateNowMs: number }
      | { bridgeKind: 'sync-host' | 'module-normalize' | 'module-load' }
    ) &
      (
        | { status: 'fulfilled'; valueJson: string }
        | {
            status: 'rejected';
            error: {
              name: string;
              message: string;
              code?: string;
              stack?: string;
              details?: unknown;
            };
          }
      ))
);

export interface SignedContinuationCodecOptions {
  /** At least 32 bytes. */
  secret: string | Uint8Array;
  /** Older secrets, whose tokens are still accepted. */
  verificationSecrets?: (string | Uint8Array)[];
  maxAgeMs?: number;
  maxTokenBytes?: number;
  clockSkewMs?: number;
}

export interface StoredContinuation {
  state: RunContinuationState;
  expiresAtMs: number;
}

/**
 * Each method must be atomic. A claim that is neither consumed nor released must expire by itself.
 */
export interface ContinuationStorage {
  set(
    key: string,
    value: StoredContinuation,
    context?: ContinuationOperationContext,
  ): void | Promise<void>;
  acquire(
    key: string,
    claimId: string,
    context?: ContinuationOperationContext,
  ): StoredContinuation | undefined | Promise<StoredContinuation | undefined>;
  consume(key: string, claimId: string): void | Promise<void>;
  release(key: string, claimId: string): void | Promise<void>;
}
