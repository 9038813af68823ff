// Erasing the users of a server, and the commands that look after its store.

import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { node, postgres } from '../../bindings/node/test/support.js';
import { Client, push, root, served, serverOf, sign, Site, until, WRITE } from './support.js';

const OWNER = 'runner,approver';
const BUSY = {
  'app.json': JSON.stringify({ webhooks: ['mail'], schedules: { tick: { cron: '0 0 1 1 *' } } }),
  'server.js': serverOf(`await kv.set("count", ((await kv.get("count")) ?? 0) + 1);
    if (request.url.includes("webhooks")) throw new Error("half done");
    return Response.json(await kv.get("count"));`),
};

const erase = (site, ...flags) => site.json('erase', '--by', 'dpo', '--yes', ...flags);

async function deliver(site, { path, secret }) {
  return new Client(site.url).status('POST', path, 'hello', sign(secret, 'one', 'hello'));
}

function frozenSite(t) {
  const site = new Site(t);
  copyFileSync(join(root, 'tests/frozen/server-1.sqlite'), site.store);
  return [site, JSON.parse(readFileSync(join(root, 'tests/frozen/server-1.json'), 'utf8'))];
}

for (const [name, storeFor] of Object.entries({ SQLite: () => undefined, PostgreSQL: postgres })) {
  test(`a running server on ${name} forgets an erased user, and no one else`, async (t) => {
    const site = new Site(t, await storeFor(t));
    await site.serve();
    const users = {};
    for (const user of ['ada', 'bob']) {
      const client = await site.user(user, OWNER, '--scope', 'acme');
      await push(client, 'busy', BUSY);
      const [hook] = (await client.get('/v1/apps/busy')).webhooks;
      assert.equal(await deliver(site, hook), 500);
      assert.equal((await client.get('/v1/apps/busy/logs')).length, 1);
      users[user] = { client, hook };
    }
    const { ada, bob } = users;

    // A token, an app with its id, version, files and firing, a delivery, a failure, a log and a kv key.
    const report = await erase(site, '--scope', 'acme', '--principal', 'ada');
    assert.deepEqual(
      [report.runs, report.items, report.sharedItems, report.unattributed],
      [2, 10, 0, 0],
    );
    assert.equal(await ada.client.status('GET', '/v1/session'), 401);
    assert.equal(await deliver(site, ada.hook), 401);
    const successor = await site.user('ada', OWNER, '--scope', 'acme');
    for (const list of ['apps', 'failures', 'runs'])
      assert.deepEqual(await successor.get(`/v1/${list}`), []);
    assert.equal(await successor.status('GET', '/apps/busy/api/'), 404);

    assert.equal((await erase(site, '--default-scope')).items, 0);
    assert.equal(await bob.client.get('/apps/busy/api/'), 2);
    assert.equal((await bob.client.get('/v1/audit')).ok, true);
    assert.equal((await erase(site, '--scope', 'acme')).items, 11);
    assert.deepEqual(await site.json('app', 'list', '--all'), []);
  });
}

test('the next time of a schedule belongs to the owner of its app', async (t) => {
  const site = await served(t);
  const ada = await site.user('ada', OWNER);
  const schedules = { tick: { cron: '* * * * * *' } };
  await push(ada, 'clock', { ...BUSY, 'app.json': JSON.stringify({ schedules }) });
  await until(async () => (await ada.get('/v1/runs')).length > 2);
  await site.server.stop();
  // A token, an app with its id, version, files and firing, and a kv key.
  assert.equal((await erase(site, '--default-scope', '--principal', 'ada')).items, 7);
});

test('erasing the default scope neither locks an admin out nor lifts a revocation', async (t) => {
  const site = await served(t);
  const [admin, ada] = [await site.user('root', 'admin'), await site.user('ada', OWNER)];
  await site.user('eve', OWNER);
  await site.cli('token', 'revoke', 'eve');
  await erase(site, '--default-scope', '--principal', 'eve');
  await erase(site, '--default-scope');
  assert.deepEqual(
    [await admin.status('GET', '/v1/session'), await ada.status('GET', '/v1/session')],
    [200, 401],
  );

  site.write(
    Object.fromEntries(Object.entries(BUSY).map(([path, text]) => [`busy/${path}`, text])),
  );
  await site.cli('app', 'push', 'busy', '--principal', 'eve', '--yes');
  const { webhooks } = await site.json('app', 'list', 'busy', '--principal', 'eve');
  assert.equal(await deliver(site, webhooks[0]), 403);
  const { stdout } = await site.cli(
    'erase',
    '--default-scope',
    '--principal',
    'root',
    '--by',
    'dpo',
    '--yes',
  );
  assert.match(stdout, /Kept the tokens of root/);
});

