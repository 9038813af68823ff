// Sessions, repair and the check, as the package and its code tools give them.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';

import {
  convertToModelMessages,
  generateText,
  readUIMessageStream,
  simulateReadableStream,
  streamText,
  tool,
} from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { CodeTool, hostFunction, Runtime } from 'runsdk';
import { codeTool } from 'runsdk/ai';
import { z } from 'zod';

import { approveAll, assertFails, open, valueOf } from './support.js';

const effects = [];
const runtime = new Runtime({
  store: ':memory:',
  functions: {
    credit: (who) => ({ number: effects.push(who) }),
    echo: (value) => value,
    put: hostFunction({ repeatable: true, run() {} }),
    gate: hostFunction({ approval: true, run() {} }),
  },
});
after(() => runtime.close());

const PERSISTS = /variables, functions and imports persist/;
const PEEK = { code: 'return globalThis.mine ?? "nothing"' };
const throughJson = (value) => JSON.parse(JSON.stringify(value));

test('an application lists, describes, resets, removes and erases sessions', async () => {
  const owner = { scope: 'acme', principal: 'ada' };
  const run = (source) => runtime.run(source, { session: 'one', ...owner });
  assert.deepEqual((await run('const rows = [1, 2]')).session, {
    name: 'one',
    script: 1,
    change: 'kept',
    variables: [{ name: 'rows', type: 'number[]', length: 2 }],
    expired: false,
  });
  assert.equal(valueOf(await run('rows.length')), 2);
  const [{ name, scripts }] = await runtime.sessions({ scope: 'acme' });
  assert.deepEqual([name, scripts], ['one', 2]);
  assert.ok((await runtime.describeSession('one', owner)).variables[0].bytes > 0);
  await assert.rejects(runtime.describeSession('one'), { code: 'UNKNOWN_SESSION' });

  assert.equal(await runtime.resetSession('one', Object.create(owner)), true);
  assert.equal(valueOf(await run('typeof rows')), 'undefined');
  assert.equal(await runtime.removeSession('one', owner), true);
  assert.equal(await runtime.removeSession('one', owner), false);
  await run('1');
  assert.equal((await runtime.erase({ scope: 'acme', by: 'ada' })).sessions, 1);
});

test('a session without a store has the limits of its runtime', async (t) => {
  const small = open(t, { sessionLimits: { scripts: 1 } });
  const change = async () => (await small.run('let a', { session: 's' })).session.change;
  assert.deepEqual([await change(), await change()], ['kept', 'dropped']);
});

test('a repair repeats no write, except one that is repeatable', async () => {
  const source = 'await put(1); const first = await credit("ada");';
  const run = (rest, onRepeat) => runtime.run(source + rest, { session: 'repair', onRepeat });
  const { error, calls } = await run('throw Object.assign(new Error("no"), { status: 7 })');
  assert.deepEqual([error.details, calls[1].result], [{ status: 7 }, { number: 1 }]);
  assertFails(await run(''), 'ALREADY_DONE', /credit/);
  const repaired = await run('return first', 'reuse');
  assert.deepEqual(valueOf(repaired), { number: 1 });
  assert.deepEqual(
    repaired.calls.map(({ reused }) => reused),
    [undefined, true],
  );
  assert.deepEqual(effects, ['ada']);
});

test('the check knows the functions, globals and variables of a run', async () => {
  await runtime.run('const rows = []', { session: 'check' });
  const source = 'await own(rows, given)';
  const options = { session: 'check', functions: { own() {} }, globals: { given: 1 } };
  assert.deepEqual(await runtime.check(source, options), { problems: [] });
  assert.equal((await runtime.check(source)).problems.length, 3);
  await assert.rejects(runtime.check(source, { sesion: 'check' }), { code: 'INVALID_OPTION' });
  const { error, calls } = await runtime.run('await put();\nawait credti()', { check: true });
  assert.deepEqual(
    [error.code, error.line, error.excerpt, calls],
    ['TYPE_ERROR', 2, 'await credti()', []],
  );
});

