import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { promisify } from 'node:util';

import {
  createAgentUIStream,
  readUIMessageStream,
  ToolLoopAgent,
  generateText,
  jsonSchema,
  stepCountIs,
  streamText,
  tool,
} from 'ai';
import { codeTool, fromTools } from 'runsdk/ai';
import { z } from 'zod';

import { openShop, scripted } from './ai/shop.js';
import { listen } from './mcp/bank.js';
import { here } from './mcp/support.js';
import { checkCases, fails, keys, node, open, scratch } from './support.js';

const prompt = 'Refund the orders';
const stopWhen = stepCountIs(10);

test('each pause reaches the person as an approval of the SDK, in a process of its own', async (t) => {
  const folder = scratch(t);
  const file = join(folder, 'messages.json');
  const turn = async (messages) => {
    writeFileSync(file, JSON.stringify(messages));
    const result = JSON.parse((await node('ai/shop.js', folder)).stdout);
    return { ...result, messages: JSON.parse(readFileSync(file, 'utf8')) };
  };
  const answer = ({ messages, asked: [{ approvalId }] }, approved) => [
    ...messages,
    { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved }] },
  ];
  const shown = ({ asked }) => asked[0].reason;

  const first = await turn([{ role: 'user', content: prompt }]);
  assert.deepEqual(shown(first), 'shop.refund {"amount":500}');
  const second = await turn(answer(first, true));
  assert.deepEqual(shown(second), 'shop.refund {"amount":600}');
  // As from a page that sends its answer twice.
  assert.equal(shown(await turn(answer(first, true))), shown(second));
  assert.match(
    (await turn(answer(second, false))).text,
    /^Completed. Result: \[5,500,"APPROVAL_DENIED"\]/,
  );
  assert.equal(readFileSync(join(folder, 'refunds'), 'utf8'), '5 500 ');
});

test('a chat page gets through two approvals, and its history stays valid when the run is gone', async (t) => {
  const folder = scratch(t);
  const runtime = openShop(folder);
  t.after(() => runtime.close());
  const agent = new ToolLoopAgent({ model: scripted(), tools: { code: codeTool(runtime) } });
  const said = (id) => ({ id, role: 'user', parts: [{ type: 'text', text: prompt }] });
  const send = async (...history) => {
    const uiMessages = JSON.parse(JSON.stringify(history));
    const stream = await createAgentUIStream({ agent, uiMessages });
    const message = uiMessages.at(-1).role === 'assistant' ? uiMessages.at(-1) : undefined;
    return (
      await Array.fromAsync(readUIMessageStream({ message, stream, terminateOnError: true }))
    ).at(-1);
  };
  let reply = await send(said('1'));
  for (const amount of [500, 600]) {
    const asked = reply.parts.find(({ state }) => state === 'approval-requested');
    const { output } = reply.parts.find((part) => part.output?.resume === asked.input.resume);
    assert.deepEqual(output.requests[0].arguments, { amount });
    Object.assign(asked, {
      state: 'approval-responded',
      approval: { ...asked.approval, approved: true },
    });
    reply = await send(said('1'), reply);
  }
  assert.equal(readFileSync(join(folder, 'refunds'), 'utf8'), '5 500 600 ');
  assert.equal(await runtime.prune({ olderThanMs: 0 }), 1);
  await send(said('1'), reply, said('2'));
});

test('a rule gets its contexts, and denies if it lacks one', async (t) => {
  const pay = tool({
    inputSchema: z.object({}),
    contextSchema: z.object({ limit: z.number().default(100) }),
    execute: (_, { context }) => context.limit,
  });
  const toolApproval = {
    pay: (_, { runtimeContext }) => (runtimeContext?.role === 'intern' ? 'denied' : undefined),
  };
  const runtime = open(t, { functions: fromTools({ pay }, { toolApproval }) });
  for (const [options, expected] of [
    [{ toolsContext: { pay: {} }, runtimeContext: { role: 'admin' } }, /Result: 100/],
    [{ toolsContext: { pay: {} }, runtimeContext: { role: 'intern' } }, /POLICY_DENIED/],
    [{ toolsContext: { pay: {} } }, /POLICY_DENIED/],
    [{ runtimeContext: {} }, /POLICY_DENIED/],
  ]) {
    const tools = { code: codeTool(runtime, options) };
    assert.match(
      (await generateText({ model: scripted({ code: 'return pay()' }), tools, prompt, stopWhen }))
        .text,
      expected,
    );
  }
});

test('a model cannot approve, even where the agent lets every tool call through', async (t) => {
  const folder = scratch(t);
  const runtime = openShop(folder);
  t.after(() => runtime.close());
  const tools = { code: codeTool(runtime) };
  for (const toolApproval of [() => undefined, { code: 'approved' }]) {
    const result = await generateText({ model: scripted(), tools, prompt, stopWhen, toolApproval });
    assert.match(result.text, /^Paused/);
  }
  const [{ runId }] = await runtime.pending();
  const other = { code: codeTool(runtime, { principal: 'someone else' }) };
  assert.match(
    (
      await generateText({
        model: scripted({ resume: `${runId}@1` }),
        tools: other,
        prompt,
        stopWhen,
      })
    ).text,
    /not yours/,
  );
  assert.equal(readFileSync(join(folder, 'refunds'), 'utf8'), '5 5 ');
});

