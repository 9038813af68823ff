// Who gets an answer from the origin of an app. The headers are those that a browser would send.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Client, push, serverOf, Site } from './support.js';

const SHELL = 'https://inbox.example.com';
const FILES = {
  'server.js': serverOf(`const location = new URL(request.url).searchParams.get('to');
    if (request.url.endsWith('/export'))
      return new Response('<h1>May</h1>', { headers: {
        'content-type': 'text/html', 'content-disposition': 'attachment; filename="März.html"' } });
    return location ? new Response(null, { status: 303, headers: { location } }) : new Response('api');`),
  'public/index.html': '<!doctype html><h1>Page</h1>',
};

test('the origin of an app', async (t) => {
  const site = new Site(t);
  const flags = ['--app-domain', 'apps.example.com', '--trust-proxy', '127.0.0.1'];
  await site.serve('--url', SHELL, ...flags);
  const ada = await site.user('ada', 'runner');
  for (const name of ['one', 'two']) await push(ada, name, FILES);
  const inShell = (headers) =>
    new Client(site.url, { host: 'inbox.example.com', origin: SHELL, ...headers });
  async function openSession(token, more) {
    const { headers } = await inShell(more).send('POST', '/v1/session', { token });
    return inShell({ cookie: headers['set-cookie'][0].split(';')[0] });
  }
  /** Does what the shell does, and returns a client that stands for the app's page. */
  async function enter(shell, name = 'one') {
    const [, host] = /data-app-origin="https:\/\/(.*?)"/.exec(await shell.get(`/apps/${name}`));
    const { pass } = await shell.post(`/apps/${name}/pass`);
    const { headers } = await inShell({ host }).send('POST', '/.runsdk/pass', pass);
    const [cookie] = headers['set-cookie'][0].split(';');
    assert.match(headers['set-cookie'][0], /^__Host-.*; Secure; HttpOnly; .*Partitioned$/);
    const page = new Client(site.url, { host, cookie, 'sec-fetch-site': 'same-origin' });
    return Object.assign(page, { pass });
  }
  const shell = await openSession(ada.token);
  const [one, two] = [await enter(shell), await enter(shell, 'two')];

  await t.test('answers only with its own pass, to its own pages and to the shell', async () => {
    const framed = { 'sec-fetch-site': 'same-site', 'sec-fetch-dest': 'iframe' };
    for (const [status, headers] of [
      [200, {}],
      [200, { ...framed, referer: `${SHELL}/` }],
      [401, { cookie: '' }],
      [401, { cookie: '', ...ada.headers }],
      [401, { cookie: '', 'x-forwarded-user': 'ada', 'x-forwarded-roles': 'runner' }],
      [401, { cookie: shell.headers.cookie }],
      [401, { cookie: two.headers.cookie }],
      [401, { cookie: one.headers.cookie.replace('=e', '=f') }],
      [401, { cookie: one.headers.cookie.replace('__Host-', '') }],
      [403, { 'sec-fetch-site': 'same-site' }],
      [403, { 'sec-fetch-site': 'cross-site' }],
      [403, { 'sec-fetch-site': '' }],
      [403, { ...framed, referer: `https://${two.headers.host}/` }],
      [403, { ...framed, referer: `${SHELL}.example.org/` }],
      [403, { 'sec-fetch-dest': 'document' }],
      [403, { 'service-worker': 'script' }],
      [403, { host: `${one.headers.host}.example.org` }],
      [403, { host: `www.${one.headers.host}` }],
    ]) {
      for (const path of ['/', '/api/'])
        assert.equal(
          await one.status('GET', path, undefined, headers),
          status,
          JSON.stringify(headers),
        );
    }
    assert.equal(await one.status('POST', '/api/', '', { ...framed, referer: `${SHELL}/` }), 403);
    const origin = `https://${two.headers.host}`;
    assert.equal(await one.status('POST', '/.runsdk/pass', one.pass, { origin }), 403);
    assert.equal(await shell.status('POST', '/apps/one/pass', '', { origin }), 403);
    for (const path of ['/', '/api/', '/missing']) {
      const policy = (await one.send('GET', path)).headers['content-security-policy'];
      assert.ok(policy.endsWith(`; frame-ancestors ${SHELL}`), policy);
    }
  });

  await t.test("has none of the server's routes", async () => {
    for (const path of ['/signin', '/retry.js', '/apps/two/api/', '/../server.js', '/schedules/a'])
      assert.equal(await one.status('GET', path, undefined, ada.headers), 404, path);
    assert.equal(await one.status('POST', '/api/%2e%2e/schedules/a'), 400);
    assert.equal(await one.status('POST', '/mcp', {}, ada.headers), 405);
  });

  await t.test('lets a redirect through only within the app', async () => {
    for (const [to, forPage, forProgram] of [
      ['/', '/', '/apps/one#/'],
      ['http://app/b.html?c=é#d', '/b.html?c=%C3%A9#d', '/apps/one#/b.html?c=%C3%A9#d'],
      ['list', '/api/a/list', '/apps/one/api/a/list'],
      ['../../../../v1/runs', '/v1/runs', '/apps/one#/v1/runs'],
      ...[
        '//example.org',
        '/.//example.org',
        '/\\example.org',
        SHELL,
        'http://app:1/',
        'data:,',
        '/api/..%2f..%2fx',
      ].map((one) => [one]),
    ]) {
      const path = `/api/a/b?to=${encodeURIComponent(to.replace('é', '%C3%A9'))}`;
      assert.equal((await one.send('GET', path)).headers.location, forPage, to);
      assert.equal((await ada.send('GET', `/apps/one${path}`)).headers.location, forProgram, to);
    }
  });

  await t.test('gives a download as the app made it', async () => {
    const framed = { 'sec-fetch-dest': 'iframe' };
    const { headers, body } = await one.send('GET', '/api/export', undefined, framed);
    assert.equal(headers['content-disposition'], 'attachment; filename="M%C3%A4rz.html"');
    assert.equal(body, '<h1>May</h1>');
  });

  await t.test('closes when the session ends', async () => {
    const bob = await site.user('bob', 'runner');
    const proxied = inShell({ 'x-forwarded-user': 'ada', 'x-forwarded-roles': 'runner' });
    const revoke = () => site.json('token', 'revoke', 'ada');
    const [signedOut, replaced] = [await openSession(ada.token), await openSession(ada.token)];
    for (const [client, end] of [
      [signedOut, () => signedOut.send('DELETE', '/v1/session')],
      [replaced, () => openSession(bob.token, replaced.headers)],
      [proxied, revoke],
    ]) {
      const page = await enter(client);
      assert.equal(await page.get('/api/'), 'api');
      await end();
      assert.deepEqual(
        [await page.status('GET', '/'), await page.status('GET', '/api/')],
        [401, 401],
      );
    }
    assert.equal(await one.status('GET', '/'), 401);
  });

  await t.test('needs a domain that can work', async () => {
    const refusal = async (...more) => (await site.cli('serve', '--port', '0', ...more)).stderr;
    assert.match(
      await refusal('--app-domain', 'apps.example.com'),
      /needs a --url that starts with https/,
    );
    assert.match(await refusal('--url', SHELL, '--app-domain', '*.example.com'), /with no \*/);
  });
});