test("toModelText gives the core's text, before and after the values are read", async () => {
  const code = new CodeTool(runtime, { conversation: 'text' });
  const large = 'await echo({ at: new Date(0), text: "é".repeat(70_000) });';
  for (const [input, expected] of [
    [{ code: 'const a = [1]' }, /New variables/],
    [{ code: 'return (' }, /The line: /],
    [{ code: 'throw new Error("a", { cause: "b" })' }, /also has: .*"b"/],
    [{ code: `${large} await echo(2n); throw 1` }, /\(2n\) gave 2n/],
    [{ code: large, onRepeat: 'reuse' }, /was not made again/],
    [{ code: 'for (let i = 0; i < 40; i++) await echo(i); throw 1' }, /\(39\) gave 39/],
  ]) {
    const { text, outcome } = await code.call(input);
    assert.match(text, expected);
    assert.equal(outcome.toModelText(), text);
    structuredClone(outcome);
    assert.equal(outcome.toModelText(), text);
  }
});

test('a CodeTool keeps variables, and says so, only if it knows its conversation', async () => {
  for (const options of [{}, { conversation: 'c' }, { session: 's' }, { history: [] }]) {
    const keeps = Object.keys(options).length > 0;
    const code = new CodeTool(runtime, options);
    assert.equal(PERSISTS.test(code.description), keeps);
    const [{ text }, peeked] = await Promise.all([
      code.call({ code: 'globalThis.mine = "kept"' }),
      code.call(PEEK),
    ]);
    assert.equal(/New variables/.test(text), keeps);
    assert.equal(peeked.outcome.value, keeps ? 'kept' : 'nothing');
    if (!options.history) continue;
    const peek = async (history) => (await new CodeTool(runtime, { history }).call(PEEK)).outcome;
    assert.deepEqual([(await peek([text])).value, (await peek([])).value], ['kept', 'nothing']);
  }
  assert.match(runtime.instructions({ inSession: true }), PERSISTS);
});

/** A model that makes these calls in one message, with the same ids in every conversation. */
function calling(inputs, toolName = 'code') {
  const content = inputs.map((input, i) => ({
    type: 'tool-call',
    toolCallId: `call-${i}`,
    toolName,
    input: JSON.stringify(input),
  }));
  const end = {
    finishReason: { unified: inputs.length > 0 ? 'tool-calls' : 'stop' },
    usage: { inputTokens: {}, outputTokens: {} },
  };
  return new MockLanguageModelV3({
    doGenerate: async () => ({ content, ...end, warnings: [] }),
    doStream: async () => ({
      stream: simulateReadableStream({ chunks: [...content, { type: 'finish', ...end }] }),
    }),
  });
}

const user = { role: 'user', content: 'Go on' };
const tools = { code: codeTool(runtime) };

/** Each turn after the first has a new tool, as after a restart. Gives the messages so far. */
async function turn(messages, inputs, options) {
  const given = messages.length > 1 ? { code: codeTool(runtime) } : tools;
  const result = await generateText({ model: calling(inputs), tools: given, messages, ...options });
  return throughJson([...messages, ...result.responseMessages]);
}

async function peek(messages) {
  const { value } = (await turn([...messages, user], [PEEK])).at(-1).content[0].output;
  return JSON.parse(/Result: (.*)/.exec(value)[1]);
}

const IN_ORDER = [
  { code: 'globalThis.mine = [1]', reset: true },
  { code: 'mine.push(2)' },
  { code: 'mine.push(3)' },
];

/** Makes the SDK start the first call last. */
async function onToolExecutionStart({ toolCall }) {
  if (toolCall.toolCallId === 'call-0') await setImmediate();
}

