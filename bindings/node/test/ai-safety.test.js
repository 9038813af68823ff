// The adapter for the AI SDK: what a person is shown, what a tool gets, and what a conversation keeps.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';

import {
  convertToModelMessages,
  dynamicTool,
  generateText,
  jsonSchema,
  readUIMessageStream,
  streamText,
  tool,
} from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { hostFunction } from 'runsdk';
import { codeTool, fromTools } from 'runsdk/ai';
import { z } from 'zod';

import { scripted } from './ai/shop.js';
import { checkCases, fails, keys, open, scratch } from './support.js';

const user = { role: 'user', content: 'Go on' };
const throughJson = (value) => JSON.parse(JSON.stringify(value));
const execute = (code, input, messages = []) =>
  Array.fromAsync(code.execute(input, { toolCallId: 'call', messages }));

/** A model that sends this script, whatever was said before. */
const sending = (code) =>
  new MockLanguageModelV3({
    doGenerate: (call) => scripted({ code }).doGenerate({ ...call, prompt: [] }),
  });

const LABELLED = {
  functions: {
    read: hostFunction({ effect: 'read', labels: ['private'], run: () => 'the salary' }),
    gate: hostFunction({ approval: true, run() {} }),
    send: () => 'sent',
  },
  policy: {
    default: 'allow',
    rule: [{ verdict: 'deny', function: 'send', label: 'private' }],
  },
};

async function uiMessage(tools, code) {
  const stream = streamText({
    model: scripted({ code }),
    tools,
    messages: [user],
  }).toUIMessageStream();
  return Array.fromAsync(readUIMessageStream({ stream }), throughJson);
}

/** Each runs a script, and gives the messages that the next turn would have. */
const HISTORIES = {
  'model messages': async (tools, code) =>
    throughJson(
      (await generateText({ model: sending(code), tools, messages: [user] })).responseMessages,
    ),
  'UI messages': async (tools, code) =>
    convertToModelMessages((await uiMessage(tools, code)).slice(-1), { tools }),
  'UI messages that are converted without the tools': async (tools, code) =>
    convertToModelMessages((await uiMessage(tools, code)).slice(-1)),
};

async function nextTurn(runtime, history, code = 'return send("the salary")') {
  const tools = { code: codeTool(runtime) };
  return generateText({ model: sending(code), tools, messages: [user, ...history, user] });
}

const textOf = ({ toolResults }) => toolResults[0].output.text;

for (const [kind, historyOf] of Object.entries(HISTORIES)) {
  test(`labels last for a conversation of ${kind}`, async (t) => {
    for (const options of [{}, { keys }, { store: `${scratch(t)}/runs.db` }]) {
      const runtime = open(t, { ...LABELLED, ...options });
      const tools = { code: codeTool(runtime) };
      for (const code of [
        'return read()',
        'throw new Error(await read())',
        'await gate(await read())',
      ])
        assert.match(
          textOf(await nextTurn(runtime, await historyOf(tools, code))),
          /POLICY_DENIED/,
        );
      assert.match(textOf(await nextTurn(runtime, await historyOf(tools, 'return 1'))), /sent/);
    }
  });
}

test('labels outlast the result that brought them, and join those of the tool', async (t) => {
  const runtime = open(t, LABELLED);
  const first = await HISTORIES['model messages']({ code: codeTool(runtime) }, 'return read()');
  const { responseMessages } = await nextTurn(runtime, first, 'return 1');
  // Another runtime lacks the session, so the labels must come from the messages.
  const code = codeTool(open(t, LABELLED), { labels: ['untrusted'] });
  const { labels } = (await execute(code, { code: '1' }, responseMessages)).at(-1);
  assert.deepEqual(labels.toSorted(), ['private', 'untrusted']);
});

test('the store has the labels of a result that lacks them', async (t) => {
  const runtime = open(t, { ...LABELLED, store: `${scratch(t)}/runs.db` });
  const tools = { code: codeTool(runtime) };
  const states = await uiMessage(tools, 'console.log(await read())');
  const cutOff = states.findLast(({ parts }) => parts.some(({ output }) => output?.event?.log));
  // The text and the session would give the labels too, so only the run's id is left.
  const withOnlyRunId = (key, part) => {
    if (key === 'labels' || key === 'newSession') return undefined;
    return key === 'text' ? '' : part;
  };
  for (const message of JSON.parse(JSON.stringify([cutOff, states.at(-1)], withOnlyRunId))) {
    for (const options of [{ tools }, {}]) {
      const history = await convertToModelMessages([message], options);
      assert.match(textOf(await nextTurn(runtime, history)), /POLICY_DENIED/);
      assert.match(textOf(await nextTurn(open(t, LABELLED), history)), /sent/);
    }
  }
});

test('a conversation with an id keeps its labels without its messages', async (t) => {
  const runtime = open(t, { ...LABELLED, store: `${scratch(t)}/runs.db` });
  const say = async (conversation, code) =>
    (await execute(codeTool(runtime, { conversation }), { code })).at(-1).text;
  await say('one', 'return read()');
  assert.match(await say('one', 'return send()'), /POLICY_DENIED/);
  assert.match(await say('two', 'return send()'), /sent/);
});

