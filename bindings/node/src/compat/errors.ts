/** The package's own mark, so that each knows the other's errors. */
const MARK = Symbol.for('vercel.run.error.RunError');

export class RunError extends Error {
  code: string;
  readonly details?: unknown;

  constructor(message: string, code = 'RUN_ERROR', details?: unknown) {
    super(message);
    this.code = code;
    this.details = details;
    this.name = new.target.name;
    Object.defineProperty(this, MARK, { value: true });
  }

  /** Also true of an error from another copy of the package. */
  static isInstance(error: unknown): error is RunError {
    return typeof error === 'object' && error !== null && Reflect.get(error, MARK) === true;
  }
}

export class RunAbortedError extends RunError {
  constructor() {
    super('JavaScript runtime execution was aborted.', 'RUN_ABORTED');
  }
}

export class RunTimeoutError extends RunError {
  constructor(timeoutMs: number) {
    super(`JavaScript runtime execution timed out after ${timeoutMs}ms.`, 'RUN_TIMEOUT', {
      timeoutMs,
    });
  }
}

export class RunConcurrencyError extends RunError {
  constructor(maxWorkers: number) {
    super(`JavaScript runtime maxWorkers limit reached (${maxWorkers}).`, 'RUN_CONCURRENCY_LIMIT', {
      maxWorkers,
    });
  }
}

export class RunSourceTooLargeError extends RunError {
  constructor(bytes: number, maxBytes: number) {
    super(
      `JavaScript runtime source exceeds the ${maxBytes} byte size limit.`,
      'RUN_SOURCE_TOO_LARGE',
      { bytes, maxBytes },
    );
  }
}

export class RunHostFunctionError extends RunError {
  constructor(message: string, details?: unknown) {
    super(message, 'RUN_HOST_FUNCTION_ERROR', details);
  }
}

export class RunBridgeLimitError extends RunError {
  constructor(message: string, details?: unknown) {
    super(message, 'RUN_BRIDGE_LIMIT', details);
  }
}

export class RunDetachedBridgeRequestError extends RunError {
  constructor(message: string, details?: unknown) {
    super(message, 'RUN_DETACHED_BRIDGE_REQUEST', details);
  }
}

export class RunProtocolError extends RunError {
  constructor(message: string, details?: unknown) {
    super(message, 'RUN_PROTOCOL_ERROR', details);
  }
}

/** @internal */
export function foreignToken(): RunProtocolError {
  return new RunProtocolError(
    'This continuation was made by the `run` package, and runsdk/compat cannot resume it. Resume it with that package.',
  );
}
