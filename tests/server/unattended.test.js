// Webhooks and schedules, which run while their owner is away.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { serve } from '../../bindings/node/test/web.js';
import { Client, push, served, serverOf, sign, Site, until } from './support.js';

const OWNER = 'runner,approver';

/** Gives what posts a delivery to the first webhook of the app. */
function senderTo(site, { webhooks: [{ path, secret }] }) {
  return (id, body = '') => new Client(site.url).send('POST', path, body, sign(secret, id, body));
}

async function mailbox(site, code, manifest) {
  const ada = await site.user('ada', OWNER);
  await push(ada, 'mail', {
    'app.json': JSON.stringify({ webhooks: ['new'], ...manifest }),
    'server.js': serverOf(`if (request.method === "GET") return Response.json(await kv.list());
      const save = () => kv.set(crypto.randomUUID(), 1);
      ${code}`),
  });
  const send = senderTo(site, await ada.get('/v1/apps/mail'));
  return { ada, send, saved: async () => (await ada.get('/apps/mail/api/')).length };
}

test('a delivery that failed without any effect runs again, until it is taken once', async (t) => {
  const answers = ['throw', '503', 'none', '429'];
  const web = await serve(t, { '/next': (response) => response.end(answers.shift() ?? 'ok') });
  const site = await served(t, '--http', `${web.url}/`);
  const { ada, send, saved } = await mailbox(
    site,
    `const next = await (await fetch("${web.url}/next")).text();
    if (next === "throw") await kv.set("refused", undefined);
    if (next === "none") return;
    if (next !== "ok") return new Response("", { status: Number(next) });
    await save();
    return new Response("taken");`,
    { http: [`${web.url}/`] },
  );
  for (const status of [500, 503, 500, 429]) assert.equal((await send('a')).status, status);
  const retries = await Promise.all([0, 1, 2, 3, 4, 5].map(() => send('a')));
  for (const { body } of [...retries, await send('a')]) assert.equal(body, 'taken');
  assert.deepEqual([await saved(), web.seen.length], [1, 5]);
  assert.deepEqual(await ada.get('/v1/failures'), []);
});

test('a delivery that failed after a write is not repeated, and its owner is shown it', async (t) => {
  const site = await served(t);
  const { ada, send, saved } = await mailbox(
    site,
    `await save();
    if (await request.text()) throw new Error("half done");
    return new Response("", { status: 502 });`,
  );
  for (let i = 0; i < 2; i++) {
    assert.equal((await send('a', 'throw')).status, 500);
    assert.equal((await send('b')).status, 502);
  }
  assert.equal(await saved(), 2);
  const failures = await ada.get('/v1/failures');
  assert.deepEqual(
    failures.map(({ app, webhook, webhookId, writes }) => [app, webhook, webhookId, writes]),
    ['b', 'a'].map((id) => ['mail', 'new', id, ['kv.set']]),
  );
  assert.match(failures[1].message, /half done/);
  assert.deepEqual((await ada.get('/v1/apps/mail')).failures, failures);
  assert.match(
    (await site.cli('app', 'list', 'mail', '--principal', 'ada')).stdout,
    /The delivery b to new failed in run_\w+: the app answered with 502/,
  );

  const bob = await site.user('bob', OWNER);
  assert.deepEqual(await bob.get('/v1/failures'), []);
  assert.equal(await bob.status('DELETE', `/v1/failures/${failures[0].id}`), 404);
  await ada.ask('DELETE', `/v1/failures/${failures[0].id}`);
  await send('b');
  assert.deepEqual(await ada.get('/v1/failures'), [failures[1]]);
});

test('a delivery that failed after a write is finished by a retry, with the repaired app', async (t) => {
  const count = `await kv.set("count", ((await kv.get("count")) ?? 0) + 1);
    await kv.set(Date.now() + crypto.randomUUID(), 1);`;
  const site = await served(t);
  const { ada, send, saved } = await mailbox(site, `${count} throw new Error("half done");`);
  assert.equal((await send('a')).status, 500);
  assert.equal((await ada.get('/v1/failures')).length, 1);
  await mailbox(site, `${count} await save(); return Response.json(await kv.get("count"));`);
  for (const { body } of await Promise.all([send('a'), send('a'), send('a')]))
    assert.equal(body, 1);
  assert.deepEqual([await saved(), await ada.get('/v1/failures')], [3, []]);
});

test('a delivery whose write is in doubt is not run again', async (t) => {
  const web = await serve(t, { '/hangs': () => {} });
  const site = new Site(t);
  site.write({ 'runsdk.toml': `[http]\nendpoints = [{ url = "${web.url}/", writes = "allow" }]` });
  await site.serve('--config', 'runsdk.toml', '--limit', 'wall_ms=3000');
  const { ada, send } = await mailbox(
    site,
    `await fetch("${web.url}/hangs", { method: "POST" });`,
    {
      http: [`${web.url}/`],
    },
  );
  const answers = [await send('a'), await send('a'), await send('a')];
  for (const { status, body } of answers)
    assert.deepEqual([status, body.runId], [500, answers[0].body.runId]);
  assert.deepEqual([web.seen.length, (await ada.get('/v1/failures')).length], [1, 1]);
});

