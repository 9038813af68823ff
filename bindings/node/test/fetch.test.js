import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { http } from 'runsdk';

import {
  approveAll,
  assertFails,
  checkCases,
  fails,
  keys,
  open,
  scratch,
  valueOf,
} from './support.js';
import { certificate, redirect, serve } from './web.js';

const AsyncFunction = (async () => {}).constructor;
const reaching = (t, endpoints, options) =>
  open(t, { keys, functions: http({ endpoints, ...options }) });

test('fetch and its classes do what those of Node do', async (t) => {
  const { url } = await serve(t, {
    '/go': redirect,
    '/bytes': (response) => response.end(Buffer.from([0, 255, 200])),
    '/bom': (response) => response.end('\uFEFF{"é":1}'),
    '/zipped': (response) =>
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('small')),
    '/odd': (response) =>
      response
        .writeHead(418, 'Short and stout', { 'X-A': ['1', '2'], 'set-cookie': ['a=1', 'b=2'] })
        .end('tea'),
    '/none': (response) => response.writeHead(204).end(),
    '/mirror': (response, { headers, body }) =>
      response.writeHead(200, { 'content-type': headers['content-type'] }).end(body, 'latin1'),
  });
  const runtime = reaching(t, [{ url, writes: 'allow' }]);
  const sent = (init, path = '/') =>
    `const { method, url, body, headers } = await (await fetch(input + '${path}', ${init})).json();
     return [method, url, body, headers['content-type'], headers['content-length'], headers.a]`;
  const failure = (code) => `try { await ${code} } catch (error) { return error.name }`;
  for (const source of [
    sent('{}', '/a b/../é?x=1 2#y'),
    sent(`{ method: 'post', body: 'é', headers: [['A', ' 1 '], ['a', '2']] }`),
    sent(
      `{ method: 'PUT', body: new Uint8Array([9, 0, 255]).subarray(1), headers: new Headers({ a: '' }) }`,
    ),
    sent(`{ method: 'PATCH', body: new URLSearchParams({ a: 'b c' }) }`),
    sent(`{ method: 'POST', body: new Blob(['a', new Uint8Array([98])], { type: 'x/y' }) }`),
    sent(`{ method: 'POST' }`),
    sent(`{ method: 'DELETE' }`),
    ...[301, 303, 307].map((status) =>
      sent(`{ method: 'POST', body: 'b' }`, `/go?status=${status}&to=next`),
    ),
    `const r = await fetch(new URL('/odd', input));
     return [r.status, r.ok, r.statusText, r.url, r.redirected, r.headers.get('x-a'), r.headers.getSetCookie(), await r.clone().text(), r.bodyUsed, (await r.blob()).size, r.bodyUsed, r instanceof Response]`,
    `const r = await fetch(input + '/go?to=/bom'); return [r.url, r.redirected, await r.json()]`,
    `const r = await fetch(input + '/go?to=/bom', { redirect: 'manual' }); return [r.status, r.headers.get('location')]`,
    `const r = await fetch(input + '/bytes'); return [await r.clone().text(), [...new Uint8Array(await r.arrayBuffer())]]`,
    `const all = []; for await (const part of (await fetch(input + '/bytes')).body) all.push(...part); return all`,
    `return (await fetch(input + '/zipped')).text()`,
    `return [(await fetch(input + '/none')).body, await (await fetch(input, { method: 'HEAD' })).text()]`,
    `const request = new Request(input, { method: 'POST', body: 'b' });
     return [request.url, (await (await fetch(request)).json()).body, request.bodyUsed]`,
    `const body = new FormData(); body.append('a"', 'é\\n'); body.append('f', new File([new Uint8Array([255])], 'f.bin'));
     const form = await (await fetch(input + '/mirror', { method: 'POST', body })).formData();
     return [[...form.keys()], form.get('a"'), form.get('f').name, [...new Uint8Array(await form.get('f').arrayBuffer())]]`,
    `const r = Response.json({ a: 1 }, { status: 201 }); return [r.status, [...r.headers], await r.text(), String(r)]`,
    `const h = new Headers({ B: '1', a: '2' }); h.append('b', 3); h.delete('none'); return [[...h], h.has('A'), h.get('c')]`,
    failure(`fetch('/relative')`),
    failure(`fetch(input, { body: 'b' })`),
    failure(`fetch(input, { headers: { a: 'b\\r\\nc: d' } })`),
    failure(`fetch(input + '/go')`),
    failure(`fetch(input + '/go?to=/', { redirect: 'error' })`),
    failure(`fetch(input, { signal: AbortSignal.abort() })`),
    failure(`fetch(input).then(async (r) => [await r.text(), await r.text()])`),
    failure(`fetch(input).then((r) => r.headers.set('a', 'b'))`),
    failure(`new Response('a', { status: 204 })`),
  ]) {
    const expected = await new AsyncFunction('input', source)(url);
    assert.deepEqual(valueOf(await runtime.run(source, { input: url })), expected, source);
  }
});

