import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { Client as McpClient } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

import { cli } from '../../bindings/node/test/mcp/support.js';
import { serve } from '../../bindings/node/test/web.js';
import { push, served, serverOf, until } from './support.js';

const OWNER = 'runner,approver';

test('a version that is not sound never goes live', async (t) => {
  const ada = await (await served(t)).user('ada', OWNER);
  const importing = `import { word } from './lib/words.js';\n${serverOf('return new Response(word)')}`;
  await push(ada, 'notes', {
    'server.ts': importing,
    'lib/words.ts': 'export const word: string = "one";',
  });
  for (const [files, message] of [
    [{ 'server.ts': serverOf('return (') }, /server\.ts:3/],
    [{ 'lib/words.ts': 'export const word = ;' }, /words/],
    [{ 'lib/words.ts': 'export const word = 1; let a; let a;' }, /already been declared/],
    [{ 'lib/words.ts': null }, /words/],
    [{ 'lib/words.ts': 'export const other = 1;' }, /export named 'word'/],
    [{ 'server.ts': 'export const fetch = () => new Response("")' }, /export default/],
    [
      {
        'server.ts': `import './a.jsx';\n${serverOf('')}`,
        'a.jsx': {
          $runsdk: 'Uint8Array',
          value: Buffer.from('\uFEFF1', 'utf16le').toString('base64'),
        },
      },
      /a.jsx.* UTF-8/,
    ],
    [{ 'server.js': '' }, /both/],
    [{ 'app.json': '{"function": []}' }, /app\.json.*function/],
    [{ 'app.json': '{"schedules": {"a": {"cron": "61 * * * *"}}}' }, /61/],
    [{ 'app.json': '{"schedules": {"a": {"cron": "0 0 30 2 *"}}}' }, /never/],
    [
      { 'app.json': '{"schedules": {"a": {"cron": "0 9 * * *", "timeZone": "Mars/Base"}}}' },
      /Mars/,
    ],
    [{ '../x': '' }, /path/],
    [{ 'public/big.txt': 'x'.repeat(2 ** 21) }, /2 MiB/],
  ]) {
    const { status, body } = await ada.send('POST', '/v1/apps/notes/versions', { files });
    assert.equal(status, 422, JSON.stringify(files).slice(0, 100));
    assert.match(body.error.message, message);
  }
  assert.deepEqual(
    [await ada.get('/apps/notes/api/'), (await ada.get('/v1/apps/notes')).version],
    ['one', 1],
  );
});

test('an app has only what its owner granted, and a call that asks is a 202', async (t) => {
  const site = await served(t);
  const [ada, agent] = [await site.user('ada', OWNER), await site.user('ada', 'runner')];
  await push(agent, 'notes', {
    'server.js': serverOf(
      'await globalThis["fi" + "les"].write("a", await request.text());\nreturn new Response("saved", { status: 201 });',
    ),
  });
  assert.match(
    (await ada.send('POST', '/apps/notes/api/', 'x')).body.error.message,
    /undefined \(reading 'write'\)/,
  );

  const wish = await agent.post('/v1/apps/notes/versions', {
    files: { 'app.json': '{"functions": ["files.write"]}' },
  });
  assert.equal(wish.requests[0].summary, 'Let the app notes call files.write');
  assert.equal(
    await agent.status('POST', `/v1/requests/${wish.requests[0].id}/decision`, {
      action: 'approve',
    }),
    403,
  );
  assert.match((await site.cli('pending')).stdout, /^ {2}\| \+{"functions": \["files.write"\]}$/m);
  assert.equal(await ada.status('POST', '/apps/notes/api/', 'x'), 500);
  await ada.decide(wish.requests[0]);
  await ada.ended(wish);

  const { status, headers, body } = await ada.send('POST', '/apps/notes/api/', 'dear diary');
  assert.deepEqual(
    [status, body.status, await ada.status('GET', headers.location)],
    [202, 'paused', 202],
  );
  const [request] = await ada.get('/v1/requests');
  assert.deepEqual(
    [request.principal, request.line, request.labels[0].label],
    ['ada', 2, 'app:notes'],
  );
  // It goes on with the code that it began with.
  await push(agent, 'notes', {
    'server.js': serverOf(
      'await globalThis["fi" + "les"].write("b", ""); return new Response("new")',
    ),
  });
  await ada.decide(request);
  await until(async () => (await ada.status('GET', headers.location)) === 201);
  assert.equal(readFileSync(join(site.folder, 'work/a'), 'utf8'), 'dear diary');

  const late = await ada.post('/apps/notes/api/');
  await push(agent, 'notes', { 'app.json': '{}' });
  await ada.decide((await ada.get('/v1/requests'))[0]);
  assert.equal((await ada.ended(late)).error.code, 'CANCELLED');
  assert.equal((await agent.post('/v1/apps/notes/rollback', {})).status, 'paused');
});

