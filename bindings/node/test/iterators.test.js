import assert from 'node:assert/strict';
import { EventEmitter, on, once } from 'node:events';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';

import { currentCall, hostFunction, ScriptError } from 'runsdk';
import { z } from 'zod';

import { keys, open, scratch, valueOf } from './support.js';

const read = (run, options) => hostFunction({ effect: 'read', run, ...options });
const confirm = hostFunction({ approval: true, run: () => true });

const approve = (runtime, { runId, continuation, requests }) =>
  runtime.resume(
    continuation ? { continuation } : { runId },
    requests.map(({ id }) => ({ requestId: id, action: 'approve', by: 'ann' })),
  );

/** A generator of the numbers below `count`, which notes all that it does. */
function counter(log, count = Infinity) {
  return async function* () {
    log.push('start');
    try {
      for (let i = 0; i < count; i++) {
        log.push(i);
        yield i;
      }
    } finally {
      log.push('closed');
    }
  };
}

const PAUSES_AT_1 = `
  const seen = [];
  try {
    for await (const n of numbers()) {
      seen.push(n);
      if (seen.length === 2) await confirm();
    }
  } catch (error) { seen.push(error.code); }
  return seen;`;

test('100,000 rows of a database cross in batches', async (t) => {
  const db = new DatabaseSync(':memory:');
  const query = db.prepare(
    'WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < ?) SELECT id FROM n',
  );
  const runtime = open(t, { functions: { rows: read((count) => query.iterate(count)) } });
  const outcome = await runtime.run(
    'let sum = 0; for await (const { id } of rows(100000)) sum += id; return sum',
  );
  assert.equal(valueOf(outcome), 5_000_050_000);
  assert.ok(outcome.calls.length < 1000);
  assert.deepEqual([outcome.calls[0].continues, outcome.calls[1].continues], [undefined, 0]);
});

test('every kind of iterator can be read, with or without await', async (t) => {
  const functions = {
    *sync() {
      yield* [1, 2n];
    },
    async *async() {
      yield* [1, 2n];
    },
    stream: () => Readable.from([1, 2n]),
    web: async () => ReadableStream.from([1, 2n]),
    values: () => new Set([1, 2n]).values(),
    list: hostFunction({ iterates: true, run: () => [1, 2n] }),
    plainList: () => [1, 2n],
  };
  const runtime = open(t, { functions: { f: functions } });
  for (const name of Object.keys(functions)) {
    const source = `const direct = []; for await (const n of f.${name}()) direct.push(n);
      return [direct, await Array.fromAsync(await f.${name}())]`;
    assert.deepEqual(
      valueOf(await runtime.run(source, { check: true })),
      [
        [1, 2n],
        [1, 2n],
      ],
      name,
    );
  }
});

test('an iterator is declared as AsyncIterable, and its schema checks each item', async (t) => {
  const orders = read(
    function* () {
      yield { id: 1, cost: 5 };
      yield { id: 'two' };
    },
    { outputSchema: z.object({ id: z.number() }) },
  );
  const runtime = open(t, { functions: { orders } });
  assert.match(runtime.types(), /orders\(.*\): AsyncIterable<\{ id: number;? \}>;/);
  assert.match(runtime.instructions(), /for await/);
  const source = `const seen = [];
    try { for await (const o of orders()) seen.push(o) } catch (e) { seen.push(e.code) }
    return seen`;
  assert.deepEqual(valueOf(await runtime.run(source, { check: true })), [
    { id: 1 },
    'NOT_SERIALIZABLE',
  ]);
  for (const right of [
    'for await (const o of await orders()) o.id',
    'const all = orders(); for await (const o of all) o.id',
  ])
    assert.deepEqual((await runtime.check(right)).problems, []);
  for (const wrong of [
    'for await (const o of orders()) o.idd.x',
    'return (await orders()).map(o => o.id)',
  ])
    assert.equal((await runtime.check(wrong)).problems.length, 1, wrong);
});

test('a script that takes an iterator for an array is told so', async (t) => {
  const runtime = open(t, { functions: { numbers: read(counter([], 3)) } });
  for (const use of [
    'r.length',
    'r[0]',
    'r.map(String)',
    '[...r]',
    'JSON.stringify(r)',
    '({ r })',
  ]) {
    const { error } = await runtime.run(`const r = await numbers(); return ${use}`);
    assert.match(error?.message, /numbers gives an AsyncIterable, not an array.*for await/, use);
  }
  const { logs } = await runtime.run('console.log(await numbers())');
  assert.match(logs[0].text, /AsyncIterable of numbers/);
});

