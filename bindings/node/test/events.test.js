import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { currentCall, hostFunction } from 'runsdk';

import { approveAll, open, scratch, toolbox, valueOf } from './support.js';

const work = () => {
  for (const done of [1, 2]) currentCall().progress({ done, total: 2, message: `step ${done}` });
};
const functions = { ...toolbox(), work };
const SOURCE = 'console.log("a"); await work(); await tools.gate(1); console.log("b"); return 1';

const brief = (events) =>
  events.map(
    ({ number, kind, log, call, progress, request }) =>
      `${number} ${kind} ${log?.text ?? progress?.message ?? call?.status ?? request.function}`,
  );

test('a run and its resume stream numbered events, which the store gives again', async (t) => {
  const store = join(scratch(t), 'runs.db');
  const runtime = open(t, { store, functions });
  const first = runtime.stream(SOURCE);
  const live = await Array.fromAsync(first);
  const paused = await first.outcome;
  assert.deepEqual(brief(live), [
    '1 log a',
    '2 call running',
    '3 progress step 1',
    '4 progress step 2',
    '5 call succeeded',
    '6 request tools.gate',
  ]);

  const elsewhere = open(t, { store });
  assert.deepEqual(await Array.fromAsync(elsewhere.events(paused.runId)), live);
  const following = elsewhere.events(paused.runId, { after: 5, follow: true });
  live.push(
    ...(await Array.fromAsync(runtime.streamResume({ runId: paused.runId }, approveAll(paused)))),
  );
  assert.deepEqual(brief(live.slice(6)), ['7 call running', '8 call succeeded', '9 log b']);
  assert.deepEqual(await Array.fromAsync(following), live.slice(5));
  assert.equal(valueOf(await following.outcome), 1);
});

test('a reader that leaves stops neither the run nor its other listener, and misuse ends the loop', async (t) => {
  const runtime = open(t, { store: join(scratch(t), 'runs.db'), functions });
  const heard = [];
  const stream = runtime.stream(SOURCE, { onEvent: (event) => heard.push(event) });
  for await (const event of stream) if (event) break;
  const { runId, status } = await stream.outcome;
  assert.deepEqual([status, heard.length], ['paused', 6]);

  const watching = runtime.events(runId, { follow: true });
  for await (const event of watching) if (event) break;
  await assert.rejects(watching.outcome, { code: 'CANCELLED' });
  assert.equal((await runtime.get(runId)).status, 'paused');
  await assert.rejects(Array.fromAsync(runtime.events('run_none')), { code: 'UNKNOWN_RUN' });
  await assert.rejects(Array.fromAsync(runtime.events(runId, { scope: 'other' })), {
    code: 'WRONG_SCOPE',
  });
  const forever = Array.fromAsync(runtime.events(runId, { follow: true }));
  await Promise.all([assert.rejects(forever, { code: 'RUNTIME_CLOSED' }), runtime.close()]);
});

test('a secret is kept for another runtime, and an approval holds for one version', async (t) => {
  const store = join(scratch(t), 'runs.db');
  const at = (version) =>
    open(t, {
      store,
      functions: { pay: hostFunction({ version, approval: true, run: () => version }) },
    });
  const paused = await at('1').run('return pay()');
  assert.equal(paused.requests[0].version, '1');
  const again = await at('2').resume({ runId: paused.runId }, approveAll(paused));
  assert.equal(valueOf(await at('2').resume({ runId: paused.runId }, approveAll(again))), '2');

  assert.equal(await at('1').setSecret('token', { a: 1 }), false);
  assert.deepEqual(await at('1').secret('token'), { a: 1 });
  assert.equal(await at('1').setSecret('token', undefined), true);
  assert.equal(await at('1').secret('token'), undefined);
});
