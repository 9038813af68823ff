// What a runtime does to the process around it.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';

import { Runtime } from 'runsdk';

import { node } from './support.js';

const require = createRequire(import.meta.url);
const prelude = `const { Runtime } = require(${JSON.stringify(require.resolve('runsdk'))});`;
const script = (body, ...flags) =>
  node(...flags, '--input-type=commonjs', '-e', `${prelude} (async () => { ${body} })()`);

test('import and require give the same classes', () => {
  assert.equal(require('runsdk').Runtime, Runtime);
});

test('a run keeps the process alive, and an idle runtime does not', async () => {
  const { stdout } = await script(
    `new Runtime().run('return new Promise((done) => setTimeout(done, 50, 7))').then((o) => console.log(o.value))`,
  );
  assert.equal(stdout, '7\n');
});

test('exiting with runs in flight neither hangs nor crashes', async () => {
  const busy = (exit) =>
    script(`const runtime = new Runtime({ graceMs: 6e5, functions: { hang: () => new Promise(() => {}), exit: () => { ${exit} } } });
    runtime.run('for (;;) {}'); runtime.run('hang(); await exit()');`);
  await assert.rejects(busy('process.exit(9)'), { code: 9, stderr: '' });
  await assert.rejects(busy('setImmediate(() => { throw new Error("boom"); })'), {
    code: 1,
    stderr: /boom/,
  });
});

test('it works in worker threads, which may be stopped at any time', async () => {
  const source = `${prelude} const { parentPort } = require('node:worker_threads');
    const runtime = new Runtime({ graceMs: 6e5, functions: { hang: () => new Promise(() => {}), next: (n) => n + 1 } });
    runtime.run('hang(); for (;;) await next(0)');
    runtime.run('return next(1)').then((outcome) => parentPort.postMessage(outcome.value));`;
  for (let round = 0; round < 5; round++) {
    const workers = [0, 1].map(() => new Worker(source, { eval: true }));
    assert.deepEqual(await Promise.all(workers.map((worker) => once(worker, 'message'))), [
      [2],
      [2],
    ]);
    await Promise.all(workers.map((worker) => worker.terminate()));
  }
});

test('10,000 runs and 200 runtimes leave the process as it was', async () => {
  const { stdout } = await script(
    `const fs = require('node:fs');
    const measure = async () => {
      for (let i = 0; i < 3; i++) gc(), await new Promise((done) => setTimeout(done, 10));
      const threads = fs.readdirSync('/proc/self/task');
      const children = threads.map((id) => fs.readFileSync('/proc/self/task/' + id + '/children', 'utf8')).join('');
      return { threads: threads.length, descriptors: fs.readdirSync('/proc/self/fd').length, children };
    };
    const memory = async () => (await measure(), process.memoryUsage().rss / 2 ** 20);
    const open = () => new Runtime({ functions: { echo: (x) => x } });
    const runs = async (runtime, count) => {
      for (let i = 0; i < count; i++) {
        if ((await runtime.run('return (await echo(input)).length', { input: 'x'.repeat(4096) })).value !== 4096) throw new Error('wrong');
      }
    };
    const runtimes = async (count) => {
      for (let i = 0; i < count; i++) { const runtime = open(); if (i % 4 === 0) await runs(runtime, 1); await runtime.close(); }
    };
    await runtimes(10);
    const before = await measure();
    const runtime = open();
    await Promise.all([runs(runtime, 1000), runs(runtime, 1000)]);
    const warm = await memory();
    await Promise.all([runs(runtime, 4000), runs(runtime, 4000)]);
    await runtime.close();
    await runtimes(200);
    console.log(JSON.stringify({ before, after: await measure(), grownMiB: (await memory()) - warm }));`,
    '--expose-gc',
    '--max-semi-space-size=2',
  );
  const { before, after, grownMiB } = JSON.parse(stdout);
  assert.deepEqual(after, { ...before, children: '' });
  // To keep the input of each run would take 32 MiB.
  assert.ok(grownMiB < 16, `it grew by ${grownMiB} MiB`);
});

test('the formulas example evaluates each row, and a bad formula fails alone', async () => {
  const { stdout } = await node('../../../examples/formulas/formulas.js');
  assert.match(
    stdout,
    /^acme: 28\.5, 285\nglobex: 30, 275\ninitech: 30, CPU_LIMIT\nhooli: not saved\. Column 7: There is no field "prcie"\. Did you mean price\?\n$/,
  );
});
