import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { CompileError, currentCall, hostFunction, kv } from 'runsdk';
import { z } from 'zod';

import { approveAll, assertFails, open, scratch, toolbox, valueOf } from './support.js';

const results = (outcomes) =>
  outcomes.map((outcome) => outcome.error?.code ?? outcome.value ?? outcome.status);

test('compile reports what is wrong, and runs nothing', async (t) => {
  const runtime = open(t, { functions: toolbox(), modules: { loud: 'tools.count()' } });
  await assert.rejects(runtime.compile('qty *\n  * price'), (error) => {
    assert.ok(error instanceof CompileError);
    assert.deepEqual([error.code, error.line, error.column], ['SYNTAX_ERROR', 2, 3]);
    return true;
  });
  await assert.rejects(runtime.compile('let a;\nlet a: 1'), { code: 'SYNTAX_ERROR', line: 2 });
  await assert.rejects(runtime.compile('import "csv"'), { code: 'MODULE_NOT_FOUND', line: 1 });
  await assert.rejects(runtime.compile('1 + 1', { limits: { sourceBytes: 2 } }), {
    code: 'SIZE_LIMIT',
  });
  await assert.rejects(runtime.compile('1', { limits: { cpuMs: 0 } }), {
    name: 'RunsdkError',
    code: 'INVALID_OPTION',
  });
  await runtime.compile('import "loud"; tools.count(); for (;;);');
  assert.equal(valueOf(await runtime.run('tools.count()')), 1);
});

test('a compiled script gives what its source would, by run, reuse and map', async (t) => {
  const runtime = open(t, { functions: toolbox(), modules: { tax: 'export const rate = 2' } });
  for (const source of [
    'input.n * k',
    '```ts\nexport default ({ n }: any) => [n, k];\n```',
    'import { rate } from "tax";\nconsole.log(input);\nrate * (await import("tax")).rate',
    'namespace N { export const a = 1 }\nconst f = (x: any) => x.y.z;\nf(input)',
    'tools.ecko()',
    'await tools.echo(input)',
    'await sleep(1, input)',
    'Promise.reject(new Error("stray")); 1',
    'await new Promise(() => {})',
    '({ f() {} })',
    'new Date(0).toLocaleTimeString()',
  ]) {
    const options = { globals: { k: 3 }, timeZone: 'Asia/Tokyo', locale: 'de' };
    const seen = ({ status, value, error, logs }) => ({ status, value, error, logs });
    const expected = seen(await runtime.run(source, { ...options, input: { n: 2 } }));
    const plain = await runtime.compile(source);
    const reused = await runtime.compile(source, { ...options, reuse: true });
    const outcomes = [
      await plain.run({ n: 2 }, options),
      await reused.run({ n: 2 }),
      await reused.run({ n: 2 }),
      ...(await plain.map([{ n: 2 }, { n: 2 }], options)),
    ];
    for (const outcome of outcomes) assert.deepEqual(seen(outcome), expected, source);
  }
});

test('one bad input fails alone, and each has the whole limits', async (t) => {
  const limits = { cpuMs: 400, memoryBytes: 32 << 20, logBytes: 100, valueBytes: 1000 };
  const script = await open(t).compile(
    `if (input === 'spin') for (;;);
     if (input === 'hoard') for (let i = 0, keep = []; i < 200; i++) keep.push(new Uint8Array(1 << 20).fill(1));
     if (input === 'shout') for (;;) console.log('a');
     if (input === 'large') return 'x'.repeat(2000);
     if (input === 'lock') Object.freeze(globalThis);
     if (input === 'throw') { queueMicrotask(() => console.log('left')); Promise.reject(1); null.x; }
     console.log('b'.repeat(50));
     input`,
    { limits },
  );
  const bad = {
    spin: 'CPU_LIMIT',
    hoard: 'MEMORY_LIMIT',
    shout: 'SIZE_LIMIT',
    large: 'SIZE_LIMIT',
    throw: 'SCRIPT_ERROR',
    lock: 'lock',
  };
  const inputs = [
    ...Object.keys(bad).flatMap((one, i) => [one, i]),
    () => {},
    'y'.repeat(2000),
    new Array(2 ** 31),
    9,
  ];
  const outcomes = await script.map(inputs);
  assert.deepEqual(results(outcomes), [
    ...Object.values(bad).flatMap((one, i) => [one, i]),
    'NOT_SERIALIZABLE',
    'SIZE_LIMIT',
    'SIZE_LIMIT',
    9,
  ]);
  for (const { status, logs } of outcomes) assert.ok(status === 'failed' || logs.length === 1);
  assert.deepEqual(await script.map([]), []);
});