test('leaving the loop closes the iterator before the script goes on', async (t) => {
  for (const leave of ['break', 'throw 1', 'return']) {
    const log = [];
    const functions = { numbers: counter(log), note: () => log.push('next') };
    const runtime = open(t, { functions });
    const loop = `async () => { for await (const n of numbers()) if (n === 1) ${leave} }`;
    valueOf(await runtime.run(`await (${loop})().catch(() => {}); await note()`));
    assert.deepEqual(log, ['start', 0, 1, 'closed', 'next']);
  }
});

test('an iterator is closed when its run ends, and when its runtime closes', async (t) => {
  const events = new EventEmitter();
  async function* numbers() {
    try {
      for (;;) yield 1;
    } finally {
      events.emit('closed');
    }
  }
  const runtime = open(t, { keys, functions: { numbers, confirm } });
  const overLimit = { limits: { calls: 5 } };
  await Promise.all([
    once(events, 'closed'),
    runtime.run('for await (const n of numbers());', overLimit),
  ]);
  assert.equal((await runtime.run(PAUSES_AT_1)).status, 'paused');
  await Promise.all([once(events, 'closed'), runtime.close()]);
});

test('a write that the script never reads fails the run', async (t) => {
  const runtime = open(t, { functions: { migrate: counter([], 3), numbers: read(counter([])) } });
  const { error } = await runtime.run('\nawait migrate(); return "done"');
  assert.match(error.message, /migrate gives an AsyncIterable that was never read/);
  assert.equal(error.line, 2);
  assert.equal(valueOf(await runtime.run('await numbers(); return "done"')), 'done');
});

test('the items before an error arrive, and the error keeps its cause', async (t) => {
  const broken = (error) =>
    read(function* () {
      yield 1;
      throw error;
    });
  const cause = new Error('password');
  const functions = { open: broken(new ScriptError('GONE', 'gone')), hidden: broken(cause) };
  const runtime = open(t, { functions });
  const outcome = await runtime.run('for await (const n of open()) console.log(n)');
  assert.deepEqual([outcome.error.code, outcome.logs[0].text], ['GONE', '1']);
  const { error } = await runtime.run('for await (const n of hidden());');
  assert.deepEqual([error.code, error.cause], ['HOST_ERROR', cause]);
});

test('a stream that waits gives the items that it has, and can be left', async (t) => {
  const source = new EventEmitter();
  async function* events() {
    const { signal } = currentCall();
    const incoming = on(source, 'item', { signal });
    yield 0;
    for await (const [item] of incoming) yield item;
  }
  const send = (item) => void source.emit('item', item);
  const runtime = open(t, { functions: { events: read(events), send } });
  const outcome = await runtime.run(
    'for await (const n of events()) { if (n === 2) return n; await send(n + 1) }',
  );
  assert.equal(valueOf(outcome), 2);
  assert.equal(source.listenerCount('item'), 0);
});

test('a label that a generator adds between two batches reaches the run', async (t) => {
  let release;
  async function* mail() {
    const call = currentCall();
    yield 'public';
    await new Promise((resolve) => (release = resolve));
    call.addLabel('private');
    yield 'secret';
  }
  const go = async () => (release(), await setTimeout(5));
  const runtime = open(t, { functions: { mail: read(mail), go } });
  const outcome = await runtime.run('for await (const m of mail()) await go()');
  assert.deepEqual(outcome.labels, ['private']);
});

test('a pause in one process leaves the iterator open', async (t) => {
  const log = [];
  const runtime = open(t, { keys, functions: { numbers: counter(log, 3), confirm } });
  const paused = await runtime.run(PAUSES_AT_1);
  assert.deepEqual(valueOf(await approve(runtime, paused)), [0, 1, 2]);
  // A second copy of the run must not take its items from the first.
  assert.deepEqual(valueOf(await approve(runtime, paused)), [0, 1, 'ITERATOR_LOST']);
  assert.deepEqual(log, ['start', 0, 1, 2, 'closed']);
});

