import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { currentCall, database, files, hostFunction, http, kv, Runtime } from 'runsdk';

import { approveAll, assertFails, keys, node, open, scratch, valueOf } from './support.js';
import { serve } from './web.js';

/** Like an object store: it has no folders, and each scope has its own keys. */
class Bucket {
  objects = new Map();
  #key = (path) => `${currentCall().scope}/${path}`;

  async stat(path) {
    const bytes = this.objects.get(this.#key(path));
    return bytes && { size: bytes.length };
  }
  list(folder) {
    const start = this.#key(folder && `${folder}/`);
    return [...this.objects.keys()]
      .filter((key) => key.startsWith(start))
      .map((key) => /[^/]*\/?/.exec(key.slice(start.length))[0]);
  }
  read(path, offset, length) {
    return this.objects.get(this.#key(path)).subarray(offset, offset + length);
  }
  write(path, bytes) {
    if (path === 'z/refused') throw new Error('the bucket is down');
    return this.objects.set(this.#key(path), Buffer.from(bytes));
  }
  remove(path) {
    this.objects.delete(this.#key(path));
  }
}

test('a mount can be backed by object storage, with staging, hiding and quotas', async (t) => {
  const backend = new Bucket();
  for (const key of ['acme/a/b.txt', 'acme/.env', 'other/c.txt'])
    backend.objects.set(key, Buffer.from('old\n'));
  const runtime = open(t, {
    keys,
    functions: files({ mounts: { s3: { backend, staged: true, maxFiles: 3 } } }),
  });
  const who = { scope: 'acme' };
  const approved = async (source) => {
    const paused = await runtime.run(source, who);
    return runtime.resume({ continuation: paused.continuation }, approveAll(paused), who);
  };
  const outcome =
    await approved(`await files.write('s3/d/e.txt', await files.read('s3/a/b.txt', { length: 3 }));
    await files.remove('s3/a/b.txt'); return files.glob('s3/{**,.e*}')`);
  assert.deepEqual(valueOf(outcome), ['s3/d/e.txt']);
  const state = () => [...backend.objects].map(([key, bytes]) => `${key} ${bytes}`);
  const after = ['acme/.env old\n', 'other/c.txt old\n', 'acme/d/e.txt old'];
  assert.deepEqual(state(), after);
  assertFails(
    await runtime.run(`for (const n of 'abc') await files.write('s3/' + n + '.md', '')`, who),
    'QUOTA_EXCEEDED',
  );
  // What was applied before the failure is taken back.
  assertFails(
    await approved(`await files.write('s3/d/e.txt', 'new'); await files.write('s3/z/refused', '')`),
    'HOST_ERROR',
  );
  assert.deepEqual(state(), after);
});

test('labels come from endpoints and functions, and a runsdk.toml gives capabilities', async (t) => {
  const { url } = await serve(t);
  const folder = scratch(t);
  const config = join(folder, 'runsdk.toml');
  writeFileSync(
    config,
    `[kv]\n[files]\nread = "."\n[[http.endpoints]]\nurl = "${url}"\nlabels = ["untrusted"]\n`,
  );
  const runtime = open(t, {
    config,
    store: join(folder, 's.db'),
    policy: {
      default: 'allow',
      rule: [{ verdict: 'ask', function: 'kv.set', allLabels: ['private', 'untrusted'] }],
    },
    functions: {
      pay: hostFunction({
        labels: ['private'],
        run: () => (currentCall().addLabel('hr'), currentCall().labels),
      }),
    },
  });
  assert.deepEqual(
    valueOf(await runtime.run('return [await files.list(), await pay()]', { labels: ['a'] })),
    [[], ['a']],
  );
  const paused = await runtime.run(
    `await pay(); await kv.set('a', 1);\nawait fetch('${url}'); await kv.set('a', 2)`,
  );
  assert.deepEqual(paused.labels, ['hr', 'private', 'untrusted']);
  assert.deepEqual(paused.requests[0].labels.at(-1), {
    label: 'untrusted',
    call: 2,
    function: 'fetch',
    line: 2,
  });
  assert.deepEqual((await runtime.run(`await kv.get('a')`)).labels, ['hr', 'private']);
});

test('a slip in the options of a capability is named', () => {
  const url = 'https://example.com';
  for (const [functions, message] of [
    [() => http({ endpoints: [{ url, method: ['GET'] }] }), /method/],
    [() => http({ endpoints: [{ url, writes: true }] }), /writes/],
    [() => http({ endpoints: [{ url, credential: { token: 'abc' } }] }), /token/],
    [() => http({}), /endpoints/],
    [() => files({ mounts: { a: { backend: {} } } }), /stat\(\)/],
    [() => files({ mounts: { a: { path: '.', readRoles: [] } } }), /read_?roles/i],
    [() => kv({ maxKeys: 0 }), /at least 1/],
    [() => database({ timeoutMs: 0 }), /timeout_ms/],
  ])
    assert.throws(() => new Runtime({ functions: functions() }), {
      code: 'INVALID_OPTION',
      message,
    });
});

test('a database keeps rows for later runs, within its quota', async (t) => {
  const store = join(scratch(t), 'runs.db');
  const runtime = open(t, { store, functions: database({ maxBytes: 65_536 }) });
  const created = await runtime.run(`
    await db.exec('CREATE TABLE notes (body)');
    return (await db.run('INSERT INTO notes VALUES (?)', ['one'])).changes;`);
  assert.equal(created.value, 1);
  const full = await runtime.run(`await db.run('INSERT INTO notes VALUES (randomblob(70000))')`);
  assert.equal(full.error.code, 'QUOTA_EXCEEDED');
  const later = await runtime.run(`return db.query('SELECT body FROM notes')`);
  assert.deepEqual(later.value, [{ body: 'one' }]);
});

test('text planted in a document gets no private data out, and the honest task asks nothing', async () => {
  const { stdout } = await node('../../../examples/planted-text/agent.js');
  assert.match(stdout, /^ticket-1.txt: completed, prompts: 0$/m);
  assert.match(stdout, /^ticket-2.txt: completed, prompts: 0$/m);
  assert.equal(
    stdout.match(/POLICY_DENIED.*the label "private" came from (files.read|kv.get)/g).length,
    3,
  );
  assert.match(stdout, /^The desk got 2 replies\. The web got: \/status, \/status$/m);
});