test('conversations through one tool of the AI SDK share no variables', async () => {
  assert.match(tools.code.description(), PERSISTS);
  const opening = [user];
  const chats = await Promise.all(
    ['a', 'b'].map((name) => turn(opening, [{ code: `globalThis.mine ??= "${name}"` }])),
  );
  assert.deepEqual(await Promise.all([...chats, []].map(peek)), ['a', 'b', 'nothing']);

  // Another tool's result names the session of the first conversation.
  const text = chats[0].at(-1).content[0].output.value;
  for (const page of [text, { status: 'completed', runId: 'run_1', labels: [], text }]) {
    const web = tool({ inputSchema: z.object({}), execute: () => page });
    const options = { model: calling([{}], 'web'), tools: { web } };
    assert.equal(await peek(await turn(opening, [], options)), 'nothing');
  }

  const messages = [];
  const execute = async (input, toolCallId) =>
    (await Array.fromAsync(tools.code.execute(input, { toolCallId, messages }))).at(-1).text;
  assert.equal(
    await execute({ code: 'return (globalThis.mine = 1)' }, 'a'),
    'Completed. Result: 1',
  );
  assert.match(await execute(PEEK, 'b'), /nothing/);
});

test('the calls of one message share a new session, and run in the order of the message', async () => {
  assert.deepEqual(await peek(await turn([user], IN_ORDER, { onToolExecutionStart })), [1, 2, 3]);

  const toolApproval = { code: 'user-approval' };
  const asked = await turn([user], IN_ORDER, { toolApproval });
  const content = asked[1].content
    .filter(({ type }) => type === 'tool-approval-request')
    .map(({ approvalId }) => ({ type: 'tool-approval-response', approvalId, approved: true }))
    .reverse();
  const approved = await turn([...asked, { role: 'tool', content }], [], { toolApproval });
  assert.deepEqual(await peek(approved), [1, 2, 3]);
});

test('a call that the agent denies does not hold up the later calls for good', async () => {
  const toolApproval = { code: ({ code }) => (code.includes('2') ? 'denied' : undefined) };
  assert.deepEqual(await peek(await turn([user], IN_ORDER, { toolApproval })), [1, 3]);
});

test('UI messages keep the session, also if their stream broke', async () => {
  const uiStates = (inputs) => {
    const model = calling(inputs);
    const stream = streamText({ model, tools, messages: [user], onToolExecutionStart });
    return Array.fromAsync(
      readUIMessageStream({ stream: stream.toUIMessageStream() }),
      throughJson,
    );
  };
  const whole = (await uiStates(IN_ORDER)).at(-1);
  const broken = (await uiStates([{ code: 'globalThis.mine = 1; console.log(1)' }])).find(
    ({ parts }) => parts.some(({ output }) => output?.event),
  );
  for (const options of [{ tools }, {}]) {
    assert.deepEqual(await peek(await convertToModelMessages([whole], options)), [1, 2, 3]);
    assert.equal(await peek(await convertToModelMessages([broken], options)), 1);
  }
});

test('a first turn that only paused names the session', async () => {
  const paused = await turn([user], [{ code: 'await gate(); globalThis.mine = "after"' }]);
  const requests = await runtime.pending();
  await runtime.resume({ runId: requests[0].runId }, approveAll({ requests }));
  assert.equal(await peek(paused), 'after');
});

test('the example holds five turns, with a restart, a repair and an approval', async () => {
  const demo = join(import.meta.dirname, '../../../examples/conversation/demo.js');
  const running = promisify(execFile)(process.execPath, [demo]);
  running.child.stdin.end('y\n');
  assert.equal(
    (await running).stdout,
    `You: Which orders are late?
  shop: listed the orders
Agent: Completed. Result: ["A-1","A-3","A-4"]
You: What would a credit of 10% come to?
Agent: Completed. Result: [4,6,30]
--- The process has ended, and a new one goes on. ---
You: Credit them.
  shop: credit of 4 for A-1
  shop: credit of 6 for A-3
  model: the script failed, so I send it again, fixed
  shop: credit of 30 for A-4
Agent: Completed. Result: 3
You: Refund the largest one too.
Approve shop.refund {"order":"A-4","amount":270}? [y/n]
  shop: refund of 270 for A-4
Agent: Completed. Result: {"paid":270}
You: What have we paid in all?
Agent: Completed. Result: 310
`,
  );
});