test('the members of an input can be globals, and none is left for the next', async (t) => {
  const runtime = open(t, { functions: toolbox() });
  const script = await runtime.compile(
    'if (qty > 1) rebate = 1;\nqty * größe * rate - (globalThis.rebate ?? 0)',
    { inputAsGlobals: true, globals: { rate: 10 } },
  );
  const outcomes = await script.map([
    { qty: 2, größe: 3, 'a b': 1, class: 2 },
    { qty: 1, größe: 3, rate: 0 },
    { qty: 1 },
    5,
    { qty: 1, größe: 1, Math: 1 },
    { qty: 1, größe: 2, tools: 1 },
  ]);
  assert.deepEqual(results(outcomes), [59, 30, 'SCRIPT_ERROR', 'INVALID_VALUE', 10, 20]);
  assert.equal(valueOf(await script.run({ qty: 1, größe: 1 })), 10);
});

test('a task is shared only by one script in one scope, and only if that is asked for', async (t) => {
  const runtime = open(t);
  const source = 'Math.seen = (Math.seen ?? 0) + 1';
  const [plain, reused, other] = await Promise.all(
    [false, true, true].map((reuse) => runtime.compile(source, { reuse, scope: 'a' })),
  );
  const seen = [];
  for (const [script, scope] of [
    [plain],
    [plain],
    [reused],
    [reused],
    [reused, 'b'],
    [other],
    [reused],
  ]) {
    seen.push(valueOf(await script.run(0, { scope })));
  }
  assert.deepEqual(seen, [1, 1, 1, 2, 1, 1, 3]);
  assert.deepEqual(results([...(await plain.map([0, 0])), ...(await plain.map([0]))]), [1, 2, 1]);
  const random = await runtime.compile('[Math.random(), crypto.randomUUID()]');
  assert.equal(
    new Set(results([...(await random.map([0, 0])), ...(await random.map([0]))]).flat()).size,
    6,
  );
});

test('an input that calls becomes a run: its effects happen once, and it can pause', async (t) => {
  const paid = [];
  const secret = new Error('declined');
  const pay = hostFunction({
    inputSchema: z.coerce.number(),
    approval: (n) => n === 8,
    run: (n) =>
      n === 4 ? Promise.reject(secret) : paid.push(`${currentCall().context} ${n}`) && n,
  });
  const rate = hostFunction({ synchronous: true, effect: 'read', run: () => 2 });
  const runtime = open(t, { store: join(scratch(t), 'runs.db'), functions: { pay, rate } });
  const script = await runtime.compile(
    'console.log(input);\nconst n: number = input;\nn % 2 ? n : pay(String(n * rate() / 2))',
    { context: 'c' },
  );
  const inputs = Array.from({ length: 60 }, (_, i) => i + 1);
  const logged = [];
  const outcomes = await script.map(inputs, {
    onEvent: ({ log }) => log && logged.push(Number(log.text)),
  });
  assert.deepEqual(results(outcomes), inputs.with(3, 'HOST_ERROR').with(7, 'paused'));
  assert.deepEqual(
    logged.sort((a, b) => a - b),
    inputs,
  );
  assert.equal(new Set(paid).size, 28);
  assert.equal(paid.length, 28);
  assert.equal(outcomes[3].error.cause, secret);
  assert.equal(outcomes[0].runId, '');
  assert.equal(
    valueOf(await runtime.resume({ runId: outcomes[7].runId }, approveAll(outcomes[7]))),
    8,
  );
});

