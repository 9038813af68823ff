// What GitHub's description costs to load and to search, and what its other operations add to a run
// that calls one. docs/performance.md explains the rows.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

import { CodeTool, openapi, Runtime } from 'runsdk';

const SOURCE = `return (await github.repos_get({ owner: 'a', repo: 'b' })).name`;
const spec = new URL(import.meta.resolve('@octokit/openapi/generated/api.github.com.json'));
const server = createServer((_, response) => response.end('{"name":"b"}'));
await once(server.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${server.address().port}`;
const folder = mkdtempSync(join(tmpdir(), 'openapi-bench-'));

async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Prints the median for each runtime. They take turns, so that a busy machine affects both. */
async function compare(what, runtimes, rounds, work) {
  const times = runtimes.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [i, runtime] of runtimes.entries()) {
      await setTimeout(10);
      times[i].push(await time(() => work(runtime)));
    }
  }
  const medians = times.map((list) => list.sort((a, b) => a - b)[rounds >> 1].toFixed(2));
  console.log(`| ${what} | ${medians.join(' | ')} |`);
}

const run = (options) => async (runtime) =>
  assert.equal((await runtime.run(SOURCE, options)).value, 'b');

console.log('| median ms | one operation | all operations |\n|---|---|---|');
for (const isStored of [false, true]) {
  const loads = [];
  const runtimes = [['repos/get'], undefined].map((include, i) => {
    const start = performance.now();
    const store = isStored ? join(folder, `${i}.db`) : undefined;
    const runtime = new Runtime({ store, functions: { github: openapi({ spec, url, include }) } });
    loads.push((performance.now() - start).toFixed(0));
    return runtime;
  });
  if (isStored) {
    await compare('a run that calls one, with SQLite', runtimes, 101, run());
  } else {
    console.log(`| creating the runtime, once | ${loads.join(' | ')} |`);
    await compare('a run that calls one', runtimes, 101, run());
    await compare("the same as a session's script", runtimes, 101, run({ session: 's' }));
    await compare('the same with `check`', runtimes, 11, run({ check: true }));
    await compare(
      "the code tool's description",
      runtimes,
      11,
      (one) => new CodeTool(one).description,
    );
    await compare('the first search', runtimes, 1, (one) => one.search('get a repository'));
    await compare('a later search', runtimes, 11, (one) => one.search('create an issue comment'));
  }
  for (const runtime of runtimes) await runtime.close();
}
server.close();
rmSync(folder, { recursive: true });
