import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';

import { hostFunction } from 'runsdk';

import { cgroup } from './cgroups.js';
import { listing } from './mcp/support.js';
import { open, scratch, valueOf } from './support.js';

const MIB = 2 ** 20;

/** Runs `program(runsdk, given)` in a new Node process that is in the cgroup, if there is one. */
async function inCgroup(folder, program, given) {
  const source = `console.log(JSON.stringify(await (${program})(await import('runsdk'), ${JSON.stringify(given)})))`;
  const { stdout } = await promisify(execFile)(
    'sh',
    [
      '-c',
      'echo $$ > "$0" && exec "$@"',
      folder ? join(folder, 'cgroup.procs') : '/dev/null',
    ].concat([process.execPath, '--input-type=module', '--eval', source]),
    { cwd: import.meta.dirname, timeout: 240_000 },
  );
  return JSON.parse(stdout);
}

/** A cgroup of 512 MiB and the default pool, or else the budget that such a cgroup gives. */
function pod(t) {
  const folder = cgroup(t, 'memory', {
    'memory.max': 512 * MIB,
    'memory.limit_in_bytes': 512 * MIB,
  });
  t.diagnostic(folder ? 'in a cgroup of 512 MiB' : 'no cgroup can be made here');
  const kernelKills = () => {
    if (!folder) return 0;
    const name = folder.startsWith('/sys/fs/cgroup/memory/')
      ? 'memory.oom_control'
      : 'memory.events';
    return Number(/^oom_kill (\d+)$/m.exec(readFileSync(join(folder, name), 'utf8'))[1]);
  };
  return { folder, pool: folder ? {} : { memoryBytes: 256 * MIB }, kernelKills };
}

test('40 runs of 100 MB each complete in 512 MiB, and repeat no write', async (t) => {
  const { folder, pool, kernelKills } = pod(t);
  const program = async ({ Runtime }, options) => {
    const writes = [];
    const write = async (id) => {
      writes.push(id);
      await new Promise((resolve) => setTimeout(resolve, 20));
    };
    const runtime = new Runtime({ ...options, functions: { write } });
    const source = `await write(2 * input);
      const held = new Uint8Array(100e6).fill(1);
      await write(2 * input + 1);
      return held[input] + input`;
    const outcomes = await Promise.all(
      Array.from({ length: 40 }, (_, input) => runtime.run(source, { input })),
    );
    const stats = await runtime.stats();
    await runtime.close();
    return { results: outcomes.map(({ value, error }) => value ?? error), writes, stats };
  };
  const store = join(scratch(t), 'runs.db');
  const { results, writes, stats } = await inCgroup(folder, program, { pool, store });

  assert.deepEqual(results, [...Array(41).keys()].slice(1));
  assert.deepEqual(
    writes.toSorted((a, b) => a - b),
    [...Array(80).keys()],
  );
  assert.equal(stats.memoryBudgetBytes, 256 * MIB);
  // On a starved machine the kernel may come first now and then.
  assert.ok(stats.evictions > 4 * kernelKills());
  assert.equal(stats.interruptions, 0);
});

test('tasks that do not grow go on side by side while memory is nearly full', async (t) => {
  const { folder } = pod(t);
  if (!folder) return t.skip('no cgroup can be made here');
  const program = async ({ Runtime }, folder) => {
    const { existsSync, readFileSync } = await import('node:fs');
    const { setTimeout } = await import('node:timers/promises');
    const arrivals = [Promise.withResolvers(), Promise.withResolvers()];
    const full = Promise.withResolvers();
    const meet = (index) => (arrivals[index].resolve(), full.promise);
    const runtime = new Runtime({ functions: { meet }, pool: { standbyTasks: 0 } });
    const source = `const held = new Uint8Array(12e6).fill(1);
      await sleep(100);
      await meet(input);
      let sum = 0;
      for (let i = 0; i < 2e8; i++) sum += held[i & 0xffff];
      return sum`;
    const runs = [0, 1].map((input) => runtime.run(source, { input }));
    await Promise.all(arrivals.map(({ promise }) => promise));
    const usage = existsSync(`${folder}/memory.current`) ? 'current' : 'usage_in_bytes';
    const used = () => Number(readFileSync(`${folder}/memory.${usage}`, 'utf8'));
    const ballast = [];
    while (used() < 410 * 2 ** 20 && ballast.length < 410) ballast.push(Buffer.alloc(2 ** 20, 1));
    await setTimeout(50);
    full.resolve();
    const values = (await Promise.all(runs)).map(({ value, error }) => value ?? error);
    const { evictions } = await runtime.stats();
    await runtime.close();
    return { values, evictions, isHeld: ballast.length > 0 };
  };
  assert.deepEqual(await inCgroup(folder, program, folder), {
    values: [2e8, 2e8],
    evictions: 0,
    isHeld: true,
  });
});

