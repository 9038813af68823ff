// What a model is told: of its mistakes, of an outcome, and of the functions.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';

import { hostFunction, Runtime } from 'runsdk';
import { z } from 'zod';

import { checkCases, fails, keys, node, open, scratch, toolbox } from './support.js';

const thrown = (...rest) => fails('SCRIPT_ERROR', ...rest);

test('a wrong name is answered with the right one', (t) => {
  const functions = {
    ...toolbox(),
    crm: { contacts: { list: () => [] } },
    'my-server': { 'a-b': { 'c-d': () => 1 } },
  };
  return checkCases(open(t, { functions }), [
    [
      '[await my_server.a_b.c_d(), await my_server["a-b"]["c-d"](), Object.keys(my_server)]',
      [1, 1, ['a-b']],
    ],
    ['[typeof tools.nope, tools.nope?.(), "nope" in tools]', ['undefined', undefined, false]],
    ['\ntools.getUser(1)', thrown(/Did you mean tools\.get_user\?/, 2)],
    ['tools["get-usr"](1)', thrown(/Did you mean tools\.get_user\?/)],
    ['tool.echo(1)', thrown(/Did you mean tools\?/)],
    ['echo(1)', thrown(/Did you mean tools\.echo\?/)],
    ['const { cuont } = tools; cuont()', thrown(/Did you mean tools\.count\?/)],
    ['crm.contact.list()', thrown(/Did you mean crm\.contacts\.list\?/)],
    ['crm.list()', thrown(/Did you mean crm\.contacts\.list\?/)],
    ['crm.contacts()', thrown(/namespace, with: crm\.contacts\.list/)],
    ['tools.transferMoney()', thrown(/There are: tools\./)],
    ['await stripe.charge()', thrown(/host functions.*crm\.contacts\.list/)],
    ['await fetch("http://localhost")', thrown(/no network.*tools\.echo/)],
    ['globalThis.fetch("x")', thrown(/no network/)],
    ['process.env.KEY', thrown(/`input`.*tools\.echo/)],
    ['fs.readFileSync("a")', thrown(/no file system.*tools\.echo/)],
    [
      'const rows = crm.contacts.list();\nrows.map(String)',
      thrown(/crm\.contacts\.list gives a promise; is an await/),
    ],
    [
      'const rows: any[] = tools.echo([]);\nfor (const row of rows);',
      thrown(/is an await missing/),
    ],
    ['tools.echo([]).map(String)', thrown(/is an await missing/)],
    ['crypto.createSign("md5")', thrown(/no public keys/)],
    ['[typeof module, typeof process, typeof fetch].join()', 'undefined,undefined,undefined'],
    ['const rows = []; rows.cuont()', thrown(/is not a function$/)],
    ['totl + 1', thrown(/is not defined$/)],
    ['String.prototype.split = null; tools.ecko()', thrown(/is not a function$/)],
  ]);
});

test('names that collide or hide a built-in are refused', () => {
  const f = () => {};
  for (const functions of [
    { a: { 'b-c': f, b_c: f } },
    { 'a-b': { x: f }, a_b: { y: f } },
    { a: { 'b-c': f, b_c: { d: f } } },
    { URL: f },
    { crypto: { sign: f } },
    { import: f },
  ]) {
    assert.throws(
      () => new Runtime({ functions }),
      { code: 'INVALID_OPTION' },
      JSON.stringify(Object.keys(functions)),
    );
  }
});

test('a limit says which, how much, where, and what was written', (t) => {
  const runtime = open(t, { functions: toolbox() });
  const writes = 'await tools.count(); await tools.count(); await tools.echo();\n';
  const check = (limits, source, code, name, line) =>
    checkCases(
      runtime,
      [
        [
          writes + source,
          fails(
            code,
            new RegExp(
              `${name} is \\d+\\. These writes had already happened: tools\\.count \\(2 times\\)$`,
            ),
            line,
          ),
        ],
      ],
      { limits },
    );
  return Promise.all([
    check(
      { cpuMs: 300 },
      'const spin = (n: number) => {\n  for (;;);\n};\nspin(1)',
      'CPU_LIMIT',
      'cpu_ms',
    ),
    check({ calls: 4 }, 'tools.echo();\ntools.echo();', 'CALL_LIMIT', 'calls', 3),
    check({ logBytes: 99 }, '\nfor (;;) console.log("a")', 'SIZE_LIMIT', 'log_bytes', 3),
    check({ valueBytes: 99 }, 'tools.echo("a".repeat(100))', 'SIZE_LIMIT', 'value_bytes', 2),
    check({ wallMs: 2000 }, '\n\nawait tools.slow(2500)', 'TIME_LIMIT', 'wall_ms', 4),
  ]);
});

