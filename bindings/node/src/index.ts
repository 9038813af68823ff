export { currentCall, type ModuleLoader } from './attempt.ts';
export { callFunction, type CallOptions, type CallResult } from './call-function.ts';
export type * from './oversight.ts';
export { CompileError, OutcomeUnknown, RunsdkError, ScriptError, Suspended } from './errors.ts';
export {
  type Capability,
  type Credential,
  database,
  type DatabaseOptions,
  type Endpoint,
  type FileBackend,
  files,
  type FilesOptions,
  http,
  type HttpOptions,
  kv,
  type KvOptions,
  type Mount,
} from './capabilities.ts';
export type * from './check.ts';
export * from './code-tool.ts';
export {
  type FunctionOptions,
  type Functions,
  type HostFunction,
  hostFunction,
} from './functions.ts';
export type * from './erasure.ts';
export type { EventOptions, EventStream } from './events.ts';
export type * from './fleet.ts';
export { ManualClock } from './manual-clock.ts';
export type * from './mapped-values.ts';
export type * from './mcp.ts';
export { openapi, type OpenApiOptions } from './openapi.ts';
export type * from './options.ts';
export type {
  Condition,
  Policy,
  PolicyBudget,
  PolicyData,
  PolicyFunction,
  PolicyRule,
  Reviewer,
} from './policy.ts';
export { Runtime } from './runtime.ts';
export type { JsonSchema, Schema, StandardSchema } from './schema.ts';
export type { Script } from './script.ts';
export type * from './sessions.ts';
export type * from './types.ts';
