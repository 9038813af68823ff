// The assertions about what a function throws, and what a promise is rejected with.

import { coded, shown, wrongType, wrongValue } from '../bytes/errors.ts';
import { type Callable, checkType } from '../util/checks.ts';
import { deepEqual } from '../util/equality.ts';
import { isObject } from '../util/types.ts';
import { name } from '../web/show.ts';
import { raise } from './error.ts';
import { messageFor } from './messages.ts';

const { inspect } = kit.inspector;

/** Nothing if the function returned, or the promise was fulfilled. */
type Caught = { thrown: unknown } | undefined;
type Members = Record<string, unknown>;

function attempt(action: Callable): Caught {
  checkType(action, 'fn', 'function');
  try {
    action();
    return undefined;
  } catch (thrown) {
    return { thrown };
  }
}

function settle(given: unknown): Promise<Caught> {
  const promise = (typeof given === 'function' ? (given as Callable)() : given) as Promise<unknown>;
  if (typeof promise?.then !== 'function' || typeof promise.catch !== 'function') {
    if (typeof given !== 'function')
      throw wrongType('promiseFn', 'of type function or an instance of Promise', given);
    const message = `Expected instance of Promise to be returned from the "promiseFn" function but got ${shown(promise)}.`;
    throw coded(TypeError, 'ERR_INVALID_RETURN_VALUE', message);
  }
  return Promise.resolve(promise).then(
    () => undefined,
    (thrown: unknown) => ({ thrown }),
  );
}

/** The name under which a diff shows the properties that were compared. */
class Comparison {}
name({ Comparison });

function propertyMismatch(thrown: unknown, expected: Members): string | undefined {
  if (!isObject(thrown)) return messageFor('deepStrictEqual', thrown, expected, undefined);
  const keys = Object.keys(expected);
  if (expected instanceof Error) keys.push('name', 'message');
  if (keys.length === 0) throw wrongValue('error', expected, 'may not be an empty object');
  const [found, wanted] = [new Comparison() as Members, new Comparison() as Members];
  for (const key of keys) {
    const [value, pattern] = [(thrown as Members)[key], expected[key]];
    const matches = typeof value === 'string' && pattern instanceof RegExp && pattern.test(value);
    if (key in thrown) found[key] = value;
    wanted[key] = matches ? value : pattern;
  }
  if (deepEqual(found, wanted, 'strict')) return undefined;
  return messageFor('deepStrictEqual', found, wanted, undefined);
}

function classMismatch(thrown: unknown, Expected: Callable): string {
  const start = `The error is expected to be an instance of "${Expected.name}". Received`;
  if (!(thrown instanceof Error)) return `${start} "${inspect(thrown, { depth: -1 })}"`;
  const actual = thrown.constructor.name || thrown.name;
  const received =
    actual === Expected.name
      ? 'an error with identical name but a different prototype.'
      : `"${actual}"`;
  return `${start} ${received}${thrown.message && `\n\nError message:\n\n${thrown.message}`}`;
}

/** Says why `thrown` is not what was expected, or nothing if it is. */
function mismatch(thrown: unknown, expected: unknown): string | undefined {
  if (expected instanceof RegExp) {
    if (expected.test(String(thrown))) return undefined;
    return `The input did not match the regular expression ${inspect(expected)}. Input:\n\n${inspect(String(thrown))}\n`;
  }
  if (typeof expected !== 'function') return propertyMismatch(thrown, expected as Members);
  const check = expected as Callable;
  if (check.prototype !== undefined && thrown instanceof check) return undefined;
  if (check.prototype instanceof Error) return classMismatch(thrown, check);
  const verdict = check.call({}, thrown);
  if (verdict === true) return undefined;
  const caught = thrown instanceof Error ? `\n\nCaught error:\n\n${String(thrown)}` : '';
  return `The ${check.name && `"${check.name}" `}validation function is expected to return "true". Received ${inspect(verdict)}${caught}`;
}

const endWith = (message: unknown): string => (message ? `: ${message as string}` : '.');

function expectFailure(operator: string, caught: Caught, args: unknown[]): void {
  const isMessage = typeof args[0] === 'string' && args.length === 1;
  const [expected, message] = isMessage ? [undefined, args[0]] : args;
  if (expected !== undefined && expected !== null && Object(expected) !== expected)
    throw wrongType(
      'error',
      'of type function or an instance of Error, RegExp, or Object',
      expected,
    );
  if (caught === undefined) {
    const kind = (expected as Partial<Error> | undefined)?.name;
    const what = `${operator === 'throws' ? 'exception' : 'rejection'}${kind ? ` (${kind})` : ''}`;
    raise({ expected, operator }, [`Missing expected ${what}${endWith(message)}`]);
  }
  const { thrown } = caught;
  if (isMessage && message === (isObject(thrown) ? (thrown as Error).message : thrown)) {
    const what = isObject(thrown) ? 'error message' : 'error';
    const problem = `The "error/message" argument is ambiguous. The ${what} "${message as string}" is identical to the message.`;
    throw coded(TypeError, 'ERR_AMBIGUOUS_ARGUMENT', problem);
  }
  const problem = expected ? mismatch(thrown, expected) : undefined;
  if (problem) raise({ actual: thrown, expected, operator, message: problem }, [message]);
}

function expectSuccess(operator: string, caught: Caught, args: unknown[]): void {
  if (caught === undefined) return;
  const { thrown } = caught;
  const [expected, message] = typeof args[0] === 'string' ? [undefined, args[0]] : args;
  if (expected && typeof expected !== 'function' && !(expected instanceof RegExp))
    throw wrongType('expected', 'of type function or an instance of RegExp', expected);
  if (expected && mismatch(thrown, expected)) throw thrown;
  const what = operator === 'doesNotThrow' ? 'exception' : 'rejection';
  raise({ actual: thrown, expected, operator }, [
    `Got unwanted ${what}${endWith(message)}\nActual message: "${(thrown as Error)?.message}"`,
  ]);
}

export const exceptions = {
  throws(action: Callable, ...args: unknown[]): void {
    expectFailure('throws', attempt(action), args);
  },
  async rejects(action: unknown, ...args: unknown[]): Promise<void> {
    expectFailure('rejects', await settle(action), args);
  },
  doesNotThrow(action: Callable, ...args: unknown[]): void {
    expectSuccess('doesNotThrow', attempt(action), args);
  },
  async doesNotReject(action: unknown, ...args: unknown[]): Promise<void> {
    expectSuccess('doesNotReject', await settle(action), args);
  },
};
