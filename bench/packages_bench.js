// What an import adds to a run: a package that is offered by name, the same package as a hand-made
// bundle in `modules`, and Node's built-ins. docs/performance.md explains the rows.

import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';

import { buildSync } from 'esbuild';
import { Runtime } from 'runsdk';

const ROUNDS = 41;
const PACKAGES = ['lodash', 'zod', 'date-fns', 'yaml', 'cheerio'];
const BUILT_INS = {
  Buffer: "Buffer.from('a').toString('base64')",
  'node:path': "require('node:path').join('a', 'b')",
  'node:crypto': "require('node:crypto').createHmac('sha256', 'k').update('m').digest('hex')",
  'node:zlib': "require('node:zlib').gzipSync('a')",
  Temporal: "Temporal.PlainDate.from('2026-01-31').add({ months: 1 })",
};

async function cpuOf(runtime, source) {
  await setTimeout(10);
  const { error, usage } = await runtime.run(source);
  assert.equal(error, undefined);
  return usage.cpuMs;
}

/** The runtimes take turns, so that a busy machine affects them all. */
async function addedBy(source, runtimes) {
  const added = runtimes.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [i, runtime] of runtimes.entries())
      added[i].push((await cpuOf(runtime, source)) - (await cpuOf(runtime, 'return 1')));
  }
  return added.map((list) => list.sort((a, b) => a - b)[ROUNDS >> 1]);
}

console.log('| package | offering it, ms | as a package, ms | as a bundle, ms | ratio |');
for (const name of PACKAGES) {
  const bundle = buildSync({ entryPoints: [name], bundle: true, format: 'cjs', write: false });
  const start = performance.now();
  const offering = new Runtime({ packages: [name] });
  const offered = performance.now() - start;
  const runtimes = [offering, new Runtime({ modules: { [name]: bundle.outputFiles[0].text } })];
  const [now, bundled] = await addedBy(`import * as all from '${name}';\nreturn 1`, runtimes);
  const cells = [
    offered.toFixed(0),
    now.toFixed(1),
    bundled.toFixed(1),
    (now / bundled).toFixed(2),
  ];
  console.log(`| ${name} | ${cells.join(' | ')} |`);
  await Promise.all(runtimes.map((runtime) => runtime.close()));
}

console.log('\n| built-in | its first use, ms |');
const runtime = new Runtime();
for (const [name, use] of Object.entries(BUILT_INS))
  console.log(`| ${name} | ${(await addedBy(`return ${use}`, [runtime]))[0].toFixed(1)} |`);
await runtime.close();
