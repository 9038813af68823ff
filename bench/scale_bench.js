// How time and memory grow, what 1,000 live runs take, and what a hostile scope or hardening costs.
// docs/performance.md explains the rows.

import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';

import { hostFunction, Runtime } from 'runsdk';

const keys = [new Uint8Array(32).fill(1)];
const range = (length, make) => Array.from({ length }, (_, i) => make(i));
const proc = (pid, file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
const childrenOf = (pid) =>
  readdirSync(`/proc/${pid}/task`).flatMap((thread) =>
    proc(pid, `task/${thread}/children`).split(' ').filter(Boolean),
  );
const tasks = () => childrenOf('self').flatMap(childrenOf);
const mibOf = (pid, file, name) =>
  Number(new RegExp(`^${name}:\\s+(\\d+)`, 'm').exec(proc(pid, file))[1]) / 1024;
/** A task's own memory, which only root may see. */
const ownMib = (pid) =>
  process.geteuid() === 0 ? mibOf(pid, 'smaps_rollup', 'Pss') + mibOf(pid, 'status', 'VmPTE') : NaN;

async function median(rounds, work, prepare = () => {}) {
  const times = [];
  for (let i = 0; i < rounds; i++) {
    const prepared = await prepare(i);
    const start = performance.now();
    await work(prepared, i);
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[rounds >> 1];
}

function check(outcome, value) {
  assert.equal(outcome.value, value, outcome.error?.message);
}

async function withRuntime(pool, use) {
  const functions = {
    echo: (value) => value,
    gate: hostFunction({ approval: true, run: () => {} }),
  };
  const runtime = new Runtime({ keys, functions, pool });
  for (let i = 0; i < 100; i++) check(await runtime.run('return 1'), 1);
  await setTimeout(500);
  return use(runtime).finally(() => runtime.close());
}

/** The usual size, and for a size, a source that gives it and the options. */
const SIZES = {
  'lines of JavaScript': [2000, (n) => [`let n = 0;\n${'n += Math.min(1, 2);\n'.repeat(n)}n`]],
  'lines of TypeScript': [
    2000,
    (n) => [`let n: number = 0;\n${'n += (1 as number)!;\n'.repeat(n)}n`],
  ],
  'rows in a value, out and back': [
    10_000,
    (n) => [
      'return (await echo(input)).length',
      { input: range(n, (id) => ({ id, name: `row ${id}` })) },
    ],
  ],
  'keys in one object, out and back': [
    10_000,
    (n) => [
      'return Object.keys(await echo(input)).length',
      { input: Object.fromEntries(range(n, (i) => [`key ${i}`, i])) },
    ],
  ],
  'calls in turn': [900, (n) => [`let n = 0; while (n < ${n}) n = await echo(n + 1); return n`]],
  'calls at once': [
    900,
    (n) => [`return (await Promise.all(Array.from({ length: ${n} }, (_, i) => echo(i)))).length`],
  ],
  functions: [
    300,
    (n) => [
      'return Object.keys(tools).length',
      { functions: { tools: Object.fromEntries(range(n, (i) => [`f${i}`, () => i])) } },
    ],
  ],
};

async function growth(runtime) {
  const row = async (label, usual, measure) => {
    const [small, large] = [await measure(usual), await measure(10 * usual)];
    const cells = small.map(
      (one, i) => `${one.toFixed(1)} | ${large[i].toFixed(1)} | ${(large[i] / one).toFixed(1)}`,
    );
    console.log(`| ${usual} ${label} | ${cells.join(' | ')} |`);
  };
  console.log(
    '| usual size | ms | at ten times | ratio | MiB of its task | at ten times | ratio |',
  );
  for (const [label, [usual, make]] of Object.entries(SIZES)) {
    await row(label, usual, async (n) => {
      const [source, options] = make(n);
      const time = await median(
        5,
        async () => check(await runtime.run(source, options), n),
        () => setTimeout(20),
      );
      let memory;
      const weigh = () => void (memory = Math.max(...tasks().map(ownMib)));
      await setTimeout(100);
      const held = source.replace(
        /return (.*)$|\nn$/,
        (_, result = 'n') => `\nconst result = ${result}; await weigh(); result`,
      );
      check(
        await runtime.run(held, { ...options, functions: { ...options?.functions, weigh } }),
        n,
      );
      return [time, memory];
    });
  }
  await row('calls of 1 KB in a journal that is replayed', 500, async (n) => {
    const paused = await runtime.run(
      `for (let i = 0; i < ${n}; i++) await echo('x'.repeat(1000)); await gate(); return ${n}`,
    );
    const decisions = [{ requestId: paused.requests[0].id, action: 'approve', by: 'bench' }];
    return [
      await median(5, async () =>
        check(await runtime.resume({ continuation: paused.continuation }, decisions), n),
      ),
    ];
  });
}

async function liveRuns(runtime) {
  // The calls of a function start slowly until it has returned once.
  await runtime.run('await wait()', { functions: { wait: () => {} } });
  for (const n of [100, 1000]) {
    globalThis.gc();
    const before = mibOf('self', 'status', 'RssAnon');
    const [all, over] = [Promise.withResolvers(), Promise.withResolvers()];
    let waiting = 0;
    const wait = () => (++waiting === n && all.resolve(), over.promise);
    const start = performance.now();
    const runs = range(n, (i) => runtime.run(`await wait(); return ${i}`, { functions: { wait } }));
    await all.promise;
    const took = performance.now() - start;
    const memory = [...childrenOf('self'), ...tasks()].reduce(
      (sum, pid) => sum + ownMib(pid),
      mibOf('self', 'status', 'RssAnon') - before,
    );
    over.resolve();
    (await Promise.all(runs)).forEach(check);
    console.log(
      `${n} live runs: started in ${took.toFixed(0)} ms, and take ${memory.toFixed(0)} MiB`,
    );
    await setTimeout(500);
  }
}

async function neighbours(runtime) {
  const other = () =>
    median(
      21,
      async () => check(await runtime.run('return echo(1)', { scope: 'ada' }), 1),
      () => setTimeout(50),
    );
  const alone = await other();
  const stop = new AbortController();
  const flood = range(10_256, () =>
    runtime.run('for (;;);', { scope: 'eve', signal: AbortSignal.any([stop.signal]) }),
  );
  const refusal = await median(5, async () =>
    assert.equal((await runtime.run('1', { scope: 'eve' })).error.code, 'OVERLOADED'),
  );
  while ((await runtime.stats()).tasksRunning < 256) await setTimeout(100);
  await setTimeout(3000);
  const beside = await other();
  stop.abort();
  await Promise.all(flood);
  console.log(
    `A run takes ${alone.toFixed(1)} ms alone, and ${beside.toFixed(1)} ms beside a scope with 256 that spin and 10,000 queued; that scope is refused in ${refusal.toFixed(1)} ms`,
  );
}

async function usualWork(runtime) {
  runtime.add({ tools: { next: (n) => n + 1 } });
  const times = {};
  const read = (name) =>
    readFileSync(new URL(`peers/scripts/${name}.js.txt`, import.meta.url), 'utf8').replaceAll(
      'COUNT',
      200,
    );
  const scripts = {
    ...Object.fromEntries(
      ['trivial', 'typescript', 'calls', 'heavy'].map((name) => [name, read(name)]),
    ),
    'a hot loop':
      'let x = 1; for (let i = 0; i < 3e6; i++) x = (x * 31 + i) & 0xffff;\nreturn NUMBER + Math.sign(x + 1);',
    'a namespace': 'namespace A { export const b = NUMBER + 1 }\nA.b',
  };
  for (const [name, script] of Object.entries(scripts)) {
    times[name] = await median(
      31,
      async (_, i) => check(await runtime.run(script.replace('NUMBER', i)), i + 1),
      () => setTimeout(10),
    );
  }
  return times;
}

await withRuntime({ maxParked: 0 }, growth);
const [usual, hardened] = [
  await withRuntime({}, usualWork),
  await withRuntime({ hardened: true }, usualWork),
];
for (const name of Object.keys(usual))
  console.log(
    `Hardened, ${name}: ${hardened[name].toFixed(1)} ms, ${(hardened[name] / usual[name]).toFixed(1)} times the usual`,
  );
// Last, since the machine takes a while to recover from these.
await withRuntime({ maxRunning: 1000 }, liveRuns);
await withRuntime({}, neighbours);
