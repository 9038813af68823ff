// The calls of a long run stay in the core until they are read, and are a plain array even so.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';

import { approveAll, node, open, scratch, toolbox } from './support.js';

const SOURCE = 'for (let i = 0; i < 50; i++) await tools.echo(i)';
const CALLS = Array.from({ length: 50 }, (_, index) => ({
  index,
  function: 'tools.echo',
  status: 'succeeded',
  effect: 'read',
  args: [index],
  line: 1,
}));
const isUnread = (outcome) => 'get' in Object.getOwnPropertyDescriptor(outcome, 'calls');

test('the calls are a plain array, also once the runtime has closed', async (t) => {
  const runtime = open(t, { store: `${scratch(t)}/runs.db`, functions: toolbox() });
  const { runId } = await runtime.run(SOURCE);
  const plain = { ...(await runtime.get(runId)), calls: CALLS };
  const checks = [
    (outcome) => assert.deepEqual(outcome, plain),
    (outcome) => assert.deepEqual({ ...outcome }, plain),
    (outcome) => assert.deepEqual(structuredClone(outcome), plain),
    (outcome) => assert.deepEqual(Object.freeze(outcome), plain),
    (outcome) => assert.equal(JSON.stringify(outcome), JSON.stringify(plain)),
    (outcome) => assert.equal(inspect(outcome), inspect(plain)),
    (outcome) => assert.equal(outcome.calls, outcome.calls),
    (outcome) => assert.deepEqual(Object.assign(outcome, { calls: [] }).calls, []),
  ];
  const outcomes = await Promise.all(checks.map(() => runtime.get(runId)));
  await runtime.close();
  assert.ok(outcomes.every(isUnread));
  checks.forEach((check, i) => check(outcomes[i]));
});

test('every way to an outcome gives its calls', async (t) => {
  const runtime = open(t, { store: `${scratch(t)}/runs.db`, functions: toolbox() });
  const paused = await runtime.run(`${SOURCE}; await tools.gate()`);
  const seen = [paused, (await runtime.describe(paused.runId)).outcome];
  await runtime.decide(approveAll(paused));
  await runtime.tick({
    prepare: (run) => void seen.push(run.outcome),
    onOutcome: (outcome) => void seen.push(outcome),
  });
  assert.deepEqual(seen.map(isUnread), [true, true, true, true]);
  for (const { calls } of seen) assert.deepEqual(calls.slice(0, 50), CALLS);
});

test('an unread call has its cause', async (t) => {
  const error = new Error('lost');
  const runtime = open(t, { functions: { ...toolbox(), fail: () => Promise.reject(error) } });
  const outcome = await runtime.run(`${SOURCE}; await fail().catch(() => 0)`);
  assert.ok(isUnread(outcome));
  assert.equal(outcome.calls[50].error.cause, error);
});

test('the unread calls of dropped outcomes are freed', async (t) => {
  const program = `import { Runtime } from 'runsdk';
    const runtime = new Runtime({ store: process.argv[1], functions: { take() {} } });
    const { runId } = await runtime.run("await take('x'.repeat(4e6))");
    for (let i = 0; i < 150; i++) await runtime.get(runId);
    console.log(process.resourceUsage().maxRSS * 1024);`;
  const { stdout } = await node('--input-type=module', '-e', program, `${scratch(t)}/runs.db`);
  assert.ok(Number(stdout) < 450e6, stdout);
});