test('after a restart a read is started again and compared, and a write is not', async (t) => {
  const from = (items) => read(() => items.values(), { batchSize: 2 });
  const log = [];
  for (const [before, after, expected] of [
    [from([0, 1, 2, 3, 4]), from([0, 1, 2, 3, 4]), [0, 1, 2, 3, 4]],
    [from([0, 1, 2]), read(() => [0, 1, 7, 8].values()), [0, 1, 7, 8]],
    [from([0, 1, 2]), from([0, 9, 2]), [0, 1, 'ITERATOR_CHANGED']],
    [from([0, 1, 2]), from([0]), [0, 1, 'ITERATOR_CHANGED']],
    [from([0, 1, 2]), read(() => [0, 1, 2]), [0, 1, 'ITERATOR_CHANGED']],
    [read(counter([], 3)), read(counter(log)), [0, 1, 2]],
    [from([0, 1, 2]), counter(log), [0, 1, 'ITERATOR_LOST']],
    [counter([], 3), counter(log), [0, 1, 'ITERATOR_LOST']],
  ]) {
    const store = join(scratch(t), 'runs.db');
    const first = open(t, { store, functions: { numbers: before, confirm } });
    const paused = await first.run(PAUSES_AT_1);
    await first.close();
    const second = open(t, { store, functions: { numbers: after, confirm } });
    assert.deepEqual(valueOf(await approve(second, paused)), expected);
  }
  assert.deepEqual(log, []);
});

test('a generator can ask for a login halfway if it reads', async (t) => {
  let token;
  function* pages() {
    yield* [1, 2];
    while (!token) currentCall().requireAuth({ provider: 'mail' });
    yield 3;
  }
  const functions = { reads: read(pages, { batchSize: 2 }), writes: pages };
  const runtime = open(t, { keys, functions });
  assert.equal((await runtime.run('Array.fromAsync(writes())')).error.code, 'ITERATOR_LOST');
  const { continuation, requests } = await runtime.run('Array.fromAsync(reads())');
  token = 'yes';
  const decision = { requestId: requests[0].id, action: 'authenticated', by: 'ann' };
  assert.deepEqual(valueOf(await runtime.resume({ continuation }, [decision])), [1, 2, 3]);
});

test('approval and budgets count once for each iterator', async (t) => {
  const policy = {
    default: 'allow',
    rule: [{ function: 'numbers', verdict: 'ask' }],
    budget: [{ name: 'lists', function: 'numbers', limit: 2, per: 'run', over: 'deny' }],
  };
  const seen = new Set();
  function* numbers() {
    for (const n of [0, 1, 2]) {
      seen.add(currentCall().idempotencyKey);
      yield n;
    }
  }
  const runtime = open(t, { store: ':memory:', policy, functions: { numbers } });
  let outcome = await runtime.run(`const all = [];
    for (let i = 0; i < 3; i++) all.push(await Array.fromAsync(numbers()).catch((e) => e.code));
    return all`);
  outcome = await approve(runtime, await approve(runtime, outcome));
  assert.deepEqual(valueOf(outcome), [[0, 1, 2], [0, 1, 2], 'POLICY_DENIED']);
  assert.equal(seen.size, 2);
  assert.deepEqual((await runtime.testPolicy(policy)).changes, []);
});

test('a revocation or a new policy stops an iterator at its next batch', async (t) => {
  const denying = { default: 'allow', rule: [{ function: 'numbers', verdict: 'deny' }] };
  for (const stop of [
    (runtime) => runtime.revoke({ function: 'numbers', by: 'ann' }),
    (runtime) => runtime.setPolicy(denying),
  ]) {
    const log = [];
    const functions = { numbers: counter(log), confirm: async () => void (await stop(runtime)) };
    const runtime = open(t, { store: ':memory:', functions });
    assert.deepEqual(valueOf(await runtime.run(PAUSES_AT_1)), [0, 1, 'POLICY_DENIED']);
    await runtime.close();
    assert.deepEqual(log, ['start', 0, 1, 'closed']);
  }
});

test('the loop may call another function of the same group', async (t) => {
  const functions = {
    numbers: read(counter([], 3), { group: 'db', batchSize: 1 }),
    double: hostFunction({ group: 'db', run: (n) => 2 * n }),
  };
  const outcome = await open(t, { functions }).run('Array.fromAsync(numbers(), (n) => double(n))');
  assert.deepEqual(valueOf(outcome), [0, 2, 4]);
});

