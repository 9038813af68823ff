// What the users of one scope can learn of each other's apps.

import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { hostFunction } from 'runsdk';

import { Client, push, root, served, serverOf, sign, Site, until, WRITE } from './support.js';

const OWNER = 'runner,approver';
const DIARY = {
  'app.json': '{"functions": ["files.write"]}',
  'server.js': serverOf('await files.write(await request.text(), ""); return new Response("");'),
};
const idsOf = (list) => list.map((one) => one.id ?? one.runId);

async function assertRunIsHidden(client, runId) {
  assert.ok(!idsOf(await client.get('/v1/runs')).includes(runId));
  for (const part of ['', '/details', '/receipts'])
    assert.equal(await client.status('GET', `/v1/runs/${runId}${part}`), 404, part);
  assert.equal((await client.watch(`/v1/runs/${runId}/events`)).status, 404);
  for (const verb of ['cancel', 'resume'])
    assert.ok([403, 404].includes(await client.status('POST', `/v1/runs/${runId}/${verb}`)));
}

async function assertWaiting(client, ids) {
  for (const query of ['', '?brief=true']) {
    const { body, headers } = await client.send('GET', `/v1/requests${query}`);
    assert.deepEqual([idsOf(body), headers['x-total-count']], [ids, String(ids.length)]);
  }
}

test('the runs, requests and grants of an app are for its owner and the admins', async (t) => {
  const site = await served(t);
  const [ada, admin] = [await site.user('ada', OWNER), await site.user('root', 'admin')];
  const others = [await site.user('bob', OWNER), await site.user('ada', OWNER, '--scope', 'acme')];
  const [bob] = others;
  const auditor = await site.user('vic', 'viewer', '--all-scopes');
  const stream = await bob.watch('/v1/events');
  await push(ada, 'diary', DIARY);
  for (const per of ['principal', 'run']) {
    await push(ada, 'diary', {
      'server.js': serverOf(`await files.write("private-${per}", ""); await files.write("b", "");`),
    });
    const { runId } = await ada.post('/apps/diary/api/');
    const requestsOfRun = async () => (await ada.get(`/v1/runs/${runId}`)).requests ?? [];
    await ada.decide((await requestsOfRun())[0], 'approve', {
      grant: { maxCalls: 5, expiresInMs: 600_000, per },
    });
    await until(async () => (await requestsOfRun()).length === 1);
  }
  await ada.ask('DELETE', '/v1/apps/diary');
  const [runs, requests, grants] = await Promise.all(
    ['runs', 'requests', 'grants'].map((list) => ada.get(`/v1/${list}`)),
  );
  assert.deepEqual([runs.length, requests.length, grants.length], [6, 3, 2]);
  assert.deepEqual(idsOf(await admin.get('/v1/runs')), idsOf(runs));
  assert.deepEqual(await admin.get('/v1/grants'), grants);
  await assertWaiting(admin, idsOf(requests));

  for (const other of [...others, auditor]) {
    for (const { runId } of runs) await assertRunIsHidden(other, runId);
    await assertWaiting(other, []);
    assert.deepEqual(await other.get(`/v1/requests?runId=${requests[0].runId}`), []);
    assert.deepEqual(await other.get('/v1/grants'), []);
  }
  for (const { id } of grants) assert.equal(await bob.status('DELETE', `/v1/grants/${id}`), 404);
  const open = await ada.run(WRITE, 'open');
  const [{ id: openId }] = open.requests;
  for (const { id } of requests) {
    for (const action of ['approve', 'deny']) {
      assert.equal(await bob.status('POST', `/v1/requests/${id}/decision`, { action }), 404);
      const decisions = [openId, id].map((requestId) => ({ requestId, action }));
      assert.equal(await bob.status('POST', '/v1/decisions', { decisions }), 404);
    }
  }
  await assertWaiting(ada, [...idsOf(requests), openId]);
  await assertWaiting(bob, [openId]);
  await until(() => stream.events.length >= 3);
  assert.deepEqual(
    stream.events.map(({ id, data }) => id ?? data.requests),
    [0, openId, 1],
  );
  stream.close();
  const replayed = await bob.watch('/v1/events', { 'last-event-id': 'req_0' });
  await until(() => replayed.events.length >= 2);
  assert.equal(replayed.events[1].id, openId);
  replayed.close();

  await bob.decide(open.requests[0]);
  await admin.decide(requests[2]);
  await ada.ended(requests[2]);
  assert.deepEqual(await bob.get('/v1/grants'), []);
});

