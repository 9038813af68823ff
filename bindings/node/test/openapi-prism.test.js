// Prism checks each request against the spec, and refuses one that does not fit.

import assert from 'node:assert/strict';
import { execFile, fork } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';

import { openapi } from 'runsdk';

import { approveAll, checkCases, fails, keys, open, scratch, valueOf } from './support.js';
import { serve } from './web.js';

const here = (path) => join(import.meta.dirname, path);
const EXAMPLE = here('../../../examples/rest-agent');
const specs = [here('openapi/pets.yaml'), here('openapi/bank.json'), join(EXAMPLE, 'shop.yaml')];
const prism = fork(here('openapi/prism.js'), specs, {
  stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
});
after(() => prism.disconnect());
const [[petsUrl, bankUrl, shopUrl]] = await once(prism, 'message');

process.env.PETS_KEY = 'key-of-the-pets';
const pets = (options) =>
  openapi({ spec: specs[0], url: petsUrl, credential: { env: 'PETS_KEY' }, ...options });

test('Prism takes the requests for Swagger 2.0, OpenAPI 3.0 and OpenAPI 3.1', async (t) => {
  const runtime = open(t, {
    functions: {
      pets: pets({ writes: 'allow' }),
      keyless: pets({ credential: undefined }),
      bank: openapi({ spec: specs[1], url: bankUrl, writes: 'allow' }),
      shop: openapi({ spec: specs[2], url: shopUrl, writes: 'allow' }),
    },
  });
  const caught = (call) => `try { await ${call} } catch (e) { return [e.code, e.status, e.body] }`;
  await checkCases(runtime, [
    [`return pets.listPets()`, [{ id: 1, name: 'Rex' }]],
    [
      `return pets.listPets({ limit: 5, country: 'no', tags: ['a b', 'é'], weight: { max: 2.5 }, 'X-Trace': 't' })`,
      [{ id: 1, name: 'Rex' }],
    ],
    [
      `return pets.createPet({ body: { name: 'Tom', born: new Date(0), young: [{ id: 3, name: 'Kit', born: null }] } })`,
      { id: 2, name: 'Tom' },
    ],
    [`return pets.delete_pets_by_id({ id: 7 })`, undefined],
    [
      `return pets.addPhoto({ id: 7, body: { photo: new Uint8Array([1, 2]), caption: 'Tom' } })`,
      undefined,
    ],
    [caught(`pets.createPet({ body: { name: 'T' } })`), ['HTTP_ERROR', 422, { problem: 'unfit' }]],
    [`await keyless.listPets()`, fails('HTTP_ERROR', /GET .*\/pets gave status 401/)],
    [`return bank.find_accounts({ ids: [1, 2], kind: ['giro', 'savings'] })`, ['giro']],
    [`return bank.transfer({ body: { amount: 5, memo: null } })`, { amount: 5 }],
    [`return bank.post_notes({ body: { text: 'a&b=é', rank: 3 } })`, undefined],
    [
      `return shop.createRefund({ order: 'A-17', body: { amount: 5, reason: null } })`,
      { id: 'R-1' },
    ],
  ]);
});

test('reads run, writes ask, and approvers see the arguments by name', async (t) => {
  const runtime = open(t, { keys, functions: { pets: pets() } });
  const paused = await runtime.run(
    `const [{ id }] = await pets.listPets();
     return Promise.all([pets.createPet({ body: { name: 'Tom' } }), pets.delete_pets_by_id({ id })])`,
  );
  assert.deepEqual(
    paused.requests.map((request) => [request.function, request.arguments]),
    [
      ['pets.createPet', { body: { name: 'Tom' } }],
      ['pets.delete_pets_by_id', { id: 1 }],
    ],
  );
  const done = await runtime.resume({ continuation: paused.continuation }, approveAll(paused));
  assert.deepEqual(valueOf(done), [{ id: 2, name: 'Tom' }, undefined]);
  assert.deepEqual(
    done.calls.map(({ effect }) => effect),
    ['read', 'write', 'destructive'],
  );
});

test('runsdk.toml names an API, and scripts cannot reach its spec', async (t) => {
  const folder = scratch(t);
  copyFileSync(specs[0], join(folder, 'pets.yaml'));
  writeFileSync(
    join(folder, 'runsdk.toml'),
    `[files]\nread = "."\n[openapi.pets]\nspec = "pets.yaml"\nurl = "${petsUrl}"\n` +
      `credential = { env = "PETS_KEY" }\nexclude = "DELETE *"\n`,
  );
  await checkCases(open(t, { config: join(folder, 'runsdk.toml') }), [
    [
      `return [Object.keys(pets), await pets.listPets()]`,
      [['addPhoto', 'createPet', 'listPets'], [{ id: 1, name: 'Rex' }]],
    ],
    [`return files.read('pets.yaml').then(() => 'read', () => 'hidden')`, 'hidden'],
  ]);
});

test('the example agent makes a small refund, and a large one waits', async (t) => {
  const code = `const orders = await shop.listOrders({ status: 'returned' });
    for (const { id, total } of orders) console.log((await shop.createRefund({ order: id, body: { amount: total } })).id);`;
  const model = await serve(t, {
    '/messages': (response, { body }) => {
      const { messages, tools } = JSON.parse(body);
      assert.match(tools[0].description, /createRefund\(input: \{ order: string; body: /);
      const isFirst = messages.length === 1;
      const block = isFirst
        ? { type: 'tool_use', id: 'toolu_1', name: 'code', input: { code } }
        : { type: 'text', text: messages.at(-1).content.at(-1).content };
      const usage = { input_tokens: 1, output_tokens: 1 };
      const stop_reason = isFirst ? 'tool_use' : 'end_turn';
      response.end(JSON.stringify({ type: 'message', content: [block], stop_reason, usage }));
    },
  });
  const agent = join(EXAMPLE, 'agent.js');
  const { stdout } = await promisify(execFile)(process.execPath, [agent, 'Refund the returns.'], {
    cwd: scratch(t),
    env: { ANTHROPIC_API_KEY: 'a-key', ANTHROPIC_BASE_URL: model.url, SHOP_URL: shopUrl },
  });
  assert.match(stdout, /R-1/);
  assert.deepEqual(stdout.match(/waits: .*/g), [
    'waits: shop.createRefund(order: "A-18", body: {"amount":250})',
  ]);
  assert.ok(readFileSync(agent, 'utf8').trimEnd().split('\n').length < 20);
});
