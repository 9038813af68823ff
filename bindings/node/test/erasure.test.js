import assert from 'node:assert/strict';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { CodeTool, hostFunction, http, kv } from 'runsdk';

import { logIn, openBank } from './mcp/bank.js';
import { decide, until } from './mcp/support.js';
import { node, open, scratch, toolbox, valueOf } from './support.js';
import { serve } from './web.js';

const by = 'dpo';
const ADA = { scope: 'acme', principal: 'ada' };
const BOB = { scope: 'acme', principal: 'bob' };

const stored = (t, options) =>
  open(t, { store: join(scratch(t), 'runs.db'), functions: { ...toolbox(), ...kv() }, ...options });
const idsOf = async (runtime, query) => (await runtime.runs(query)).map((run) => run.runId);

test('erasing a principal leaves the rest of the scope, and a chain that verifies', async (t) => {
  const runtime = stored(t);
  const script = 'await kv.set(input, 1); await tools.gate(input)';
  const ada = await runtime.run(script, { ...ADA, input: 'ada@example.com' });
  const bob = await runtime.run(script, { ...BOB, input: 'bob@example.com' });
  await runtime.setSecret('of ada', 'a', ADA);
  await runtime.setSecret('of acme', 'b', { scope: 'acme' });
  assert.deepEqual(await idsOf(runtime, { principal: 'ada' }), [ada.runId]);
  const { head } = await runtime.verifyAudit();

  const report = await runtime.erase({ ...ADA, by });
  assert.deepEqual(
    [report.runs, report.requests, report.items, report.secrets, report.sharedItems],
    [1, 1, 1, 1, 0],
  );
  assert.deepEqual(await idsOf(runtime), [bob.runId]);
  assert.deepEqual(
    [await runtime.secret('of ada'), await runtime.secret('of acme')],
    [undefined, 'b'],
  );
  assert.doesNotMatch(await runtime.exportReceipts(), /ada@/);

  const receipts = await runtime.receipts();
  const erasures = receipts.filter(({ kind }) => kind === 'erasure');
  assert.deepEqual([erasures.at(-1).result, erasures.at(-1).subject], ['erased', report.subject]);
  const blanked = erasures
    .flatMap((one) => one.blanked)
    .flatMap(([first, last]) => receipts.slice(first - 1, last));
  assert.ok(blanked.length > 0);
  assert.deepEqual(
    blanked.map((one) => one.details),
    Array(report.receipts).fill({}),
  );
  const { ok, waiting } = await runtime.verifyAudit({ head });
  assert.deepEqual([ok, waiting], [true, 0]);
});

test('a filter that has no value is refused, and never widens what is removed', async (t) => {
  const runtime = stored(t);
  const { runId } = await runtime.run('1', ADA);
  const refused = { code: 'INVALID_OPTION' };
  for (const value of [undefined, null, '']) {
    for (const name of ['principal', 'runId', 'run_id', 'principle', 'by'])
      await assert.rejects(runtime.erase({ scope: 'acme', by, [name]: value }), refused, name);
    for (const name of ['principal', 'application'])
      await assert.rejects(runtime.prune({ olderThanMs: 0, [name]: value }), refused, name);
    await assert.rejects(runtime.setSecret('a', 'b', { scope: 'acme', principal: value }), refused);
  }
  for (const given of [undefined, { by }, { scope: undefined, by }, { scope: 'acme' }])
    await assert.rejects(runtime.erase(given), refused);
  await assert.rejects(runtime.prune({ olderThanMs: 0, scope: undefined }), refused);
  await assert.rejects(runtime.prune({ scope: 'acme' }), refused);
  await assert.rejects(runtime.setSecret('a', 'b', { principal: 'ada' }), refused);

  class OfBob {
    scope = 'acme';
    by = by;
    get principal() {
      return 'bob';
    }
  }
  assert.equal((await runtime.erase(new OfBob())).runs, 0);
  assert.equal((await runtime.erase({ scope: '', by })).runs, 0);
  assert.equal(await runtime.prune({ olderThanMs: 0, scope: '' }), 0);
  assert.equal(await runtime.prune({ olderThanMs: 0, ...BOB }), 0);
  assert.equal((await runtime.erase({ scope: 'acme', runId, by })).runs, 1);
});

test('old receipts are blanked by prune, and by a worker with a retention', async (t) => {
  const runtime = stored(t, { storeConnections: 2, receiptRetentionMs: 1, totalsRetentionMs: 1 });
  const hasMail = async () => (await runtime.exportReceipts()).includes('ada@');
  await runtime.run('tools.count("ada@example.com")', ADA);
  assert.ok(await hasMail());
  assert.equal(await runtime.prune({ receiptsOlderThanMs: 0, totalsOlderThanMs: 0 }), 0);
  assert.ok(!(await hasMail()));
  assert.equal((await runtime.receipts()).at(-1).result, 'expired');

  await runtime.run('tools.count("ada@example.com")', ADA);
  await until(async () => (await runtime.tick(), !(await hasMail())));
  assert.ok((await runtime.verifyAudit()).ok);
});

