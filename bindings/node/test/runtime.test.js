import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import {
  currentCall,
  files,
  hostFunction,
  OutcomeUnknown,
  RunsdkError,
  Runtime,
  ScriptError,
} from 'runsdk';
import * as v from 'valibot';
import { z } from 'zod';

import { approveAll, assertFails, keys, open, scratch, valueOf } from './support.js';

test('a name that is added again gets the new function, without the old approvals', async (t) => {
  const runtime = open(t, { keys });
  const pay = (value, version) => hostFunction({ approval: true, version, run: () => value });
  const resume = (paused) =>
    runtime.resume({ continuation: paused.continuation, decisions: approveAll(paused) });
  runtime.add({ pay: () => 'free', swap: () => void runtime.add({ pay: pay('old') }) });
  assert.equal(valueOf(await runtime.run('await swap(); return pay()')), 'free');

  const paused = await runtime.run('return pay()');
  runtime.add({ pay: pay('new') });
  const askedAgain = await resume(paused);
  assert.equal(askedAgain.status, 'paused');
  assert.equal(valueOf(await resume(askedAgain)), 'new');

  runtime.add({ pay: pay('one', '1') });
  const versioned = await runtime.run('return pay()');
  runtime.add({ pay: pay('same', '1') });
  assert.equal(valueOf(await resume(versioned)), 'same');
});

test("a function can read its run's time zone", async (t) => {
  const runtime = open(t, { functions: { zone: () => currentCall().timeZone } });
  assert.equal(
    valueOf(await runtime.run('return zone()', { timeZone: 'Asia/Tokyo' })),
    'Asia/Tokyo',
  );
});

test('a run pauses, is decided elsewhere, and resumes in a new runtime', async (t) => {
  const store = join(scratch(t), 'runs.db');
  const paid = [];
  const refund = hostFunction({
    inputSchema: z.object({ amount: z.number() }),
    approval: ({ amount }) => amount > 100,
    run: ({ amount }) => paid.push(amount),
  });
  const options = { store, functions: { payments: { refund } } };
  const source = 'for (const amount of input) await payments.refund({ amount }); return "done"';
  const paused = await open(t, options).run(source, {
    input: [5, 500],
    principal: 'user:17',
    scope: 'acme',
  });
  assert.deepEqual(paused.requests[0].args, [{ amount: 500 }]);

  const desk = open(t, { store, pool: { standbyTasks: 0 } });
  assert.deepEqual(await desk.pending({ scope: 'acme' }), paused.requests);
  assert.deepEqual(await desk.decide(approveAll(paused)[0]), paused.requests);
  const outcome = await open(t, options).resume({ runId: paused.runId }, [], { scope: 'acme' });
  assert.equal(valueOf(outcome), 'done');
  assert.deepEqual(paid, [5, 500]);
  assert.deepEqual(await desk.get(paused.runId), outcome);
  assert.equal((await desk.describe(paused.runId)).principal, 'user:17');
  assert.deepEqual(await desk.cancel(paused.runId), outcome);
});

test('values come back whole', async (t) => {
  const sent = [
    undefined,
    NaN,
    -0,
    2n ** 70n,
    new Date(5),
    /a/g,
    new Map([[{}, new Set([1])]]),
    '\ud83d',
  ];
  sent.push(
    new Float32Array([1.5]),
    new Array(2),
    JSON.parse('{"__proto__":1,"$runsdk":"date"}'),
    sent,
  );
  const runtime = open(t, { functions: { echo: (x) => x } });
  assert.deepEqual(valueOf(await runtime.run('return echo(input)', { input: sent })), sent);
  const bytes = valueOf(await runtime.run('return input', { input: Buffer.from('ab') }));
  assert.deepEqual([bytes, bytes.buffer.byteLength], [new Uint8Array([97, 98]), 2]);
  await assert.rejects(runtime.run('', { input: { f() {} } }), {
    code: 'NOT_SERIALIZABLE',
    message: /input\.f/,
  });
});

