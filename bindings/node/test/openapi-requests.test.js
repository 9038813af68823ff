// What the function of an operation sends, and what it makes of the answer.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { openapi, Runtime } from 'runsdk';

import { giving, object, parameter, specOf, taking } from './openapi/specs.js';
import {
  approveAll,
  assertFails,
  checkCases,
  fails,
  keys,
  open,
  scratch,
  valueOf,
} from './support.js';
import { redirect, serve } from './web.js';

const refused = (message) => fails('INVALID_ARGUMENTS', message);
const JSON_TYPE = 'application/json';

async function start(t, operations, { routes, api, runtime } = {}) {
  const server = await serve(t, routes);
  const functions = {
    api: openapi({ spec: specOf(operations), url: `${server.url}/v1`, writes: 'allow', ...api }),
  };
  return { ...server, runtime: open(t, { keys, functions, ...runtime }) };
}

test('parameters are written in their styles', async (t) => {
  const [list, record] = [`['a b', 'c']`, `{ R: 1, G: 'é' }`];
  const cases = [
    ['path', {}, list, '/a%20b,c'],
    ['path', { explode: true }, record, '/R=1,G=%C3%A9'],
    ['path', { style: 'label', explode: true }, list, '/.a%20b.c'],
    ['path', { style: 'matrix' }, record, '/;p=R,1,G,%C3%A9'],
    ['path', { style: 'matrix', explode: true }, list, '/;p=a%20b;p=c'],
    ['query', {}, `'a&b=c#d+'`, '?p=a%26b%3Dc%23d%2B'],
    ['query', {}, list, '?p=a%20b&p=c'],
    ['query', {}, record, '?R=1&G=%C3%A9'],
    ['query', {}, 'null', ''],
    ['query', {}, 'new Date(0)', '?p=1970-01-01T00%3A00%3A00Z'],
    ['query', { explode: false }, record, '?p=R,1,G,%C3%A9'],
    ['query', { style: 'spaceDelimited' }, '[1, 2]', '?p=1%202'],
    ['query', { style: 'pipeDelimited' }, list, '?p=a%20b%7Cc'],
    ['query', { style: 'deepObject' }, '{ a: { b: [true] } }', '?p%5Ba%5D%5Bb%5D%5B0%5D=true'],
    ['query', { content: { [JSON_TYPE]: {} } }, '{ a: 1 }', '?p=%7B%22a%22%3A1%7D'],
    ['header', {}, list, ' a b,c'],
    ['cookie', {}, `'a; admin=1'`, ' p=a%3B%20admin%3D1'],
  ];
  const operations = cases.map(([place, style], i) => [
    `get /${i}${place === 'path' ? '/{p}' : ''}`,
    { operationId: `f${i}`, parameters: [parameter(place, 'p', style)] },
  ]);
  const { runtime } = await start(t, Object.fromEntries(operations));
  const calls = cases.map(([, , value], i) => `api.f${i}({ p: ${value} })`);
  const seen = valueOf(await runtime.run(`return Promise.all([${calls}])`));
  assert.deepEqual(
    seen.map(({ url, headers }) => `${url} ${headers.p ?? headers.cookie ?? ''}`.trim()),
    cases.map((one, i) => `/v1/${i}${one[3]}`),
  );
});

