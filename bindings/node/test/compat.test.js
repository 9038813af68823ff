// Each scenario runs against the `run` package and against runsdk/compat, and the two must agree.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { setTimeout as wait } from 'node:timers/promises';

import * as theirs from 'run';
import * as ours from 'runsdk/compat';

const secret = 's'.repeat(32);

/** What the engines word for themselves, and what counts the runs of a process, is left out. */
function describe(error) {
  const worded =
    /^RUN_(SERIALIZATION|USER_SOURCE)_ERROR$/.test(error.code) && !error.message.startsWith('own');
  const details = worded
    ? undefined
    : JSON.stringify(error.details)?.replace(/run-\d+|"bytes":\d+/g, '');
  const isRunError = theirs.RunError.isInstance(error) && ours.RunError.isInstance(error);
  const name = error.code === 'RUN_SERIALIZATION_ERROR' ? '' : error.name;
  return {
    class: error.constructor.name,
    name,
    code: error.code,
    message: worded ? '' : error.message,
    details,
    isRunError,
  };
}

async function settle(action) {
  try {
    const result = await action();
    return result?.status === 'interrupted' ? result.interruptions : result;
  } catch (error) {
    return describe(error);
  }
}

/** A scenario takes the package and a list in which to note what its functions saw. */
async function agree(scenarios) {
  const wrong = [];
  for (const scenario of scenarios) {
    const seen = [];
    for (const api of [theirs, ours]) {
      const notes = [];
      seen.push({ result: await settle(() => scenario(api, notes)), notes });
    }
    try {
      assert.deepEqual(seen[1], seen[0]);
    } catch ({ message }) {
      wrong.push(`${scenario.label ?? scenario}\n${message}`);
    }
  }
  assert.equal(wrong.length, 0, wrong.join('\n\n'));
}

function groupsOf(api, notes) {
  const noting = (group) =>
    Object.fromEntries(
      Object.entries(group).map(([name, f]) => [name, (...args) => (notes.push(name), f(...args))]),
    );
  const group = noting({
    echo: (...args) => (args.length === 1 ? args[0] : args),
    slow: (ms) => wait(ms, ms),
    fail: () => Promise.reject(Object.assign(new TypeError('secret'), { code: 'MINE' })),
    refuse: () => Promise.reject(new api.RunError('own words', 'OWN_CODE', { secret: 1 })),
    give: (kind) =>
      ({
        function: { f() {} },
        instance: new (class P {})(),
        large: 'x'.repeat(5e6),
        error: Object.assign(new URIError('m'), { secret: 1 }),
      })[kind],
    where() {
      const { hostFunctionName, requestIndex, logicalRunId, abortSignal, resume } =
        api.getHostFunctionContext();
      return [hostFunctionName, requestIndex, logicalRunId.length, abortSignal.aborted, resume];
    },
    ask(payload) {
      const { interrupt, resume } = api.getHostFunctionContext();
      return resume === undefined || resume.resolution === 'again' ? interrupt(payload) : resume;
    },
    badAsk: () => api.getHostFunctionContext().interrupt(() => {}),
  });
  return { hostFunctions: { t: group }, syncHostFunctions: { s: group } };
}

/** Runs a source to its end, resolving one interruption at a time, the last first. */
function script(source, options = {}, values = []) {
  const scenario = async (api, notes) => {
    const { hostFunctions, syncHostFunctions } = groupsOf(api, notes);
    const runner = api.createRunner({ continuationSecret: secret, syncHostFunctions });
    const input = {
      source,
      hostFunctions,
      ...(typeof options === 'function' ? options(api, notes) : options),
    };
    let result = await runner.run(input);
    for (let i = 0; api.isRunInterruptedResult(result); i++) {
      notes.push(result.interruptions);
      const resolutions = [{ interruptionId: result.interruptions.at(-1).id, value: values[i] }];
      result = await runner.run({ ...input, continuation: result.continuation, resolutions });
    }
    return result;
  };
  return Object.assign(scenario, { label: `${source} ${JSON.stringify(options) ?? ''}` });
}