test('a blanked receipt is shown to those who may see its run', async (t) => {
  const site = await served(t);
  const [ada, bob] = [await site.user('ada', OWNER), await site.user('bob', OWNER)];
  await push(ada, 'busy', BUSY);
  const [{ runId }] = await ada.get('/v1/runs');
  const shared = await bob.run(WRITE, 'a');
  await site.json('prune', '--receipts-older-than', '0s');
  const receipts = await ada.get(`/v1/runs/${runId}/receipts`);
  assert.deepEqual([...new Set(receipts.map(({ details }) => JSON.stringify(details)))], ['{}']);
  assert.equal(await bob.status('GET', `/v1/runs/${runId}/receipts`), 404);

  const runsOf = async (client, principal) =>
    (await client.get(`/v1/runs?principal=${principal}`)).map((run) => run.runId);
  assert.deepEqual(
    [await runsOf(ada, 'ada'), await runsOf(ada, 'bob'), await runsOf(bob, 'ada')],
    [[runId], [shared.runId], []],
  );
  await erase(site, '--default-scope', '--run', runId);
  assert.equal(await ada.status('GET', `/v1/runs/${runId}/receipts`), 404);
});

test('the command erases an app of version 1 that no server has opened since', async (t) => {
  const [site] = frozenSite(t);
  const report = await erase(site, '--default-scope', '--principal', 'ada');
  assert.deepEqual([report.sharedItems, report.unattributed], [0, 0]);
  assert.deepEqual([await site.json('app', 'list', '--all'), await site.json('runs')], [[], []]);
  assert.equal((await erase(site, '--default-scope')).items, 0);
  assert.equal((await site.json('audit', 'verify')).ok, true);
});

test('a server gives the apps of version 1 their owner, so any runtime can erase them', async (t) => {
  const [site, { app }] = frozenSite(t);
  await site.serve('--write', 'work');
  const report = await site.runtime().erase({ scope: '', principal: 'ada', by: 'dpo' });
  assert.deepEqual([report.sharedItems, report.unattributed], [0, 0]);
  assert.equal(await deliver(site, app.webhooks[0]), 401);
  assert.equal((await erase(site, '--default-scope')).items, 0);
});

test('a store of version 1 verifies as it is, and other commands say how to migrate it', async (t) => {
  const [site] = frozenSite(t);
  const before = readFileSync(site.store);
  const { ok, waiting, head } = await site.json('audit', 'verify');
  assert.deepEqual([ok, waiting], [true, 0]);
  for (const command of ['runs', 'resume --dry-run', 'audit export', 'backup copy.db'])
    assert.match((await site.cli(...command.split(' '))).stderr, /run `runsdk migrate`/, command);
  assert.ok(before.equals(readFileSync(site.store)));
  await site.json('migrate');
  assert.ok((await site.json('runs')).length > 0);
  assert.equal((await site.json('audit', 'verify', '--head', head)).ok, true);
});

test('audit verify signs the receipts that wait if it has the key, and else counts them', async (t) => {
  const site = new Site(t);
  // A runtime signs a moment after a call, so a process that dies in a call leaves its verdict.
  const program = `import { Runtime } from 'runsdk';
    const die = () => process.kill(process.pid, 'SIGKILL');
    const keys = [new Uint8Array(32).fill(1)];
    await new Runtime({ store: process.argv[1], keys, functions: { die } }).run('die()');`;
  const { env } = site.options;
  const verify = async (keys) => {
    site.options.env = { ...env, RUNSDK_KEYS_FILE: keys };
    return site.json('audit', 'verify');
  };
  let keyless;
  await until(async () => {
    await node('--input-type=module', '-e', program, site.store).catch(() => {});
    return (keyless = await verify('')).waiting > 0;
  });
  assert.match((await site.cli('audit', 'verify')).stdout, /Not checked: .*\n.*cannot sign/);
  const { ok, receipts, waiting } = await verify(env.RUNSDK_KEYS_FILE);
  assert.deepEqual([ok, receipts, waiting], [true, keyless.receipts + keyless.waiting, 0]);
});
