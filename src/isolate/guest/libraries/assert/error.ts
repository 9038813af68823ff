// AssertionError, and how the message that a script gives to an assertion becomes one.

import { coded, wrongType } from '../bytes/errors.ts';
import { checkType } from '../util/checks.ts';
import { name } from '../web/show.ts';
import { messageFor } from './messages.ts';

export interface Failure {
  actual?: unknown;
  expected?: unknown;
  operator: string;
  message?: string | undefined;
}

export class AssertionError extends Error {
  generatedMessage: boolean;
  code = 'ERR_ASSERTION';
  actual: unknown;
  expected: unknown;
  operator: string;
  diff = 'simple';

  constructor(failure: Failure) {
    checkType(failure, 'options', 'object');
    const { actual, expected, operator, message } = failure;
    super(messageFor(operator, actual, expected, message == null ? undefined : String(message)));
    this.generatedMessage = !message;
    this.actual = actual;
    this.expected = expected;
    this.operator = operator;
    // The first line of the stack has the code too. V8 writes it when the stack is first read.
    const value = `AssertionError [${this.code}]`;
    Object.defineProperty(this, 'name', { configurable: true, writable: true, value });
    void this.stack;
    this.name = 'AssertionError';
  }

  override toString(): string {
    return `${this.name} [${this.code}]: ${this.message}`;
  }
}

name({ AssertionError });

function textOf([first, ...rest]: unknown[], { actual, expected }: Failure): string | undefined {
  if (first === undefined || first === null) return undefined;
  if (typeof first === 'string') return kit.inspector.format(first, ...rest);
  if (typeof first !== 'function' && !(first instanceof Error))
    throw wrongType('message', 'one of type string or function', first);
  if (rest.length > 0) {
    const problem =
      'The "message" argument is ambiguous. Only a string can have arguments after it.';
    throw coded(TypeError, 'ERR_AMBIGUOUS_ARGUMENT', problem);
  }
  if (first instanceof Error) throw first;
  try {
    const text = (first as (actual: unknown, expected: unknown) => unknown)(actual, expected);
    return typeof text === 'string' ? text : undefined;
  } catch {
    // The failed assertion matters more than the failure to describe it.
    return undefined;
  }
}

/**
 * `given` is what the script passed as a message: a format and its values, a function, or an error
 * to throw. Without one, the message is that of `failure`, or else describes the two values.
 */
export function raise(failure: Failure, given: unknown[] = []): never {
  const custom = textOf(given, failure);
  const error = new AssertionError({ ...failure, message: custom ?? failure.message });
  error.generatedMessage = !custom;
  throw error;
}