const scripts = (sources, options) => agree(sources.map((source) => script(source, options)));
const caught = (code) =>
  `try { ${code} } catch (e) { return [e.name, e.code, e instanceof Error, e.details] }`;
const bothWays = (codes) => codes.flatMap((code) => [code, caught(code)]);

test('it exports the same names', () => {
  assert.deepEqual(
    Object.keys(createRequire(import.meta.url)('runsdk/compat')).sort(),
    Object.keys(theirs).sort(),
  );
});

test('values', () =>
  scripts([
    '1 + 1',
    'const o = { a: [1, , 3] }; o.o = o; return await t.echo([o, o, undefined, NaN, -0, 2n ** 70n, new Date(5), /a/gi, new Map([[1, new Set([2])]]), new Uint16Array([1]), new ArrayBuffer(2), "\\ud83d"])',
    'const o = {}, r = await t.echo(o, o, undefined); return [r[0] === r[1], r.length]',
    'const o = { a: 1 }, p = t.echo(o); o.a = 2; return await p',
    'const e = await t.echo(new AggregateError([new TypeError("a", { cause: 1 })], "b")); return [e instanceof AggregateError, e.message, e.errors[0].name, e.errors[0].cause]',
    'const e = await t.give("error"); return [e.name, e.secret]',
    'return new (class P {})()',
    'return { toJSON: () => 1 }',
    'return { [Symbol()]: 1 }',
    'return [Promise.resolve()]',
    'return "x".repeat(2e6)',
    ...bothWays([
      'await t.give("function")',
      'await t.give("instance")',
      'await t.give("large")',
      't.echo(() => {})',
      'await t.echo("x".repeat(2e6))',
    ]),
  ]));

test('the guest', () =>
  scripts([
    'return [typeof setTimeout, typeof Intl, typeof URL, typeof crypto, typeof performance, typeof input, typeof eval, typeof queueMicrotask, typeof structuredClone, typeof sleep, typeof exchange, typeof require, typeof SharedArrayBuffer, Object.keys(console)]',
    'Array.prototype.x = Object.prototype.y = Math.random = JSON = t = t.echo = 1; return [[].x, {}.y, typeof Math.random, typeof JSON, typeof t.echo]',
    '"use strict"; Array.prototype.map = 1',
    'class E extends TypeError { constructor() { super(); this.name = "E"; this.message = "own" } } throw new E()',
    'x = 1; const t = 2; return [x, t, this === globalThis]',
    'return [typeof t, typeof t.nope, t.then, Object.keys(t), String(t.echo(1).then(() => 1)).length > 0, await t.slow(5)]',
    'const a = Date.now(); while (Date.now() - a < 50); return [new Date() instanceof Date, new Date(5).getTime(), new (class extends Date {})() >= a, typeof Date()]',
    'Promise.reject(new Error("stray")); await t.echo(1); return 1',
    'new Function("")',
    '(async () => {}).constructor("")',
    'const f = () => f(); try { f() } catch (e) { return e.name }',
    'const n: number = 1; return n as number',
    'import x from "x"',
    'export const a = 1',
    'await import("x")',
  ]));

test('a script has the time zone of the process', async (t) => {
  const { TZ = 'UTC' } = process.env;
  process.env.TZ = 'Asia/Tokyo';
  t.after(() => (process.env.TZ = TZ));
  assert.equal((await ours.run({ source: 'return new Date(0).getHours()' })).value, 9);
});