test('reads pass while writes ask, and what was approved is what is sent', async (t) => {
  const { url, seen, paths } = await serve(t);
  const endpoints = [
    { url: `${url}/v1`, writes: 'ask' },
    { url: `${url}/graphql`, graphql: true, writes: 'ask' },
  ];
  const runtime = reaching(t, endpoints);
  const paused = await runtime.run(
    `const graphql = (query) => fetch(input + '/graphql', { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ query }) });
     await fetch(input + '/v1/a'); await graphql('{ me }');
     await Promise.all([fetch(input + '/v1/x/../%62', { method: 'DELETE' }), graphql('mutation { pay }')]);`,
    { input: url },
  );

  assert.deepEqual(paused.requests[0].arguments, { method: 'DELETE', url: `${url}/v1/b` });
  assert.deepEqual(paths(), ['GET /v1/a', 'POST /graphql']);
  const done = await reaching(t, endpoints).resume(
    { continuation: paused.continuation },
    approveAll(paused),
  );
  assert.deepEqual(
    valueOf(done).map((response) => response.status),
    [200, 200],
  );
  assert.deepEqual(
    done.calls.map((call) => call.effect),
    ['read', 'read', 'destructive', 'write'],
  );
  assert.deepEqual(paths().slice(2).sort(), ['DELETE /v1/b', 'POST /graphql']);
  assertFails(
    await runtime.run(`await fetch('${url}/v2')`),
    'POLICY_DENIED',
    /reaches only URLs under: .*\/v1 \(GET, writes with approval\)/,
  );
  assertFails(
    await runtime.run(`await fetch('file:///etc/hostname')`),
    'INVALID_ARGUMENTS',
    /http/,
  );
  assert.equal(seen.length, 4);
  assert.match(runtime.types(), /declare function fetch\(input: string \| URL \| Request/);
});

test('every redirect is judged again', async (t) => {
  const [other, asking] = [await serve(t), await serve(t)];
  const { url, paths } = await serve(t, { '/v1/go': redirect });
  const runtime = reaching(t, [
    { url: `${url}/v1`, writes: 'allow' },
    { url: asking.url, writes: 'ask' },
  ]);
  const go = (to, init = '{}') =>
    `return (await fetch('${url}/v1/go?status=307&to=${to}', ${init})).json()`;
  await checkCases(runtime, [
    [go(other.url), fails('POLICY_DENIED', /out of reach/)],
    [go('../admin'), fails('POLICY_DENIED', /admin is out of reach/)],
    [go('file:///etc/hostname'), fails('INVALID_ARGUMENTS', /http/)],
    [
      `try { ${go(other.url, `{ method: 'PUT' }`)} } catch (e) { return /after PUT .* was sent and answered/.test(e.message) }`,
      true,
    ],
  ]);
  const paused = await runtime.run(
    go(asking.url, `{ method: 'POST', body: 'b', headers: { authorization: 'mine' } }`),
  );
  assert.equal(paused.requests[0].summary, `POST ${asking.url}/`);
  const got = valueOf(
    await runtime.resume({ continuation: paused.continuation }, approveAll(paused)),
  );
  assert.deepEqual([got.body, got.headers.authorization], ['b', undefined]);
  assert.deepEqual([other.sockets.length, paths().length], [0, 5]);
});

test('TLS is verified', async (t) => {
  const [tls, stranger] = [certificate(t), certificate(t)];
  const { url, seen } = await serve(t, {}, tls);
  const named = url.replace('127.0.0.1', 'localhost');
  const endpoints = [url, named].map((one) => ({ url: one, writes: 'allow' }));
  const post = (caFile, input) =>
    reaching(t, endpoints, { caFile }).run(
      `return (await (await fetch(input, { method: 'POST', body: 'b' })).json()).body`,
      { input },
    );
  assertFails(await post(undefined, url), 'FETCH_FAILED', /certificate/);
  assertFails(await post(stranger.file, url), 'FETCH_FAILED', /certificate/);
  assertFails(await post(tls.file, named), 'FETCH_FAILED', /certificate/);
  assert.equal(seen.length, 0);
  assert.equal(valueOf(await post(tls.file, url)), 'b');
});

test('a proxy comes from the environment only when asked for', async (t) => {
  const [proxy, target] = [await serve(t), await serve(t)];
  const names = ['http_proxy', 'all_proxy', 'no_proxy'];
  const before = { ...process.env };
  t.after(() =>
    names.forEach((name) =>
      name in before ? (process.env[name] = before[name]) : delete process.env[name],
    ),
  );
  Object.assign(process.env, { http_proxy: proxy.url, all_proxy: proxy.url, no_proxy: '' });
  const get = async (options) =>
    valueOf(
      await reaching(t, [{ url: target.url }], options).run(
        'return (await (await fetch(input)).json()).url',
        { input: target.url },
      ),
    );
  assert.deepEqual(
    [await get(), await get({ proxy: 'env' }), await get({ proxy: proxy.url })],
    ['/', `${target.url}/`, `${target.url}/`],
  );
  process.env.no_proxy = 'example.com, 127.0.0.0/8';
  assert.equal(await get({ proxy: 'env' }), '/');
  assert.equal(proxy.seen.length, 2);
});

test('size is limited after decompression, and time to the last byte', async (t) => {
  const { url } = await serve(t, {
    '/bomb': (response) =>
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(Buffer.alloc(50e6))),
    '/fits': (response) => response.end('x'.repeat(1e5)),
    '/stalls': (response) => response.write('x'),
  });
  const runtime = reaching(t, [{ url, writes: 'allow' }], { maxBytes: 1e5, timeoutMs: 3e6 });
  await checkCases(runtime, [
    [`return (await (await fetch('${url}/fits')).text()).length`, 1e5],
    [`await fetch('${url}/bomb')`, fails('RESPONSE_TOO_LARGE', /100000 bytes/)],
    [
      `const r = await fetch('${url}/bomb', { method: 'POST' }); return [r.status, await r.text().catch((e) => e.code)]`,
      [200, 'RESPONSE_TOO_LARGE'],
    ],
    [
      `return fetch('${url}/stalls', { signal: AbortSignal.timeout(20) }).catch((e) => e.name)`,
      'TimeoutError',
    ],
    [
      `const c = new AbortController(); const r = fetch('${url}/stalls', c); c.abort(1); return r.catch((e) => e)`,
      1,
    ],
  ]);
  assertFails(
    await reaching(t, [{ url }], { timeoutMs: 100 }).run(`await fetch('${url}/stalls')`),
    'FETCH_TIMEOUT',
    /100 ms/,
  );
});

