import assert from 'node:assert/strict';
import { test } from 'node:test';

import { hostFunction } from 'runsdk';

import { approveAll, keys, open } from './support.js';

const sent = (outcome) => Response.json(outcome).json();

test('any outcome can be sent as JSON', async (t) => {
  const runtime = open(t);
  const outcome = await runtime.run(`
    const shared = { n: 1 }, loop = { 'a/b': {} };
    loop['a/b'].self = loop['a/b'];
    return { big: 2n ** 64n, map: new Map([[1n, new Set(['a'])]]), bytes: Uint8Array.of(1, 2),
      floats: Float64Array.of(0.5), at: new Date(0), nan: NaN, gone: undefined, pattern: /a/g,
      error: new RangeError('far'), twice: [shared, shared], loop, tag: { $runsdk: 'date' } };`);
  assert.deepEqual((await sent(outcome)).value, {
    big: '18446744073709551616',
    map: [['1', ['a']]],
    bytes: 'AQI=',
    floats: [0.5],
    at: '1970-01-01T00:00:00.000Z',
    nan: null,
    pattern: '/a/g',
    error: { name: 'RangeError', message: 'far' },
    twice: [{ n: 1 }, { n: 1 }],
    loop: { 'a/b': { self: { $ref: '#/loop/a~1b' } } },
    tag: { $runsdk: 'date' },
  });
  assert.equal(outcome.value.big, 2n ** 64n);

  const large = await runtime.run('return Array(20_000).fill(1n)');
  assert.deepEqual((await sent(large)).value, Array(20_000).fill('1'));
});

test('the JSON form has calls and requests, and not what a function threw', async (t) => {
  const functions = {
    pay: hostFunction({
      approval: true,
      run() {
        throw new Error('password hunter2');
      },
    }),
  };
  const runtime = open(t, { keys, functions });
  const paused = await sent(await runtime.run('await pay(5n)'));
  assert.deepEqual([paused.requests[0].args, paused.calls[0].args], [['5'], ['5']]);
  const failed = await runtime.resume({ continuation: paused.continuation }, approveAll(paused));
  assert.match(failed.error.cause.message, /hunter2/);
  assert.doesNotMatch(JSON.stringify(failed), /hunter2|cause/);
});