test('an app fetches only where both it and the server may', async (t) => {
  const web = await serve(t);
  const ada = await (await served(t, '--http', `${web.url}/open/`)).user('ada', OWNER);
  await push(ada, 'notes', {
    'app.json': JSON.stringify({ http: [`${web.url}/open/mine/`, `${web.url}/closed/`] }),
    'server.js': serverOf(
      'return new Response(await fetch(await request.text()).then((r) => r.status, () => "refused"))',
    ),
  });
  for (const [path, answer] of [
    ['/open/mine/a', '200'],
    ['/open/other', 'refused'],
    ['/closed/a', 'refused'],
  ]) {
    assert.equal(await ada.post('/apps/notes/api/', web.url + path), answer);
  }
  assert.deepEqual(web.paths(), ['GET /open/mine/a']);
});

test('a copy has the code, but neither the data nor the grants', async (t) => {
  const site = await served(t, '--kv');
  const [ada, bob] = [await site.user('ada', OWNER), await site.user('bob', OWNER)];
  await ada.post('/v1/apps', { app: 'notes' });
  await ada.post('/apps/notes/api/count');
  const copy = () => bob.send('POST', '/v1/apps', { app: 'notes', from: 'notes', owner: 'ada' });
  assert.equal((await copy()).status, 422);
  await push(ada, 'notes', { 'app.json': '{"shared": true, "functions": ["files.read"]}' });
  const { body } = await copy();
  assert.equal(body.requests[0].summary, 'Let the app notes call files.read');
  assert.equal(await bob.status('GET', '/apps/notes/api/count'), 404);
  await bob.decide(body.requests[0]);
  await bob.ended(body);
  assert.deepEqual(
    [await ada.get('/apps/notes/api/count'), await bob.get('/apps/notes/api/count')],
    [{ count: 1 }, { count: 0 }],
  );
  assert.deepEqual((await ada.run('return [await kv.get("count") ?? "none"]')).value, ['none']);
});

test('a server module gets no credential, and its answer cannot act on the inbox', async (t) => {
  const ada = await (await served(t)).user('ada', OWNER);
  await push(ada, 'notes', {
    'server.js': serverOf(`if (request.url.endsWith("spin")) for (let i = 0; i < 1e11; i++);
      if (request.url.endsWith("none")) return 5;
      const headers = { "content-type": "text/html", "set-cookie": "a=b", location: "//other.example/", "content-security-policy": "" };
      return new Response(JSON.stringify([request.url, [...request.headers.keys()], typeof apps]), { status: 302, headers });`),
  });
  const { headers, body } = await ada.send('GET', '/apps/notes/api/a?b=c', undefined, {
    cookie: 'x=y',
    accept: '*/*',
  });
  assert.deepEqual(JSON.parse(body), ['http://app/api/a?b=c', ['accept'], 'undefined']);
  assert.deepEqual([headers['set-cookie'], headers.location], [undefined, undefined]);
  assert.match(headers['content-security-policy'], /^sandbox; default-src 'none'/);
  for (const path of ['../schedules/a', '%2e%2E/schedules/a', '..\\schedules/a'])
    assert.equal(await ada.status('POST', `/apps/notes/api/${path}`), 400);
  assert.match((await ada.send('GET', '/apps/notes/api/none')).body.error.message, /Response/);
  assert.equal((await ada.send('GET', '/apps/notes/api/spin')).body.error.code, 'CPU_LIMIT');
  assert.equal(
    await ada.status('GET', '/apps/notes/api/a', undefined, { 'runsdk-app': 'another' }),
    403,
  );
});