test('a path parameter stays in its segment, and cannot reach another operation', async (t) => {
  const { runtime, paths } = await start(
    t,
    {
      'get /users/{id}': { operationId: 'user' },
      'get /users/me': { operationId: 'me' },
      'get /users/{id}/keys': { operationId: 'keys' },
      'get /users/{id}:wipe': { operationId: 'wipe' },
      'get /files/{name}.{ending}': { operationId: 'file' },
    },
    { api: { exclude: ['keys', 'wipe'] } },
  );
  const user = (id) => `return (await api.user({ id: ${JSON.stringify(id)} })).url`;
  const noSegment = [
    '',
    '.',
    '..',
    '../admin',
    'a/../..',
    '%2e%2e',
    '%252e%252e',
    '..\\a',
    '/',
    ';',
    '..;',
  ];
  await checkCases(runtime, [
    ...noSegment.map((id) => [user(id), refused(/id: .* cannot be a segment/)]),
    ...['me', 'ME', 'me/', '%6de', 'me;a'].map((id) => [
      user(id),
      refused(/GET \/users\/me \(api.me\)/),
    ]),
    ...['7/keys', '7%2Fkeys', '7\\keys', '7:wipe'].map((id) => [
      user(id),
      refused(/which is not offered/),
    ]),
    [`await api.user({})`, refused(/id: it is missing/)],
    [`await api.user({ id: [] })`, refused(/cannot be a segment/)],
    [`await api.file({ name: '.', ending: '' })`, refused(/cannot be a segment/)],
  ]);
  assert.deepEqual(paths(), []);
  await checkCases(runtime, [
    [user('a/b?c#d'), '/v1/users/a%2Fb%3Fc%23d'],
    [user('50%2F'), '/v1/users/50%252F'],
    [user('a..b'), '/v1/users/a..b'],
    [`return (await api.me()).url`, '/v1/users/me'],
  ]);
});

test('arguments are checked before anyone is asked, and cannot stand in for each other', async (t) => {
  const amount = { type: 'number', minimum: 0 };
  const { runtime, seen } = await start(
    t,
    {
      'post /pay/{id}': {
        operationId: 'pay',
        parameters: [
          parameter('path', 'id', { schema: { type: 'integer' } }),
          ...['id', 'body', 'page.size', 'filter', '_method'].map((name) =>
            parameter('query', name),
          ),
          ...['X-Note', 'X-HTTP-Method-Override', 'Host'].map((name) => parameter('header', name)),
        ],
        ...taking(JSON_TYPE, object({ amount, unit: { enum: ['EUR'] } }, { required: ['amount'] })),
      },
    },
    {
      api: { writes: undefined },
      runtime: {
        policy: {
          default: 'allow',
          rule: [{ verdict: 'ask', function: 'api.pay', args: { 'body.amount': { above: 100 } } }],
        },
      },
    },
  );
  const pay = (more) => `return (await api.pay({ id: 1, body: { amount: 5 }, ${more} })).url`;
  await checkCases(runtime, [
    [
      pay(`body: { amount: '150' }`),
      refused(/body.amount: expected the type number, got a string/),
    ],
    [pay(`body: { amount: -1 }`), refused(/at least 0/)],
    [pay(`body: { amount: NaN }`), refused(/body.amount: it is not a finite number/)],
    [pay(`body: '{"amount":150}'`), refused(/body: expected the type object/)],
    [pay(`body: { amount: 5, Amount: 150 }`), refused(/no such field/)],
    [pay(`body: { amount: 5, unit: 'USD' }`), refused(/expected one of \["EUR"\]/)],
    [pay(`body: {}`), refused(/body.amount: it is missing/)],
    [pay(`id: 2 ** 63`), refused(/lost digits/)],
    [pay(`filter: { 'Page.size': 9 }`), refused(/belongs to another part/)],
    [pay(`filter: { _method: 'DELETE' }`), refused(/belongs to another part/)],
    [pay(`filter: { 'id[]': 9 }`), refused(/brackets/)],
    [pay(`filter: []`), refused(/empty list/)],
    [pay(`_method: 'DELETE'`), refused(/no such field/)],
    [pay(`'X-HTTP-Method-Override': 'DELETE'`), refused(/no such field/)],
    [pay(`'X-Note': 'a\\r\\nb: c'`), refused(/printable ASCII/)],
    [`await api.pay(1)`, refused(/one object/)],
  ]);
  const large = await runtime.run(pay('body: { amount: 150n }'));
  assert.deepEqual(large.requests[0].arguments, { id: 1, body: { amount: 150 } });
  assert.deepEqual(seen, []);
  await checkCases(runtime, [
    [
      pay(`id: 2n ** 63n, id_query: 2, body_query: 3, page_size: 4`),
      '/v1/pay/9223372036854775808?id=2&body=3&page.size=4',
    ],
  ]);
});