test('an endless loop is found by its line', async (t) => {
  const runtime = open(t, { limits: { cpuMs: 100 } });
  const lines = [];
  // The task has only a moment to answer, which a busy machine may not give it.
  while (lines.length < 5 && lines.at(-1) === undefined) {
    lines.push(
      (await runtime.run('interface A {}\nconst spin = (a: A) => {\n  for (;;);\n};\nspin(1)'))
        .error.line,
    );
  }
  assert.equal(lines.at(-1), 3);
});

test('toModelText words every kind of outcome', async (t) => {
  const runtime = open(t, {
    keys,
    functions: { ...toolbox(), leak: () => Promise.reject(new Error('hunter2')) },
  });
  const text = async (source) => (await runtime.run(source)).toModelText();
  assert.equal(
    await text('console.log("a\\nFailed"); console.warn(1); ({ a: [1, "x"] })'),
    'Completed. Result: {"a":[1,"x"]}\nLogs:\n  a\n  Failed\n  warn: 1',
  );
  assert.equal(await text(''), 'Completed with no result.');
  assert.equal(
    await text(
      'const o = { d: new Date(0), m: new Map([[1n, undefined]]), b: new Uint16Array(2), s: new Set([NaN]) }; o.o = o; o',
    ),
    'Completed. Result: {"d":Date(1970-01-01T00:00:00Z),"m":Map{1n => undefined},"b":Uint16Array(2),"s":Set{NaN},"o":(circular)}',
  );
  assert.equal(
    await text('for (const n of [1, 2]) await tools.count();\nawait tools.echo();\nawait leak()'),
    'Failed with HOST_ERROR at line 3: leak failed in the host; the application has the details\nCalls not to repeat:\n  tools.count at line 1 took effect (2 times)\n    () gave 1\n    () gave 2',
  );
  assert.equal(
    await text('const a = [1]; a.push(a); await tools.gate({ to: "x" }, a)'),
    'Paused until a person decides. It goes on from there, so do not send it again.\nWaiting for:\n  approval of tools.gate({"to":"x"}, [1,(circular)]): tools.gate needs approval',
  );
  assert.match(await text('await sleep(3 * 864e5)'), /^Paused until 2\d{3}-/);
  assert.match(
    await text('function f() { null.x }\nf()'),
    /^Failed with SCRIPT_ERROR at line 1: TypeError.*\nStack:\n +at f \(script:1:21\)\n +at script:2:1$/,
  );
});

test('toModelText keeps within its size, and the shape still shows', async (t) => {
  const runtime = open(t);
  const outcome = await runtime.run(`for (let i = 0; i < 500; i++) console.log('line', i);
    return { rows: Array.from({ length: 5000 }, (_, id) => ({ id, text: '😀"'.repeat(300) })), total: 5000 }`);
  assert.match(
    outcome.toModelText(),
    /^Completed\. Result: {"rows":\[{"id":0,"text":"😀.* more bytes"}.*, \.\.\. 49\d\d more\],"total":5000}\nLogs:\n {2}line 0\n[^]* more\n[^]*line 499$/,
  );
  const failed = await runtime.run(
    'console.log("é".repeat(1e5)); throw new Error("é".repeat(1e5))',
  );
  for (const one of [outcome, failed]) {
    for (const maxChars of [1, 2, 19, 59, 60, 121, 200, 333, 1000, 50_000]) {
      const text = one.toModelText({ maxChars });
      assert.ok(
        text.length > 0 && text.length <= maxChars && !text.includes('\uFFFD'),
        `${maxChars}: ${text}`,
      );
    }
  }
  assert.throws(() => outcome.toModelText({ maxChars: 0 }), { code: 'INVALID_OPTION' });
  assert.deepEqual(structuredClone(failed), failed);
});

