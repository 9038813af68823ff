// On PostgreSQL, a request can commit after another request that has a later place in the list.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';

import { postgres } from '../../bindings/node/test/support.js';
import { serve } from '../../bindings/node/test/web.js';
import { push, root, serverOf, Site, until, WRITE } from './support.js';

/**
 * Makes a request with `ask`, and hides it from every reader, as if its transaction were still
 * open. Returns its id, and a function that makes it appear.
 */
async function uncommitted(site, ask) {
  const sql = async (statement) =>
    (await promisify(execFile)(join(root, '.env/bin/psql'), ['-XqAtc', statement, site.store]))
      .stdout;
  await sql(`
    CREATE FUNCTION hide() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.open = 0; RETURN NEW; END';
    CREATE TRIGGER hide BEFORE INSERT ON runsdk.requests FOR EACH ROW EXECUTE FUNCTION hide()`);
  const { runId } = await ask();
  await sql('DROP FUNCTION hide CASCADE');
  const where = `WHERE run_id = '${runId}'`;
  const id = (await sql(`SELECT id FROM runsdk.requests ${where}`)).trim();
  return { id, commit: () => sql(`UPDATE runsdk.requests SET open = 1 ${where}`) };
}

async function servedOnPostgres(t, ...flags) {
  const site = new Site(t, await postgres(t));
  site.options.env.RUNSDK_WEBHOOK_SECRET = `whsec_${Buffer.alloc(32, 7).toString('base64')}`;
  const start = () => site.serve('--write', 'work', ...flags);
  return { site, start, server: await start() };
}

const requestOf = async (client, path) => (await client.run(WRITE, path)).requests[0].id;

test('the webhook gets a late request once, even from another server', async (t) => {
  const web = await serve(t);
  const { site, start, server } = await servedOnPostgres(t, '--webhook', web.url);
  const ada = await site.user('ada', 'admin');
  const late = await uncommitted(site, () => ada.run(WRITE, 'late'));
  const early = await requestOf(ada, 'early');
  await until(() => web.seen.length === 1);
  await server.stop();
  await late.commit();
  ada.url = (await start()).url;
  await until(() => web.seen.length >= 2);
  const last = await requestOf(ada, 'last');
  await until(() => web.seen.length >= 3);
  assert.deepEqual(
    web.seen.map(({ headers }) => headers['webhook-id']),
    [early, late.id, last],
  );
});

test('a stream gets a late request once, even if it opened after the newer request', async (t) => {
  const { site } = await servedOnPostgres(t);
  const ada = await site.user('ada', 'admin');
  const requestsOf = ({ events }) =>
    events.filter(({ event }) => event === 'request').map(({ id, data }) => [id, data.id]);
  const before = await ada.watch('/v1/events');
  const late = await uncommitted(site, () => ada.run(WRITE, 'late'));
  const early = await requestOf(ada, 'early');
  await until(() => requestsOf(before).length === 1);
  const after = await ada.watch('/v1/events');
  await late.commit();
  await until(() => requestsOf(before).length >= 2 && requestsOf(after).length >= 1);
  const last = await requestOf(ada, 'last');
  await until(() => requestsOf(before).length >= 3 && requestsOf(after).length >= 2);
  const rest = [
    [undefined, late.id],
    [last, last],
  ];
  assert.deepEqual(requestsOf(before), [[early, early], ...rest]);
  assert.deepEqual(requestsOf(after), rest);
  for (const stream of [before, after]) stream.close();
});

test('a late request of an app is as private as any other', async (t) => {
  const { site } = await servedOnPostgres(t);
  const [ada, bob] = await Promise.all(
    ['ada', 'bob'].map((name) => site.user(name, 'runner,approver')),
  );
  await push(ada, 'diary', {
    'server.js': serverOf('await files.write("private", "");'),
    'app.json': '{"functions": ["files.write"]}',
  });
  const countOf = async (client) =>
    (await client.send('GET', '/v1/requests')).headers['x-total-count'];
  const late = await uncommitted(site, () => ada.post('/apps/diary/api/'));
  await requestOf(bob, 'early');
  assert.equal(await countOf(bob), '1');
  await late.commit();
  const decision = { action: 'deny' };
  assert.equal(await bob.status('POST', `/v1/requests/${late.id}/decision`, decision), 404);
  assert.deepEqual([await countOf(bob), await countOf(ada)], ['1', '2']);
});