test('a write that may have arrived has an unknown outcome, and is not sent again', async (t) => {
  const { url, paths } = await serve(t, {
    '/stalls': () => {},
    '/drops': (response) => response.socket.destroy(),
  });
  const runtime = open(t, {
    store: join(scratch(t), 's.db'),
    functions: http({ endpoints: [{ url, writes: 'allow' }], timeoutMs: 1000 }),
  });
  for (const path of ['/stalls', '/drops']) {
    const paused = await runtime.run(
      `await fetch(input); return (await fetch(input + '${path}', { method: 'POST', signal: AbortSignal.timeout(20) })).status`,
      { input: url },
    );
    assert.equal(paused.requests[0].kind, 'unknown_outcome');
    const decision = {
      requestId: paused.requests[0].id,
      action: 'succeeded',
      by: 'tester',
      value: path === '/drops' ? { status: 201 } : undefined,
    };
    assert.equal(
      valueOf(await runtime.resume({ runId: paused.runId }, [decision])),
      path === '/drops' ? 201 : 200,
    );
  }
  assert.deepEqual(paths(), ['GET /', 'POST /stalls', 'GET /', 'POST /drops']);
});

test('hundreds of fetches wait at once, and a cancelled one lets go of its connection', async (t) => {
  const waiting = [];
  const controller = new AbortController();
  const { url } = await serve(t, {
    '/all': (response) => waiting.push(response) === 200 && waiting.forEach((one) => one.end()),
    '/cancels': (response) => {
      controller.abort();
      response.on('close', () => closed.resolve());
    },
  });
  const closed = Promise.withResolvers();
  const runtime = open(t, {
    maxThreads: 1,
    functions: http({ endpoints: [{ url }], timeoutMs: 3e6 }),
  });
  const source = `return (await Promise.all(Array.from({ length: 200 }, () => fetch('${url}/all')))).length`;
  assert.equal(valueOf(await runtime.run(source, { limits: { concurrentCalls: 200 } })), 200);
  assertFails(
    await runtime.run(`await fetch('${url}/cancels')`, { signal: controller.signal }),
    'CANCELLED',
  );
  await closed.promise;
});
