import assert from 'node:assert/strict';
import { test } from 'node:test';

import { serve } from '../../bindings/node/test/web.js';
import { push, served, serverOf, sign, Site, until } from './support.js';

/** The members that the tests care about, as one text for each entry, the oldest first. */
const outline = (entries) =>
  entries
    .map(({ source, code, level, file, line, text }) =>
      [source, code ?? level, file && (line ? `${file}:${line}` : file), text]
        .filter(Boolean)
        .join(' '),
    )
    .reverse();

test('the log of an app', async (t) => {
  const site = await served(t, '--rate', '10000');
  const [ada, bob] = [
    await site.user('ada', 'runner,approver'),
    await site.user('bob', 'runner,approver'),
  ];
  const logOf = (app, query = '') => ada.get(`/v1/apps/${app}/logs${query}`);
  const logged = async (app, pattern) => {
    let found;
    await until(async () => (found = (await logOf(app)).find(({ text }) => pattern.test(text))));
    return found;
  };

  await t.test('has each kind of failed request, with the line of the fault', async () => {
    await push(ada, 'faults', {
      'lib/sum.ts': `type Row = { n: number };\nexport function sum(rows: Row[]) {\n  return rows.length;\n}`,
      'app.json': '{"functions": ["files.read"]}',
      'server.js': `import { sum } from './lib/sum.js';
${serverOf(`const route = new URL(request.url).pathname.slice(5);
  if (route === 'early') return request.nothing.here;
  if (route === 'deep') return sum(await kv.get('rows'));
  if (route === 'caught') try { await files.read('absent'); } catch { return new Response('', { status: 503 }); }
  if (route === 'none') return;
  if (route === 'talks') console.warn('careful', { n: 1 });
  return new Response('fine');`)}`,
    });
    await ada.get('/apps/faults/api/quiet');
    assert.deepEqual(await logOf('faults'), []);

    for (const route of ['early?key=hush', 'deep', 'caught', 'none', 'talks', 'early'])
      await ada.send('GET', `/apps/faults/api/${route}`);
    const entries = await logOf('faults');
    const [deep, caught, none, talks, early] = outline(entries);
    assert.match(deep, /^request SCRIPT_ERROR lib\/sum.ts:3 TypeError: .*'length'/);
    assert.match(caught, /^request ERROR_STATUS server.js:6 .* 503, after files.read had failed/);
    assert.match(none, /^request SCRIPT_ERROR .*must return a Response/);
    assert.equal(talks, 'request warn server.js:8 careful { n: 1 }');
    assert.match(early, /^request SCRIPT_ERROR server.js:4 TypeError/);
    const { request, version, count, excerpt } = entries[0];
    assert.deepEqual(
      [request, version, count, excerpt],
      ['GET /api/early', 1, 2, "if (route === 'early') return request.nothing.here;"],
    );
    assert.match(entries.at(-1).stack, /^at sum \(lib\/sum.ts:3:\d+\)\nat .*server.js:5:/);
    assert.equal((await logOf('faults', '?errors=true')).length, 4);
    assert.deepEqual(await logOf('faults', '?version=2'), []);
    assert.equal(await bob.status('GET', '/v1/apps/faults/logs'), 404);

    const { stdout } = await site.cli(
      'app',
      'logs',
      'faults',
      '--principal',
      'ada',
      '--limit',
      '1',
    );
    assert.match(
      stdout,
      /version 1 +request GET \/api\/early .*SCRIPT_ERROR at server.js:4, 2 times\n/,
    );
  });

  await t.test('keeps its errors through a flood, from two servers', async () => {
    const first = site.url;
    const second = await site.serve('--write', 'work', '--rate', '10000', '--url', first);
    const clients = [ada, await site.user('ada', 'runner')];
    clients[1].headers.host = new URL(first).host;
    await push(ada, 'flood', {
      'server.js': serverOf(`if (request.method === 'POST') throw new Error(await request.text());
  for (let i = 0; i < 300; i++) console.log('\\u001b[2J'.repeat(100)), console.error(i);
  return new Response('');`),
    });
    await ada.send('POST', '/apps/flood/api/', 'the first');
    await Promise.all(
      Array.from({ length: 20 }, async (_, i) => {
        await clients[i % 2].send('POST', '/apps/flood/api/', 'again');
        await clients[i % 2].get('/apps/flood/api/');
      }),
    );
    await second.stop();
    site.url = first;
    const entries = await logOf('flood', '?limit=1000');
    assert.deepEqual(
      entries.filter(({ code }) => code).map(({ text, count }) => [text, count]),
      [
        ['again', 20],
        ['the first', undefined],
      ],
    );
    const few = await logOf('flood', '?errors=true&limit=4');
    assert.deepEqual(few.map(({ text }) => text).sort(), ['298', '299', 'again', 'the first']);
    assert.ok(entries.length <= 402 && JSON.stringify(entries).length < 400_000);
    const { stdout } = await site.cli(
      'app',
      'logs',
      'flood',
      '--principal',
      'ada',
      '--limit',
      '999',
    );
    assert.ok(stdout.includes('[2J') && !stdout.includes('\u001b'));
  });

  await t.test('follows schedules, webhooks and runs that end after a pause', async () => {
    await push(ada, 'alone', {
      'app.json': JSON.stringify({
        functions: ['files.write'],
        schedules: { tick: { cron: '* * * * * *' } },
        webhooks: ['mail'],
      }),
      'server.js': serverOf(`if (request.url.includes('/webhooks/')) {
    console.log('got', await request.text());
    return new Response('', { status: 404 });
  }
  await files.write('a', request.url);
  throw new Error('after the pause');`),
    });
    const [{ path, secret }] = (await ada.get('/v1/apps/alone')).webhooks;
    // A retry gets the outcome of the first run, which is logged once.
    for (let i = 0; i < 2; i++) await ada.send('POST', path, 'post', sign(secret, 'one', 'post'));
    await ada.send('POST', path, 'forged', sign(secret, 'two', 'post'));
    assert.deepEqual(outline((await logOf('alone')).filter(({ source }) => source === 'webhook')), [
      'webhook log server.js:3 got post',
      'webhook ERROR_STATUS the app answered with 404',
      'webhook SKIPPED refused, since its signature is wrong or more than five minutes old',
    ]);

    const paused = await logged('alone', /waits for a person/);
    assert.deepEqual([paused.source, paused.line], ['schedule', 6]);
    await logged('alone', /skipped, since the schedule's last run is paused/);
    await ada.decide((await ada.get('/v1/requests'))[0]);
    const failed = await logged('alone', /after the pause/);
    assert.deepEqual([failed.source, failed.line, failed.runId], ['schedule', 7, paused.runId]);

    const { runId } = await ada.get('/apps/alone/api/');
    await site.cli('cancel', runId);
    const cancelled = await logged('alone', /cancelled/);
    assert.deepEqual([cancelled.request, cancelled.runId], ['GET /api/', runId]);
  });

  await t.test('takes only so much from a page', async () => {
    await push(ada, 'pages', { 'public/index.html': 'one\ntwo' });
    const report = (reports) => ada.status('POST', '/v1/apps/pages/logs', JSON.stringify(reports));
    const long = { kind: 'uncaught', text: 'é'.repeat(9000), file: '/', line: 2, version: 9 };
    assert.equal(await report([long, { ...long, text: 'b', file: '/../server.js' }]), 204);
    const [other, { text, file, excerpt, version }] = await logOf('pages');
    assert.ok(text.length < 1010);
    assert.deepEqual(
      [file, excerpt, version, other.file],
      ['public/index.html', 'two', 1, undefined],
    );
    assert.equal(await report([{ kind: 'console', text: '', source: 'request' }]), 400);
    assert.equal(await report(Array(51).fill({ kind: 'console', text: '' })), 400);
    await until(async () => (await report([])) === 429);
  });

  await t.test('goes with the app, and with its owner', async () => {
    const store = site.runtime();
    const erase = async (principal) =>
      (await store.erase({ scope: '', principal, by: 'test' })).items;
    // These users differ only in whether their app has a log.
    for (const name of ['quiet', 'loud', 'gone', 'quietly-gone']) {
      const owner = await site.user(name, 'runner,approver');
      await push(owner, 'notes', { 'server.js': serverOf('throw new Error("a diary")') });
      if (!name.startsWith('quiet')) await owner.send('GET', '/apps/notes/api/');
      await owner.get('/v1/apps/notes/logs');
      if (name.endsWith('gone'))
        await site.cli('app', 'remove', 'notes', '--yes', '--principal', name);
    }
    assert.equal((await erase('loud')) - (await erase('quiet')), 1);
    assert.equal(await erase('gone'), await erase('quietly-gone'));
  });
});

test('a secret stays out of the log', async (t) => {
  const outside = await serve(t);
  const site = new Site(t);
  const password = { type: 'string', format: 'password' };
  const body = { schema: { type: 'object', properties: { password } } };
  site.write({
    'bank.json': JSON.stringify({
      openapi: '3.0.0',
      info: { title: 'bank', version: '1' },
      paths: {
        '/open': {
          post: {
            operationId: 'open',
            requestBody: { content: { 'application/json': body } },
            responses: { 200: { description: '' } },
          },
        },
      },
    }),
    'runsdk.toml': `[openapi.bank]\nspec = "bank.json"\nurl = "${outside.url}"\nwrites = "allow"`,
  });
  await site.serve('--config', 'runsdk.toml');
  const ada = await site.user('ada', 'runner,approver');
  await push(ada, 'notes', {
    'app.json': '{"functions": ["bank.open"]}',
    'server.js': serverOf(`const password = await request.text();
  console.log('trying', password);
  await bank.open({ body: { password } });
  throw new Error('wrong ' + password);`),
  });
  await ada.send('POST', '/apps/notes/api/', 'correct horse');
  assert.deepEqual(
    (await ada.get('/v1/apps/notes/logs')).map(({ text }) => text),
    ['wrong [secret]', 'trying [secret]'],
  );
});
