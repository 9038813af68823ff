// Which functions a spec gives, however untidy it is.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { CodeTool, openapi, Runtime } from 'runsdk';

import { giving, object, parameter, specOf, taking } from './openapi/specs.js';
import { assertFails, checkCases, fails, open, scratch, valueOf } from './support.js';
import { serve } from './web.js';

const UNUSED = 'http://127.0.0.1:9';
const PETS = join(import.meta.dirname, 'openapi/pets.yaml');

const typesOf = (runtime, spec, options) =>
  runtime.types({ functions: { api: openapi({ spec, url: UNUSED, ...options }) } });
const namesOf = (...given) =>
  [...typesOf(...given).matchAll(/^ {2}([^\s:(]+)\(/gm)].map((one) => one[1]);

function warnings(t) {
  const heard = [];
  t.mock.method(process, 'emitWarning', (text) => heard.push(text));
  return heard;
}

test('functions are declared with their types, also recursive ones', (t) => {
  const types = typesOf(open(t), PETS);
  for (const part of [
    'createPet(input: { body: Types.Pet }): Promise<Types.Pet_2>;',
    'type Pet = { id?: number; name: string; /** format "date-time" */ born?: string | null; price?: number; young?: Types.Pet[] };',
    'type Pet_2 = { id: number;',
    'country?: "de" | "no"',
    'Promise<Types.Pet_2[]>',
    'photo: Blob | Uint8Array | string',
    '/** DELETE /pets/{id} (Destructive.) (May need approval.) */',
  ])
    assert.ok(types.includes(part), `${part}\n${types}`);
});

test('each operation gets a name of its own, which include and exclude do not change', (t) => {
  const runtime = open(t);
  const spec = specOf({
    'get /a': { operationId: 'repos/list-all', tags: ['repos'] },
    'get /b': { operationId: 'twice' },
    'put /b': { operationId: 'twice' },
    'get /c': { operationId: 'a_b' },
    'get /d': { operationId: 'a.b' },
    'get /e': { operationId: 'then' },
    'get /f/{id}': {},
    'delete /f/{id}': { operationId: '2 Überweisungen' },
  });
  assert.deepEqual(namesOf(runtime, spec), [
    '"_2_Überweisungen"',
    'a_b',
    'get_b',
    'get_d',
    'get_f_by_id',
    'put_b',
    'repos_list_all',
    'then_',
  ]);
  assert.deepEqual(
    namesOf(runtime, spec, { include: ['tag:repos', 'GET /d', '* /f/*'], exclude: ['DELETE *'] }),
    ['get_d', 'get_f_by_id', 'repos_list_all'],
  );
  assert.deepEqual(namesOf(runtime, spec, { include: ['repos/*', 'twice'], exclude: ['put_b'] }), [
    'get_b',
    'repos_list_all',
  ]);
  assert.throws(
    () => namesOf(runtime, spec, { exclude: ['twcie'] }),
    /no operation "twcie" to exclude; the nearest is "twice"/,
  );
  assert.throws(() => namesOf(runtime, spec, { include: [] }), /empty/);
  assert.equal(
    new Set(namesOf(runtime, specOf({ 'get /a-b': {}, 'get /a_b': {}, 'get /a.b': {} }))).size,
    3,
  );
});

test('an operation that cannot be supported is left out and reported', async (t) => {
  const heard = warnings(t);
  const [main, uploads] = [await serve(t), await serve(t)];
  const loop = { $ref: '#/components/loop' };
  const left = {
    'post /a': [
      taking('application/json', object({ a: { $ref: 'other.yaml#/A' } })),
      /outside the spec/,
    ],
    'get /b': [{ parameters: [{ $ref: '#/nowhere' }] }, /leads nowhere/],
    'get /c': [{ parameters: [loop] }, /back to itself/],
    'get /d': [{ requestBody: { required: true } }, /needs a body/],
    'get /e': [{ parameters: [parameter('header', 'Host', { required: true })] }, /needs Host/],
    'get /f': [{ parameters: [parameter('query', 'a', { style: 'odd' })] }, /unknown style odd/],
    'get /g': [{ servers: [{ url: uploads.url }] }, /which `servers` lacks/],
    'get /h/../..': [{}, /could leave/],
    'get /i/{': [{}, /braces/],
    'get /j': ['text', /not an object/],
    'post /k': [taking('multipart/related'), /no media type/],
    'trace /l': [{}, /TRACE/],
    'get @host/m': [{}, /does not start with a slash/],
  };
  const spec = specOf(
    {
      ...Object.fromEntries(Object.entries(left).map(([key, [operation]]) => [key, operation])),
      'post /kept': {
        parameters: 5,
        ...taking('application/json', { allOf: [loop, loop], required: true, type: 'dict' }),
        ...giving('application/json', { $ref: 'other.yaml' }),
      },
      'get /upload': {
        servers: [{ url: 'https://{zone}.example/', variables: { zone: { default: 'up' } } }],
      },
    },
    { components: { loop } },
  );
  const api = openapi({
    spec,
    url: main.url,
    writes: 'allow',
    servers: { 'https://up.example': uploads.url },
  });
  const runtime = open(t);
  const source = `await api.post_kept({ body: 1 }); await api.get_upload(); return Object.keys(api)`;
  for (let i = 0; i < 2; i++)
    assert.deepEqual(valueOf(await runtime.run(source, { functions: { api } })), [
      'get_upload',
      'post_kept',
    ]);
  assert.deepEqual([main.paths()[0], uploads.paths()[0]], ['POST /kept', 'GET /upload']);
  assert.equal(heard.length, Object.keys(left).length, heard.join('\n'));
  for (const [key, [, reason]] of Object.entries(left))
    assert.match(
      heard.find((line) => line.toLowerCase().includes(`(${key}) is left out`)),
      reason,
    );
});

test('a spec that cannot be used is refused with the cause', (t) => {
  const runtime = open(t);
  const yaml = (text) => `openapi: 3.0.0\n${text}\n`;
  const bomb = Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`);
  for (const [spec, options, message] of [
    [PETS, { url: undefined }, /needs a `url`.* set `url` to https:\/\/pets.example\/v1/],
    [PETS, { url: 'http://pets.example', credential: { env: 'A' } }, /a credential needs https/],
    [PETS, { url: 'https://*.example' }, /has a \*/],
    [PETS, { headers: { Host: 'a' } }, /header Host cannot be sent/],
    [PETS, { exlude: [] }, /exlude: there is no such key/],
    ['none.yaml', {}, /cannot read none.yaml/],
    [`${UNUSED}/spec.yaml`, {}, /download/],
    [{ paths: {} }, {}, /neither `swagger/],
    [specOf({}), {}, /no operation to offer/],
    ['{"openapi":\n"3.0.0" "a"}', {}, /line 2/],
    [yaml('a: [1\nb: 2'), {}, /line 3/],
    [yaml('a:\n\tb: 2'), {}, /line 3: .* in "\\tb: 2"/],
    [yaml('a: 1\na: 2'), {}, /line 3: the key "a" is given twice/],
    [yaml('a: &a [*a]'), {}, /no anchor &a/],
    [yaml('---\nb: 1'), {}, /line 2: a second document/],
    [yaml(`a: ${'['.repeat(100_000)}`), {}, /nested too deeply/],
    [yaml(`a0: &a0 x\n${bomb.join('\n')}`), {}, /aliases expand/],
  ])
    assert.throws(() => typesOf(runtime, spec, options), { code: 'INVALID_OPTION', message });
});

