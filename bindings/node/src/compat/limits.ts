import type { RunLimits } from './types.ts';

export type Limits = Required<RunLimits>;

const KIB = 1024;
const MIB = 1024 * KIB;
const LARGEST = 2 ** 31 - 1;

export const DEFAULT_LIMITS: Limits = {
  timeoutMs: 30_000,
  memoryLimitBytes: 64 * MIB,
  maxStackSizeBytes: 2 * MIB,
  maxResultBytes: MIB,
  maxConsoleOutputBytes: 64 * KIB,
  maxSourceBytes: 256 * KIB,
  maxHostFunctionArgumentsBytes: MIB,
  maxHostFunctionOutputBytes: 4 * MIB,
  maxBridgeRequests: 256,
  maxInFlightBridgeRequests: 32,
  maxContinuationBytes: 32 * MIB,
};

export function positiveInteger(name: string, value: number): number {
  if (Number.isInteger(value) && value > 0) return value;
  throw new TypeError(`${name} must be a positive integer.`);
}

export function resolveLimits(
  ofRunner: RunLimits | undefined,
  ofRun: RunLimits | undefined,
): Limits {
  const limits = { ...DEFAULT_LIMITS };
  for (const name of Object.keys(limits) as (keyof Limits)[]) {
    limits[name] = positiveInteger(
      `limits.${name}`,
      ofRun?.[name] ?? ofRunner?.[name] ?? limits[name],
    );
    if (limits[name] > LARGEST) throw new TypeError(`limits.${name} must be at most ${LARGEST}.`);
  }
  return limits;
}
