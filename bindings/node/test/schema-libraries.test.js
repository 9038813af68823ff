// Schemas of zod and valibot, and tools of the AI SDK, as scripts and models see them.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { tool } from 'ai';
import { hostFunction } from 'runsdk';
import { fromTools } from 'runsdk/ai';
import * as v from 'valibot';
import { z } from 'zod';

import { assertFails, checkCases, fails, open, valueOf } from './support.js';

const echo = (inputSchema, more) =>
  hostFunction({ effect: 'read', inputSchema, run: (given) => given, ...more });

const Tree = v.object({ kids: v.array(v.lazy(() => Tree)) });

/** A schema, its declared type, and the source of an argument that it accepts. */
const DECLARED = [
  [z.bigint(), 'bigint', '1n'],
  [z.int64().positive(), 'bigint', '2n ** 60n'],
  [z.literal(1n), 'bigint', '1n'],
  [z.coerce.bigint(), 'bigint', '"1"'],
  [
    z.object({ n: z.bigint().default(1n), m: z.bigint().nullable() }),
    '{ n?: bigint; m: bigint | null }',
    '{ m: 1n }',
  ],
  [z.instanceof(Uint8Array), 'Uint8Array', 'new Uint8Array(1)'],
  [z.instanceof(Uint8Array).refine((bytes) => bytes.length > 0), 'Uint8Array', 'Uint8Array.of(1)'],
  [z.array(z.instanceof(Float64Array)), 'Float64Array[]', '[new Float64Array(1)]'],
  [z.instanceof(ArrayBuffer), 'ArrayBuffer', 'new ArrayBuffer(1)'],
  [z.set(z.string()), 'Set<unknown>', 'new Set(["a"])'],
  [z.file().mime(['image/png', 'text/csv']), 'File'],
  [z.instanceof(File), 'File'],
  [z.instanceof(Blob), 'Blob'],
  [v.blob(), 'Blob'],
  [v.file(), 'File'],
  [v.pipe(v.bigint(), v.minValue(1n)), 'bigint', '1n'],
  [v.instance(Uint8Array), 'Uint8Array', 'new Uint8Array(1)'],
  [v.map(v.string(), v.number()), 'Map<unknown, unknown>', 'new Map([["a", 1]])'],
  [
    v.object({ at: v.date(), kind: v.picklist(['a', 'b']), n: v.optional(v.bigint(), 1n) }),
    '{ at: Date; kind: "a" | "b"; n?: bigint }',
    '{ at: new Date(), kind: "a" }',
  ],
  [
    v.objectAsync({ id: v.pipe(v.string(), v.description('The id')) }),
    '{ /** The id */ id: string }',
    '{ id: "a" }',
  ],
  [v.looseObject({ a: v.number() }), '{ a: number; [key: string]: unknown }', '{ a: 1, b: 2 }'],
  [v.pipe(v.string(), v.transform(Number), v.number()), 'string', '"1"'],
  [
    v.object({ a: v.number(), n: v.fallback(v.number(), 0) }),
    '{ a: number; n?: number }',
    '{ a: 1, n: "x" }',
  ],
  [
    v.object({ a: v.number(), key: v.optional(v.string(), () => `${Math.random()}`) }),
    '{ a: number; key?: string }',
    '{ a: 1 }',
  ],
  [v.lazy((given) => (given ? v.number() : v.null())), 'unknown', '1'],
  [Tree, '{ kids: Types.Root[] }', '{ kids: [{ kids: [] }] }'],
];

test('BigInts, bytes, files and the schemas of valibot are declared, and pass the check', async (t) => {
  const functions = Object.fromEntries(DECLARED.map(([schema], i) => [`f${i}`, echo(schema)]));
  const runtime = open(t, { functions });
  const types = runtime.types();
  assert.deepEqual(
    DECLARED.map((_, i) => new RegExp(`function f${i}\\(input: (.*)\\): P`).exec(types)?.[1]),
    DECLARED.map(([, type]) => type),
  );
  const calls = DECLARED.map(([, , given], i) => (given ? `await f${i}(${given});` : ''));
  valueOf(await runtime.run(calls.join('\n'), { check: true }));
  assertFails(await runtime.run('await f0(1)', { check: true }), 'TYPE_ERROR', /BigInt\(1\)/);
  const wrong = await runtime.run('await f18({ at: new Date(), kind: "c" })', { check: true });
  assertFails(wrong, 'TYPE_ERROR', /"a"/);
});