test('forms and uploads arrive as the platform parses them', async (t) => {
  const file = { type: 'string', format: 'binary' };
  const { runtime, seen } = await start(t, {
    'post /form': taking(
      'application/x-www-form-urlencoded',
      {},
      { meta: { style: 'deepObject' } },
    ),
    'post /parts': taking(
      'multipart/form-data',
      object({ text: file, files: { type: 'array', items: file }, meta: {}, n: {} }),
    ),
    'put /raw': taking('image/*', file),
  });
  valueOf(
    await runtime.run(`
      const png = new File([new Uint8Array([255, 0])], 'a"\\r\\n.png', { type: 'image/png' });
      await api.post_form({ body: { a: 'x&y', list: [1, 2], meta: { k: 'v' }, json: { b: 1 }, none: null } });
      await api.post_parts({ body: { text: 'é', files: [png, new Uint8Array([1])], meta: { a: 1 }, n: 5 } });
      await api.put_raw({ body: png });
      await api.put_raw({ body: new Blob(['{}'], { type: 'application/json' }) });`),
  );
  const [form, parts] = await Promise.all(
    seen
      .slice(0, 2)
      .map(({ body, headers }) =>
        new Response(Buffer.from(body, 'latin1'), { headers }).formData(),
      ),
  );
  assert.deepEqual(
    [...form],
    [
      ['a', 'x&y'],
      ['list', '1'],
      ['list', '2'],
      ['meta[k]', 'v'],
      ['json', '{"b":1}'],
    ],
  );
  const shown = async ([key, part]) =>
    typeof part === 'string' ? [key, part] : [key, part.name, part.type, [...(await part.bytes())]];
  assert.deepEqual(await Promise.all([...parts].map(shown)), [
    ['text', 'text', 'application/octet-stream', [195, 169]],
    ['files', 'a"\r\n.png', 'image/png', [255, 0]],
    ['files', 'files', 'application/octet-stream', [1]],
    ['meta', '{"a":1}'],
    ['n', '5'],
  ]);
  assert.deepEqual(
    seen.slice(2).map(({ headers, body }) => [headers['content-type'], body]),
    [
      ['image/png', '\xff\0'],
      ['application/octet-stream', '{}'],
    ],
  );
  await checkCases(runtime, [
    [`await api.post_form({ body: { _method: 'DELETE' } })`, refused(/override the method/)],
    [`await api.post_form({ body: { a: 1, 'a[]': 9 } })`, refused(/another field/)],
  ]);
});

const answer = (status, type, body, more) => (response) =>
  response.writeHead(status, { 'content-type': type, ...more }).end(body);

test('a result is the parsed body, and an error has its status and body', async (t) => {
  const routes = {
    '/v1/json': answer(200, JSON_TYPE, '\uFEFF{"id":9007199254740993,"$runsdk":"date"}'),
    '/v1/text': answer(200, 'text/csv', '1'),
    '/v1/png': answer(200, 'image/png', Buffer.from([137, 0])),
    '/v1/page': answer(200, 'text/html', '<p>Log in'),
    '/v1/busy': answer(429, 'application/problem+json', '{"title":"slow"}', { 'retry-after': '3' }),
    '/v1/huge': answer(500, 'text/plain', 'x'.repeat(200_000)),
    '/v1/cut': (response) => response.destroy(),
  };
  const { runtime } = await start(
    t,
    {
      'get /json': giving(JSON_TYPE, {}),
      'head /json': {},
      'get /text': giving('text/csv'),
      'get /png': giving('image/png'),
      'get /page': giving(JSON_TYPE, {}),
      'post /page': giving(JSON_TYPE, {}),
      'get /busy': {},
      'post /huge': {},
      'post /cut': {},
    },
    { routes },
  );
  await checkCases(runtime, [
    [`return api.get_json()`, { id: 9007199254740993n, $runsdk: 'date' }],
    [`return (await api.head_json())['content-type']`, JSON_TYPE],
    [`return api.get_text()`, '1'],
    [
      `const blob = await api.get_png(); return [blob.type, [...await blob.bytes()]]`,
      ['image/png', [137, 0]],
    ],
    [`await api.get_page()`, fails('HTTP_ERROR', /not JSON/)],
    [`return api.post_page()`, '<p>Log in'],
    [
      `return api.get_busy().catch((e) => ({ ...e }))`,
      { code: 'HTTP_ERROR', status: 429, body: { title: 'slow' }, retryAfter: '3' },
    ],
    [
      `return api.post_huge().catch((e) => [e.status, e.body.length < 20000, e.message.endsWith('may have taken effect')])`,
      [500, true, true],
    ],
  ]);
  assert.equal((await runtime.run(`await api.get_busy()`)).error.details.status, 429);
  assert.equal((await runtime.run(`await api.post_cut()`)).requests[0].kind, 'unknown_outcome');
});

