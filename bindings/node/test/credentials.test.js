import assert from 'node:assert/strict';

import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { currentCall, http } from 'runsdk';

import { assertFails, open, scratch, valueOf } from './support.js';
import { certificate, redirect, serve } from './web.js';

const TOKEN = 'sk/live+0123456789';
process.env.TEST_TOKEN = TOKEN;

const stored = (t, endpoints, options) =>
  open(t, { store: join(scratch(t), 's.db'), functions: http({ endpoints, ...options }) });
const loggedIn = (runtime, { runId, requests }, options) =>
  runtime.resume(
    { runId },
    requests.map(({ id }) => ({ requestId: id, action: 'authenticated', by: 'tester' })),
    options,
  );

test('the host adds a credential where it is told to, and nothing that is kept has it', async (t) => {
  const tls = certificate(t);
  const { url, seen } = await serve(
    t,
    {
      '/bearer/echo': (response, { headers: { authorization } }) =>
        response
          .writeHead(400, {
            'x-echo': authorization,
            'set-cookie': 'session=1',
            'content-encoding': 'gzip',
          })
          .end(gzipSync(Buffer.concat([Buffer.from([255]), Buffer.from(authorization)]))),
      '/query/go': (response, got) =>
        response.writeHead(302, { location: got.url.replace('go', 'on') }).end(),
    },
    tls,
  );
  const places = {
    bearer: {},
    header: { header: 'X-Key' },
    query: { query: 'key' },
    basic: { basicUser: 'me' },
  };
  const runtime = stored(
    t,
    Object.entries(places).map(([name, place]) => ({
      url: `${url}/${name}`,
      writes: 'allow',
      credential: { env: 'TEST_TOKEN', ...place },
    })),
    { caFile: tls.file },
  );
  const outcome = await runtime.run(
    `const all = [];
     for (const path of ['bearer', 'header', 'query?key=mine&a=1', 'basic', 'bearer/echo', 'query/go']) {
       const r = await fetch(input + '/' + path, { method: 'POST', headers: { authorization: 'mine' } });
       all.push([r.url, Object.fromEntries(r.headers), await r.text()]);
     }
     return all;`,
    { input: url },
  );
  const basic = btoa(`me:${TOKEN}`);
  assert.deepEqual(
    [
      seen[0].headers.authorization,
      seen[1].headers['x-key'],
      seen[2].url,
      seen[3].headers.authorization,
      seen[6].url,
    ],
    [
      `Bearer ${TOKEN}`,
      TOKEN,
      `/query?key=${encodeURIComponent(TOKEN)}&a=1`,
      `Basic ${basic}`,
      `/query/on?key=${encodeURIComponent(TOKEN)}`,
    ],
  );
  const [, headers, body] = valueOf(outcome)[4];
  assert.deepEqual(
    [headers['x-echo'], headers['set-cookie'], body],
    ['Bearer [secret]', undefined, '\uFFFDBearer [secret]'],
  );
  const kept = JSON.stringify([
    outcome,
    await runtime.get(outcome.runId),
    await runtime.receipts(),
  ]);
  for (const part of ['0123456789', basic.slice(8, 20)]) assert.ok(!kept.includes(part), part);
  assertFails(
    await runtime.run(`await fetch('${url}/bearer', { headers: { range: 'bytes=0-3' } })`),
    'POLICY_DENIED',
    /Range/,
  );
  const untrusting = stored(t, [{ url, credential: { env: 'TEST_TOKEN', query: 'key' } }]);
  assert.doesNotMatch(JSON.stringify(await untrusting.run(`await fetch('${url}')`)), /0123456789/);
});

test('a credential follows no redirect out of its endpoint', async (t) => {
  const other = await serve(t);
  const { url, seen } = await serve(t, { '/api/go': redirect });
  const runtime = stored(t, [
    { url: `${url}/api`, credential: { env: 'TEST_TOKEN' } },
    { url },
    { url: other.url },
  ]);
  for (const to of [other.url, '/public', '/api/on'])
    valueOf(await runtime.run(`await fetch('${url}/api/go?to=${to}')`));
  const sentTo = [...other.seen, ...seen]
    .filter((one) => one.headers.authorization)
    .map((one) => one.url.split('?')[0]);
  assert.deepEqual([other.seen.length, sentTo], [1, ['/api/go', '/api/go', '/api/go', '/api/on']]);
});

test('a missing, expired or refused secret asks for a login, and the same call goes on', async (t) => {
  const { url, seen } = await serve(t, {
    '/': (response, { headers }) =>
      response.writeHead(headers.authorization === 'Bearer good-token' ? 201 : 401).end(),
  });
  const credential = { secret: '{scope}/{principal}', loginUrl: 'https://login.example/' };
  const runtime = stored(t, [{ url, writes: 'ask', credential }]);
  const who = { scope: 'acme' };
  await runtime.setSecret('acme/user:9', 'good-token');
  let outcome = await runtime.run(
    `return (await fetch('${url}', { method: 'POST', body: 'pay' })).status`,
    { ...who, principal: 'user:4' },
  );
  outcome = await runtime.resume(
    { runId: outcome.runId },
    [{ requestId: outcome.requests[0].id, action: 'approve', by: 'tester' }],
    who,
  );
  for (const [reason, next] of [
    [/missing/, { value: 'good-token', expiresAt: new Date(0) }],
    [/expired/, 'bad\r\nHost: other'],
    [/not printable/, 'stale-token'],
    [/refused/, { value: 'good-token', expiresAt: new Date(Date.now() + 6e5) }],
  ]) {
    assert.deepEqual(
      [outcome.requests[0].kind, outcome.requests[0].details.url],
      ['auth', credential.loginUrl],
    );
    assert.match(outcome.requests[0].reason, reason);
    await runtime.setSecret('acme/user:4', next);
    outcome = await loggedIn(runtime, outcome, who);
  }
  assert.equal(valueOf(outcome), 201);
  assert.deepEqual(
    seen.map((one) => one.body),
    ['pay', 'pay'],
  );
  assert.equal(outcome.calls.length, 1);
});

test('a callback gives each principal their token, and renews one that is refused', async (t) => {
  const { url, seen } = await serve(t, {
    '/': (response, { headers }) =>
      response
        .writeHead(headers.authorization.includes('old') ? 401 : 200)
        .end(`${headers.authorization} old-token-ann`),
  });
  const callback = async (rejected) => {
    const { principal } = currentCall();
    if (principal === 'broken') throw new Error(TOKEN);
    if (principal === 'new') return { loginUrl: 'https://login.example/new' };
    if (principal === 'hopeless') return `old-${Math.random()}`;
    return `${rejected ? 'fresh' : 'old'}-token-${principal}`;
  };
  const runtime = stored(t, [{ url, credential: { callback } }]);
  const as = (principal) => runtime.run(`return (await fetch('${url}')).text()`, { principal });
  assert.equal(valueOf(await as('ann')), 'Bearer [secret] [secret]');
  assert.deepEqual(
    seen.map((one) => one.headers.authorization),
    ['Bearer old-token-ann', 'Bearer fresh-token-ann'],
  );
  assert.equal((await as('new')).requests[0].details.url, 'https://login.example/new');
  assert.equal((await as('hopeless')).requests[0].kind, 'auth');
  const broken = await as('broken');
  assertFails(broken, 'HOST_ERROR');
  assert.doesNotMatch(JSON.stringify(broken), /0123456789/);
});