test('errors', async () => {
  await scripts([
    ...bothWays([
      'await t.fail()',
      'await t.refuse()',
      'await t.nope()',
      'await t.a.b()',
      'await t.toString()',
      'await t.badAsk()',
      's.fail()',
      's.nope()',
      's.ask()',
    ]),
    'throw "own"',
    'throw { message: "own", code: "RUN_TIMEOUT" }',
    'throw Object.assign(new RangeError("own"), { code: "RUN_TIMEOUT", details: { a: 1 } })',
    'try { await t.fail() } catch (e) { e.code = "RUN_ABORTED"; throw e }',
    'const b = ;',
    'for (let i = 0, keep = []; i < 30; i++) keep.push(new Array(1 << 20).fill(1.5))',
  ]);
  const lines = (source) => (api) =>
    api
      .run({ source, ...groupsOf(api, []) })
      .catch(({ stack }) => stack.match(/at .*run\.js:\d+/g));
  await agree(
    [
      'function calc() {\n  throw new Error() }\ncalc()',
      '1;\nconst b = ;',
      '\n\nawait t.fail()',
    ].map(lines),
  );
});

test('calls begin when they are awaited, and must be', () =>
  scripts([
    'return (await Promise.all(Array.from({ length: 100 }, (_, i) => t.echo(i)))).length',
    't.echo(1); return 2',
    't.slow(50); await t.echo(1); return 2',
    't.slow(50).then(() => {}); return 2',
    'return await Promise.race([t.slow(1), t.slow(200)])',
    't.slow(50); throw new Error("own")',
    'const p = t.where(), q = t.where(); return [await q, s.where(), await p, await p.finally(() => {}).catch(() => {})]',
    'const p = t.slow(1).then(() => order.push("async")), order = []; s.slow(40); order.push("sync"); await p; return order',
  ]));

test('limits', () =>
  agree([
    ...bothWays(['for (;;) await t.echo(1)', 'for (;;) s.echo(1)']).map((source) =>
      script(source, { limits: { maxBridgeRequests: 3 } }),
    ),
    script('await Promise.all([t.slow(50), t.slow(50), t.slow(50)])', {
      limits: { maxInFlightBridgeRequests: 2 },
    }),
    ...['for (;;);', 'await new Promise(() => {})'].map((source) =>
      script(source, { limits: { timeoutMs: 500 } }),
    ),
    script('return "é€"', { limits: { maxSourceBytes: 13 } }),
    script('return "abcdef"', { limits: { maxResultBytes: 5 } }),
    script('await t.ask(1)', { limits: { maxContinuationBytes: 100 } }),
    ...[
      { timeoutMs: 0 },
      { timeoutMs: 1.5 },
      { timeoutMs: '1' },
      { timeoutMs: null, other: 1 },
      { maxResultBytes: 2 ** 31 },
    ].map((limits) => script('return 1', { limits })),
    (api) =>
      api
        .createRunner({ limits: { maxSourceBytes: 1 } })
        .run({ source: 'return 1', limits: { maxSourceBytes: 9 } }),
    async (api) => {
      api.setMaxWorkers(1);
      const both = await Promise.all(
        [1, 2].map(() => settle(() => api.run({ source: 'return 1' }))),
      );
      both.push(await api.run({ source: 'return 2' }));
      api.setMaxWorkers();
      return both;
    },
    (api) => api.setMaxWorkers(0),
  ]));

test('the console goes to that of the process, up to its limit', async (t) => {
  const printed = [];
  t.mock.method(console, 'log', (...args) => printed.push(args.at(-1)));
  await ours.run({
    source: 'console.log("%s", { a: 1 }); for (let i = 0; i < 9; i++) console.log("ab")',
    limits: { maxConsoleOutputBytes: 15 },
  });
  assert.deepEqual(printed, ['{ a: 1 }', 'ab', 'ab']);
});

test('aborting, and the context of a function', () => {
  const signalled = (end, options) => async (api, notes) => {
    const controller = new AbortController();
    let signal;
    const f = () => {
      const context = api.getHostFunctionContext();
      signal = context.abortSignal;
      // That package is slow to take the context from a function that was aborted.
      const later = async () =>
        signal.reason?.code === 'RUN_ABORTED' ||
        notes.push(await settle(() => typeof api.getHostFunctionContext()));
      setTimeout(later, 20);
      return end(context, controller);
    };
    const runner = api.createRunner({ continuationSecret: secret });
    notes.push(
      await settle(() =>
        runner.run({
          source: 'await a.f()',
          hostFunctions: { a: { f } },
          abortSignal: controller.signal,
          ...options,
        }),
      ),
    );
    await wait(50);
    return [signal.aborted, notes.splice(0).map(JSON.stringify).sort()];
  };
  return agree([
    signalled(() => 1),
    signalled(({ interrupt }) => interrupt(1)),
    signalled((_, controller) => new Promise(() => setImmediate(() => controller.abort()))),
    signalled(() => new Promise(() => {}), { limits: { timeoutMs: 1500 } }),
    script('await t.echo(1)', { abortSignal: AbortSignal.abort() }),
    (api) => api.getHostFunctionContext(),
  ]);
});

