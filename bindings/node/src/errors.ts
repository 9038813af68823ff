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
