// How policies read the body of a request, and how the body of a response is decoded.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';

import { http } from 'runsdk';

import { approveAll, checkCases, fails, keys, open, scratch, valueOf } from './support.js';
import { serve } from './web.js';

const POST = `return (await fetch(input.url, { method: 'POST', ...input.init })).status`;
const typed = (type, more) => ({ 'content-type': type, ...more });

test('a policy names the fields of a JSON body, and asks if a server could read others', async (t) => {
  const { url, seen } = await serve(t);
  const runtime = open(t, {
    keys,
    functions: http({ endpoints: [{ url, writes: 'allow' }] }),
    policy: {
      default: 'allow',
      rule: [
        {
          verdict: 'ask',
          function: 'fetch',
          args: { 'body.amount': { above: 100 } },
          summary: 'Pay {body.amount}',
        },
        { verdict: 'deny', function: 'fetch', args: { body: '{"amount":7}' } },
      ],
    },
  });
  const post = (body, headers = typed('application/json')) =>
    runtime.run(POST, { input: { url, init: { body, headers } } });
  const small = '{"amount":5}';
  for (const [status, ...request] of [
    ['completed', small],
    ['completed', ' { "amount" : 1e2 } '],
    ['completed', small, {}],
    [
      'completed',
      new TextEncoder().encode(small),
      typed('application/vnd.api+json; charset=UTF-8'),
    ],
    ['failed', '{"amount":7}'],
    ['paused', '{"amount":150}'],
    ['paused', '{"amount":100.00000000000000001}'],
    ['paused', '{"amount":"5"}'],
    ['paused', '{"amount":5,"amount":150}'],
    ['paused', '{"amount":5,"\\u0061mount":150}'],
    ['paused', '{"amount":5,"AMOUNT":150}'],
    ['paused', '{"amount":5}{"amount":150}'],
    ['paused', '{"$runsdk":"object","value":[["amount",5]]}'],
    ['paused', 'amount=5'],
    ['paused', '{"amount":5,"a":"&amount=150&"}', typed('application/x-www-form-urlencoded')],
    ['paused', small, typed('application/json; charset=utf-7')],
    ['paused', small, typed('application/json', { 'content-encoding': 'br' })],
  ])
    assert.equal((await post(...request)).status, status, String(request[0]));

  const text = '{ "amount": 150.0, "id": 12345678901234567890 }';
  const paused = await post(text);
  assert.deepEqual(
    [paused.requests[0].summary, paused.requests[0].arguments.body],
    ['Pay 150', text],
  );
  valueOf(await runtime.resume({ continuation: paused.continuation }, approveAll(paused)));
  assert.equal(seen.at(-1).body, text);
});

test('budgets and grants go by the fields of a JSON body too', async (t) => {
  const { url, seen } = await serve(t);
  const runtime = open(t, {
    store: join(scratch(t), 's.db'),
    functions: http({ endpoints: [{ url, writes: 'ask' }] }),
    policy: {
      default: 'allow',
      budget: [{ name: 'pay', function: 'fetch', sum: 'body.amount', limit: 10, per: 'run' }],
    },
  });
  const paused = await runtime.run(
    `for (const amount of [4, 5, 2]) await fetch(input, { method: 'POST', body: JSON.stringify({ amount }) })`,
    { input: url },
  );
  const grant = { maxCalls: 5, args: { 'body.amount': { max: 5 } } };
  const { error } = await runtime.resume({ runId: paused.runId }, [
    { ...approveAll(paused)[0], grant },
  ]);
  assert.match(error.message, /has 1 of 10 left, and this takes 2/);
  assert.equal(seen.length, 2);
});

test('an unknown Content-Encoding gives the bytes, unless they could hide the credential', async (t) => {
  process.env.CODING_TOKEN = 'token-0123456789';
  const coded =
    (coding, encode) =>
    (response, { headers }) =>
      response
        .writeHead(200, { 'content-encoding': coding })
        .end(encode(headers.authorization ?? 'text'));
  const codings = {
    deflate: coded('deflate', deflateSync),
    raw: coded('Deflate', deflateRawSync),
    both: coded('deflate, identity, gzip', (text) => gzipSync(deflateSync(text))),
    members: coded('gzip', () => Buffer.concat([gzipSync('te'), gzipSync('xt')])),
    wrong: coded('UTF-8', String),
    br: coded('br', brotliCompressSync),
    mixed: coded('gzip, odd', gzipSync),
    cut: coded('gzip', (text) => gzipSync(text).subarray(0, 14)),
  };
  const routes = Object.entries(codings).flatMap(([name, route]) => [
    [`/${name}`, route],
    [`/key/${name}`, route],
  ]);
  const { url } = await serve(t, Object.fromEntries(routes));
  const endpoints = [
    { url },
    { url: `${url}/key`, writes: 'allow', credential: { env: 'CODING_TOKEN' } },
  ];
  const get = (path, how) => `return (await fetch(input + '/${path}')).${how}()`;
  await checkCases(
    open(t, { functions: http({ endpoints }) }),
    [
      ...['deflate', 'raw', 'both', 'members', 'wrong'].map((name) => [get(name, 'text'), 'text']),
      [get('br', 'bytes'), new Uint8Array(brotliCompressSync('text'))],
      [get('mixed', 'bytes'), new Uint8Array(gzipSync('text'))],
      [get('cut', 'text'), fails('FETCH_FAILED', /damaged/)],
      [get('key/both', 'text'), 'Bearer [secret]'],
      [get('key/wrong', 'text'), 'Bearer [secret]'],
      [get('key/mixed', 'bytes'), fails('FETCH_FAILED', /could hide the credential/)],
      [
        `const r = await fetch(input + '/key/mixed', { method: 'POST' }); return [r.status, await r.bytes().catch((e) => e.code)]`,
        [200, 'FETCH_FAILED'],
      ],
    ],
    { input: url },
  );
});