test('large arguments and results of many runs pass through 512 MiB', async (t) => {
  const { folder, pool } = pod(t);
  const program = async ({ hostFunction, Runtime }, options) => {
    const read = hostFunction({ effect: 'read', run: () => 'x'.repeat(5e6) });
    const runtime = new Runtime({ ...options, functions: { read, send: (text) => text.length } });
    const all = (length, source) =>
      Promise.all(
        Array.from({ length }, () =>
          runtime.run(source).then(({ value, error }) => value ?? error),
        ),
      );
    const sent = await all(
      8,
      `const text = 'x'.repeat(15e6);
       return (await Promise.all([1, 2, 3, 4].map(() => send(text)))).reduce((a, b) => a + b)`,
    );
    const got = await all(100, 'return (await read()).length');
    await runtime.close();
    return { sent, got };
  };
  const { sent, got } = await inCgroup(folder, program, { pool });
  assert.deepEqual(sent, Array(8).fill(60e6));
  assert.deepEqual(got, Array(100).fill(5e6));
});

test('a burst of calls right after the start fits 512 MiB, though each result is large', async (t) => {
  const { folder, pool } = pod(t);
  const program = async ({ hostFunction, Runtime }, options) => {
    const run = async () => {
      const rows = Array.from({ length: 100_000 }, (_, id) => ({
        id,
        name: `row ${id}`.repeat(3),
      }));
      await new Promise((resolve) => setTimeout(resolve, 400));
      return rows;
    };
    const runtime = new Runtime({
      ...options,
      functions: { rows: hostFunction({ effect: 'read', run }) },
    });
    const outcomes = await Promise.all(
      Array.from({ length: 30 }, () => runtime.run('return (await rows()).length')),
    );
    await runtime.close();
    return outcomes.map(({ value, error }) => value ?? error);
  };
  const store = join(scratch(t), 'runs.db');
  assert.deepEqual(await inCgroup(folder, program, { pool, store }), Array(30).fill(100_000));
});

test('with a store, 512 MiB take the values that fit, and refuse a turn with more', async (t) => {
  const { folder } = pod(t);
  if (!folder) return t.skip('no cgroup can be made here');
  const program = async ({ Runtime }, store) => {
    const runtime = new Runtime({ store, functions: { send: (text) => text.length } });
    const source = `const texts = input.map((letter) => letter.repeat(15e6));
      return (await Promise.all(texts.map((text) => send(text)))).length`;
    const outcomes = await Promise.all(
      ['ab', 'cd', 'efgh', 'ij'].map((letters) => runtime.run(source, { input: [...letters] })),
    );
    await runtime.close();
    return outcomes.map(({ value, error }) => value ?? `${error.code} ${error.message}`);
  };
  const results = await inCgroup(folder, program, join(scratch(t), 'runs.db'));
  assert.match(results.splice(2, 1)[0], /^MEMORY_LIMIT the script passed more than 33554432 bytes/);
  assert.deepEqual(results, [2, 2, 2]);
});

test('runs wait while the system allows no more processes', async (t) => {
  const folder = cgroup(t, 'pids', { 'pids.max': 200 });
  if (!folder) return t.skip('no cgroup can be made here');
  const program = async ({ hostFunction, Runtime }, { folder, store, servers }) => {
    const { readFileSync, writeFileSync } = await import('node:fs');
    const functions = {
      slow: () => new Promise((resolve) => setTimeout(resolve, 30)),
      gate: hostFunction({ approval: true, run: () => {} }),
    };
    const runtime = new Runtime({ store, functions, pool: { standbyTasks: 0 } });
    await runtime.connectMcp({ servers });
    // The only processes that the limit allows are those of these parked tasks.
    for (let i = 0; i < 3; i++) await runtime.run('await gate()');
    writeFileSync(`${folder}/pids.max`, readFileSync(`${folder}/pids.current`));
    const outcomes = await Promise.all(
      Array.from({ length: 20 }, () => runtime.run('await slow(); return 1')),
    );
    // Closing needs no new thread either.
    writeFileSync(`${folder}/pids.max`, '1');
    await runtime.close();
    return outcomes.map(({ value, error }) => value ?? error);
  };
  const results = await inCgroup(folder, program, {
    folder,
    store: join(scratch(t), 'runs.db'),
    servers: { q: listing(['ping']) },
  });
  assert.deepEqual(results, Array(20).fill(1));
  assert.match(readFileSync(join(folder, 'pids.events'), 'utf8'), /^max [1-9]/);
});

test("the application's loop turns between large results", async (t) => {
  let turn = 0;
  const readsByTurn = [];
  const run = () => {
    readsByTurn[turn] = (readsByTurn[turn] ?? 0) + 1;
    return 'x'.repeat(2e6);
  };
  const runtime = open(t, { functions: { read: hostFunction({ effect: 'read', run }) } });
  let outcome;
  void runtime
    .run('return (await Promise.all(Array.from({ length: 20 }, () => read()))).length')
    .then((ended) => (outcome = ended));
  for (; outcome === undefined; turn++) await setImmediate();
  assert.equal(valueOf(outcome), 20);
  assert.deepEqual(Object.values(readsByTurn), Array(20).fill(1));
});

test('large results arrive under fake timers', async (t) => {
  const runtime = open(t, { functions: { read: () => 'x'.repeat(2e6) } });
  t.mock.timers.enable();
  assert.equal(valueOf(await runtime.run('await read(); return (await read()).length')), 2e6);
});