for (const [name, inputSchema] of Object.entries({
  zod: z.object({ rows: z.array(z.object({ n: z.number().max(9) })) }),
  valibot: v.object({ rows: v.array(v.object({ n: v.pipe(v.number(), v.maxValue(9)) })) }),
  'JSON Schema': Object.freeze({
    type: 'object',
    required: ['rows'],
    properties: {
      rows: { type: 'array', items: { properties: { n: { type: 'number', maximum: 9 } } } },
    },
  }),
})) {
  test(`${name} checks the argument before anyone is asked`, async (t) => {
    const runtime = open(t, {
      keys,
      functions: { f: hostFunction({ inputSchema, approval: true, run: () => 1 }) },
    });
    assert.equal((await runtime.run('await f({ rows: [{ n: 1 }] })')).status, 'paused');
    assertFails(
      await runtime.run('await f({ rows: [{ n: 1 }, { n: 10 }] })'),
      'INVALID_ARGUMENTS',
      /input\.rows\[1\]\.n: /,
    );
    for (const args of ['', '{ rows: [{ n: NaN }] }', '{ rows: new Map() }', '{ rows: [] }, 1']) {
      assertFails(await runtime.run(`await f(${args})`), 'INVALID_ARGUMENTS');
    }
  });
}

test("policy, approver and function all see a schema's output", async (t) => {
  const seen = [];
  const visit = hostFunction({
    inputSchema: z.string().transform(async (text) => new URL(text)),
    outputSchema: z.object({ host: z.string() }),
    approval: async (url) => ({ verdict: 'ask', reason: url.host }),
    run: (url) => ({ host: url.host, secret: 1 }),
  });
  const runtime = open(t, {
    keys,
    functions: { visit },
    policy: (_, [url]) => seen.push(url.href) < 0,
  });
  const paused = await runtime.run('return visit("HTTPS://A.example")');
  assert.deepEqual(
    [paused.requests[0].args, paused.requests[0].reason],
    [['https://a.example/'], 'a.example'],
  );
  const outcome = await runtime.resume({ continuation: paused.continuation }, approveAll(paused));
  assert.deepEqual(valueOf(outcome), { host: 'a.example' });
  assert.deepEqual(seen, ['https://a.example/', 'https://a.example/']);
});

test('a schema is not given more values than it can afford to complain about', async (t) => {
  const count = (options) =>
    hostFunction({ inputSchema: z.array(z.unknown()), run: (all) => all.length, ...options });
  const runtime = open(t, { functions: { usual: count(), large: count({ maxValues: 60_001 }) } });
  for (const many of ['Array(6e4)', 'Array(300).fill(Array(200).fill(0))']) {
    assertFails(
      await runtime.run(`await usual(${many})`),
      'INVALID_ARGUMENTS',
      /more than 50000 values/,
    );
  }
  assert.equal(valueOf(await runtime.run('return large(Array(6e4))')), 60_000);
});

test('nothing is approved that the approver cannot see, and no rejected result is quoted', async (t) => {
  class Money {
    #cents;
    constructor(cents) {
      this.#cents = cents;
    }
    get cents() {
      return this.#cents;
    }
  }
  const functions = {
    pay: hostFunction({
      inputSchema: z.number().transform((n) => new Money(n)),
      approval: true,
      run() {},
    }),
    balance: hostFunction({
      effect: 'read',
      inputSchema: { type: 'object' },
      outputSchema: { maximum: 5 },
      run: () => 987654,
    }),
  };
  const runtime = open(t, { keys, functions });
  assert.match((await runtime.run('await pay(5000)')).error.cause.message, /toJSON/);
  const { error } = await runtime.run('await balance()');
  assert.deepEqual(
    [error.message, /987654/.test(error.cause.message)],
    ['balance: its result does not fit', true],
  );
});

