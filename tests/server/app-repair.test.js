import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Client as McpClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

import { cli } from '../../bindings/node/test/mcp/support.js';
import { serve } from '../../bindings/node/test/web.js';
import { push, serverOf, Site, until } from './support.js';

/** An agent that has only the tools of an MCP server. `call` gives the result of an apps function. */
async function agentOn(t, transport) {
  const client = new McpClient({ name: 'test', version: '1' });
  await client.connect(transport);
  t.after(() => client.close());
  const tool = async (name, args) =>
    (await client.callTool({ name, arguments: args })).content[0].text;
  const execute = (code) => tool('execute', { code });
  const call = async (name, params) => {
    const text = await execute(
      `Buffer.from(JSON.stringify(await apps.${name}(${JSON.stringify(params)}))).toString('hex')`,
    );
    return JSON.parse(
      Buffer.from(/[0-9a-f]{40,}|5b5d/.exec(text)?.[0] ?? assert.fail(text), 'hex'),
    );
  };
  return {
    execute,
    call,
    search: (query) => tool('search', { query }),
    close: () => client.close(),
  };
}

const onStdio = (site) =>
  new StdioClientTransport({
    command: cli,
    args: ['mcp', '--apps', '--principal', 'ada'],
    ...site.options,
  });

const BROKEN = {
  'server.js': `import { total } from './total.js';
export default {
  async fetch(request) {
    const prices = await kv.get('prices');
    if (request.method === 'POST') {
      const { price } = request.json();
      console.log('adding', price);
      await kv.set('prices', [...prices, price.valueOf()]);
      return new Response(null, { status: 201 });
    }
    return Response.json({ total: total(prices) });
  },
};`,
  'total.js': 'export const total = (prices) =>\n  prices.reduce((sum, price) => sum + price, 0);',
};

