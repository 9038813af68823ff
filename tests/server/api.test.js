import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { hostFunction } from 'runsdk';

import { serve } from '../../bindings/node/test/web.js';
import { assertFits, spec, succeeded } from './openapi.js';
import { Client, push, root, served, serverOf, sign, Site, until, WRITE } from './support.js';

const operations = Object.entries(spec.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, { operationId }]) => ({
    route: `${method.toUpperCase()} ${path}`,
    operationId,
  })),
);

test('the OpenAPI file has each route of the source, and the server gives it', async (t) => {
  const folder = join(root, 'src/server/routes');
  const source = readdirSync(folder)
    .filter((name) => name.endsWith('.cc'))
    .map((name) => readFileSync(join(folder, name), 'utf8'))
    .join('');
  const routes = [...source.matchAll(/"([A-Z]+)",\s*"(\/v1\/[^"]+)"/g)].map(
    ([, method, path]) => `${method} ${path}`,
  );
  assert.deepEqual(
    [...routes, 'GET /v1/openapi.json'].sort(),
    operations.map(({ route }) => route).sort(),
  );
  const anyone = new Client((await served(t)).url);
  assert.deepEqual(
    await anyone.get('/v1/openapi.json'),
    JSON.parse(readFileSync(join(root, 'src/server/openapi.json'), 'utf8')),
  );
  assert.deepEqual(await anyone.get('/v1/health'), { status: 'ok' });
});

test('a run pauses, and the server goes on with it after a decision, also once restarted', async (t) => {
  const site = await served(t);
  const [agent, ada] = [await site.user('agent', 'runner'), await site.user('ada', 'approver')];
  assert.equal((await agent.run('return input.a + 1', { a: 1 })).value, 2);
  assert.equal((await agent.run('const a: number = 1;\nthrow new Error("no")')).error.line, 2);
  const paused = await agent.run(WRITE, 'a', { metadata: { ticket: 7 } });
  const listed = await ada.send('GET', '/v1/requests');
  assert.deepEqual([listed.body, listed.headers['x-total-count']], [paused.requests, '1']);
  assert.equal(paused.requests[0].principal, 'agent');

  await site.server.stop('SIGKILL');
  agent.url = ada.url = (await site.serve('--write', 'work')).url;
  await ada.decide(paused.requests[0], 'approve', { by: 'someone else', args: ['b', 'edited'] });
  assert.equal((await agent.ended(paused)).value, 'written');
  assert.equal(readFileSync(join(site.folder, 'work/b'), 'utf8'), 'edited');
  const receipts = await ada.get(`/v1/runs/${paused.runId}/receipts`);
  assert.equal(receipts.find(({ kind }) => kind === 'decision').details.by, 'ada');
  const details = await ada.get(`/v1/runs/${paused.runId}/details`);
  assert.deepEqual([details.source, details.metadata.given], [WRITE, { ticket: 7 }]);
  assert.equal(
    await ada.status('POST', `/v1/requests/${paused.requests[0].id}/decision`, { action: 'deny' }),
    409,
  );
  assert.match((await agent.get('/v1/types')).types, /declare .*files/);
});

test('runs are listed in pages, found by their key, and cancelled', async (t) => {
  const site = await served(t);
  const [agent, other] = [await site.user('agent', 'runner'), await site.user('other', 'runner')];
  const first = await agent.run(WRITE, 'a', { idempotencyKey: 'k' });
  assert.equal((await agent.run(WRITE, 'a', { idempotencyKey: 'k' })).runId, first.runId);
  const second = await other.run(WRITE, 'a', { idempotencyKey: 'k' });
  const slow = await agent.send('POST', '/v1/runs', {
    source: 'await new Promise((r) => setTimeout(r, 600_000))',
    wait: false,
  });
  const ids = async (query) => (await agent.get(`/v1/runs?${query}`)).map(({ runId }) => runId);
  assert.deepEqual(await ids('limit=2'), [slow.body.runId, second.runId]);
  assert.deepEqual(await ids(`after=${second.runId}`), [first.runId]);
  for (const { runId } of [slow.body, first])
    assert.equal((await agent.post(`/v1/runs/${runId}/cancel`)).error.code, 'CANCELLED');
  assert.deepEqual(await ids('state=paused'), [second.runId]);
  assert.equal((await agent.get('/v1/requests')).length, 1);
  assert.equal((await agent.run(WRITE, 'a', { allow: ['files.read'] })).status, 'failed');
});