test('a preview lists a write once, and does not start it', async (t) => {
  const log = [];
  const runtime = open(t, { keys, functions: { numbers: counter(log, 2) } });
  const planned = await runtime.run('Array.fromAsync(numbers())', { preview: true });
  assert.deepEqual([planned.requests[0].plan.steps.length, log], [1, []]);
  assert.deepEqual(valueOf(await approve(runtime, planned)), [0, 1]);
});

test('a session reuses the items of a write, and closes an iterator with its script', async (t) => {
  const log = [];
  const functions = { numbers: counter(log, 3), endless: read(counter([]), { batchSize: 1 }) };
  const runtime = open(t, { functions });
  const session = { session: 'chat' };
  await runtime.run('await Array.fromAsync(numbers()); oops()', session);
  const again = 'return await Array.fromAsync(numbers())';
  assert.equal((await runtime.run(again, session)).error.code, 'ALREADY_DONE');
  assert.deepEqual(valueOf(await runtime.run(again, { ...session, onRepeat: 'reuse' })), [0, 1, 2]);
  assert.deepEqual(log, ['start', 0, 1, 2, 'closed']);
  valueOf(await runtime.run('const kept = await endless()', session));
  assert.equal((await runtime.run('Array.fromAsync(kept)', session)).error.code, 'ITERATOR_LOST');
});

test('the secrets of each item are redacted', async (t) => {
  const tokens = read(
    function* () {
      yield* [{ token: 'first-secret' }, { token: 'second-secret' }];
    },
    { secret: ['result.token'], batchSize: 1 },
  );
  const { logs } = await open(t, { functions: { tokens } }).run(
    'for await (const { token } of tokens()) console.log(token)',
  );
  assert.deepEqual(
    logs.map(({ text }) => text),
    ['[secret]', '[secret]'],
  );
});

test('a write that was told to stop does not pass for finished when its run resumes', async (t) => {
  for (const stopsAtOnce of [true, false]) {
    const stopper = new AbortController();
    async function* numbers() {
      const { signal } = currentCall();
      yield 0;
      const stopped = once(signal, 'abort');
      stopper.abort();
      await stopped;
      if (!stopsAtOnce) yield 1;
    }
    const runtime = open(t, { keys, functions: { numbers, confirm: () => true } });
    const options = { signal: stopper.signal, onStop: 'interrupt' };
    const { continuation } = await runtime.run(PAUSES_AT_1, options);
    const seen = valueOf(await runtime.resume({ continuation }));
    assert.deepEqual(seen, stopsAtOnce ? [0, 'ITERATOR_LOST'] : [0, 1, 'ITERATOR_LOST']);
  }
});

test('each question of a read is asked once, in whichever batch it comes', async (t) => {
  let isSlow = false;
  async function* pages() {
    for (const page of [1, 2]) {
      if (isSlow) await setTimeout(60);
      yield page;
      yield currentCall().ask('more?');
    }
  }
  const runtime = open(t, { keys, functions: { pages: read(pages) } });
  let outcome = await runtime.run('Array.fromAsync(pages())');
  isSlow = true;
  for (const value of ['first', 'second']) {
    const answer = { requestId: outcome.requests[0].id, action: 'answer', value, by: 'ann' };
    outcome = await runtime.resume({ continuation: outcome.continuation }, [answer]);
  }
  assert.deepEqual(valueOf(outcome), [1, 'first', 2, 'second']);
});

test('a page that can iterate stays an object, unless it is declared to iterate', async (t) => {
  class Page {
    data = [1];
    async *[Symbol.asyncIterator]() {
      yield* [1, 2];
    }
  }
  const run = async () => new Page();
  const runtime = open(t, { functions: { page: run, all: read(run, { iterates: true }) } });
  const outcome = await runtime.run('[await page(), await Array.fromAsync(all())]');
  assert.deepEqual(valueOf(outcome), [{ data: [1] }, [1, 2]]);
});

test('the model reads of a write that iterates once, with the items that it gave', async (t) => {
  const runtime = open(t, { functions: { numbers: counter([]) } });
  const left = await runtime.run('for await (const n of numbers(9)) if (n === 2) oops()');
  assert.match(
    left.toModelText(),
    /took effect only for the items that the script read\n +\(9\) gave \[0,1,2\]$/,
  );
  const { error } = await runtime.run('Array.fromAsync(numbers())', { limits: { calls: 5 } });
  assert.match(error.message, /not declared as a read.*happened: numbers$/);
});
