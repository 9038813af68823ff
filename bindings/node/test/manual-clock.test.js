import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { hostFunction, ManualClock, Runtime } from 'runsdk';

import { assertFails, open, scratch, valueOf } from './support.js';

const HOUR = 3_600_000;
const START = Date.parse('2030-01-01T00:00:00Z');
const gate = hostFunction({
  approval: () => ({ verdict: 'ask', expiresInMs: HOUR }),
  run: () => 1,
});

test('a timer fires when the clock reaches it, and each one sees its own time', async (t) => {
  const clock = new ManualClock(START);
  const seen = [];
  const functions = { note: (time) => seen.push(time - START) };
  const runtime = open(t, { clock, functions, pauseAfterMs: 9 * HOUR, store: ':memory:' });
  const running = runtime.run(
    `for (let i = 0; i < 3; i++) { await sleep(${HOUR}); await note(Date.now()); }`,
    { limits: { wallMs: 9 * HOUR } },
  );
  await clock.advance(HOUR - 1);
  assert.deepEqual(seen, []);
  await Promise.all([clock.advance(1), clock.advance(5 * HOUR)]);
  assert.deepEqual(seen, [HOUR, 2 * HOUR, 3 * HOUR]);
  assert.equal(clock.now().getTime(), START + 6 * HOUR);
  valueOf(await running);
});

test('a request expires', async (t) => {
  const clock = new ManualClock();
  const runtime = open(t, { clock, functions: { gate }, store: ':memory:' });
  const { runId } = await runtime.run('await gate()');
  await clock.advance(HOUR - 1);
  assert.equal((await runtime.pending()).length, 1);
  await clock.advance(1);
  assert.deepEqual(await runtime.pending(), []);
  assertFails(await runtime.resume({ runId }), 'APPROVAL_EXPIRED');
});

test("it wakes another runtime's worker at each time that a paused run waits for", async (t) => {
  const clock = new ManualClock(START);
  const options = { clock, functions: { gate }, store: join(scratch(t), 'runs.db') };
  const [starter, worker] = [new Runtime(options), new Runtime(options)];
  const values = [];
  const working = worker.work({ pollMs: 99 * HOUR, onOutcome: ({ value }) => values.push(value) });
  try {
    await starter.run(`await sleep(${HOUR}); await gate().catch(() => {}); return Date.now()`);
    await starter.close();
    await clock.advance(24 * HOUR);
    assert.deepEqual(values, [START + 2 * HOUR]);
  } finally {
    await Promise.all([starter.close(), worker.close(), working]);
  }
});

test('it refuses what is no time, and stays usable', async () => {
  const code = 'INVALID_OPTION';
  assert.throws(() => new ManualClock('soon'), { code });
  assert.throws(() => new Runtime({ clock: Date.now }), { code });
  const clock = new ManualClock(0);
  for (const ms of [-1, 0.5, NaN, '5', 2 ** 53]) await assert.rejects(clock.advance(ms), { code });
  await clock.advance(5);
  assert.deepEqual(clock.now(), new Date(5));
});