test('bad input is refused, with its cause', async (t) => {
  const admin = await (await served(t)).user('ada', 'admin');
  const { id } = (await admin.run(WRITE, 'a')).requests[0];
  for (const [method, path, body, status, message] of [
    ['POST', '/v1/runs', '{"source": ', 400, /not JSON/],
    ['POST', '/v1/runs', {}, 400, /source/],
    ['POST', '/v1/runs', [], 400, /object/],
    ['POST', '/v1/runs', { source: '1', principal: 'root' }, 400, /principal/],
    ['POST', '/v1/runs', { source: '1', labels: ['app:notes'] }, 400, /label/],
    [
      'POST',
      '/v1/runs',
      `{"source":"1","input":${'['.repeat(100_000)}${']'.repeat(100_000)}}`,
      400,
      /deep/,
    ],
    ['GET', '/v1/runs?limit=0', undefined, 400, /limit/],
    ['GET', '/v1/runs?state=asleep', undefined, 400, /paused/],
    ['GET', '/v1/runs/%ff', undefined, 400, /UTF-8/],
    ['GET', '/v1/runs/run_0', undefined, 404, /run_0/],
    ['GET', '/v1/nothing', undefined, 404, /openapi/],
    ['PUT', '/v1/runs', undefined, 405, /POST, GET/],
    ['POST', '/v1/requests/req_0/decision', { action: 'approve' }, 404, /req_0/],
    ['POST', `/v1/requests/${id}/decision`, { action: 'yes' }, 400, /approve/],
    ['POST', `/v1/requests/${id}/decision`, { action: 'retry' }, 400, /does not fit/],
    ['POST', '/v1/revocations', {}, 400, /everything/],
  ]) {
    const answer = await admin.send(method, path, body);
    assert.equal(answer.status, status, `${path} ${JSON.stringify(answer.body).slice(0, 200)}`);
    assert.match(answer.body.error.message, message);
  }
  assert.equal((await admin.post('/v1/runs', '\uFEFF{"source": "return 1"}\r\n')).value, 1);
});

test('the events of a run go on through its pause, and a client can catch up', async (t) => {
  const ada = await (await served(t)).user('ada', 'admin');
  const all = await ada.watch('/v1/events');
  const paused = await ada.run(`console.log("a\\n\\nevent: outcome"); ${WRITE}`, 'a');
  const live = await ada.watch(`/v1/runs/${paused.runId}/events`);
  await until(
    () => all.events.length === 3 && live.events.some(({ event }) => event === 'request'),
  );
  await ada.decide(paused.requests[0]);
  await live.closed;
  assert.equal(live.events[0].data.log.text, 'a\n\nevent: outcome');
  assert.equal(live.events.at(-1).data.value, 'written');
  for (const { event, data } of live.events)
    assertFits(event === 'outcome' ? 'Outcome' : 'RunEvent', data);
  const late = await ada.watch(`/v1/runs/${paused.runId}/events`, {
    'last-event-id': live.events[0].id,
  });
  await late.closed;
  assert.deepEqual(
    late.events.map(({ id }) => id),
    live.events.slice(1).map(({ id }) => id),
  );
  await until(() => all.events.length === 4);
  assert.deepEqual(
    all.events.map(({ data }) => data.requests ?? data),
    [0, paused.requests[0], 1, 0],
  );
  all.close();
});

