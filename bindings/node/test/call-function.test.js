import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';

import { callFunction, currentCall, hostFunction, kv, OutcomeUnknown, ScriptError } from 'runsdk';
import * as v from 'valibot';
import { z } from 'zod';

import { open } from './support.js';

const echo = (x) => x;
const taking = (inputSchema, more) => hostFunction({ inputSchema, run: echo, ...more });
const judged = (approval) => hostFunction({ approval, run: echo });
const hang = () => once(currentCall().signal, 'abort').then(() => new Promise(() => {}));
const throwing = (error) => () => Promise.reject(error);

const order = z.object({ id: z.string(), lines: z.array(z.object({ n: z.number() })).default([]) });
const pet = (kind, key) => ({
  properties: { kind: { const: kind }, [key]: {} },
  required: ['kind'],
});
const pets = {
  type: 'object',
  properties: {
    pets: { type: 'array', items: { $ref: '#/$defs/pet' } },
    notes: { type: 'object' },
  },
  $defs: { pet: { oneOf: [pet('cat', 'lives'), pet('dog', 'tricks')] } },
};
const conditional = {
  properties: { a: {} },
  if: { required: ['a'] },
  then: { properties: { b: {} } },
};

/** Each has a function, its arguments, and the status, code or kind of request that it ends with. */
const CASES = [
  [echo, [new Map([[1n, new Date(5)]])], 'completed'],
  [taking(order), [{ id: 'A' }], 'completed'],
  [taking(order), [{ id: 5 }], 'INVALID_ARGUMENTS'],
  [taking(order), [{ id: 'A' }, 1], 'INVALID_ARGUMENTS'],
  [taking(order), [], 'INVALID_ARGUMENTS'],
  [taking(order), [{ id: 'A', tip: 1 }], 'INVALID_ARGUMENTS'],
  [taking(order), [{ id: 'A', tip: undefined }], 'completed'],
  [taking(order), [{ id: 'A', lines: [{ n: 1, m: 2 }] }], 'INVALID_ARGUMENTS'],
  [taking(order.partial()), [], 'completed'],
  [taking(order.loose()), [{ id: 'A', tip: 1 }], 'completed'],
  [taking(order.strict(), { unknownKeys: 'drop' }), [{ id: 'A', tip: 1 }], 'completed'],
  [taking(order.transform(({ id }) => id)), [{ id: 'A', tip: 1 }], 'INVALID_ARGUMENTS'],
  [taking(v.object({ id: v.string() })), [{ id: 'A', tip: 1 }], 'INVALID_ARGUMENTS'],
  [taking(pets), [{ pets: [{ kind: 'cat', lives: 9 }], notes: { any: 1 } }], 'completed'],
  [taking(pets), [{ pets: [{ kind: 'cat', tricks: 2 }] }], 'INVALID_ARGUMENTS'],
  [
    taking(pets, { unknownKeys: 'drop' }),
    [{ pets: [{ kind: 'dog', lives: 1 }], x: 1 }],
    'completed',
  ],
  [taking(conditional), [{ a: 1, b: 2 }], 'completed'],
  [taking(conditional), [{ a: 1, c: 2 }], 'INVALID_ARGUMENTS'],
  [judged(true), [1], 'approval'],
  [judged((n) => n > 1), [1], 'completed'],
  [judged(() => ({ verdict: 'ask', reason: 'large' })), [1], 'approval'],
  [judged(() => ({ verdict: 'deny', reason: 'never' })), [1], 'POLICY_DENIED'],
  [judged(() => ({ verdict: 'allow', raeson: '' })), [1], 'POLICY_DENIED'],
  [judged(() => ({ verdict: 'allow', approvers: 'ada' })), [1], 'POLICY_DENIED'],
  [judged(() => undefined), [1], 'POLICY_DENIED'],
  [judged(throwing(new Error('down'))), [1], 'POLICY_DENIED'],
  [judged(() => currentCall().ask('why?')), [1], 'POLICY_DENIED'],
  [throwing(new ScriptError('NO_ORDER', 'no such order')), [], 'NO_ORDER'],
  [throwing(new Error('secret')), [], 'HOST_ERROR'],
  [throwing(new OutcomeUnknown()), [], 'unknown_outcome'],
  [hostFunction({ effect: 'read', run: throwing(new OutcomeUnknown()) }), [], 'HOST_ERROR'],
  [
    hostFunction({ effect: 'read', outputSchema: z.number(), run: echo }),
    ['1'],
    'NOT_SERIALIZABLE',
  ],
  [
    hostFunction({ outputSchema: z.object({ a: z.number() }), run: echo }),
    [{ a: 1, b: 2 }],
    'completed',
  ],
  [hostFunction({ effect: 'read', timeoutMs: 20, run: hang }), [], 'CALL_TIMEOUT'],
  [hostFunction({ timeoutMs: 20, run: hang }), [], 'unknown_outcome'],
  [hostFunction({ labels: ['private'], run: () => currentCall().addLabel('eu') }), [], 'completed'],
  [() => currentCall().addLabel('Not a label'), [], 'HOST_ERROR'],
  [() => currentCall().ask('Which?', { of: [1, 2] }), [], 'question'],
  [() => currentCall().requireAuth({ provider: 'bank' }), [], 'auth'],
];

/** The texts of these come from parts of the core that `callFunction` does not have. */
const WORDED_BY_CORE = /^(INVALID_ARGUMENTS|unknown_outcome)$|gave no verdict/;