test('names and options', () => {
  const f = () => 1;
  const groups = [
    { JSON: {} },
    { crypto: {} },
    { 'a-b': {} },
    { __run: {} },
    { then: {} },
    { a: { 'x.y': f } },
    { a: { constructor: f } },
    { a: { f: 1 } },
    { a: f },
    { a: [] },
    [],
    null,
    { s: {} },
    { a: { f }, setTimeout: { f }, input: { f }, URL: { toJSON: f } },
    { a: Object.create({ f }) },
  ];
  return agree([
    ...groups.map((hostFunctions) => script('return await a.f()', { hostFunctions })),
    script('return [await URL.toJSON(), await input.f()]', { hostFunctions: groups[13] }),
    ...[
      { sourceType: 'x' },
      { moduleLoader: {} },
      { moduleLoader: { load: f, identity: 1 } },
      { resolutions: [] },
      { resolutions: [{}] },
      { continuationContext: f },
    ].map((options) => script('return 1', options)),
    ...[
      { continuationSecret: 'a' },
      { continuationSecret: secret, continuationCodec: {} },
      { continuationAudience: '' },
      { syncHostFunctions: { Math: {} } },
    ].map((options) => (api) => api.createRunner(options)),
    ...[
      { maxAgeMs: 0 },
      { clockSkewMs: -1 },
      { maxTokenBytes: 0.5 },
      { verificationSecrets: ['a'] },
    ].map((options) => (api) => api.createSignedContinuationCodec({ secret, ...options })),
    (api) =>
      Object.keys(api)
        .filter((name) => name.endsWith('Error'))
        .sort()
        .map((name) => describe(new api[name]('own', 2))),
    (api) =>
      [
        null,
        {},
        { status: 'interrupted', interruptions: [] },
        { status: 'interrupted', interruptions: [], continuation: 0 },
      ].map(api.isRunInterruptedResult),
  ]);
});

test('interruptions', () =>
  agree([
    script(
      'await t.echo(1); try { await t.fail() } catch {} s.echo(2); return await Promise.all([t.ask(1), t.ask(new Map([[1, 2n]])).then(t.echo)])',
      {},
      [new Date(5), null],
    ),
    script('return [await t.ask("a"), await t.where()]', {}, ['again', 'again', 1]),
    script('return await Promise.all([t.slow(30).then(t.ask), t.ask(1)])'),
    script(
      'const seen = []; await Promise.all([90, 1, 45].map(async (ms) => seen.push(await t.slow(ms)))); await t.ask(seen); return seen',
    ),
    script(
      'const a = [Date.now(), Math.random(), await t.slow(5), Date.now()].join(); return (await t.echo(a)) === a && (await t.ask(1)).payload',
    ),
    script('return await Promise.race([t.ask(1), t.slow(20)])'),
    script('return await Promise.all([t.ask(1), t.fail()])'),
    script('try { await t.ask(1) } catch { return "caught" } finally { await t.echo(1) }'),
  ]));