test('a backup has the pending requests, and receipts outlast their signing key', async (t) => {
  const [runtime, copy] = [stored(t), join(scratch(t), 'copy.db')];
  const { requests } = await runtime.run('await tools.gate(1)');
  const oldKey = await runtime.publicKey();
  const newKey = await runtime.rotateSigningKey();
  assert.notEqual(newKey, oldKey);
  assert.deepEqual(
    (await runtime.receipts())
      .filter(({ kind }) => kind === 'key')
      .map((one) => [one.result, one.oldKey, one.newKey]),
    ['retired', 'adopted'].map((result) => [result, oldKey, newKey]),
  );
  assert.equal(await runtime.backup(copy), statSync(copy).size);
  await assert.rejects(runtime.backup(copy));
  const restored = open(t, { store: copy });
  assert.equal((await restored.pending())[0].id, requests[0].id);
  for (const key of [oldKey, newKey]) assert.ok((await restored.verifyAudit({ key })).ok);
});

test('a store in memory makes no file, and hides none from a script', async (t) => {
  const folder = scratch(t);
  writeFileSync(join(folder, ':memory:'), 'mine');
  const program = `import { files, Runtime } from 'runsdk';
    process.chdir(process.argv[1]);
    const runtime = new Runtime({ store: ':memory:', functions: files({ read: '.' }) });
    const { runId } = await runtime.run('files.read(":memory:")');
    console.log((await runtime.get(runId)).value);`;
  assert.equal((await node('--input-type=module', '-e', program, folder)).stdout, 'mine\n');
  assert.deepEqual(readdirSync(folder), [':memory:']);
});

test('a secret that fetch uses gets the owner that its name implies', async (t) => {
  const { url } = await serve(t, { '/': (response) => response.end() });
  const cases = [
    ['t/{scope}/{principal}', 't/acme/ada', [1, 0]],
    ['t/{scope}', 't/acme', [0, 1]],
    ['t', 't', [0, 0]],
  ];
  for (const [secret, name, erased] of cases) {
    const runtime = stored(t, {
      functions: http({ endpoints: [{ url, credential: { secret } }] }),
    });
    await runtime.setSecret(name, 'a-long-enough-token');
    assert.equal((await runtime.erase({ ...ADA, by })).unattributed, 1);
    valueOf(await runtime.run(`(await fetch('${url}')).status`, ADA));
    const reports = [
      await runtime.erase({ ...ADA, by }),
      await runtime.erase({ scope: 'acme', by }),
    ];
    assert.deepEqual(
      reports.map((report) => report.secrets),
      erased,
      secret,
    );
    assert.equal(reports[1].unattributed, 0);
  }
});

test('an erased principal must log in to an MCP server again, and no one else must', async (t) => {
  const bank = await openBank(t, { guarded: true });
  const runtime = stored(t, { policy: { default: 'allow' } });
  await runtime.connectMcp({ servers: { bank: { url: bank.url, trusted: true } } });
  const run = (principal, source = 'bank.whoami()') => runtime.run(source, { principal });
  for (const principal of ['ada', 'bob']) {
    const paused = await run(principal, 'await bank.$login()');
    await runtime.finishMcpLogin(await logIn(paused.requests[0], principal));
    valueOf(await decide(runtime, paused, { action: 'authenticated' }));
    assert.equal(valueOf(await run(principal)), `${principal} [secret]`);
  }
  // They are her tokens, and the list of tools that took her login.
  const report = await runtime.erase({ scope: '', principal: 'ada', by });
  assert.deepEqual([report.secrets, report.unattributed], [2, 0]);
  assert.equal(valueOf(await run('bob')), 'bob [secret]');
  assert.equal((await run('ada')).requests[0].kind, 'auth');
  // The secret is the login that has just begun.
  assert.equal((await runtime.erase({ scope: '', principal: 'ada', by })).secrets, 1);
});

test('a conversation keeps its labels when a principal is erased, but not its scope', async (t) => {
  const read = hostFunction({ effect: 'read', labels: ['private'], run: () => 1 });
  const runtime = stored(t, { functions: { read } });
  const labelsAfter = async (principal, code) => {
    const tool = new CodeTool(runtime, { principal, conversation: 'chat' });
    return (await tool.call({ code })).labels;
  };
  assert.deepEqual(await labelsAfter('ada', 'read()'), ['private']);
  await runtime.erase({ scope: '', principal: 'ada', by });
  assert.deepEqual(await labelsAfter('bob', '1'), ['private']);
  await runtime.erase({ scope: '', by });
  assert.deepEqual(await labelsAfter('bob', '1'), []);
});
