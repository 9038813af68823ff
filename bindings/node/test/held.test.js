// Large values of a script stay text until they are read, and are plain data all the same.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';

import { keys, node, open, scratch, toolbox } from './support.js';

const MANY = 'const many = Array.from({ length: 150_000 }, () => ({}));';
const twenty = (call) =>
  `${MANY} await Promise.allSettled(Array.from({ length: 20 }, () => ${call}));`;
const inTurn = (count, call) => `for (let i = 0; i < ${count}; i++) await ${call}.catch(() => {});`;

/** Each is a host's code, which gives a number, and that number. */
const HOSTS = {
  'calls that a schema refuses': [
    `const outcome = await run(${JSON.stringify(MANY + inTurn(20, 'checked(many)'))});
     outcome.toModelText();
     JSON.stringify(outcome);
     inspect(outcome, { depth: 4 });
     return outcome.calls[19].args[0].length;`,
    150_000,
  ],
  'calls that are under way at once, and their events': [
    `const stream = runtime.stream(${JSON.stringify(twenty('slow(many)'))}, { limits });
     const events = await Array.fromAsync(stream);
     return events.filter(({ call }) => call.status === 'succeeded').length;`,
    20,
  ],
  'requests, wherever they are given': [
    `const { runId, requests } = await run(${JSON.stringify(twenty('gate(many)'))});
     const kept = [await runtime.pending(), await runtime.get(runId), await runtime.describe(runId)];
     await runtime.tick({ concurrency: 0, onRequest: (request) => kept.push(request) });
     return requests.length + kept.length;`,
    43,
  ],
  'requests in a chat': [
    `const { execute } = codeTool(runtime, { limits });
     const outputs = await Array.fromAsync(execute({ code: ${JSON.stringify(twenty('gate(many)'))} }, { messages: [] }));
     return outputs.at(-1).requests.filter((one) => one.arguments.json.length > 450_000).length;`,
    20,
  ],
  'checked calls that are denied': [
    `const source = 'const some = Array.from({ length: 40_000 }, () => ({}));' + ${JSON.stringify(inTurn(60, 'denied(some)'))};
     return (await run(source)).calls.filter(({ status }) => status === 'denied').length;`,
    60,
  ],
  'arrays of holes': [
    `const stream = runtime.stream(${JSON.stringify(inTurn(20, 'slow(new Array(6e5))'))});
     await Array.fromAsync(stream).then((events) => (globalThis.kept = events));
     return (await stream.outcome).calls.length;`,
    20,
  ],
  'the results of a map': [
    `const script = await runtime.compile(${JSON.stringify(`${MANY} return many`)});
     return (await script.map(Array(20).fill(0), { limits })).filter((one) => one.toModelText().startsWith('Completed')).length;`,
    20,
  ],
};

for (const [name, [body, expected]] of Object.entries(HOSTS)) {
  test(`a small heap is enough for ${name}`, async (t) => {
    const program = `import { setTimeout } from 'node:timers/promises';
      import { inspect } from 'node:util';
      import { hostFunction, Runtime } from 'runsdk';
      import { codeTool } from 'runsdk/ai';
      import { z } from 'zod';
      const runtime = new Runtime({
        store: process.argv[1],
        reviewer: () => ({ verdict: 'ask' }),
        functions: {
          checked: hostFunction({ inputSchema: z.string(), run() {} }),
          slow: hostFunction({ effect: 'read', run: async (list) => (await setTimeout(50), list.length) }),
          gate: hostFunction({ approval: true, run() {} }),
          denied: hostFunction({ inputSchema: z.any(), approval: () => ({ verdict: 'deny' }), run() {} }),
        },
      });
      const limits = { cpuMs: 100_000 };
      const run = (source) => runtime.run(source, { limits });
      console.log(await (async () => { ${body} })());`;
    const store = `${scratch(t)}/runs.db`;
    const { stdout } = await node(
      '--max-old-space-size=128',
      '--input-type=module',
      '-e',
      program,
      store,
    );
    assert.equal(Number(stdout), expected);
  });
}

test('an outcome with large values is plain data', async (t) => {
  const runtime = open(t, { keys, functions: toolbox() });
  const large = { rows: Array(50_000).fill(1), at: new Date(0), held: { args: 0 } };
  const source = 'return tools.echo(input)';
  const fresh = () => runtime.run(source, { input: large });
  const [call] = (await runtime.run(source, { input: 1 })).calls;
  const expected = { value: large, calls: [{ ...call, args: [large] }] };
  const pick = ({ value, calls }) => ({ value, calls });
  for (const copy of [(same) => same, structuredClone, (all) => ({ ...all }), Object.freeze])
    assert.deepEqual(pick(copy(await fresh())), expected);
  assert.equal(
    JSON.stringify(pick(JSON.parse(JSON.stringify(await fresh())))),
    JSON.stringify(expected),
  );
  assert.equal(inspect((await fresh()).calls, { depth: 5 }), inspect(expected.calls, { depth: 5 }));

  const outcome = await fresh();
  assert.deepEqual(Object.keys(outcome), ['status', 'runId', 'value', 'logs', 'calls', 'usage']);
  const text = outcome.toModelText();
  assert.match(text, /^Completed. Result: \{"rows":\[1,1,/);
  assert.equal(outcome.value, outcome.value);
  assert.equal(outcome.toModelText(), text);
  outcome.value.rows = 1;
  outcome.calls[0].args = 2;
  assert.match(JSON.stringify(outcome), /"rows":1,.*"args":2/);
});

test('requests, plans, receipts and events give their large values when they are read', async (t) => {
  const runtime = open(t, { store: `${scratch(t)}/runs.db`, functions: toolbox() });
  const input = { rows: Array(7000).fill(1) };
  const source = 'await Promise.all(Array.from({ length: 8 }, () => tools.gate(input)))';
  const events = [];
  const paused = await runtime.run(source, { input, onEvent: (event) => events.push(event) });
  const planned = await runtime.run(source, { input, preview: true });
  for (const request of [
    paused.requests[7],
    (await runtime.pending())[7],
    events.findLast((one) => one.request).request,
  ])
    assert.deepEqual([request.args, request.arguments], [[input], input]);
  assert.deepEqual(planned.requests[0].plan.steps[7].arguments, input);
  assert.deepEqual((await runtime.receipts({ runId: paused.runId }))[7].details.arguments, input);
});

test("a failed run's large result stays text while the model is told of it", async (t) => {
  const rows = Array(50_000).fill(1);
  const outcome = await open(t, { functions: { write: () => rows } }).run('await write(); throw 1');
  assert.match(outcome.toModelText(), /\(\) gave \[1,1,/);
  assert.ok('get' in Object.getOwnPropertyDescriptor(outcome.calls[0], 'result'));
  assert.deepEqual(outcome.calls[0].result, rows);
});