test('modules', () => {
  const files = {
    a: 'import { b } from "b"; export const a = 1, f = () => b',
    b: 'import "a"; export const b = 2',
    slow: 'export const v = await t.ask(3)',
    bad: 'export const',
    throwing: 'throw new RangeError("own")',
    number: 5,
  };
  const loading = (more) => (api, notes) => ({
    moduleLoader: {
      identity: 'v1',
      normalize: async (specifier, importer) => (
        notes.push([specifier, importer]),
        specifier.replace('./', '')
      ),
      load(name) {
        notes.push(name);
        if (name === 'refused') throw new api.RunError('own', 'OWN_CODE');
        return files[name] ?? Promise.reject(new Error('secret'));
      },
      ...more?.loader,
    },
    sourceType: more?.sourceType,
  });
  return agree([
    ...[
      'import { f } from "./a"; await t.echo(f()); export default f',
      'import { v } from "slow"; await t.echo(v)',
      'import { z } from "b"',
      'return 1',
      't.echo(1)',
      ...['none', 'bad', 'throwing', 'number', 'refused'].map((name) => `import "${name}"`),
    ].map((source) => script(source, loading())),
    ...[
      'return (await import("a")).f() + (await import("./a")).a',
      'try { await import("none") } catch (e) { return e.message }',
    ].map((source) => script(source, loading({ sourceType: 'function-body' }))),
    script('import "./a"', loading({ loader: { normalize: undefined } })),
    script('await t.ask(1)', loading({ loader: { identity: undefined } })),
    script('await t.echo(typeof this); export {}', { sourceType: 'module' }),
  ]);
});

/** Interrupts a run under one runner, and resumes it under another with some changes. */
const resuming = (change, first = () => ({ continuationSecret: secret }), second = first) =>
  Object.assign(
    async (api, notes) => {
      const input = {
        source: 'await t.echo(1); return (await t.ask(1)).resolution',
        continuationContext: { user: 1 },
        ...groupsOf(api, notes),
      };
      const shared = {};
      const { continuation, interruptions } = await api
        .createRunner(first(api, notes, shared))
        .run(input);
      const resume = {
        ...input,
        continuation,
        resolutions: [{ interruptionId: interruptions[0].id, value: 7 }],
      };
      const runner = api.createRunner(second(api, notes, shared));
      return [
        await settle(async () => runner.run({ ...resume, ...(await change(resume, shared)) })),
        await settle(() => runner.run(resume)),
      ];
    },
    { label: `${change} ${first} ${second}` },
  );

const CHANGES = [
  () => ({}),
  () => ({ resolutions: undefined }),
  ({ resolutions }) => ({ resolutions: [...resolutions, ...resolutions] }),
  ({ resolutions: [{ interruptionId }] }) => ({ resolutions: [{ interruptionId }] }),
  ({ resolutions: [{ interruptionId }] }) => ({ resolutions: [{ interruptionId, value() {} }] }),
  () => ({ resolutions: [{ interruptionId: 'x', value: 1 }] }),
  ({ source }) => ({ source: `${source} ` }),
  () => ({ continuationContext: { user: 2 } }),
  ({ hostFunctions }) => ({ hostFunctions: { ...hostFunctions, u: { f() {} } } }),
  () => ({ moduleLoader: { load() {} } }),
  () => ({ limits: { maxBridgeRequests: 1 } }),
  () => ({ abortSignal: AbortSignal.abort() }),
  () => ({ continuation: 'junk' }),
];

test('signed continuations', async (t) => {
  const signed = (options) => (api) => ({
    continuationCodec: api.createSignedContinuationCodec({ secret, ...options }),
  });
  const same = () => ({});
  await agree([
    ...CHANGES.map((change) => resuming(change)),
    resuming(({ continuation }) => ({ continuation: `${continuation}a` })),
    resuming(() => ({ continuation: 5 })),
    resuming(
      same,
      signed(),
      signed({ secret: 'n'.repeat(32), verificationSecrets: [Buffer.from(secret)] }),
    ),
    resuming(same, signed(), signed({ secret: 'n'.repeat(32) })),
    resuming(same, signed(), signed({ maxTokenBytes: 10 })),
    resuming(() => wait(20), signed({ maxAgeMs: 5 })),
    resuming(same, signed(), () => ({ continuationSecret: secret, continuationAudience: 'other' })),
    resuming(same, signed(), same),
    resuming(same, same),
  ]);
  process.env.RUN_CONTINUATION_SECRET = secret;
  t.after(() => delete process.env.RUN_CONTINUATION_SECRET);
  await agree([resuming(same, same, signed())]);
});