test('the commands make, push, list and roll back an app, from files as editors save them', async (t) => {
  const site = await served(t);
  const ada = await site.user('ada', OWNER);
  const app = (...args) => site.cli('app', ...args, '--principal', 'ada');
  assert.match((await app('new', 'notes')).stdout, /Version 1 of notes is live/);
  site.write({
    'notes/server.js': Buffer.from(
      `\uFEFF${serverOf('return new Response("café")').replaceAll('\n', '\r\n')}`,
      'utf16le',
    ),
    'notes/app.json': '\uFEFF{"title": "Notes"}\r\n',
    'notes/.env': 'KEY=1',
  });
  await app('push', 'notes', '-m', 'Say café');
  assert.equal(await ada.get('/apps/notes/api/'), 'café');
  assert.deepEqual(Object.keys(await ada.get('/v1/apps/notes/files')), [
    'app.json',
    'public/index.html',
    'server.js',
  ]);
  assert.match((await app('list', 'notes')).stdout, /^2 .* Say café \(live\)\n1 .* Start\n/);
  assert.match((await app('diff', 'notes')).stdout, /^\+return new Response\("café"\)/m);

  site.write({ 'notes/app.json': '{"functions": ["files.read"]}' });
  assert.equal((await app('push', 'notes')).code, 3);
  await ada.decide((await ada.get('/v1/requests'))[0]);
  await until(async () => (await ada.get('/v1/apps/notes')).version === 3);
  await app('rollback', 'notes', '1');
  assert.deepEqual(await ada.get('/apps/notes/api/count'), { count: 0 });
  assert.match((await app('push', 'notes')).stderr, /a version that this folder lacks/);
  await push(ada, 'notes', { 'public/agent.txt': 'new' });
  await app('pull', 'notes');
  assert.equal(readFileSync(join(site.folder, 'notes/public/agent.txt'), 'utf8'), 'new');
  site.write({ 'notes/public/agent.txt': 'mine' });
  assert.match((await app('pull', 'notes')).stderr, /changes that are in no version/);
  assert.match((await app('push', 'notes')).stdout, /Version 6/);
  assert.match((await site.cli('app', 'list', '--all')).stdout, /^notes .* of ada$/m);
  await app('remove', 'notes', '--yes');
  assert.match((await app('list')).stdout, /ada has no apps/);
});

test('an agent on runsdk mcp edits the app of its principal', async (t) => {
  const site = await served(t);
  const [ada, bob] = [await site.user('ada', OWNER), await site.user('bob', OWNER)];
  for (const owner of [ada, bob]) await owner.post('/v1/apps', { app: 'notes' });
  const agent = new McpClient({ name: 'test', version: '1' });
  await agent.connect(
    new StdioClientTransport({
      command: cli,
      args: ['mcp', '--apps', '--principal', 'ada'],
      ...site.options,
    }),
  );
  try {
    const execute = async (code) =>
      (await agent.callTool({ name: 'execute', arguments: { code } })).content[0].text;
    const seenByBob = async () => (await bob.get('/v1/runs')).length;
    await execute('1');
    assert.equal(await seenByBob(), 2);
    // The session is private from the first script that may keep an app's code.
    await execute('const code = "mine"; if (!code) await apps.push({ app: "notes", files: {} })');
    assert.match(await execute('code'), /mine/);
    assert.equal(await seenByBob(), 2);
    await execute(`const files = await apps.read({ app: "notes" });
      await apps.push({ app: "notes", files: { "server.js": files["server.js"].replace("?? 0", "?? 41") } });`);
    assert.deepEqual(
      [await ada.get('/apps/notes/api/count'), await bob.get('/apps/notes/api/count')],
      [{ count: 41 }, { count: 0 }],
    );
    assert.match(
      await execute(
        'await apps.push({ app: "notes", files: { "app.json": \'{"functions": ["*"]}\' } })',
      ),
      /Let the app notes call \*/,
    );
    assert.deepEqual((await ada.get('/v1/apps/notes')).granted, []);
  } finally {
    await agent.close();
  }
});

