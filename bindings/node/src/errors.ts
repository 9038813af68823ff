class CodedError extends Error {
  constructor(
    readonly code: string,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

/** An error in how the application used the runtime. A script's failure is an outcome instead. */
export class RunsdkError extends CodedError {
  override name = 'RunsdkError';
}

/** A source cannot be compiled because of its syntax, a missing import or a limit. */
export class CompileError extends RunsdkError {
  override name = 'CompileError';
  /** The position in the source as it was given, counted from 1. */
  readonly line: number | undefined;
  readonly column: number | undefined;

  constructor({
    code,
    message,
    line,
    column,
  }: {
    code: string;
    message: string;
    line?: number;
    column?: number;
  }) {
    super(code, message);
    this.line = line;
    this.column = column;
  }
}

/**
 * Throw it from a host function to send a code and a message to the script. The script never sees
 * the message of any other error.
 */
export class ScriptError extends CodedError {
  override name = 'ScriptError';
  /** Each member becomes a property of the script's error, as in `error.status`. */
  readonly details: object | undefined;

  constructor(code: string, message: string, options?: { cause?: unknown; details?: object }) {
    super(code, message, options);
    this.details = options?.details;
  }
}

/** Throw it when a host function cannot tell whether its effect happened, as after a time-out. */
export class OutcomeUnknown extends Error {
  override name = 'OutcomeUnknown';
}

/**
 * Thrown by `requireAuth` and `ask` to leave the host function. The run pauses even if it is
 * caught.
 */
export class Suspended extends Error {
  override name = 'Suspended';
}