function summary({ status, value, error, labels = [] }, request) {
  const ending = error?.code ?? request?.kind ?? status;
  const text = error?.message ?? request?.reason;
  const isComparable = !WORDED_BY_CORE.test(ending) && !WORDED_BY_CORE.test(text);
  return { ending, value, labels, text: isComparable && text, details: request?.details };
}

test('a call ends as it does in a run', async (t) => {
  const runtime = open(t, { store: ':memory:', graceMs: 0 });
  for (const [i, [tool, input, ending]] of CASES.entries()) {
    const outcome = await runtime.run('return await tool(...input)', {
      functions: { tool },
      input,
    });
    const result = await callFunction(tool, input);
    const expected = { ...summary(outcome, outcome.requests?.[0]), ending, i };
    assert.deepEqual({ ...summary(outcome, outcome.requests?.[0]), i }, expected);
    assert.deepEqual({ ...summary(result, result.request), i }, expected);
  }
});

test('the schema, the rule and the function see the given call', async () => {
  const given = {
    runId: 'run_1',
    index: 3,
    function: 'orders.get',
    principal: 'ada',
    roles: ['clerk'],
    labels: ['private'],
    scope: 'acme',
    metadata: { ticket: 7 },
    timeZone: 'Asia/Tokyo',
    idempotencyKey: 'key',
    context: { database: echo },
  };
  const seen = [];
  const look = () =>
    seen.push(Object.fromEntries(Object.keys(given).map((key) => [key, currentCall()[key]])));
  const tool = hostFunction({
    inputSchema: z.number().refine(look),
    approval: () => look() < 0,
    run: () => look() && currentCall().authorization(),
  });
  assert.equal((await callFunction(tool, [1], { ...given, authorization: 'jwt' })).value, 'jwt');
  assert.deepEqual(seen, [given, given, given]);
  assert.equal(seen[2].context, given.context);
  assert.match((await callFunction(tool, [1])).error.cause.message, /option `authorization`/);
  const key = async () => (await callFunction(() => currentCall().idempotencyKey)).value;
  assert.notEqual(await key(), await key());
});

test('an approval lets a call run that asks, but not one that is denied', async () => {
  const made = [];
  const tool = hostFunction({
    approval: (n) => ({ verdict: n > 100 ? 'deny' : 'ask' }),
    run: (n) => made.push(n),
  });
  await callFunction(tool, [1]);
  await callFunction(tool, [2], { approved: true });
  await callFunction(tool, [300], { approved: true });
  assert.deepEqual(made, [2]);
});

test('an error has its details and its cause', async () => {
  const cause = new ScriptError('LATE', 'too late', { details: { days: 3 } });
  const { error } = await callFunction(throwing(cause));
  assert.deepEqual(error, { code: 'LATE', message: 'too late', details: { days: 3 } });
  assert.equal(error.cause, cause);
});

test('the function starts again after each answer', async () => {
  let starts = 0;
  function tool() {
    const call = currentCall();
    call.progress({ done: ++starts });
    call.requireAuth({ provider: 'bank', url: `https://bank.test/${starts}` });
    return [call.ask('Which?'), call.ask('Which?')];
  }
  const { value, progress } = await callFunction(tool, [], { answers: [true, 'a', 'b'] });
  assert.deepEqual(
    [value, progress.map(({ done }) => done)],
    [
      ['a', 'b'],
      [1, 2, 3, 4],
    ],
  );
  assert.equal((await callFunction(tool, [], { answers: [true, 'a'] })).request.reason, 'Which?');
});

test('an iterator gives its items up to an error or `maxItems`, and is closed', async () => {
  const steps = [];
  async function* pages(last) {
    try {
      for (const page of [1, 2]) yield steps.push(page) && page;
      if (last?.ask) currentCall().ask('More?');
      if (last?.fail) throw new ScriptError('GONE', 'no third page');
    } finally {
      steps.push('closed');
      if (last?.stuck) await Promise.reject(new ScriptError('STUCK', 'it does not close'));
    }
  }
  assert.deepEqual((await callFunction(pages, [], { maxItems: 1 })).value, [1]);
  assert.deepEqual(steps, [1, 'closed']);
  const failing = await callFunction(pages, [{ fail: true }]);
  assert.deepEqual([failing.value, failing.error.code], [[1, 2], 'GONE']);
  assert.equal((await callFunction(pages, [{ stuck: true }], { maxItems: 1 })).error.code, 'STUCK');
  const asking = (tool) => callFunction(tool, [{ ask: true }], { answers: [true] });
  assert.equal((await asking(pages)).error.code, 'ITERATOR_LOST');
  const read = await asking(hostFunction({ effect: 'read', run: pages }));
  assert.deepEqual([read.status, read.value], ['completed', [1, 2]]);
});

test('a signal reaches the function, or keeps it from starting', async () => {
  const controller = new AbortController();
  const options = { signal: controller.signal };
  const tool = () => (controller.abort(), currentCall().signal.aborted);
  assert.equal((await callFunction(tool, [], options)).value, true);
  assert.equal((await callFunction(tool, [], options)).error.code, 'CANCELLED');
});

test('a mistake of the test itself is thrown', async () => {
  for (const args of [
    [kv()],
    [echo, { id: 1 }],
    [echo, [], { principle: 'ada' }],
    [echo, [], { maxItems: 0 }],
    [echo, [], { labels: ['No'] }],
  ])
    await assert.rejects(callFunction(...args), { code: 'INVALID_OPTION' });
});
