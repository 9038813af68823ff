// What must happen once, however many servers share a store.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { postgres } from '../../bindings/node/test/support.js';
import { serve } from '../../bindings/node/test/web.js';
import { assertFits } from './openapi.js';
import { Client, push, serverOf, sign, Site, until, WRITE } from './support.js';

const SECRET = `whsec_${Buffer.alloc(32, 7).toString('base64')}`;
const RECORDER =
  serverOf(`if (request.method === "GET") return Response.json(await Promise.all((await kv.list()).map((key) => kv.get(key))));
  await kv.set(crypto.randomUUID(), new URL(request.url).pathname + " " + await request.text());
  return new Response("taken");`);

for (const [name, storeFor] of Object.entries({ SQLite: () => undefined, PostgreSQL: postgres })) {
  describe(`two servers on ${name}`, () => {
    async function pair(t, ...flags) {
      const site = new Site(t, await storeFor(t));
      site.options.env.RUNSDK_WEBHOOK_SECRET = SECRET;
      const start = () => site.serve('--write', 'work', ...flags);
      const servers = [await start(), await start()];
      return { site, servers, start, ada: await site.user('ada', 'admin') };
    }

    test('announce a request with a signature, until the webhook has taken it', async (t) => {
      let refusals = 1;
      const web = await serve(t, {
        '/hook': (response) => response.writeHead(refusals-- > 0 ? 503 : 204).end(),
      });
      const { ada, servers, start } = await pair(t, '--webhook', `${web.url}/hook?key=1`);
      const first = await ada.run(WRITE, 'a');
      await until(() => web.seen.length === 2);
      await servers[0].stop();
      await start();
      const second = await ada.run(WRITE, 'b');
      await until(() => web.seen.length >= 3);
      assert.deepEqual(
        web.seen.map(({ headers }) => headers['webhook-id']),
        [first, first, second].map(({ requests }) => requests[0].id),
      );
      for (const { headers, body } of web.seen) {
        assert.equal(
          headers['webhook-signature'],
          sign(SECRET, headers['webhook-id'], body, headers['webhook-timestamp'])[
            'webhook-signature'
          ],
        );
        assertFits('Announcement', JSON.parse(body));
      }
    });

    test('run each time of a schedule once', async (t) => {
      const { ada, servers } = await pair(t);
      await push(ada, 'clock', {
        'server.js': RECORDER,
        'app.json': JSON.stringify({
          schedules: { tick: { cron: '* * * * * *', timeZone: 'Asia/Kathmandu' } },
        }),
      });
      const ticks = () => ada.get('/apps/clock/api/');
      await until(async () => (await ticks()).length >= 3);
      await servers[0].stop();
      await until(async () => (await ticks()).length >= 5);
      const all = await ticks();
      assert.equal(new Set(all).size, all.length);
      assert.match(all[0], /^\/schedules\/tick {"time":"[\dT:-]+Z"}$/);
    });

    test('run a signed webhook once, and no other', async (t) => {
      const { ada, servers } = await pair(t);
      await push(ada, 'mail', {
        'server.js': RECORDER,
        'app.json': '{"webhooks": ["new", "sent"]}',
      });
      const [{ path, secret }, other] = (await ada.get('/v1/apps/mail')).webhooks;
      const senders = servers.map(({ url }) => new Client(url));
      const post = (headers, i = 0) => senders[i % 2].send('POST', path, 'hello', headers);
      for (const headers of [
        {},
        sign(other.secret, 'a', 'hello'),
        sign(secret, 'a', 'other'),
        sign(secret, 'a', 'hello', 1_700_000_000),
      ]) {
        assert.equal((await post(headers)).status, 401);
      }
      const answers = await Promise.all(
        [0, 1, 2, 3, 4, 5].map((i) => post(sign(secret, 'a', 'hello'), i)),
      );
      assert.deepEqual(
        answers.filter(({ status }) => status !== 200 && status !== 202),
        [],
      );
      assert.equal((await post(sign(secret, 'a', 'hello'))).body, 'taken');
      assert.deepEqual(await ada.get('/apps/mail/api/'), ['/webhooks/new hello']);
    });
  });
}

test('a schedule goes by its time zone', async (t) => {
  const site = new Site(t);
  await site.serve();
  const ada = await site.user('ada', 'admin');
  // The hours of Kathmandu, now and next, are none of those of UTC.
  const hour = new Date(Date.now() + 5.75 * 3_600_000).getUTCHours();
  const cron = `* * ${hour},${(hour + 1) % 24} * * *`;
  await push(ada, 'clock', {
    'server.js': RECORDER,
    'app.json': JSON.stringify({
      schedules: { there: { cron, timeZone: 'Asia/Kathmandu' }, utc: { cron } },
    }),
  });
  await until(async () => (await ada.get('/apps/clock/api/')).length >= 2);
  for (const tick of await ada.get('/apps/clock/api/')) assert.match(tick, /^\/schedules\/there /);
});