test('a result is declared as its schema leaves it', (t) => {
  const outputSchema = v.object({ n: v.pipe(v.string(), v.transform(Number)), id: v.bigint() });
  const functions = {
    own: hostFunction({ outputSchema, run() {} }),
    ...fromTools({
      sdk: tool({
        inputSchema: v.object({ id: v.bigint() }),
        outputSchema: z.object({ data: z.instanceof(Buffer) }),
        execute() {},
      }),
    }),
  };
  const types = open(t, { functions }).types();
  assert.match(types, /own\(.*\): Promise<\{ n: unknown; id: bigint \}>/);
  assert.match(types, /sdk\(input: \{ id: bigint \}\): Promise<\{ data: Uint8Array \}>/);
});

test('an object whose members are all optional may be left out', async (t) => {
  const functions = {
    zod: echo(z.object({ limit: z.number().default(5) })),
    valibot: echo(v.object({ limit: v.optional(v.number()) })),
    plain: echo({ type: 'object', properties: { limit: { type: 'number' } } }),
    absent: echo(z.object({ limit: z.number().optional() }).optional()),
    preset: echo(v.optional(v.object({ limit: v.optional(v.number()) }), { limit: 1 })),
    needs: echo(z.object({ id: z.string() })),
    record: echo(z.record(z.string(), z.number())),
    asks: echo(z.object({ limit: z.number().default(5) }), { approval: ({ limit }) => limit > 9 }),
  };
  const runtime = open(t, { functions });
  const source =
    'Promise.all([zod(), zod(undefined), valibot(), plain(), absent(), preset(), asks()])';
  const expected = [{ limit: 5 }, { limit: 5 }, {}, {}, undefined, { limit: 1 }, { limit: 5 }];
  await checkCases(runtime, [[source, expected]], { check: true });
  await checkCases(runtime, [
    ['needs()', fails('INVALID_ARGUMENTS')],
    ['record()', fails('INVALID_ARGUMENTS')],
  ]);
  const required = [...runtime.types().matchAll(/function (\w+)\(input:/g)].map(([, name]) => name);
  assert.deepEqual(required, ['needs', 'record']);
});

test('fromTools keeps a description that is a function', (t) => {
  const described = (description) => tool({ description, inputSchema: z.object({}), execute() {} });
  const weather = described(({ context }) => `Weather in ${context.user.unit.toUpperCase()}`);
  const tools = { given: weather, unknown: weather, fixed: described(() => 'Always the same') };
  const functions = fromTools(tools, { toolsContext: { given: { user: { unit: 'c' } } } });
  const comments = open(t, { functions })
    .types()
    .match(/(?<=\/\*\* ).*(?= \*\/)/g);
  assert.deepEqual(comments, [
    'Always the same',
    'Weather in C',
    'Weather in <user.unit.toUpperCase>',
  ]);
});

test('a tool whose name a script cannot use gets another, and keeps its rules', async (t) => {
  const inner = {
    then: 'then__',
    then_: 'then_',
    toJSON: 'toJSON_',
    ['__proto__']: '__proto___',
    '2fa': '_2fa',
    'list orders': 'list_orders',
    'get-user': 'get_user_',
    get_user: 'get_user',
    'get_user.all': 'get_user_all',
    'a.b': 'a.b',
    run: 'run',
    approval: 'approval',
    delete: 'delete',
  };
  const outer = { delete: 'delete_', input: 'input_' };
  const toolsFor = (names, options) =>
    fromTools(
      Object.fromEntries(
        Object.keys(names).map((name) => [
          name,
          tool({ inputSchema: z.object({}), execute: () => name }),
        ]),
      ),
      options,
    );
  const denied = toolsFor({ then: '' }, { toolApproval: { then: 'denied' } });
  const runtime = open(t, { functions: { shop: toolsFor(inner), ...toolsFor(outer), denied } });
  const calls = [...Object.values(inner).map((name) => `shop.${name}`), ...Object.values(outer)];
  const outcome = await runtime.run(`Promise.all([${calls.map((call) => `${call}()`)}])`);
  assert.deepEqual(valueOf(outcome), [...Object.keys(inner), ...Object.keys(outer)]);
  assertFails(await runtime.run('denied.then_()'), 'POLICY_DENIED');
});