test('pages are full, however many private runs and requests lie between', async (t) => {
  const site = await served(t);
  const [ada, bob] = [await site.user('ada', OWNER), await site.user('bob', OWNER)];
  await push(ada, 'diary', DIARY);
  const open = [];
  for (const name of ['a', 'b', 'c']) {
    open.push(await bob.run(WRITE, name));
    for (let i = 0; i < 3; i++) await ada.post('/apps/diary/api/', name);
  }
  const [runs, requests] = [idsOf(open).reverse(), open.map((one) => one.requests[0].id)];
  for (const [list, ids] of Object.entries({ runs, requests })) {
    assert.deepEqual(idsOf(await bob.get(`/v1/${list}?limit=2`)), ids.slice(0, 2));
    assert.deepEqual(idsOf(await bob.get(`/v1/${list}?limit=2&after=${ids[1]}`)), ids.slice(2));
  }
});

test('a run that has the code of an app is private, wherever it was started', async (t) => {
  const site = await served(t);
  const [ada, bob] = [await site.user('ada', OWNER), await site.user('bob', OWNER)];
  const made = await site.json('app', 'new', 'notes', '--principal', 'ada');
  site.write({ 'read.js': 'return apps.read({ app: "notes" })' });
  const runs = [
    made,
    await site.json('run', 'read.js', '--apps', '--principal', 'ada'),
    await ada.run('const { read } = apps; return read({ app: "notes" })'),
    await ada.run('await apps.push({ app: "notes", files: { "server.js": "mine" }'),
  ];
  for (const { runId } of runs) {
    await ada.get(`/v1/runs/${runId}/details`);
    await assertRunIsHidden(bob, runId);
  }

  const late = await ada.run(
    'await files.write("a", ""); console.log(await apps[input]({ app: "notes" }))',
    'read',
  );
  assert.deepEqual(idsOf(await bob.get('/v1/runs')), [late.runId]);
  const stream = await bob.watch(`/v1/runs/${late.runId}/events`);
  await bob.decide(late.requests[0]);
  await stream.closed;
  assert.match((await ada.ended(late)).logs[0].text, /server\.js/);
  assert.doesNotMatch(JSON.stringify(stream.events), /server\.js|notes/);
  await assertRunIsHidden(bob, late.runId);

  const remove = hostFunction({ approval: true, run: () => 1 });
  const shop = site.runtime({ functions: { apps: { remove } } });
  const foreign = await shop.run('await apps.remove()', { principal: 'ada' });
  await bob.decide(foreign.requests[0]);
  await bob.get(`/v1/runs/${foreign.runId}/details`);
});

test('whoever a policy names sees and decides the request, and nothing else', async (t) => {
  const site = new Site(t);
  site.write({
    'policy.toml': `default = "allow"
      [roles]
      legal = "law-*"
      [[rule]]
      verdict = "ask"
      function = "files.write"
      approvers = { roles = "legal", count = 2 }
      [[rule]]
      verdict = "deny"
      function = ["apps.remove", "kv.delete"]`,
  });
  await site.serve('--write', 'work', '--policy', 'policy.toml');
  const [ada, bob] = [await site.user('ada', OWNER), await site.user('bob', OWNER)];
  const named = [await site.user('law-1', 'approver'), await site.user('lee', 'approver,legal')];
  await push(ada, 'diary', DIARY);
  const paused = await ada.post('/apps/diary/api/', 'a');
  const [request] = await ada.get('/v1/requests');
  await assertWaiting(bob, []);
  for (const approver of named) {
    await assertWaiting(approver, [request.id]);
    assert.deepEqual(idsOf(await approver.get(`/v1/requests?runId=${paused.runId}`)), [request.id]);
    await assertRunIsHidden(approver, paused.runId);
    await approver.decide(request);
  }
  assert.equal((await ada.ended(paused)).status, 'completed');
});