test('a rule that gives no verdict denies', async (t) => {
  for (const approval of [
    () => undefined,
    () => 'allow',
    () => 0,
    () => ({}),
    () => Promise.reject(new Error('x')),
  ]) {
    const runtime = open(t, {
      functions: { f: hostFunction({ approval, run: () => assert.fail('it ran') }) },
    });
    assertFails(await runtime.run('await f()'), 'POLICY_DENIED');
  }
});

test('only a ScriptError shows its text, and the application gets the original', async (t) => {
  const secret = new Error('password');
  const raise = (thrown) => () => Promise.reject(thrown);
  const functions = {
    a: raise(secret),
    b: raise(new ScriptError('NO_ORDER', 'try \ud83d')),
    c: raise(null),
  };
  const runtime = open(t, { keys, functions: { ...functions, d: raise(new OutcomeUnknown()) } });
  const outcome = await runtime.run('await c().catch(() => {}); await a()');
  assertFails(outcome, 'HOST_ERROR');
  assert.deepEqual([outcome.error.cause, outcome.calls[0].error.cause], [secret, null]);
  assert.doesNotMatch(JSON.stringify(outcome), /password|cause/);
  assertFails(await runtime.run('await b()'), 'NO_ORDER', /^try \ufffd$/);
  assert.equal((await runtime.run('await d()')).requests[0].kind, 'unknown_outcome');
});

test('a write whose result cannot cross fails the run', async (t) => {
  const functions = {
    a: () => ({ f() {} }),
    b: () =>
      Object.defineProperty({}, 'x', { enumerable: true, get: () => assert.fail('password') }),
    c: hostFunction({ outputSchema: z.number(), run: () => 'text' }),
  };
  const runtime = open(t, { functions });
  for (const name of Object.keys(functions)) {
    const outcome = await runtime.run(`await ${name}().catch(() => {})`);
    assertFails(outcome, 'NOT_SERIALIZABLE', /did take effect/);
    assert.doesNotMatch(outcome.error.message, /password/);
  }
});

test("each function has its own call, and its caller's async context", async (t) => {
  const request = new AsyncLocalStorage();
  const who = async () => {
    await sleep(2);
    const { principal, context, index } = currentCall();
    return [request.getStore(), principal, context.n, index];
  };
  const runtime = open(t, { functions: { who } });
  const run = (n) =>
    request.run(n, () =>
      runtime.run('return Promise.all([who(), who()])', { principal: `p${n}`, context: { n } }),
    );
  const outcomes = await Promise.all([1, 2].map(run));
  assert.deepEqual(
    outcomes.map(valueOf),
    [1, 2].map((n) => [0, 1].map((index) => [n, `p${n}`, n, index])),
  );
  assert.throws(currentCall, RunsdkError);
});

test('a function can ask for a login and for an answer', async (t) => {
  const book = () => {
    currentCall().requireAuth({ provider: 'rail', url: 'https://rail.example' });
    return currentCall().ask('Which seat?', ['window']);
  };
  const runtime = open(t, { keys, functions: { book } });
  const decide = ({ continuation, requests }, decision) =>
    runtime.resume({ continuation }, [{ requestId: requests[0].id, ...decision }]);
  const login = await runtime.run('return book()');
  assert.equal(login.requests[0].details.provider, 'rail');
  const question = await decide(login, { action: 'authenticated' });
  await assert.rejects(decide(question, { action: 'aprove' }), { code: 'INVALID_DECISION' });
  assert.equal(valueOf(await decide(question, { action: 'answer', value: null })), null);
});

test('an AbortSignal cancels the run, and reaches the function', async (t) => {
  const controller = new AbortController();
  let calls = 0;
  const wait = async () => {
    calls++;
    controller.abort();
    await once(currentCall().signal, 'abort');
  };
  const runtime = open(t, { functions: { wait }, graceMs: 60_000 });
  const outcome = await runtime.run('await wait()', { signal: controller.signal });
  assertFails(outcome, 'CANCELLED');
  assert.equal(outcome.calls[0].status, 'succeeded');
  assertFails(await runtime.run('await wait()', { signal: controller.signal }), 'CANCELLED');
  assert.equal(calls, 1);
});