test('cancelling and closing end the inputs that are left', async (t) => {
  const runtime = open(t);
  const script = await runtime.compile('console.log(); for (let i = 0; i < 3e6; i++);\n1');
  const inputs = new Array(50_000).fill(0);
  const stop = new AbortController();
  const cancelled = results(
    await script.map(inputs, { signal: stop.signal, onEvent: () => stop.abort() }),
  );
  assert.deepEqual([cancelled[0], cancelled.at(-1)], [1, 'CANCELLED']);
  assertFails(
    (await script.map(inputs, { onEvent: () => runtime.close() })).at(-1),
    'RUNTIME_CLOSED',
  );
  await assert.rejects(script.run(), { code: 'RUNTIME_CLOSED' });
});

test('an input that is cut off leaves nothing half made for the next', async (t) => {
  const modules = {
    cached:
      'let table; export async function rate() { if (!table) { table = {}; Object.assign(table, await fx.rates()) } return table.eur ?? 1 }',
    forgiving: 'let r = 1; try { r = fx.now() } catch {} export const rate = () => r',
    eager: 'const r = fx.now(); export const rate = () => r',
    timed:
      'let r; export const rate = async () => { if (!r) { r = 1; r = await sleep(1, 2) } return r }',
  };
  const fx = { rates: () => ({ eur: 2 }), now: hostFunction({ synchronous: true, run: () => 2 }) };
  const runtime = open(t, { modules, functions: { fx } });
  for (const name of Object.keys(modules)) {
    const script = await runtime.compile(`import { rate } from '${name}'; input * await rate()`, {
      reuse: true,
    });
    assert.deepEqual(
      results([...(await script.map([1, 2, 3])), await script.run(4)]),
      [2, 4, 6, 8],
      name,
    );
  }
});

test('a compiled script keeps the modules that it was compiled with', async (t) => {
  let version = 1;
  const runtime = open(t, { functions: toolbox(), loadModule: () => `export default ${version}` });
  const script = await runtime.compile('import v from "m"; input ? tools.echo(v) : v');
  version = 2;
  assert.deepEqual(results([...(await script.map([0, 1, 0])), await script.run(0)]), [1, 1, 1, 1]);
});

test('a long map keeps its order', async (t) => {
  const inputs = Array.from({ length: 4500 }, (_, i) => i);
  assert.deepEqual(results(await (await open(t).compile('input')).map(inputs)), inputs);
});

test('a map takes its options when it is called, also for an iterator', async (t) => {
  const script = await open(t).compile('rate');
  const options = { globals: { rate: 1 } };
  const outcomes = script.map(new Set([0]), options);
  const mapped = script.mapValues(new Set([0]), options);
  options.globals = { rate: 2 };
  assert.deepEqual([results(await outcomes), (await mapped).values], [[1], [1]]);
});

test('a quick run meets a conflict, is tried again, and is erased by its label', async (t) => {
  const interfere = () => runtime.run('await kv.set("n", 10)').then(() => {});
  const runtime = open(t, {
    store: ':memory:',
    functions: {
      ...kv({ detectConflicts: true }),
      interfere: hostFunction({ effect: 'read', run: interfere }),
    },
  });
  const owner = { scope: '', principal: 'ann' };
  const script = await runtime.compile(
    `const n = await kv.get('n') ?? 0;
    if (input === 'conflict') await interfere();
    await kv.set('n', n + 1);
    if (input === 'fail') throw new Error('half done');
    return kv.get('n');`,
    { quick: ['kv.*'], labels: ['counter'], ...owner },
  );
  assertFails(await script.run('conflict'), 'RUN_OUTDATED');
  const { runId } = await script.run('fail');
  assert.equal(valueOf(await script.run('finish', { retryOf: runId })), 11);
  await runtime.erase({ ...owner, label: 'counter', runIds: [], by: 'dpo' });
  assert.deepEqual(await runtime.runs({ principal: 'ann' }), []);
  assert.equal(valueOf(await runtime.run('kv.get("n")')), 11);
});
