// Node's `assert` and `assert/strict`.

import { AssertionError, raise } from './assert/error.ts';
import { exceptions } from './assert/exceptions.ts';
import { coded, unavailable, wrongType } from './bytes/errors.ts';
import { deepEqual } from './util/equality.ts';
import { isObject } from './util/types.ts';
import { name } from './web/show.ts';

const { inspect } = kit.inspector;

type Assertion = (...args: unknown[]) => void;
type Test = (actual: unknown, expected: unknown) => boolean;

function ok(...args: unknown[]): void {
  const [actual, ...given] = args;
  if (actual) return;
  const message =
    args.length === 0
      ? 'No value argument passed to `assert.ok()`'
      : 'The expression evaluated to a falsy value';
  raise({ actual, expected: true, operator: '==', message }, given);
}

function comparing(operator: string, test: Test, wanted = true): Assertion {
  return (...args) => {
    if (args.length < 2) {
      const message = 'The "actual" and "expected" arguments must be specified';
      throw coded(TypeError, 'ERR_MISSING_ARGS', message);
    }
    const [actual, expected, ...given] = args;
    if (test(actual, expected) !== wanted) raise({ actual, expected, operator }, given);
  };
}

function matching(operator: string, wanted: boolean): Assertion {
  return (actual, expected, ...given) => {
    if (!(expected instanceof RegExp)) throw wrongType('regexp', 'an instance of RegExp', expected);
    if (typeof actual === 'string' && expected.test(actual) === wanted) return;
    const claim = wanted ? 'did not match' : 'was expected to not match';
    const message =
      typeof actual === 'string'
        ? `The input ${claim} the regular expression ${inspect(expected)}. Input:\n\n${inspect(actual)}\n`
        : `The "string" argument must be of type string. Received type ${typeof actual} (${inspect(actual)})`;
    raise({ actual, expected, operator, message }, given);
  };
}

function fail(message?: string | Error): never {
  if (message instanceof Error) throw message;
  if (message === undefined) raise({ operator: 'fail', message: 'Failed' });
  throw new AssertionError({ operator: 'fail', message });
}

function ifError(actual: unknown): void {
  if (actual === null || actual === undefined) return;
  const error = actual as Error;
  const hasMessage = isObject(actual) && typeof error.message === 'string';
  const text = hasMessage ? error.message || error.constructor.name : inspect(actual);
  raise({ actual, expected: null, operator: 'ifError' }, [
    `ifError got unwanted exception: ${text}`,
  ]);
}

const looselyEqual: Test = (a, b) => a == b || Object.is(a, b);
const looselyDeep: Test = (a, b) => deepEqual(a, b, 'loose');
const strictlyDeep: Test = (a, b) => deepEqual(a, b, 'strict');

const methods = {
  AssertionError,
  ok,
  fail,
  equal: comparing('==', looselyEqual),
  notEqual: comparing('!=', looselyEqual, false),
  deepEqual: comparing('deepEqual', looselyDeep),
  notDeepEqual: comparing('notDeepEqual', looselyDeep, false),
  deepStrictEqual: comparing('deepStrictEqual', strictlyDeep),
  notDeepStrictEqual: comparing('notDeepStrictEqual', strictlyDeep, false),
  strictEqual: comparing('strictEqual', Object.is),
  notStrictEqual: comparing('notStrictEqual', Object.is, false),
  partialDeepStrictEqual: comparing('partialDeepStrictEqual', (a, b) => deepEqual(a, b, 'partial')),
  match: matching('match', true),
  doesNotMatch: matching('doesNotMatch', false),
  ...exceptions,
  ...unavailable('assert', ['Assert'], 'Use the functions of the module'),
  ifError,
};
name(methods);

const strict = Object.assign(ok.bind(undefined), methods, {
  equal: methods.strictEqual,
  notEqual: methods.notStrictEqual,
  deepEqual: methods.deepStrictEqual,
  notDeepEqual: methods.notDeepStrictEqual,
});
const assert = Object.assign(ok.bind(undefined), methods, { strict });
Object.assign(strict, { strict });
name({ assert, strict });

export const modules = { assert, 'assert/strict': strict };

export function exercise(): void {
  strict.equal(1, 1);
  strict.throws(() => strict.deepEqual({ a: [1] }, { a: [2] }), AssertionError);
}
