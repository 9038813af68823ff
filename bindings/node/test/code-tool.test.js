// The code tool in a plain tool loop, with no framework.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { CodeTool, currentCall, hostFunction } from 'runsdk';

import { open, scratch } from './support.js';

function shop(t) {
  const sent = [];
  const runtime = open(t, {
    store: `${scratch(t)}/runs.db`,
    functions: {
      read: hostFunction({ effect: 'read', labels: ['private'], run: () => 'the salary' }),
      pay: hostFunction({ approval: true, run: (amount) => amount }),
      send: (text) => void sent.push(text),
    },
    policy: { default: 'allow', rule: [{ verdict: 'deny', function: 'send', label: 'private' }] },
  });
  return { runtime, sent };
}

test('a tool loop gets a definition, and goes on once the application has decided', async (t) => {
  const { runtime } = shop(t);
  const tool = new CodeTool(runtime, { principal: 'ada' });
  assert.equal(tool.name, 'run_code');
  assert.match(tool.description, /pay\(/);
  assert.deepEqual(Object.keys(tool.inputSchema.properties), [
    'code',
    'search',
    'resume',
    'onRepeat',
    'check',
    'reset',
  ]);
  assert.match((await tool.call({ search: 'pay' })).text, /pay\(/);

  const { status, requests, resume } = await tool.call('{"code": "return pay(5)"}');
  assert.deepEqual([status, requests[0].args], ['paused', [5]]);
  assert.equal((await tool.call({ resume, answer: { approved: true } })).status, 'paused');
  const stranger = new CodeTool(runtime, { principal: 'bob' });
  assert.equal(
    (await stranger.call({ resume }, { answer: { approved: true } })).mistake,
    'UNKNOWN_RUN',
  );
  await runtime.decide({ requestId: requests[0].id, action: 'approve', by: 'ada' });
  const done = await tool.call({ resume });
  assert.deepEqual([done.text, done.outcome.value, done.requests], ['Completed. Result: 5', 5, []]);
});

test('bad input from a model is text, and a bad option is an error', async (t) => {
  const { runtime } = shop(t);
  for (const input of [
    undefined,
    null,
    7,
    '',
    '{"code',
    '\ud800',
    [],
    {},
    { code: 1 },
    { resume: 'x' },
  ]) {
    const { status, mistake, text } = await new CodeTool(runtime).call(input);
    assert.deepEqual([status, mistake], ['failed', 'INVALID_ARGUMENTS']);
    assert.match(text, /resume/);
  }
  for (const options of [{ principle: 'ada' }, { idempotencyKey: 'all' }])
    await assert.rejects(new CodeTool(runtime, options).call({ code: '1' }), {
      code: 'INVALID_OPTION',
    });
});

test('labels last for one tool, and for a tool that is given its history', async (t) => {
  const { runtime, sent } = shop(t);
  const tool = new CodeTool(runtime);
  const [{ text }] = await Promise.all([
    tool.call({ code: 'return read()' }),
    tool.call({ code: 'await sleep(50)' }),
  ]);
  for (const one of [tool, new CodeTool(runtime, { history: [text] })])
    assert.match((await one.call({ code: 'await send("the salary")' })).text, /POLICY_DENIED/);
  await new CodeTool(runtime).call({ code: 'await send("hello")' });
  assert.deepEqual(sent, ['hello']);
});

test("the tool's functions, context, listener and signal reach its runs and resumes", async (t) => {
  const [cause, kinds, stop] = [new Error('not for the model'), [], new AbortController()];
  const tool = new CodeTool(shop(t).runtime, {
    functions: {
      who: () => currentCall().context,
      fail: () => Promise.reject(cause),
      stop: () => stop.abort(),
    },
    context: 'ada',
    onEvent: ({ kind }) => kinds.push(kind),
  });
  const { resume, prompt } = await tool.call(
    { code: 'await pay(1); return who()' },
    { show: true },
  );
  assert.match(prompt, /^pay .*1/);
  assert.equal((await tool.call({ resume }, { answer: { approved: true } })).outcome.value, 'ada');
  assert.deepEqual(kinds.slice(0, 2), ['request', 'call']);
  assert.equal((await tool.call({ code: 'await fail()' })).outcome.error.cause, cause);
  const stopped = await tool.call(
    { code: 'await stop(); await sleep(4000)' },
    { signal: stop.signal },
  );
  assert.equal(stopped.outcome.error.code, 'CANCELLED');
});

test('a tool inside a host call of its own session does not wait for that session', async (t) => {
  const run = async () => (await tool.call({ code: 'typeof outer' })).outcome.value;
  const runtime = open(t, { functions: { inner: hostFunction({ timeoutMs: 5000, run }) } });
  const tool = new CodeTool(runtime, { conversation: 'chat' });
  const { outcome } = await tool.call({ code: 'const outer = 1; await inner()' });
  assert.deepEqual([outcome.value, await run()], ['undefined', 'number']);
});