test('several are decided at once, and grants and the kill switch take effect', async (t) => {
  const site = await served(t);
  const ada = await site.user('ada', 'admin');
  const runs = [await ada.run(WRITE, 'a'), await ada.run(WRITE, 'b')];
  const [a, b] = runs.map(({ requests }) => requests[0].id);
  const grant = { args: {}, maxCalls: 5, expiresInMs: 3_600_000, per: 'principal' };
  const preview = await ada.post(`/v1/requests/${b}/grant-preview`, { action: 'approve', grant });
  assert.deepEqual([preview.ids, preview.requests[0].id], [[a], a]);
  await ada.post('/v1/decisions', {
    decisions: [
      { requestId: a, action: 'deny', reason: 'not that' },
      { requestId: b, action: 'approve', grant },
    ],
  });
  assert.match((await ada.ended(runs[0])).error.message, /not that/);
  assert.equal((await ada.ended(runs[1])).value, 'written');
  assert.equal((await ada.get(`/v1/requests/${b}`)).result.status, 'succeeded');
  assert.equal((await ada.post('/v1/request-states', { ids: [a] }))[0].state, 'denied');
  assert.equal((await ada.run(WRITE, 'c')).value, 'written');

  const stop = await ada.post('/v1/revocations', { everything: true, reason: 'a drill' });
  assert.deepEqual(await ada.get('/v1/revocations'), [stop]);
  assert.equal((await ada.run(WRITE, 'd')).status, 'failed');
  await ada.ask('DELETE', `/v1/revocations/${stop.id}`);
  await ada.ask('DELETE', `/v1/grants/${(await ada.get('/v1/grants'))[0].id}`);
  assert.equal((await ada.run(WRITE, 'd')).status, 'paused');
  assert.ok(!existsSync(join(site.folder, 'work/d')));
  assert.equal((await ada.get('/v1/audit')).ok, true);
  const metrics = await ada.get('/v1/metrics');
  assert.match(metrics, /^runsdk_pending_requests 1$/m);
  assert.match(metrics, /^runsdk_runs_started_total 5$/m);
  for (const line of metrics.trimEnd().split('\n'))
    assert.match(line, /^(# (HELP|TYPE) \w+ .+|\w+({\w+="[^"]*"})? [\d.e+-]+)$/);
});

test('the run of another application is decided here, without its secrets, and resumed there', async (t) => {
  const web = await serve(t);
  const site = new Site(t);
  site.options.env.RUNSDK_WEBHOOK_SECRET = `whsec_${btoa('s'.repeat(32))}`;
  await site.serve('--webhook', web.url);
  const ada = await site.user('ada', 'approver');
  const streams = [await ada.watch('/v1/events')];
  const pay = hostFunction({
    approval: true,
    parameters: ['card', 'amount'],
    secret: ['card'],
    run: (card) => card.length,
  });
  const shop = site.runtime({ functions: { pay } });
  const paused = await shop.run('return pay(input.join(""), 5)', { input: ['4242', '4343'] });
  const [request] = await ada.get('/v1/requests');
  assert.deepEqual(
    [request.args, request.arguments],
    [['[secret]', 5], { card: '[secret]', amount: 5 }],
  );
  await until(() => web.seen.length === 1 && streams[0].events.length === 3);
  streams.push(await ada.watch(`/v1/runs/${paused.runId}/events`));
  const decided = await ada.decide(request, 'approve', { args: ['[secret]', 6] });
  const seen = [
    decided,
    await ada.get(`/v1/runs/${paused.runId}/details`),
    await ada.get(`/v1/runs/${paused.runId}/receipts`),
  ];
  const stop = new AbortController();
  const working = shop.work({ signal: stop.signal });
  assert.equal((await ada.ended(paused)).value, 8);
  stop.abort();
  assert.equal((await working).resumed, 1);
  await streams[1].closed;
  streams[0].close();
  assert.doesNotMatch(JSON.stringify([seen, streams, web.seen[0].body]), /42424343/);
});

test('an app is made, changed, read, rolled back and removed', async (t) => {
  const ada = await (await served(t)).user('ada', 'runner,approver');
  assert.equal((await ada.post('/v1/apps', { app: 'notes' })).value.version, 1);
  assert.deepEqual(await ada.post('/apps/notes/api/count'), { count: 1 });
  await ada.post('/v1/apps/notes/logs', [{ kind: 'console', text: 'clicked' }]);
  assert.equal((await ada.get('/v1/apps/notes/logs'))[0].text, 'clicked');
  assert.deepEqual(await ada.get('/v1/shared-apps'), []);
  assert.equal((await ada.post('/v1/apps/notes/activity', {})).pending, 0);
  await push(ada, 'notes', {
    'server.js': serverOf('return new Response("two")'),
    'app.json': '{"webhooks": ["mail"]}',
  });
  assert.equal(await ada.get('/apps/notes/api/count'), 'two');
  assert.match((await ada.get('/v1/apps/notes/diff')).diff, /^\+return new Response\("two"\)$/m);
  assert.equal((await ada.get('/v1/apps/notes')).webhooks[0].name, 'mail');
  await ada.post('/v1/apps/notes/rollback', {});
  assert.deepEqual(await ada.get('/apps/notes/api/count'), { count: 1 });
  assert.deepEqual(
    await ada.get('/v1/apps/notes/files'),
    await ada.get('/v1/apps/notes/files?version=1'),
  );
  assert.deepEqual(
    (await ada.get('/v1/apps')).map(({ version, granted }) => [version, granted]),
    [[3, []]],
  );
  const removal = await ada.ask('DELETE', '/v1/apps/notes');
  await ada.decide(removal.requests[0]);
  await ada.ended(removal);
  assert.equal(await ada.status('GET', '/apps/notes/api/count'), 404);
  await ada.post('/v1/apps', { app: 'notes' });
  assert.deepEqual(await ada.get('/apps/notes/api/count'), { count: 0 });
});

test('a revocation of an unknown function needs force, and one of a principal counts its runs', async (t) => {
  const ada = await (await served(t)).user('ada', 'admin');
  const revoke = (body) => ada.send('POST', '/v1/revocations', body);
  const { status, body } = await revoke({ function: 'files.wirte' });
  assert.deepEqual([status, body.error?.code], [400, 'INVALID_OPTION']);
  assert.equal((await revoke({ function: 'files.wirte', force: true })).status, 200);
  for (const name of ['files.remove', 'apps', 'kv.*'])
    assert.equal((await revoke({ function: name })).status, 200, name);
  await ada.run(WRITE, 'a');
  assert.equal((await revoke({ principal: 'aba' })).body.runs, 0);
  assert.equal((await revoke({ principal: 'ada' })).body.runs, 1);
});

test('a client that has waited long enough is told which run to ask for', async (t) => {
  const held = [];
  const web = await serve(t, { '/slow': (response) => held.push(response) });
  const ada = await (await served(t, '--http', `${web.url}/`)).user('ada', 'admin');
  const slow = `await (await fetch("${web.url}/slow")).text()`;
  await push(ada, 'notes', {
    'app.json': JSON.stringify({ http: [`${web.url}/`] }),
    'server.js': serverOf(`return new Response(${slow})`),
  });
  const prefer = { prefer: 'wait=1' };
  const [run, page] = await Promise.all([
    ada.send('POST', '/v1/runs', { source: `return ${slow}` }, prefer),
    ada.send('GET', '/apps/notes/api/', undefined, prefer),
  ]);
  for (const { status, body } of [run, page])
    assert.deepEqual([status, body.status], [202, 'running']);
  await until(() => held.length === 2);
  for (const response of held) response.end('late');
  assert.equal((await ada.ended(run.body)).value, 'late');
  await until(async () => (await ada.get(page.headers.location)) === 'late');
});

test('a run that its time limit has stopped goes on when its principal resumes it', async (t) => {
  const web = await serve(t, { '/once': (response) => web.seen.length > 1 && response.end('now') });
  const site = await served(t, '--http', `${web.url}/`, '--limit', 'wall_ms=3000');
  const [ada, bob] = [await site.user('ada', 'runner'), await site.user('bob', 'runner')];
  const { runId, error } = await ada.run(`return (await fetch("${web.url}/once")).text()`);
  assert.deepEqual([error.code, error.resumable], ['TIME_LIMIT', true]);
  assert.equal(await bob.status('POST', `/v1/runs/${runId}/resume`), 403);
  assert.equal((await ada.post(`/v1/runs/${runId}/resume`)).value, 'now');
});

test('a failed delivery to a webhook is listed and dismissed', async (t) => {
  const ada = await (await served(t)).user('ada', 'admin');
  await push(ada, 'mail', {
    'app.json': '{"webhooks": ["new"]}',
    'server.js': serverOf('await kv.set("a", 1)'),
  });
  const [{ path, secret }] = (await ada.get('/v1/apps/mail')).webhooks;
  await new Client(ada.url).send('POST', path, '', sign(secret, 'a', ''));
  const [failure] = await ada.get('/v1/failures');
  assert.deepEqual(await ada.ask('DELETE', `/v1/failures/${failure.id}`), failure);
});

test('a token is exchanged for a cookie, which ends when one signs out', async (t) => {
  const site = await served(t);
  const { token } = await site.user('ada', 'approver', '--scope', 'acme');
  const { headers } = await new Client(site.url).send('POST', '/v1/session', { token });
  assert.match(headers['set-cookie'][0], /; HttpOnly; SameSite=Strict/);
  assert.ok(!headers['set-cookie'][0].includes(token));
  const browser = new Client(site.url, {
    cookie: headers['set-cookie'][0].split(';')[0],
    origin: site.url,
  });
  assert.deepEqual(await browser.get('/v1/session'), {
    name: 'ada',
    roles: ['approver'],
    scope: 'acme',
  });
  await browser.ask('DELETE', '/v1/session');
  assert.equal(await browser.status('GET', '/v1/session'), 401);
});

test('a session keeps its variables and its labels, and a failed script is repaired', async (t) => {
  const site = await served(t, '--kv');
  const [agent, admin] = [await site.user('agent', 'runner'), await site.user('root', 'admin')];
  const session = `chat/${'é'.repeat(61)}`;
  const path = `/v1/sessions/${encodeURIComponent(session)}`;
  const run = (source, more) => agent.run(source, undefined, { session, ...more });
  const problemsOf = async (body) => (await agent.post('/v1/check', body)).problems;

  const write = 'await kv.compareAndSet("a", undefined, 1);';
  const failed = await run(`const rows = [1]; ${write} throw new Error("no", { cause: 7 })`, {
    labels: ['private'],
  });
  assert.deepEqual(
    [failed.error.details, failed.calls[0].result, failed.session.variables],
    [{ cause: 7 }, true, [{ name: 'rows', type: 'number[]', length: 1 }]],
  );
  assert.equal((await agent.get(path)).writes[0].runId, failed.runId);
  assert.deepEqual(await problemsOf({ source: 'rows.length', session }), []);
  assert.equal((await problemsOf({ source: '\nrows.length' }))[0].line, 2);
  assert.equal(
    (await problemsOf({ source: 'await files.read("a")', allow: ['apps.*'] })).length,
    1,
  );
  const { error } = await run('await files.raed("a")', { check: true });
  assert.deepEqual([error.code, error.excerpt], ['TYPE_ERROR', 'await files.raed("a")']);

  assert.equal((await run(write)).error.code, 'ALREADY_DONE');
  const fixed = await run(`${write} return rows`, { onRepeat: 'reuse' });
  assert.deepEqual([fixed.value, fixed.calls[0].reused], [[1], true]);

  await agent.post(`${path}/reset`);
  const after = await run('typeof rows');
  assert.deepEqual([after.value, after.labels], ['undefined', ['private']]);
  assert.equal(await agent.status('DELETE', path), 403);
  assert.equal((await agent.get('/v1/sessions'))[0].name, session);
  await admin.ask('DELETE', `${path}?principal=agent`);
  assert.equal(await agent.status('GET', path), 404);
  for (const more of [{ session: '' }, { session: 'é'.repeat(65) }, { onRepeat: 'reuse' }])
    assert.equal(await agent.status('POST', '/v1/runs', { source: '1', ...more }), 400);
});

test('the tests above have seen each operation succeed', () => {
  assert.deepEqual(
    operations.filter(({ operationId }) => !succeeded.has(operationId)),
    [],
  );
});
