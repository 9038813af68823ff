/** Misuse by the application. A script's failure is an outcome instead. */
export class RunsdkError extends Error {
  override name = 'RunsdkError';

  constructor(
    readonly code: string,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

/** The one error of a host function whose code and message reach the script. */
export class ScriptError extends Error {
  override name = 'ScriptError';

  constructor(
    readonly code: string,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

/** Throw it when a function cannot tell whether its effect happened, after a time-out, say. */
export class OutcomeUnknown extends Error {
  override name = 'OutcomeUnknown';
}

/** Thrown by `requireAuth` and `ask` to leave the function. The pause stands even if it is caught. */
export class Suspended extends Error {
  override name = 'Suspended';
}