test('types() gives what tsc accepts, and holds a script to the schemas', async (t) => {
  const tree = z.object({
    name: z.string().describe('Ends */ here'),
    get children() {
      return z.array(tree).optional();
    },
  });
  const order = {
    type: 'object',
    properties: { lines: { type: 'array', items: { $ref: '#/$defs/Line' } } },
    required: ['lines'],
  };
  const schemas = {
    tree,
    dated: z.object({ at: z.date(), big: z.bigint(), by: z.record(z.enum(['x']), z.number()) }),
    orNull: { type: ['object', 'null'], anyOf: [{ required: ['a'] }] },
    byId: {
      items: { $ref: 'item.json' },
      $defs: { a: { $id: 'https://a.example/item.json', type: 'string' } },
    },
    union: z.discriminatedUnion('k', [
      z.object({ k: z.literal('a'), n: z.int().default(3) }),
      z.object({ k: z.literal('b') }),
    ]),
    refs: { $ref: '#/$defs/Order', $defs: { Order: order, Line: { type: ['string', 'null'] } } },
    sameNames: { $ref: '#/$defs/Order', $defs: { Order: order, Line: { type: 'number' } } },
    json: {
      $ref: '#/definitions/Date',
      definitions: {
        Date: {
          anyOf: [{ type: 'boolean' }, { additionalProperties: { $ref: '#/definitions/Date' } }],
        },
      },
    },
    circular: {
      $ref: '#/$defs/a~1b',
      $defs: {
        'a/b': { anyOf: [{ $ref: '#/$defs/class' }, { type: 'string' }] },
        class: { $ref: '#/$defs/a~1b' },
      },
    },
    pointer: {
      type: 'object',
      properties: {
        a: { $anchor: 'x', enum: ['q"', -1, null, { b: [1] }] },
        b: { $ref: '#/properties/a' },
        c: { $ref: '#x' },
        d: { $ref: 'other.json' },
        e: false,
        f: true,
      },
    },
    all: {
      allOf: [
        { properties: { a: { type: 'string', nullable: true } }, required: ['a'] },
        { oneOf: [{ required: ['b'] }, { required: ['c'] }] },
      ],
    },
    tuple: {
      type: 'array',
      prefixItems: [{ type: 'string' }, { type: ['number', 'null'] }],
      minItems: 1,
      items: { type: 'boolean' },
    },
    oldTuple: {
      $schema: 'http://json-schema.org/draft-07/schema#',
      type: 'array',
      items: [{ const: 1 }],
    },
    open: {
      type: 'object',
      properties: { 'a b': { type: 'number' }, new: {} },
      patternProperties: { '^x': { type: 'string' } },
    },
    odd: { type: 'strange', enum: [], anyOf: {}, properties: 1, description: 5 },
  };
  const api = Object.fromEntries(
    Object.entries(schemas).map(([name, inputSchema]) => [
      name,
      hostFunction({ inputSchema, run() {} }),
    ]),
  );
  const now = hostFunction({
    synchronous: true,
    outputSchema: z.number(),
    approval: true,
    description: 'The time',
    run: () => 1,
  });
  const types = open(t, { functions: { api, now, ...toolbox() } }).types();
  assert.match(types, /\/\*\* The time \(May need approval\.\) \*\//);
  assert.match(types, /\/\*\* default 3 \*\/ n\?: number/);

  const right = [
    'api.tree({ name: "a", children: [{ name: "b", children: [] }] })',
    'api.union({ k: "a" })',
    'api.refs({ lines: ["a", null] })',
    'api.sameNames({ lines: [1] })',
    'api.json({ a: { b: true } })',
    'api.circular("a")',
    'api.pointer({ a: { b: [1] }, b: -1, c: null, d: 1, f: 1 })',
    'api.all({ a: null, c: 1 })',
    'api.tuple(["a"]), api.tuple(["a", null, true])',
    'api.oldTuple([1])',
    'api.open({ "a b": 1, x1: "" })',
    'api.odd(1)',
    'api.dated({ at: new Date(), big: 1n, by: { x: 1 } }), api.orNull(null), api.byId(["a"])',
    'now() * 2',
    'tools.get_user(1), tools["get-user"](1)',
  ];
  const wrong = [
    'api.tree({ name: "a", children: [{ name: 1 }] })',
    'api.union({ k: "c" })',
    'api.refs({ lines: [1] })',
    'api.sameNames({ lines: ["a"] })',
    'api.json({ a: { b: 1 } })',
    'api.pointer({ b: 2 })',
    'api.pointer({ c: 2 })',
    'api.pointer({ e: 1 })',
    'api.all({ a: "" })',
    'api.tuple([])',
    'api.dated({ at: 1, big: 1n, by: { x: 1 } })',
    'api.dated({ at: new Date(), big: 1n, by: { x: "" } })',
    'api.byId([1])',
    'api.oldTuple([2])',
    'api.open({ "a b": "" })',
  ];
  const file = join(scratch(t), 'use.ts');
  writeFileSync(
    file,
    [types, ...right, ...wrong.map((line) => `// @ts-expect-error\n${line}`)]
      .join(';\n')
      .replace(/\n;/, '\n'),
  );
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  await node(tsc, '--ignoreConfig', '--strict', '--noEmit', '--typeRoots', scratch(t), file).catch(
    ({ stdout }) => assert.fail(stdout + types),
  );
});

test('search ranks hundreds of functions within a size', (t) => {
  const functions = {};
  for (const service of ['github', 'stripe', 'jira', 'slack', 'drive', 'crm']) {
    functions[service] = {};
    for (const verb of ['list', 'get', 'create', 'update', 'delete', 'archive']) {
      for (const noun of [
        'Issue',
        'Invoice',
        'Customer',
        'Message',
        'File',
        'Comment',
        'Label',
        'Webhook',
        'Company',
        'Team',
      ]) {
        const inputSchema = z.object({ id: z.string(), note: z.string().optional() });
        functions[service][verb + noun] = hostFunction({
          description: `Will ${verb} one ${noun} in the account`,
          inputSchema,
          run() {},
        });
      }
    }
  }
  functions.stripe['give-back'] = hostFunction({
    description: 'Refunds a payment. 返金する',
    inputSchema: z.object({ iban: z.string() }),
    run() {},
  });
  const runtime = open(t, { functions });
  const best = (query, options) =>
    /const (\w+): {\n.*\n {2}(\w+)/.exec(runtime.search(query, options))?.slice(1).join('.');
  for (const [query, name] of Object.entries({
    'how do I create an issue in Jira?': 'jira.createIssue',
    'deleting slack messages': 'slack.deleteMessage',
    'crm list companies': 'crm.listCompany',
    'stripe get invocie': 'stripe.getInvoice',
    'drive.updateFile': 'drive.updateFile',
    refund: 'stripe.give_back',
    IBAN: 'stripe.give_back',
    返金: 'stripe.give_back',
  })) {
    assert.equal(best(query), name, query);
  }
  assert.equal(best('create issue', { allow: ['drive.*'] }), 'drive.createIssue');
  assert.equal(runtime.search('issue', { limit: 3 }).match(/Promise/g).length, 3);
  for (const maxChars of [1, 50, 300, 2000])
    assert.ok(runtime.search('list', { maxChars, limit: 99 }).length <= maxChars);
  assert.match(runtime.search('list', { maxChars: 100 }), /^\/\/ No room for: crm\.list/);
  assert.match(runtime.search('xylophone'), /No function fits.*crm, drive/);
});

test('search shows the outline of a function that is too long, and goes on', (t) => {
  const fields = Array.from({ length: 60 }, (_, i) => [
    `f${i}`,
    z.string().describe('x'.repeat(99)),
  ]);
  const create_page = hostFunction({ inputSchema: z.object(Object.fromEntries(fields)), run() {} });
  const found = open(t, { functions: { big: { create_page, get_page() {} } } }).search(
    'create page',
  );
  assert.match(
    found,
    /^\/\/ In short: big\.create_page\(input: { f0: string;.*f59: string }.*\n[^]*get_page\(/,
  );
});

test('instructions() say what is so of this runtime', async (t) => {
  const plain = open(t);
  const full = open(t, {
    keys,
    allowEval: true,
    modules: { csv: '' },
    limits: { cpuMs: 700 },
    functions: { ...toolbox(), fetch() {} },
  });
  assert.match(
    plain.instructions(),
    /no host functions[^]*fetch, eval or DOM[^]*only Node's assert, .* zlib\.[^]*10000 ms/,
  );
  assert.doesNotMatch(plain.instructions(), /approval/);
  assert.match(
    full.instructions(),
    /globals: fetch, tools\.[^]*approval[^]*fs, net or DOM[^]*the modules csv[^]*700 ms/,
  );
  assert.ok(full.instructions().length < 1500);
  const promised = /built-ins, (.*), web streams/.exec(plain.instructions())[1].split(', ');
  await checkCases(plain, [[`[${promised}, sleep].includes(undefined)`, false]]);
});