test('a write whose answer is too large gives no error to catch', async (t) => {
  const { runtime, seen } = await start(t, { 'post /a': {} }, { api: { maxBytes: 10 } });
  const outcome = await runtime.run(`await api.post_a().catch(() => api.post_a())`);
  assertFails(outcome, 'NOT_SERIALIZABLE', /too large. The call did take effect/);
  assert.equal(seen.length, 1);
});

test('a redirect leads neither out of the API nor to another call', async (t) => {
  const other = await serve(t);
  const parameters = [parameter('query', 'to'), parameter('query', 'status')];
  const { runtime, url, paths } = await start(
    t,
    {
      'get /go': { parameters },
      'post /go': { parameters },
      'get /link': { parameters, responses: { 302: {} } },
      'post /slash': {},
      'get /admin': {},
    },
    {
      routes: {
        '/v1/go': redirect,
        '/v1/link': redirect,
        '/v1/slash': (response) => response.writeHead(307, { location: 'slash/' }).end(),
      },
      api: { exclude: ['get_admin'] },
    },
  );
  await checkCases(runtime, [
    [`return (await api.get_go({ to: 'moved' })).url`, '/v1/moved'],
    [`await api.get_go({ to: '${other.url}/v1/a' })`, fails('HTTP_ERROR', /outside the API/)],
    [`await api.get_go({ to: '/v2' })`, fails('HTTP_ERROR', /outside the API/)],
    [
      `await api.get_go({ to: 'admin' })`,
      fails('HTTP_ERROR', /GET \/admin \(which is not offered/),
    ],
    [`await api.get_go({ to: 'go?to=moved' })`, fails('HTTP_ERROR', /another call, of GET \/go/)],
    [`await api.get_go()`, fails('HTTP_ERROR', /too many redirects/)],
    [
      `return api.get_link({ to: '${other.url}/zip' })`,
      { status: 302, location: `${other.url}/zip` },
    ],
    [
      `return api.post_go({ to: 'made', status: 303 })`,
      { status: 303, location: `${url}/v1/made` },
    ],
    [`return api.post_go({ to: 'made', status: 307 }).catch((e) => e.location)`, `${url}/v1/made`],
    [`return (await api.post_slash()).url`, '/v1/slash/'],
  ]);
  assert.deepEqual(
    [other.seen, paths().filter((one) => /^\w+ \/v(2|1\/(admin|made))/.test(one))],
    [[], []],
  );
});

test('a credential is hidden, cannot be replaced, and a login pauses the call', async (t) => {
  const tokens = ['expired-token'];
  const routes = {
    '/v1/a': (response, { headers }) =>
      answer(
        headers['x-key'] === 'fresh-token' ? 403 : 401,
        JSON_TYPE,
        JSON.stringify([headers['x-key'], headers['x-version']]),
      )(response),
  };
  const { runtime } = await start(
    t,
    {
      'get /a': {
        parameters: ['X-Key', 'X-Version'].map((name) =>
          parameter('header', name, { required: true }),
        ),
      },
    },
    {
      routes,
      api: {
        credential: { header: 'X-Key', callback: () => tokens.at(-1) },
        headers: { 'X-Version': '2' },
        labels: ['private'],
      },
    },
  );
  await checkCases(runtime, [[`await api.get_a({ 'X-Key': 'mine' })`, refused(/no such field/)]]);
  const { continuation, requests } = await runtime.run(
    `return api.get_a().catch((e) => [e.body, e.message.includes('token')])`,
  );
  tokens.push('fresh-token');
  const done = await runtime.resume({ continuation }, [
    { requestId: requests[0].id, action: 'authenticated', by: 'tester' },
  ]);
  assert.deepEqual([valueOf(done), done.labels], [[['[secret]', '2'], false], ['private']]);
});

test('an approval holds for the operation as it was, and an error replays with its details', async (t) => {
  const { url, paths } = await serve(t, { '/missing': answer(404, JSON_TYPE, '{"n":1}') });
  const store = join(scratch(t), 's.db');
  const within = async (path, work) => {
    const spec = specOf({
      'get /missing': {},
      [`post ${path}`]: { operationId: 'send', parameters: [parameter('query', 'n')] },
    });
    const runtime = new Runtime({ store, functions: { api: openapi({ spec, url }) } });
    return work(runtime).finally(() => runtime.close());
  };
  const source = `await api.send({ n: await api.get_missing().catch((e) => e.status + e.body.n) })`;
  const first = await within('/drafts', (runtime) => runtime.run(source));
  const resume = (outcome) => (runtime) =>
    runtime.resume({ runId: first.runId }, approveAll(outcome));
  const second = await within('/mails', resume(first));
  assert.equal(second.status, 'paused');
  valueOf(await within('/mails', resume(second)));
  assert.deepEqual(paths(), ['GET /missing', 'POST /mails?n=405']);
});

test('a preview sends no write, and `writes` and `reads` bind a policy too', async (t) => {
  const operations = { 'get /a': {}, 'post /a': {} };
  const plain = await start(t, operations, { api: { writes: undefined } });
  const { requests } = await plain.runtime.run(`(await api.post_a()).id`, { preview: true });
  assert.deepEqual(
    [requests[0].plan.steps.map((step) => step.function), plain.seen],
    [['api.post_a'], []],
  );
  const strict = await start(t, operations, {
    api: { reads: 'ask', writes: 'deny' },
    runtime: { policy: { default: 'allow' } },
  });
  assert.equal((await strict.runtime.run(`await api.get_a()`)).status, 'paused');
  assertFails(await strict.runtime.run(`await api.post_a()`), 'POLICY_DENIED', /POST \/a/);
  assert.deepEqual(strict.seen, []);
});

const answering = (status, type, body) => (response) =>
  response.writeHead(status, { 'content-type': type }).end(body);

test('a session remembers a write whose error leaves its effect open', async (t) => {
  const routes = {
    '/v1/late': answering(504, 'text/plain', 'late'),
    '/v1/wrong': answering(400, 'text/plain', 'wrong'),
  };
  const operations = {
    'post /late': { operationId: 'late' },
    'post /wrong': { operationId: 'wrong' },
  };
  const { runtime, paths } = await start(t, operations, { routes, runtime: { store: ':memory:' } });
  const codeOf = async (source, onRepeat) =>
    (await runtime.run(source, { session: 'chat', onRepeat })).error.code;
  assert.equal(await codeOf('api.late()'), 'HTTP_ERROR');
  assert.equal(await codeOf('api.late()'), 'ALREADY_DONE');
  assert.equal(await codeOf('api.late()', 'reuse'), 'ALREADY_DONE');
  assert.equal(await codeOf('api.late()', 'repeat'), 'HTTP_ERROR');
  assert.deepEqual(
    [await codeOf('api.wrong()'), await codeOf('api.wrong()')],
    ['HTTP_ERROR', 'HTTP_ERROR'],
  );
  assert.deepEqual(
    paths(),
    ['late', 'late', 'wrong', 'wrong'].map((path) => `POST /v1/${path}`),
  );
});

test('nothing in an argument or an answer changes its meaning unnoticed', async (t) => {
  const query = (more) => [parameter('query', 'p', more)];
  const routes = {
    '/v1/list': answering(200, 'text/plain', 'down for maintenance'),
    '/v1/csv': answering(200, 'text/csv; charset="Windows-1252"', Buffer.from([0x80, 0xfc])),
  };
  const { runtime } = await start(
    t,
    {
      'delete /deep': { operationId: 'deep', parameters: query({ style: 'deepObject' }) },
      'delete /flat': { operationId: 'flat', parameters: query() },
      'get /big': {
        operationId: 'big',
        parameters: query({ schema: { type: 'integer', maximum: 9 } }),
      },
      'get /pick': {
        operationId: 'pick',
        parameters: query({ schema: { type: 'integer', enum: ['1'] } }),
      },
      'get /list': { operationId: 'list', ...giving(JSON_TYPE, { type: 'array' }) },
      'get /csv': { operationId: 'csv', ...giving('text/csv', { type: 'string' }) },
    },
    { routes },
  );
  await checkCases(runtime, [
    ['api.deep({ p: { ids: [] } })', refused(/empty list/)],
    ['api.flat({ p: { ids: [], owner: "x" } })', refused(/empty list/)],
    ['api.big({ p: 10n ** 20n })', refused(/at most 9/)],
    ['(await api.pick({ p: 1 })).url', '/v1/pick?p=1'],
    ['api.list()', fails('HTTP_ERROR', /not JSON/)],
    ['api.csv()', '€ü'],
  ]);
});

test('a recursive union is checked to its leaves, and a password is not shown', async (t) => {
  const node = { $ref: '#/components/schemas/Node' };
  const branch = (op) => object({ children: { type: 'array', items: node }, op: { enum: [op] } });
  const components = { schemas: { Node: { oneOf: ['and', 'or', 'not'].map(branch) } } };
  const body = object({ filter: node, password: { type: 'string', format: 'password' } });
  const spec = specOf(
    { 'post /a': { operationId: 'find', ...taking(JSON_TYPE, body) } },
    { components },
  );
  const { runtime } = await start(t, {}, { api: { spec, writes: 'ask' } });
  const source = `let filter = { op: input };
    for (let i = 0; i < 12; i++) filter = { op: 'not', children: [filter] };
    return api.find({ body: { password: 'hu' + 'sh', filter } })`;
  assertFails(await runtime.run(source, { input: 'xor' }), 'INVALID_ARGUMENTS');
  const { requests } = await runtime.run(source, { input: 'or' });
  assert.equal(requests[0].arguments.body.password, '[secret]');
});

test('a request need not have a read-only field, whichever part of its schema requires it', async (t) => {
  const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
  const both = { required: ['id', 'name'] };
  const schemas = {
    Id: { type: 'integer', readOnly: true },
    Base: object({ id: { allOf: [ref('Id')] }, name: { type: 'string' } }),
    Pet: { allOf: [ref('Base')] },
  };
  const bodies = [
    { allOf: [ref('Pet'), both] },
    { ...ref('Pet'), ...both },
    { ...schemas.Base, anyOf: [both] },
  ];
  const operations = bodies.map((body, i) => [`post /${i}`, taking(JSON_TYPE, body)]);
  const spec = specOf(Object.fromEntries(operations), { components: { schemas } });
  const { runtime } = await start(t, {}, { api: { spec } });
  await checkCases(
    runtime,
    bodies.flatMap((_, i) => [
      [`return (await api.post_${i}({ body: { name: 'Rex' } })).url`, `/v1/${i}`],
      [`await api.post_${i}({ body: {} })`, refused(/name: it is missing/)],
    ]),
  );
});