test('an agent without a server learns how apps work, and repairs one', async (t) => {
  const site = new Site(t);
  const agent = await agentOn(t, onStdio(site));

  const told = await agent.search('apps');
  for (const part of [/push\(/, /request\(/, /logs\(/, /no CDN/, /Fix by pushing again/])
    assert.match(told, part);
  assert.doesNotMatch(told, /No room/);
  assert.match(await agent.search('build a web app'), /Fix by pushing again/);
  const example = /export default[^]*?\} \};/.exec(told)[0].replace(/^ *\* /gm, '');
  await agent.call('push', { app: 'notes', files: { 'server.js': example } });
  const noted = await agent.call('request', {
    app: 'notes',
    path: '/api/notes',
    body: { text: 'a' },
  });
  assert.deepEqual(
    [noted.state, noted.status, noted.headers['content-type'], noted.body],
    ['answered', 200, 'application/json', '[{"id":1,"text":"a"}]'],
  );

  const app = 'shop';
  await agent.call('push', { app, files: BROKEN });
  const replaceIn = async ({ file, line }, wrong, right) => {
    const lines = (await agent.call('read', { app }))[file].split('\n');
    assert.ok(lines[line - 1].includes(wrong), lines[line - 1]);
    lines[line - 1] = lines[line - 1].replace(wrong, right);
    await agent.call('push', { app, files: { [file]: lines.join('\n') } });
  };
  const add = (price) => agent.call('request', { app, path: '/api/', body: { price } });

  const empty = await agent.call('request', { app, path: '/api/' });
  assert.deepEqual([empty.state, empty.status], ['failed', 500]);
  assert.match(empty.error.text, /undefined \(reading 'reduce'\)/);
  await replaceIn(empty.error, 'prices.reduce', '(prices ?? []).reduce');

  await replaceIn((await add(3)).error, '...prices', '...(prices ?? [])');
  const unread = await add(3);
  assert.deepEqual(unread.logs, [
    { level: 'log', text: 'adding undefined', file: 'server.js', line: 7 },
  ]);
  const [last] = await agent.call('logs', { app, errors: true, limit: 1 });
  assert.deepEqual([last.source, last.version, last.line], ['test', 3, 8]);
  await replaceIn({ ...last, line: unread.logs[0].line - 1 }, 'request.json', 'await request.json');

  assert.deepEqual([(await add(3)).status, (await add(4)).status], [201, 201]);
  assert.deepEqual(await agent.call('logs', { app, errors: true, version: 4 }), []);
  await agent.close();
  const { stdout, stderr } = await site.cli('app', 'request', app, '/api/', '--principal', 'ada');
  assert.deepEqual([stdout, stderr.split('\n')[0]], ['{"total":7}\n', 'Status 200']);
});

test('a test request is a real run of the app', async (t) => {
  let release;
  const outside = await serve(t, { '/slow': (response) => (release = () => response.end()) });
  const site = new Site(t);
  site.write({
    'diary/today': 'dear diary',
    'runsdk.toml': `[[http.endpoints]]\nurl = "${outside.url}"\nwrites = "allow"
      [files.mounts.diary]\npath = "diary"\nlabels = ["private"]`,
    'policy.toml': `default = "allow"
      [[rule]]\nverdict = "deny"\nfunction = "fetch"\nlabel = "private"
      [[rule]]\nverdict = "ask"\nfunction = "kv.delete"`,
  });
  const flags = ['--config', 'runsdk.toml', '--policy', 'policy.toml'];
  const server = await site.serve(...flags);
  const [ada, bob] = [await site.user('ada', 'runner,approver'), await site.user('bob', 'runner')];
  const app = 'notes';
  await push(ada, app, {
    'app.json': JSON.stringify({
      functions: ['files.read'],
      http: [outside.url],
      schedules: { yearly: { cron: '0 0 1 1 *' } },
      webhooks: ['mail'],
    }),
    'server.js': serverOf(`const route = new URL(request.url).pathname;
  if (route === '/api/send') return fetch('${outside.url}/?' + (await request.text()));
  if (route === '/api/read') return new Response(await files.read('diary/today'));
  if (route === '/api/tell') console.log(await files.read('diary/today'));
  if (route === '/api/asks') await kv.delete('a'), console.log('deleted');
  if (route === '/api/slow') await kv.set('n', ((await kv.get('n')) ?? 0) + 1), await fetch('${outside.url}/slow');
  if (route === '/api/n') return Response.json(await kv.get('n'));
  if (route === '/webhooks/mail') await kv.set('mail', 1), null.x;
  if (route === '/api/csv') return new Response('\\ufeffa,b');
  return Response.json([request.method, [...request.headers.keys()], await request.text()]);`),
  });
  const request = (params) => ada.run('return apps.request(input)', { app, ...params });
  const sendOut = `await fetch('${outside.url}/leak')`;

  await t.test('which has the headers and the entrances of any other', async () => {
    const headers = { Accept: 'text/csv', Authorization: 'a' };
    const { value, runId } = await request({ path: '/api/x', method: 'put', headers, body: 'b' });
    assert.equal(value.body, '["PUT",["accept","content-type"],"b"]');
    for (const id of [runId, value.runId])
      assert.equal(await bob.status('GET', `/v1/runs/${id}`), 404);
    assert.match((await request({ path: '/schedules/yearly' })).value.body, /"POST".*time/);
    assert.equal((await request({ path: '/webhooks/mail', body: {} })).value.error.line, 9);
    assert.deepEqual(await ada.get('/v1/failures'), []);
    assert.equal((await request({ path: '/api/csv' })).value.body, '\ufeffa,b');
    for (const path of ['/', '/schedules/other', '/api/%2e%2e/schedules/other', '/api/.\t./x'])
      assert.equal((await request({ path })).error.code, 'INVALID_ARGUMENTS', path);
    const { error } = await bob.run('return apps.request(input)', { app, path: '/api/x' });
    assert.equal(error.code, 'NOT_FOUND');
  });

  await t.test('which launders no label, in either direction', async () => {
    const through = (body) =>
      `return apps.request({ app: "notes", path: "/api/send", body: ${body} })`;
    assert.equal((await ada.run(through('"hello"'))).value.error, undefined);
    const { value } = await ada.run(through('await files.read("diary/today")'));
    assert.equal(value.error.code, 'POLICY_DENIED');

    const labelsAfter = async (call) => {
      const { labels, error } = await ada.run(`await ${call}; ${sendOut}`);
      return [labels, error?.code];
    };
    const held = [['private'], 'POLICY_DENIED'];
    assert.deepEqual(await labelsAfter('apps.request({ app: "notes", path: "/api/read" })'), held);
    await ada.get('/apps/notes/api/tell');
    assert.deepEqual(await labelsAfter('apps.logs({ app: "notes", limit: 1 })'), held);
    // A page may report whatever it was given.
    await ada.post('/v1/apps/notes/logs', [{ kind: 'console', text: 'dear diary' }]);
    assert.deepEqual(await labelsAfter('apps.logs({ app: "notes", limit: 1 })'), held);
    assert.deepEqual(outside.paths(), ['GET /?hello']);
  });

  await t.test("which leaves no label of a session on the app's data", async () => {
    await push(ada, 'rows', {
      'server.js': serverOf(
        'return Response.json(await db.run("CREATE TABLE IF NOT EXISTS t (a)"))',
      ),
    });
    const source = 'return apps.request({ app: "rows", path: "/api/" })';
    assert.deepEqual((await ada.run(source, undefined, { session: 'chat' })).labels, ['apps']);
    const { value, labels } = await ada.run(source);
    assert.deepEqual([value.status, labels], [200, undefined]);
  });

  await t.test("which asks under the server's policy, wherever the agent is", async (t) => {
    const { headers } = await site.user('ada', 'mcp');
    const overHttp = new StreamableHTTPClientTransport(new URL(`${site.url}/mcp`), {
      requestInit: { headers },
    });
    for (const transport of [overHttp, onStdio(site)]) {
      const agent = await agentOn(t, transport);
      const { state, note, runId } = await agent.call('request', { app, path: '/api/asks' });
      assert.equal(state, 'paused');
      assert.match(note, /owner to decide in the inbox: kv.delete/);
      const [asked] = await ada.get('/v1/requests');
      assert.equal(asked.runId, runId);
      await ada.decide(asked);
      await until(async () => {
        const [last] = await agent.call('logs', { app, limit: 1 });
        return last.runId === runId && last.text === 'deleted';
      });
    }
  });

  await t.test('which takes effect once, though the server stops in the middle', async () => {
    const sent = ada
      .send('POST', '/v1/runs', {
        source: 'return apps.request({ app: "notes", path: "/api/slow" })',
      })
      .catch(() => {});
    await until(() => release);
    const [{ runId }] = await ada.get('/v1/runs?function=apps.request&limit=1');
    release = undefined;
    await server.stop('SIGTERM');
    await sent;
    await site.serve(...flags);
    ada.url = site.url;
    await until(() => release);
    release();
    assert.equal((await ada.ended({ runId })).value.status, 200);
    assert.equal(await ada.get('/apps/notes/api/n'), 1);
  });
});
