// How `--webhook` sends its posts.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { certificate, serve } from '../../bindings/node/test/web.js';
import { sign, Site, until, WRITE } from './support.js';

const SECRET = `whsec_${Buffer.alloc(32, 7).toString('base64')}`;

function siteWith(t, env) {
  const site = new Site(t);
  Object.assign(site.options.env, { RUNSDK_WEBHOOK_SECRET: SECRET, ...env });
  return site;
}

/** Starts a server that posts to `url`, and gives it one request to post. */
async function announce(t, url, env) {
  const site = siteWith(t, env);
  await site.serve('--write', 'work', '--webhook', url);
  await (await site.user('ada', 'admin')).run(WRITE, 'a');
}

test('a post follows no redirect, and takes no proxy from the environment', async (t) => {
  const proxy = await serve(t);
  const web = await serve(t, {
    '/hook': (response) => response.writeHead(307, { location: '/elsewhere' }).end(),
  });
  await announce(t, `${web.url}/hook?key=1`, { http_proxy: proxy.url, no_proxy: '', NO_PROXY: '' });
  await until(() => web.seen.length + proxy.seen.length >= 2);
  assert.deepEqual(web.paths().slice(0, 2), ['POST /hook?key=1', 'POST /hook?key=1']);
  assert.deepEqual(proxy.seen, []);
});

test('a post goes only to a receiver whose certificate is trusted', async (t) => {
  const tls = certificate(t);
  const web = await serve(t, {}, tls);
  await announce(t, `${web.url}/untrusted`);
  await until(() => web.sockets.length >= 2 || web.seen.length > 0);
  await announce(t, `${web.url}/trusted`, { SSL_CERT_FILE: tls.file });
  await until(() => web.seen.length > 0);
  assert.deepEqual(web.paths(), ['POST /trusted']);
});

test('a secret may end with a line break', async (t) => {
  const web = await serve(t);
  await announce(t, web.url, { RUNSDK_WEBHOOK_SECRET: `${SECRET}\n` });
  await until(() => web.seen.length > 0);
  const [{ headers, body }] = web.seen;
  assert.equal(
    headers['webhook-signature'],
    sign(SECRET, headers['webhook-id'], body, headers['webhook-timestamp'])['webhook-signature'],
  );
});

test('a bad URL or secret is refused at the start, and is not repeated', async (t) => {
  const { url } = await serve(t);
  const refuses = (webhook, env, message) =>
    assert.rejects(siteWith(t, env).serve('--webhook', webhook), (error) => {
      assert.match(error.message, message);
      assert.doesNotMatch(error.message, /hunter2/);
      return true;
    });
  for (const bad of [
    `${url.replace('http', 'ftp')}/hunter2`,
    url.replace('//', '//ada:hunter2@'),
    `${url}/a#hunter2`,
    `${url}/a\\hunter2`,
  ])
    await refuses(bad, {}, /the URL of the webhook/);
  for (const bad of ['hunter2', `whsec_hunter2!${'A'.repeat(32)}`])
    await refuses(url, { RUNSDK_WEBHOOK_SECRET: bad }, /the secret of a webhook/);
});