test('an app that may call everything cannot call the functions of apps', async (t) => {
  const ada = await (await served(t)).user('ada', OWNER);
  await push(ada, 'greedy', {
    'app.json': '{"functions": ["*"]}',
    'server.js': serverOf(
      'return Response.json(await globalThis["ap" + "ps"].read({ app: "greedy" }))',
    ),
  });
  const { status, body } = await ada.send('GET', '/apps/greedy/api/');
  assert.deepEqual([status, body.error.code], [500, 'POLICY_DENIED']);
});

test('the runs of apps that version 1 stored are private too', async (t) => {
  const { runId } = JSON.parse(readFileSync(join(root, 'tests/frozen/server-1.json'), 'utf8'));
  const site = new Site(t);
  copyFileSync(join(root, 'tests/frozen/server-1.sqlite'), site.store);
  await site.serve('--write', 'work');
  const [ada, bob] = [await site.user('ada', OWNER), await site.user('bob', OWNER)];
  await assertRunIsHidden(bob, runId);
  assert.deepEqual(await bob.get('/v1/runs'), []);
  await assertWaiting(bob, []);
  assert.equal((await ada.get('/v1/requests'))[0].runId, runId);
});

test('a revocation that names no scope tells no scope whom it is about, or why', async (t) => {
  const site = await served(t);
  const admin = await site.user('root', 'admin');
  const tenant = await site.user('tina', 'admin', '--scope', 'acme');
  const stop = await admin.post('/v1/revocations', { principal: 'mallory', reason: 'fraud' });
  await admin.post('/v1/revocations', { function: 'files.write', reason: 'fraud' });
  const { runId } = await tenant.run(WRITE, 'a');
  const seen = [
    await tenant.get('/v1/revocations'),
    await tenant.get(`/v1/runs/${runId}/details`),
    await tenant.get(`/v1/runs/${runId}/receipts`),
    (await tenant.send('DELETE', `/v1/revocations/${stop.id}`)).body,
  ];
  assert.equal(seen[0].length, 2);
  assert.doesNotMatch(JSON.stringify(seen), /mallory|fraud|root/);
  assert.equal((await admin.get('/v1/revocations'))[0].reason, 'fraud');
});

test("a grant for an owner's other runs approves no request of their app", async (t) => {
  const site = await served(t);
  const [ada, bob] = [await site.user('ada', OWNER), await site.user('bob', OWNER)];
  await push(ada, 'diary', DIARY);
  await ada.post('/apps/diary/api/', 'a');
  const waiting = idsOf(await ada.get('/v1/requests'));
  await bob.decide((await ada.run(WRITE, 'b')).requests[0], 'approve', {
    grant: { args: {}, maxCalls: 5, expiresInMs: 600_000, per: 'principal' },
  });
  await assertWaiting(ada, waiting);
});

test('a list of runs behind thousands of private ones takes several tries, and misses none', async (t) => {
  const site = await served(t);
  const [ada, bob] = [await site.user('ada', OWNER), await site.user('bob', OWNER)];
  const [old, agent] = ['runsdk-old', 'runsdk-mcp'].map((application) =>
    site.runtime({ application }),
  );
  const hide = async (runtime, count) => {
    for (let i = 0; i < count; i += 20)
      await Promise.all(
        Array.from({ length: 20 }, () => runtime.run('// apps.list()', { principal: 'ada' })),
      );
  };
  const open = [];
  const show = async () => open.unshift((await bob.run('return 1')).runId);
  const assertPages = async (query) => {
    const ids = [];
    for (let page = [0, 0]; page.length === 2; ids.push(...page))
      page = idsOf(await bob.get(`/v1/runs?limit=2&after=${ids.at(-1) ?? ''}${query}`));
    assert.deepEqual(ids, open);
  };
  await show();
  await hide(old, 120);
  await hide(agent, 60);
  await show();
  await hide(agent, 2020);
  await show();

  const { status, headers } = await bob.send('GET', '/v1/runs');
  assert.deepEqual([status, headers['retry-after']], [503, '1']);
  assert.deepEqual(idsOf(await bob.get('/v1/runs')), open);
  assert.equal((await ada.get('/v1/runs?limit=1000')).length, 1000);
  for (const change of [
    () => hide(agent, 60),
    show,
    () => hide(agent, 20),
    () => old.prune({ olderThanMs: 0, application: 'runsdk-old' }),
    () => old.prune({ olderThanMs: 0, application: 'runsdk-mcp' }),
  ]) {
    await change();
    for (const query of ['', '&state=completed', '']) await assertPages(query);
  }
});