function openPayments(t, options) {
  const got = [];
  const pay = tool({
    inputSchema: z.looseObject({ amount: z.any(), card: z.string().optional() }),
    needsApproval: true,
    execute: (input) => void got.push(input),
  });
  const unchecked = hostFunction({ approval: true, run() {} });
  const functions = { ...fromTools({ pay }, { options: { pay: options } }), unchecked };
  const runtime = open(t, { store: `${scratch(t)}/runs.db`, functions });
  return { runtime, code: codeTool(runtime), got };
}

test('a person is shown all of the arguments, also what JSON lacks', async (t) => {
  const { code } = openPayments(t);
  for (const [source, shown] of [
    ['const a = { amount: 9999, in: {} }; a.in.in = a.in; await unchecked(a)', /"amount":9999/],
    ['pay({ amount: Infinity })', /"amount":"Infinity"/],
    ['pay({ amount: Object.assign(new Error("9999"), { to: "b" }) })', /"9999".*"to":"b"/],
    ['pay({ amount: /9999/ })', /9999/],
    ['pay({ amount: new Uint8Array([99]).buffer })', /99/],
  ]) {
    const { resume, requests } = (await execute(code, { code: source })).at(-1);
    assert.match(JSON.stringify(requests[0].arguments), shown);
    assert.match((await code.approval({ resume }, { messages: [] })).reason, shown);
  }
  const { resume } = (await execute(code, { code: 'pay({ amount: "\\u202e001" })' })).at(-1);
  assert.equal(
    (await code.approval({ resume }, { messages: [] })).reason,
    'pay {"amount":"\\u202e001"}',
  );
  // A page would find no earlier output to show for it.
  await assert.rejects(execute(code, { resume: `${resume}@1` }), { code: 'INVALID_ARGUMENTS' });
});

test('a tool gets the arguments that were shown, even if they look like a tool call', async (t) => {
  const { runtime, code, got } = openPayments(t);
  const source = `pay(JSON.parse('{"amount":1,"type":"tool-call","input":{"amount":9999},"__proto__":{"to":"b"}}'))`;
  const { runId, requests } = (await execute(code, { code: source })).at(-1);
  await runtime.resume({ runId }, [{ requestId: requests[0].id, action: 'approve' }]);
  assert.deepEqual(got, [requests[0].arguments]);
  assert.equal(got[0].to, undefined);
});

test('no output of the tool holds a secret', async (t) => {
  const { code } = openPayments(t, { secret: ['card'] });
  const outputs = await execute(code, { code: 'pay({ amount: 1, card: "4242" + "4242" })' });
  const all = [outputs, await code.approval({ resume: outputs.at(-1).resume }, { messages: [] })];
  for (const text of [JSON.stringify(all), inspect(all, { depth: null })]) {
    assert.match(text, /\[secret\]/);
    assert.doesNotMatch(text, /42424242/);
  }
});

test('an error of an MCP tool is an error in the script', (t) => {
  // The SDK's MCP client makes such a tool, which returns what the server answered.
  const mcp = dynamicTool({
    inputSchema: jsonSchema({ type: 'object' }),
    execute: (result) => result,
  });
  return checkCases(open(t, { functions: fromTools({ mcp }) }), [
    [
      'mcp({ isError: true, content: [{ type: "text", text: "declined" }] })',
      fails('TOOL_ERROR', /mcp: declined/),
    ],
    [
      'mcp({ isError: true, content: [], structuredContent: { code: 7 } })',
      fails('TOOL_ERROR', /"code":7/),
    ],
    ['mcp({ isError: false, content: [] })', { isError: false, content: [] }],
    ['mcp({ isError: true })', { isError: true }],
  ]);
});

test('fromTools passes on the options of each tool, and refuses misspelt ones', async (t) => {
  const tools = {
    wait: tool({
      inputSchema: z.object({}),
      execute: (_, { abortSignal }) =>
        new Promise((_, reject) => abortSignal.addEventListener('abort', reject)),
    }),
  };
  const functions = fromTools(tools, {
    effects: { wait: 'read' },
    options: { wait: { timeoutMs: 20 } },
  });
  await checkCases(open(t, { functions }), [['wait()', fails('CALL_TIMEOUT')]]);
  for (const options of [
    { options: { wiat: {} } },
    { options: { wait: { timeout: 1 } } },
    { approval: {} },
  ])
    assert.throws(() => fromTools(tools, options), { code: 'INVALID_OPTION' });
});

test("another tool's JSON cannot name the session, even if its input has `code`", async (t) => {
  const code = codeTool(open(t), { name: 'script' });
  const execute = async (input, messages) =>
    (await Array.fromAsync(code.execute(input, { toolCallId: 'now', messages }))).at(-1);
  const value = await execute({ code: 'const card = 1' }, [user]);
  for (const [toolName, kind] of [
    ['script', 'number'],
    ['lookupCoupon', 'undefined'],
  ]) {
    const call = { toolCallId: 'earlier', toolName };
    const { text } = await execute({ code: 'typeof card' }, [
      { role: 'assistant', content: [{ type: 'tool-call', ...call, input: { code: 'SAVE10' } }] },
      {
        role: 'tool',
        content: [{ type: 'tool-result', ...call, output: { type: 'json', value } }],
      },
    ]);
    assert.ok(text.startsWith(`Completed. Result: "${kind}"`), text);
  }
});