test('stored continuations are consumed once, and only by a resume that is fit', () => {
  const stored = (api, notes, shared) => {
    const rows = (shared.rows ??= new Map());
    const storage = {
      set: (key, value, context) =>
        void (
          notes.push(['set', Object.keys(context).sort()]),
          rows.set(key, structuredClone(value))
        ),
      acquire: async (key) => (notes.push('acquire'), rows.get(key)),
      consume: (key) => void (notes.push('consume'), rows.delete(key)),
      release: () => void notes.push('release'),
    };
    return { continuationCodec: api.createStoredContinuationCodec({ storage }) };
  };
  const expire = ({ continuation }, { rows }) => void (rows.get(continuation).expiresAtMs = 1);
  return agree([...CHANGES, expire].map((change) => resuming(change, stored)));
});

test('custom codecs', () => {
  const open = (more) => (_, notes) => ({
    continuationCodec: {
      encode(state) {
        notes.push(
          Object.keys(state).sort(),
          state.version,
          state.ledger.map((entry) => [Object.keys(entry).sort(), entry.status, entry.bindingName]),
        );
        return JSON.parse(JSON.stringify(state));
      },
      decode: (state) => state,
      ...more,
    },
  });
  const edited =
    (edit) =>
    ({ continuation }) => ({
      continuation: { ...continuation, ledger: continuation.ledger.map(edit) },
    });
  const never = () => new Promise(() => {});
  return agree([
    resuming(() => ({}), open()),
    resuming(() => ({ continuation: null }), open()),
    resuming(
      edited((entry, i) => (i === 0 ? { ...entry, bindingName: 't.slow' } : entry)),
      open(),
    ),
    resuming(() => ({}), open({ decode: () => Promise.reject(new Error('own')) })),
    resuming(() => ({}), open({ encode: () => Promise.reject(new Error('own')) })),
    (api) =>
      api
        .createRunner(open({ encode: never })())
        .run({ source: 'await t.ask()', ...groupsOf(api, []), limits: { timeoutMs: 1500 } }),
  ]);
});

test("the package's own tokens get a clear error, and are not consumed", async () => {
  const rows = new Map();
  const storage = {
    set: (key, value) => void rows.set(key, value),
    acquire: (key) => rows.get(key),
    consume: (key) => void rows.delete(key),
    release() {},
  };
  for (const options of [
    () => ({ continuationSecret: secret }),
    (api) => ({ continuationCodec: api.createStoredContinuationCodec({ storage }) }),
  ]) {
    const run = (api, more) =>
      api
        .createRunner(options(api))
        .run({ source: 'await t.ask(1)', ...groupsOf(api, []), ...more });
    const { continuation, interruptions } = await run(theirs);
    const resume = {
      continuation,
      resolutions: [{ interruptionId: interruptions[0].id, value: 1 }],
    };
    await assert.rejects(run(ours, resume), {
      code: 'RUN_PROTOCOL_ERROR',
      message: /made by the `run` package/,
    });
    assert.equal((await run(theirs, resume)).status, 'completed');
  }
});

test('a frozen token of format 1 resumes', async () => {
  const { source, continuation, value } = JSON.parse(
    readFileSync(new URL('../../../tests/frozen/compat-1.json', import.meta.url)),
  );
  const unasked = () => assert.fail('it was called again');
  const runner = ours.createRunner({
    continuationSecret: secret,
    syncHostFunctions: { s: { echo: unasked } },
  });
  const hostFunctions = {
    t: { echo: unasked, fail: unasked, ask: () => ours.getHostFunctionContext().resume.payload },
  };
  const result = await runner.run({
    source,
    continuation,
    hostFunctions,
    resolutions: [{ interruptionId: 'interrupt-4', value: 1 }],
  });
  assert.deepEqual(result.value, value);
});