test('progress streams as preliminary results, and the model gets only the text', async (t) => {
  const count = tool({
    inputSchema: z.object({}),
    async *execute() {
      yield* ['half', 7n];
    },
  });
  const tools = { code: codeTool(open(t, { functions: fromTools({ count }) })) };
  const model = scripted({ code: 'console.log("hi"); return count()' });
  const parts = await Array.fromAsync(streamText({ model, tools, prompt, stopWhen }).fullStream);
  const outputs = parts
    .filter(({ type }) => type === 'tool-result')
    .map(({ output }) => JSON.parse(JSON.stringify(output)));
  assert.deepEqual(
    outputs.flatMap(({ event }) => event?.kind ?? []),
    ['log', 'call', 'progress', 'progress', 'call'],
  );
  const { value, ...rest } = model.doStreamCalls[1].prompt.at(-1).content[0].output;
  assert.match(value, /^Completed\. Result: 7n\nLogs:\n {2}hi\nSession: chat_[0-9a-f]{32}$/);
  assert.deepEqual(rest, { type: 'text', providerOptions: { runsdk: { labels: [] } } });
});

test('a model is told the declarations, or searches them if they are long', async (t) => {
  const runtime = openShop(scratch(t));
  t.after(() => runtime.close());
  for (const [maxTypeChars, told] of [
    [8000, true],
    [10, false],
  ]) {
    const model = scripted({ search: 'refund' });
    const { text } = await generateText({
      model,
      tools: { code: codeTool(runtime, { maxTypeChars }) },
      prompt,
      stopWhen,
    });
    assert.match(text, /refund\(input: \{ amount: number/);
    assert.equal(model.doGenerateCalls[0].tools[0].description.includes('Refund an order'), told);
  }
});

test('tools keep their schemas and the rules that an agent would give them', async (t) => {
  const execute = (input) => input;
  const tools = {
    zod: tool({
      inputSchema: z.object({ n: z.number().default(1) }),
      outputSchema: z.object({ n: z.number() }),
      execute,
    }),
    json: tool({ inputSchema: jsonSchema({ type: 'object', required: ['n'] }), execute }),
    guarded: tool({ inputSchema: z.object({ n: z.number() }), execute }),
  };
  const toolApproval = {
    guarded: ({ n }) => [undefined, 'user-approval', { type: 'denied', reason: 'too many' }][n],
  };
  const runtime = open(t, { keys, functions: fromTools(tools, { toolApproval }) });
  assert.match(runtime.types(), /zod\(.*\): Promise<\{ n: number/s);
  await checkCases(runtime, [
    ['return zod()', { n: 1 }],
    ['return zod({ n: "1" })', fails('INVALID_ARGUMENTS', /input.n: /)],
    ['return json({})', fails('INVALID_ARGUMENTS', /"n"/)],
    ['return guarded({ n: 0 })', { n: 0 }],
    ['return guarded({ n: 2 })', fails('POLICY_DENIED', /too many/)],
  ]);
  assert.equal((await runtime.run('return guarded({ n: 1 })')).status, 'paused');
  for (const options of [
    { toolApproval: { misspelt: 'user-approval' } },
    { toolApproval: () => 'denied' },
  ])
    assert.throws(() => fromTools(tools, options), { code: 'INVALID_OPTION' });
  assert.throws(() => fromTools({ browser: tool({ inputSchema: z.object({}) }) }), /no execute/);
});

async function example(t, environment) {
  const [folder, NOTES] = [here('../../../../examples/mcp-agent/'), scratch(t)];
  cpSync(join(folder, 'notes'), NOTES, { recursive: true });
  const env = { PATH: process.env.PATH, NOTES, ...environment };
  const running = promisify(execFile)(process.execPath, [join(folder, 'agent.js')], { env });
  running.child.stdin.end('y\n');
  return { said: (await running).stdout, todo: readFileSync(join(NOTES, 'todo.txt'), 'utf8') };
}

test('the example agent asks before it writes', async (t) => {
  const { said, todo } = await example(t, {});
  assert.match(said, /notes.write_file .*\nApprove\? \[y\/n\]\nCompleted. Result: 2/);
  assert.equal(todo, 'renew the domain before March.\nsend the slides.');
});

test('given a key, the example agent speaks to the API of a real model', async (t) => {
  const keysSeen = new Set();
  const ANTHROPIC_BASE_URL = await listen(t, async (request, response) => {
    const { messages, tools } = await json(request);
    keysSeen.add(request.headers['x-api-key']);
    const last = messages.at(-1).content.at(-1).content;
    const code = 'await notes.write_file({ path: "todo.txt", content: "by the model" })';
    const input =
      messages.length === 1 ? { code } : JSON.parse(/\{"resume.*\}/.exec(last)?.[0] ?? null);
    const block = input
      ? { type: 'tool_use', id: `toolu_${messages.length}`, name: tools[0].name, input }
      : { type: 'text', text: 'Done.' };
    const usage = { input_tokens: 1, output_tokens: 1 };
    response.end(
      JSON.stringify({
        type: 'message',
        content: [block],
        stop_reason: input ? 'tool_use' : 'end_turn',
        usage,
      }),
    );
  });
  const { said, todo } = await example(t, { ANTHROPIC_API_KEY: 'a-key', ANTHROPIC_BASE_URL });
  assert.deepEqual(
    [said.endsWith('Done.\n'), todo, [...keysSeen]],
    [true, 'by the model', ['a-key']],
  );
});
