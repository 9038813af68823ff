class CodedError extends Error {
  constructor(
    readonly code: string,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

/** Misuse by the application. A script's failure is an outcome instead. */
export class RunsdkError extends CodedError {
  override name = 'RunsdkError';
}

/** Why a source cannot be compiled: its syntax, an import that is not there, or a limit. */
export class CompileError extends RunsdkError {
  override name = 'CompileError';
  /** In the source as given, from 1. */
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

/** The one error of a host function whose code and message reach the script. */
export class ScriptError extends CodedError {
  override name = 'ScriptError';
}

/** Throw it when a function cannot tell whether its effect happened, after a time-out, say. */
export class OutcomeUnknown extends Error {
  override name = 'OutcomeUnknown';
}

/** Thrown by `requireAuth` and `ask` to leave the function. The pause stands even if it is caught. */
export class Suspended extends Error {
  override name = 'Suspended';
}