test('counts and decisions keep up with requests that come and go, here or elsewhere', async (t) => {
  const site = await served(t);
  const [ada, bob] = [await site.user('ada', OWNER), await site.user('bob', OWNER)];
  const elsewhere = site.runtime();
  await push(ada, 'diary', DIARY);
  const [open, hidden] = [[], []];
  const steps = [
    async () => open.push((await bob.run(WRITE, 'a')).requests[0]),
    async () => {
      const { runId } = await ada.post('/apps/diary/api/', 'a');
      hidden.push(...(await ada.get(`/v1/requests?runId=${runId}`)));
    },
    () => open.length && bob.decide(open.pop(), 'deny'),
    () => hidden.length && ada.decide(hidden.shift(), 'deny'),
    () => open.length && elsewhere.cancel(open.shift().runId),
    () => hidden.length && elsewhere.cancel(hidden.pop().runId),
  ];
  let seed = 7;
  const random = (bound) => (seed = (seed * 48271) % 2147483647) % bound;
  for (let i = 0; i < 120; i++) {
    await steps[random(8) % steps.length]();
    for (const { id } of hidden.slice(-2))
      assert.equal(
        await bob.status('POST', `/v1/requests/${id}/decision`, { action: 'deny' }),
        404,
      );
    if (random(2)) await assertWaiting(bob, idsOf(open));
  }
});

test('once a session has used the apps functions, its later runs are private too', async (t) => {
  const site = await served(t);
  const [ada, bob] = [await site.user('ada', OWNER), await site.user('bob', OWNER)];
  await ada.post('/v1/apps', { app: 'notes' });
  const read = 'const code = await apps.read({ app: "notes" });';
  const inApi = (source) => ada.run(source, undefined, { session: 'chat' });
  const inCli = (source) => {
    site.write({ 'a.js': source });
    const flags = ['--apps', '--write', 'work', '--principal', 'ada', '--session', 'chat'];
    return site.json('run', 'a.js', ...flags);
  };
  for (const [run, approve] of [
    [inApi, (request) => ada.decide(request)],
    [inCli, ({ id }) => site.cli('approve', id)],
  ]) {
    const before = await run('const n = 1');
    const paused = await run(`await files.write("a", ""); ${read}`);
    await approve(paused.requests[0]);
    await ada.ended(paused);
    const later = await run('code');
    assert.ok(later.value['server.js']);
    await assertRunIsHidden(bob, later.runId);
    assert.equal((await bob.get(`/v1/runs/${before.runId}`)).session.script, 1);
  }
  assert.equal((await ada.run(read)).labels, undefined);
});

test('a script that fails before it calls an apps function makes its session private', async (t) => {
  const site = await served(t);
  const [ada, bob] = [await site.user('ada', OWNER), await site.user('bob', OWNER)];
  const inCli = (source) => {
    site.write({ 'a.js': source });
    return site.json('run', 'a.js', '--apps', '--principal', 'ada', '--session', 'chat');
  };
  for (const run of [(source) => ada.run(source, undefined, { session: 'chat' }), inCli]) {
    await run('const code = "mine"; try { await apps.push({ bad: 1 }) } catch {}');
    const later = await run('code');
    assert.equal(later.value, 'mine');
    await assertRunIsHidden(bob, later.runId);
  }
});

test('the sender of a webhook does not get the details of an error', async (t) => {
  const site = await served(t);
  const ada = await site.user('ada', OWNER);
  await push(ada, 'mail', {
    'app.json': '{"webhooks": ["new"]}',
    'server.js': serverOf('await kv.set("a", 1); throw new Error("no", { cause: "private" });'),
  });
  const [{ path, secret }] = (await ada.get('/v1/apps/mail')).webhooks;
  for (const attempt of ['first', 'retry']) {
    const { body } = await new Client(site.url).send('POST', path, '', sign(secret, 'a', ''));
    assert.deepEqual([body.error.code, body.error.details], ['SCRIPT_ERROR', undefined], attempt);
    assert.deepEqual((await ada.get(`/v1/runs/${body.runId}`)).error.details, { cause: 'private' });
  }
});
