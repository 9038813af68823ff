// Requests to one app that change the same data.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { serve } from '../../bindings/node/test/web.js';
import { Client, push, served, serverOf, until } from './support.js';

/** Sends `count` requests from 16 clients, and gives their statuses. */
async function flood(count, send) {
  const statuses = [];
  let sent = 0;
  const client = async () => {
    while (sent < count) statuses.push((await send(sent++)).status);
  };
  await Promise.all(Array.from({ length: 16 }, client));
  return new Set(statuses);
}

test('requests that read and then write', async (t) => {
  const held = [];
  const web = await serve(t, { '/slow': (response) => held.push(response) });
  const flags = ['--http', `${web.url}/`, '--rate', '100000'];
  const site = await served(t, ...flags);
  const ada = await site.user('ada', 'runner,approver');
  await push(ada, 'count', {
    'app.json': JSON.stringify({ http: [`${web.url}/`] }),
    'server.js': serverOf(`const { pathname, searchParams } = new URL(request.url);
      const key = pathname.slice(5);
      const count = (await kv.get(key)) ?? 0;
      if (request.method === "GET") return Response.json(count);
      if (searchParams.has("slow")) await fetch("${web.url}/slow");
      if (searchParams.has("pay")) await fetch("${web.url}/slow", { method: "POST" });
      await kv.set(key, count + 1);
      return Response.json(count + 1);`),
  });

  await t.test('lose no update, also on two servers', async () => {
    const other = new Client((await site.serve(...flags)).url, ada.headers);
    const send = (n) => (n % 2 ? ada : other).send('POST', '/apps/count/api/clicks');
    assert.deepEqual(await flood(120, send), new Set([200]));
    assert.equal(await ada.get('/apps/count/api/clicks'), 120);
  });

  await t.test('a slow one holds up no other, and runs again', async () => {
    const slow = ada.post('/apps/count/api/slow?slow');
    for (const round of [1, 2]) {
      await until(() => held.length === round);
      assert.equal(await ada.post('/apps/count/api/slow'), round);
      held.at(-1).end();
    }
    await until(() => held.length === 3);
    held.splice(0).at(-1).end();
    assert.equal(await slow, 3);
  });

  await t.test('one whose client was told to wait runs again too', async () => {
    const { status, headers } = await ada.send('POST', '/apps/count/api/told?slow', undefined, {
      prefer: 'wait=0',
    });
    assert.equal(status, 202);
    await until(() => held.length === 1);
    assert.equal(await ada.post('/apps/count/api/told'), 1);
    held.pop().end();
    await until(() => held.length === 1);
    assert.equal((await ada.send('GET', headers.location)).status, 202);
    held.pop().end();
    await until(async () => (await ada.get(headers.location)) === 2);
    assert.equal(await ada.get('/apps/count/api/told'), 2);
  });

  await t.test('a page is told if its request failed after a change', async () => {
    await push(ada, 'half', {
      'server.js': serverOf(`await db.exec("CREATE TABLE IF NOT EXISTS rows (n)");
        if (request.method === "POST") await db.run("INSERT INTO rows VALUES (1)");
        throw new Error("broken");`),
    });
    const message = async (method) =>
      (await ada.send(method, '/apps/half/api/', undefined, { 'runsdk-wait': '1' })).body.error
        .message;
    assert.doesNotMatch(await message('GET'), /changes/);
    assert.match(await message('POST'), /broken. The app may have made changes before that/);
  });

  await t.test('a paused one holds up no other, and its set throws after its effect', async () => {
    const { headers } = await ada.send('POST', '/apps/count/api/paid?pay');
    assert.equal(await ada.post('/apps/count/api/paid'), 1);
    await ada.decide((await ada.get('/v1/requests'))[0]);
    await until(() => held.length === 1);
    held[0].end();
    let answer;
    await until(async () => (answer = await ada.send('GET', headers.location)).status !== 202);
    assert.deepEqual([answer.status, answer.body.error.code], [500, 'KV_CONFLICT']);
    assert.deepEqual([await ada.get('/apps/count/api/paid'), held.length], [1, 1]);
  });
});
