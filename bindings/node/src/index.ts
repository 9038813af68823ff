export { currentCall, type Policy } from './attempt.ts';
export { OutcomeUnknown, RunsdkError, ScriptError, Suspended } from './errors.ts';
export {
  type Capability,
  files,
  type FilesOptions,
  type FunctionOptions,
  type Functions,
  type HostFunction,
  hostFunction,
} from './functions.ts';
export {
  type Access,
  type Checkpoint,
  type ResumeOptions,
  type RunOptions,
  Runtime,
  type RuntimeOptions,
} from './runtime.ts';
export type { JsonSchema, Schema, StandardSchema } from './schema.ts';
export type * from './types.ts';