test('a delivery that fails after its sender was told 202 is shown, and can be sent again', async (t) => {
  const { ada, send } = await mailbox(await served(t), 'await files.write("a", "");', {
    functions: ['files.write'],
  });
  const first = await send('a');
  assert.deepEqual([first.status, (await send('a')).body.runId], [202, first.body.runId]);
  await ada.decide((await ada.get('/v1/requests'))[0], 'deny');
  await until(async () => (await ada.get('/v1/failures')).length === 1);
  assert.notEqual((await send('a')).body.runId, first.body.runId);
  assert.deepEqual(await ada.get('/v1/failures'), []);
});

test('a delivery that a time limit stops is a 500, and runs again without its write', async (t) => {
  const web = await serve(t, { '/hangs': () => {} });
  const site = await served(t, '--http', `${web.url}/`, '--limit', 'wall_ms=3000');
  const { ada, send, saved } = await mailbox(
    site,
    `if (await request.text()) await save();
    await fetch("${web.url}/hangs");`,
    { http: [`${web.url}/`] },
  );
  const both = () => Promise.all([send('a'), send('b', 'write')]);
  const [first, second] = [await both(), await both()];
  for (const { status, body } of [...first, ...second])
    assert.deepEqual([status, body.error.code], [500, 'TIME_LIMIT']);
  assert.notEqual(second[0].body.runId, first[0].body.runId);
  assert.notEqual(second[1].body.runId, first[1].body.runId);
  assert.ok(!(await ada.get(`/v1/runs/${first[0].body.runId}`)).error.resumable);
  assert.deepEqual(
    [await saved(), (await ada.get('/v1/failures')).map(({ webhookId }) => webhookId)],
    [1, ['b']],
  );
});

test('schedules and webhooks stop while the access of their owner is revoked', async (t) => {
  const site = await served(t, '--trust-proxy', '127.0.0.1');
  const admin = await site.user('root', 'admin');
  site.write({
    'clock/app.json': '{"webhooks": ["new"], "schedules": {"tick": {"cron": "* * * * * *"}}}',
    'clock/server.js': serverOf('await kv.set("a", 1); return new Response("")'),
  });
  const senders = {};
  for (const name of ['ada', 'local', 'proxied']) {
    await site.json('app', 'push', 'clock', '--yes', '--principal', name);
    senders[name] = senderTo(site, await site.json('app', 'list', 'clock', '--principal', name));
  }
  let deliveries = 0;
  const statusOf = async (name) => (await senders[name](String(deliveries++))).status;
  const tokenOf = (name) => site.json('token', 'create', name, '--role', 'runner');
  const proxy = new Client(site.url, { 'x-forwarded-user': 'proxied', 'x-forwarded-roles': OWNER });
  await proxy.get('/v1/apps');
  const [old, rotated, agent] = [
    await tokenOf('ada'),
    await tokenOf('ada'),
    await tokenOf('proxied'),
  ];
  for (const { id } of [old, agent]) await site.json('token', 'revoke', id);
  for (const name of Object.keys(senders)) assert.equal(await statusOf(name), 200, name);

  assert.match(
    (await site.cli('token', 'revoke', rotated.id)).stdout,
    /webhooks of ada are stopped/,
  );
  assert.equal(await statusOf('ada'), 403);
  const since = new Date(Date.now() + 1000).toISOString();
  const ticked = [];
  const seen = new Set();
  const look = async () => {
    for (const { runId } of await admin.get('/v1/runs?limit=10')) {
      if (seen.has(runId)) continue;
      seen.add(runId);
      const { principal, input } = await admin.get(`/v1/runs/${runId}/details`);
      if (input.url?.endsWith('/tick') && JSON.parse(input.body).time > since)
        ticked.push(principal);
    }
    return ticked;
  };
  await until(async () => (await look()).filter((name) => name === 'local').length >= 2);
  assert.deepEqual(new Set(ticked), new Set(['local', 'proxied']));
  await tokenOf('ada');
  assert.equal(await statusOf('ada'), 200);
  await until(async () => (await look()).includes('ada'));

  for (const name of Object.keys(senders)) {
    await site.json('token', 'revoke', name);
    assert.equal(await statusOf(name), 403, name);
  }
  await proxy.get('/v1/apps');
  assert.equal(await statusOf('proxied'), 200);
  const stop = await admin.post('/v1/revocations', { principal: 'proxied' });
  assert.equal(await statusOf('proxied'), 403);
  await admin.ask('DELETE', `/v1/revocations/${stop.id}`);
  assert.equal(await statusOf('proxied'), 200);
  assert.match(
    (await site.cli('token', 'revoke', 'nobody')).stderr,
    /no token has that id or name/,
  );
});

test('a paused run of an app does not go on for an owner who has been revoked', async (t) => {
  const site = await served(t);
  const { send } = await mailbox(site, 'await files.write("a", "");', {
    functions: ['files.write'],
  });
  const admin = await site.user('root', 'admin');
  const { body } = await send('a');
  await site.json('token', 'revoke', 'ada');
  await admin.decide((await admin.get('/v1/requests'))[0]);
  assert.equal((await admin.ended(body)).error?.code, 'CANCELLED');
});