test('YAML is read by the core schema, however the file was saved', (t) => {
  const runtime = open(t);
  const choices = '[no, on, 2024-01-01, 1:30, 007, 0x1F, -.5, 1e3, ~, True, "1", !!str 2, 1_000]';
  const spec = `swagger: 2.0\npaths:\n  /a:\n    get:\n      parameters: [{ in: query, name: p, enum: ${choices} }]\n`;
  assert.ok(
    typesOf(runtime, spec).includes(
      '"no" | "on" | "2024-01-01" | "1:30" | "007" | 31 | -0.5 | 1e3 | null | true | "1" | "2" | "1_000"',
    ),
  );
  const merging = `openapi: 3.0.0
x: [&a { operationId: a, summary: A }, &b { summary: B, deprecated: true }]
paths: { /a: { get: { operationId: own, <<: [*a, *b] } } }`;
  assert.match(typesOf(runtime, merging), /\/\*\* A\n.*Deprecated.*\n {2}own\(/);
  const file = join(scratch(t), 'spec');
  for (const clean of [PETS, join(import.meta.dirname, 'openapi/bank.json')]) {
    const text = `\uFEFF${readFileSync(clean, 'utf8').replaceAll('\n', '\r\n')}`;
    for (const encoding of ['utf8', 'utf16le']) {
      writeFileSync(file, text, encoding);
      assert.equal(typesOf(runtime, file), typesOf(runtime, clean));
    }
  }
});

test("GitHub's description loads, and its operations can be found, checked and called", async (t) => {
  const heard = warnings(t);
  const { url } = await serve(t);
  const spec = new URL(import.meta.resolve('@octokit/openapi/generated/api.github.com.json'));
  const runtime = new Runtime({ functions: { github: openapi({ spec, url, writes: 'allow' }) } });
  t.after(() => runtime.close());
  assert.match(new CodeTool(runtime).description, /Find the functions with `search` first/);
  assert.match(runtime.search('create an issue comment'), /issues_create_comment\(.*input: \{/);
  for (const [query, name] of Object.entries({
    'list pull requests': 'pulls_list',
    'create an issue': 'issues_create',
    'merge a pull request': 'pulls_merge',
  }))
    assert.ok(runtime.search(query, { limit: 1 }).includes(`${name}(`), query);
  assert.match(runtime.search('get a repository'), /\brepos_get\b/);
  const repo = `owner: 'a', repo: 'b'`;
  await checkCases(runtime, [
    [`return Object.keys(github).length > 1000`, true],
    [
      `return (await github.issues_create({ ${repo}, body: { title: 'T', labels: ['bug'] } })).body`,
      '{"title":"T","labels":["bug"]}',
    ],
    [
      `return (await github.repos_get_content({ ${repo}, path: 'src/a.js' })).url`,
      '/repos/a/b/contents/src%2Fa.js',
    ],
    [
      `await github.repos_delete({ owner: 'a', repo: 'b/hooks/1' })`,
      fails('INVALID_ARGUMENTS', /repos_delete_webhook/),
    ],
    [
      `await github.repos_gte({ ${repo} })`,
      fails('SCRIPT_ERROR', /Did you mean github.repos_get\?/),
    ],
  ]);
  assertFails(
    await runtime.run(`await github.repos_get({ owner: 'a' })`, { check: true }),
    'TYPE_ERROR',
    /repo/,
  );
  assert.deepEqual(
    heard.map((line) => /: (\w+) \(.* left out: it is for the server/.exec(line)?.[1]),
    ['repos_upload_release_asset'],
  );
});