test('the event loop goes on while a script spins', async (t) => {
  const controller = new AbortController();
  const onEvent = async (event) => {
    await sleep(5);
    controller.abort();
    throw new Error(event.log.text);
  };
  const outcome = await open(t).run('console.log(); for (;;) {}', {
    signal: controller.signal,
    onEvent,
  });
  assertFails(outcome, 'CANCELLED');
});

test('functions can be added, lent to a run, narrowed and grouped', async (t) => {
  let inside = 0;
  const query = hostFunction({
    group: 'db',
    run: async () => [++inside, await sleep(1), inside--][0],
  });
  const runtime = open(t).add({
    db: {
      query,
      n: () => 7,
      viaThis() {
        return this.n();
      },
    },
  });
  const options = { functions: { mine: () => 1 }, allow: ['db.query', 'db.viaThis', 'mine'] };
  const source = 'return Promise.all([db.query(), db.query(), db.viaThis(), mine(), typeof db.n])';
  assert.deepEqual(valueOf(await runtime.run(source, options)), [1, 1, 7, 1, 'undefined']);
});

test('files are confined, and writing asks', async (t) => {
  const folder = scratch(t);
  writeFileSync(join(folder, 'a'), 'text');
  const runtime = open(t, { keys, functions: files({ write: folder }) });
  const paused = await runtime.run('await files.write("b", await files.read("a"))');
  valueOf(await runtime.resume({ continuation: paused.continuation }, approveAll(paused)));
  assert.equal(readFileSync(join(folder, 'b'), 'utf8'), 'text');
  assertFails(await runtime.run('await files.read("../a")'), 'PATH_DENIED');
});

test('declarations come from the schemas', (t) => {
  const refund = hostFunction({
    description: 'Refund',
    inputSchema: z.object({ id: z.string() }),
    outputSchema: { type: 'number' },
    run: () => 1,
  });
  assert.match(
    open(t, { functions: { refund } }).types(),
    /Refund \*\/\ndeclare function refund\(input: { id: string }\): Promise<number>;/,
  );
});

test('a mistake in the options is named', async (t) => {
  for (const [options, message] of [
    [{ limits: { cpuMS: 1 } }, /limits: there is no option cpuMS/],
    [{ leaseMs: '5' }, /leaseMs: expected an integer, got a string/],
    [{ keys: [new Uint8Array(16)] }, /32 bytes/],
    [{ reviewer: 'allow' }, /reviewer must be/],
    [{ functions: { f: hostFunction({ aproval: true, run() {} }) } }, /no option aproval/],
    [{ functions: { f: { approval: true, run() {} } } }, /hostFunction/],
    [{ functions: { console: () => {} } }, /built-in/],
  ]) {
    assert.throws(() => new Runtime(options), {
      name: 'RunsdkError',
      code: 'INVALID_OPTION',
      message,
    });
  }
  await assert.rejects(open(t).run(5), { code: 'INVALID_OPTION', message: /source/ });
  await assert.rejects(open(t).resume({ continuation: 'x' }), { code: 'INVALID_CONTINUATION' });
});

test('closing ends a run resumably, and then refuses more', async (t) => {
  const runtime = new Runtime({
    keys,
    functions: { stop: () => void runtime[Symbol.asyncDispose]() },
  });
  const closed = await runtime.run(
    'await stop(); await new Promise((done) => setTimeout(done, 200)); return 1',
  );
  assertFails(closed, 'RUNTIME_CLOSED');
  await runtime.close();
  await assert.rejects(runtime.run(''), { code: 'RUNTIME_CLOSED' });
  assert.throws(() => runtime.types(), { code: 'RUNTIME_CLOSED' });
  assert.equal(valueOf(await open(t, { keys }).resume({ continuation: closed.continuation })), 1);
});