test('neither a grant nor a removal is for a later app of the same name', async (t) => {
  const ada = await (await served(t)).user('ada', OWNER);
  const files = {
    'app.json': '{"functions": ["files.*"]}',
    'server.js': serverOf('await files.write("a", ""); return new Response("")'),
  };
  await push(ada, 'notes', files);
  await ada.post('/apps/notes/api/');
  await ada.decide((await ada.get('/v1/requests'))[0], 'approve', {
    grant: { args: {}, maxCalls: 9, expiresInMs: 600_000, per: 'principal' },
  });
  assert.equal(await ada.status('POST', '/apps/notes/api/'), 200);
  const [first, second] = [
    await ada.ask('DELETE', '/v1/apps/notes'),
    await ada.ask('DELETE', '/v1/apps/notes'),
  ];
  await ada.decide(first.requests[0]);
  await ada.ended(first);
  assert.equal(await ada.status('DELETE', '/v1/apps/notes'), 422);
  await push(ada, 'notes', files);
  await ada.decide(second.requests[0]);
  await until(async () => (await ada.get(`/v1/runs/${second.runId}`)).requests?.length === 1);
  assert.equal(await ada.status('POST', '/apps/notes/api/'), 202);
  assert.equal(
    await ada.status('POST', '/v1/apps/notes/versions', {
      files: { 'app.json': '{"functions": ["files.write"]}' },
    }),
    200,
  );
});

test('a schedule whose run waits for a person does not ask again', async (t) => {
  const ada = await (await served(t)).user('ada', OWNER);
  const schedules = { asks: { cron: '* * * * * *' }, counts: { cron: '* * * * * *' } };
  await push(ada, 'notes', {
    'app.json': JSON.stringify({ functions: ['files.write'], schedules }),
    'server.js': serverOf(`if (request.url.endsWith("asks")) await files.write("a", "");
  if (request.url.endsWith("counts")) await kv.set(crypto.randomUUID(), 1);
  return Response.json((await kv.list()).length);`),
  });
  await until(async () => (await ada.get('/apps/notes/api/')) >= 3);
  assert.equal((await ada.get('/v1/requests')).length, 1);
});

test('a push past the quota tells which versions it dropped, and one that fails drops none', async (t) => {
  const site = await served(t);
  const ada = await site.user('ada', OWNER);
  const big = { 'public/index.html': 'x'.repeat(2_000_000) };
  const versionsOf = async (app) =>
    (await ada.get(`/v1/apps/${app}`)).versions.map((one) => one.version);
  for (const text of ['a', 'b']) await push(ada, 'small', { 'public/index.html': text });
  let pushed = await push(ada, 'big', big);
  while (!pushed.droppedVersions && pushed.version < 140)
    pushed = await push(ada, 'big', { 'public/a.txt': `${pushed.version}` });
  assert.deepEqual([pushed.version, pushed.droppedVersions], [135, [1]]);
  assert.equal((await versionsOf('big')).at(-1), 2);

  site.write({ 'big/public/index.html': big['public/index.html'] });
  const { stdout } = await site.cli('app', 'push', 'big', '--principal', 'ada');
  assert.match(stdout, /Version 136 of big is live.*\nVersion 2 was dropped to make room\.\n$/);

  const { body } = await ada.send('POST', '/v1/apps/small/versions', { files: big });
  assert.equal(body.error.code, 'QUOTA_EXCEEDED');
  assert.deepEqual(await versionsOf('small'), [2, 1]);
});
