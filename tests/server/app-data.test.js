// An app's database and its uploaded files, through a real server.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { cli } from '../../bindings/node/test/mcp/support.js';
import { Client, push, serverOf, Site, until } from './support.js';

const SERVER = serverOf(`
  await db.exec(\`
    CREATE TABLE IF NOT EXISTS clicks (count INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS entries (id TEXT PRIMARY KEY, pad BLOB);
    CREATE TABLE IF NOT EXISTS photos (id TEXT PRIMARY KEY, bytes BLOB)\`);
  const [, , route, id] = new URL(request.url).pathname.split('/');
  const upload = async () =>
    request.method === 'PUT' ? request.blob() : (await request.formData()).get('photo');
  switch (route + (request.method === 'GET' ? '' : '!')) {
    case 'clicks':
      return Response.json(await db.query('SELECT count FROM clicks'));
    case 'clicks!': {
      const row = await db.get('SELECT count FROM clicks');
      if (id) await sleep(Number(id));
      const count = (row?.count ?? 0) + 1;
      await db.run(row ? 'UPDATE clicks SET count = ?' : 'INSERT INTO clicks VALUES (?)', [count]);
      return Response.json(count);
    }
    case 'entries':
      return Response.json({
        ids: (await db.query('SELECT id FROM entries')).map((row) => row.id),
        ...(await db.get('PRAGMA integrity_check')),
      });
    case 'entries!':
      await db.run('INSERT INTO entries VALUES (?, randomblob(20000))', [id]);
      return Response.json(id);
    case 'kv':
      return new Response(await kv.get(id));
    case 'kv!':
      await kv.set(id, await upload());
      return Response.json(id);
    case 'blob':
      return new Response((await db.get('SELECT bytes FROM photos WHERE id = ?', [id])).bytes);
    case 'blob!':
      await db.run('INSERT INTO photos VALUES (?, ?)', [id, await upload()]);
      return Response.json(id);
  }`);

test('the data of an app', async (t) => {
  const site = new Site(t);
  site.isProxied = false;
  const start = () => site.serve('--rate', '100000');
  let server = await start();
  const ada = await site.user('ada', 'runner,approver');
  await push(ada, 'books', { 'server.js': SERVER });
  const api = '/apps/books/api';

  await t.test('a SELECT and then an UPDATE lose no click, also on two servers', async () => {
    const second = await start();
    const clients = [ada, new Client(second.url, ada.headers)];
    const counts = [];
    const click = async (_, i) => {
      for (let n = 0; n < 5; n++) counts.push(await clients[i % 2].post(`${api}/clicks`));
    };
    await Promise.all(Array.from({ length: 8 }, click));
    assert.equal(new Set(counts).size, 40);
    assert.deepEqual(await ada.get(`${api}/clicks`), [{ count: 40 }]);
    // These take so long that they are stored before they write.
    await Promise.all(clients.map((client) => client.post(`${api}/clicks/400`)));
    assert.deepEqual(await ada.get(`${api}/clicks`), [{ count: 42 }]);
    await second.stop();
    site.url = server.url;
  });

  await t.test('a request that only makes sure of its tables and reads is not stored', async () => {
    const before = await ada.get('/v1/runs?limit=1');
    await ada.get(`${api}/clicks`);
    assert.deepEqual(await ada.get('/v1/runs?limit=1'), before);
  });

  await t.test('each app and each owner has a database of its own', async () => {
    const bob = await site.user('bob', 'runner,approver');
    await push(bob, 'books', { 'server.js': SERVER });
    await push(ada, 'other', { 'server.js': SERVER });
    assert.deepEqual(await bob.get(`${api}/clicks`), []);
    assert.deepEqual(await ada.get('/apps/other/api/clicks'), []);
  });

  await t.test('parameters that are given one by one draw no warning', async () => {
    const files = {
      'server.js': serverOf(`return Response.json(await db.get('SELECT ? + ? AS sum', 1, 2));`),
    };
    assert.deepEqual((await push(ada, 'sums', files)).warnings, []);
    assert.deepEqual(await ada.get('/apps/sums/api/sum'), { sum: 3 });
  });

  await t.test('a server that is killed keeps each write that it answered', async () => {
    const answered = [];
    const write = async (_, i) => {
      for (let n = 0; ; n++) answered.push(await ada.post(`${api}/entries/${i}-${n}`));
    };
    const writers = Promise.allSettled(Array.from({ length: 4 }, write));
    await until(() => answered.length >= 20);
    await server.stop('SIGKILL');
    await writers;
    server = await start();
    ada.url = server.url;
    const { ids, integrity_check: integrity } = await ada.get(`${api}/entries`);
    assert.equal(integrity, 'ok');
    assert.deepEqual(
      answered.filter((id) => !ids.includes(id)),
      [],
    );
  });

  await t.test('a file of 10 MiB is kept and served back, from kv or a BLOB', async () => {
    const send = (path, init) => fetch(ada.url + api + path, { headers: ada.headers, ...init });
    // The second is valid text, which would grow sixfold as JSON.
    for (const [path, bytes, method] of [
      ['/kv/a', randomBytes(10 << 20), 'POST'],
      ['/kv/b', Buffer.alloc(3 << 20), 'PUT'],
      ['/blob/a', randomBytes(10 << 20), 'POST'],
    ]) {
      const file = new File([bytes], 'receipt.jpg', { type: 'image/jpeg' });
      const form = new FormData();
      form.append('photo', file);
      const saved = await send(path, { method, body: method === 'PUT' ? file : form });
      assert.equal(saved.status, 200, await saved.text());
      const served = await send(path);
      if (path.startsWith('/kv')) assert.equal(served.headers.get('content-type'), 'image/jpeg');
      assert.ok(bytes.equals(Buffer.from(await served.arrayBuffer())), path);
    }
  });
});

test('a process of SQLite that has been taken over is held to its protocol', async (t) => {
  const site = new Site(t);
  const number = (value) => Buffer.from(Uint32Array.of(value).buffer);
  const message = (kind, ...parts) =>
    Buffer.concat([Buffer.of(kind), number(Buffer.concat(parts).length), ...parts]);
  const [ready, results] = [message(1), message(7, Buffer.of(2, 0, 0))];
  const writing = (page) => message(6, number(page), Buffer.alloc(8192, 1));
  site.write({
    'runsdk.toml': '[database]',
    'main.js': 'return db.query(input)',
    'runsdk-database': `#!/bin/sh\ncat '${site.folder}/said' >&3\nexec cat <&3\n`,
  });
  chmodSync(join(site.folder, 'runsdk-database'), 0o700);
  site.options.env.RUNSDK_WORKER = join(site.folder, 'runsdk-worker');
  symlinkSync(join(cli, '../../libexec/runsdk/runsdk-worker'), site.options.env.RUNSDK_WORKER);
  for (const [sql, said, expected] of [
    ['SELECT 1', [results], /^completed$/],
    ['SELECT 1', [writing(0), results], /broke its protocol/],
    ['DELETE FROM t', [writing(2 ** 31), results], /has room for/],
    ['SELECT 1', [Buffer.of(7), number(2 ** 31)], /broke its protocol/],
    ['SELECT 1', [message(7, Buffer.of(0), number(5))], /broke its protocol/],
  ]) {
    site.write({ said: Buffer.concat([ready, ...said]) });
    const flags = ['--config', 'runsdk.toml', '--input', JSON.stringify(sql)];
    const outcome = await site.json('run', 'main.js', ...flags);
    assert.match(outcome.error?.message ?? outcome.status, expected);
  }
});
