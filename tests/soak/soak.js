// soak.js MINUTES mixes good, greedy and killed runs, and fails unless what the process holds stays flat.

import assert from 'node:assert/strict';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

import { hostFunction, kv, Runtime } from 'runsdk';

const ROUNDS = 20;
const CALLERS = 4;
const minutes = Number(process.argv[2]);
assert.ok(minutes > 0 && minutes <= 600, 'give the minutes, up to 600');

const proc = (pid, file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
const kibOf = (pid) => Number(/^RssAnon:\s+(\d+)/m.exec(proc(pid, 'status'))[1]);
function childrenOf(pid) {
  try {
    return readdirSync(`/proc/${pid}/task`).flatMap((thread) =>
      proc(pid, `task/${thread}/children`).split(' ').filter(Boolean).map(Number),
    );
  } catch {
    return [];
  }
}

const folder = mkdtempSync(join(tmpdir(), 'runsdk-soak-'));
const runtime = new Runtime({
  store: join(folder, 'runs.db'),
  pool: { tasksPerZygote: 2000, parkMs: 500 },
  functions: {
    ...kv(),
    echo: (value) => value,
    gate: hostFunction({ approval: true, run: (value) => value }),
  },
});

/** A process of this runtime's, picked from those that are there at this moment. */
function kill(pids, n) {
  const pid = pids[n % pids.length];
  try {
    if (pid > 1) process.kill(pid, 'SIGKILL');
  } catch {
    // It has ended by itself.
  }
}

const approve = ({ runId, requests }, scope) =>
  runtime.resume(
    { runId },
    requests.map(({ id }) => ({ requestId: id, action: 'approve', by: 'soak' })),
    { scope },
  );

/** Each gives a source, its options, and its value or the code of its failure. The greedy ones stop by themselves. */
const KINDS = [
  (n) => [`return ${n}`, {}, n],
  (n) => [`const n: number = await echo(${n});\nawait kv.set('n', n); n`, {}, n],
  (n) => [`return gate(${n})`, {}, n],
  (n) => [`return (await echo('x'.repeat(2 ** 18))).length + ${n}`, {}, 2 ** 18 + n],
  (n) => [`await sleep(20); return new URL('http://a/${n}').pathname`, {}, `/${n}`],
  () => ['for (let i = 0; i < 1e10; i++);', { limits: { cpuMs: 30 } }, 'CPU_LIMIT'],
  () => [
    'const all = []; for (let i = 0; i < 200; i++) all.push(new Array(2 ** 17).fill(i));',
    { limits: { memoryBytes: 2 ** 24 } },
    'MEMORY_LIMIT',
  ],
  () => [
    'for (let i = 0; i < 1e5; i++) console.log(i);',
    { limits: { logBytes: 10_000 } },
    'SIZE_LIMIT',
  ],
  () => [
    'await Promise.all(Array.from({ length: 500 }, echo));',
    { limits: { calls: 100 } },
    'CALL_LIMIT',
  ],
  () => ['await sleep(4000)', { signal: AbortSignal.timeout(10) }, 'CANCELLED'],
  () => ['null.x', {}, 'SCRIPT_ERROR'],
];

const counts = { runs: 0, killed: 0 };
async function runOne() {
  const n = counts.runs++;
  const scope = `scope ${n % 7}`;
  const [source, options, expected] = KINDS[n % KINDS.length](n);
  if (n % 37 === 0) kill(childrenOf(process.pid).flatMap(childrenOf), n);
  if (n % 5003 === 5002) kill(childrenOf(process.pid), n);
  let outcome = await runtime.run(source, { ...options, scope });
  for (
    let tries = 0;
    tries < 9 && (outcome.status === 'paused' || outcome.error?.resumable);
    tries++
  ) {
    if (outcome.error) counts.killed++;
    outcome = await (outcome.status === 'paused'
      ? approve(outcome, scope)
      : runtime.resume({ runId: outcome.runId }, [], { scope, signal: options.signal }));
  }
  assert.equal(
    outcome.error?.code ?? outcome.value,
    expected,
    `${source}: ${outcome.error?.message}`,
  );
}

async function holdings() {
  await runtime.prune({ olderThanMs: 0 });
  await setTimeout(1000);
  globalThis.gc();
  const zygotes = childrenOf(process.pid);
  return {
    hostMiB: Math.round(kibOf('self') / 1024),
    zygoteMiB: Math.round(Math.max(...zygotes.map(kibOf)) / 1024),
    descriptors: readdirSync('/proc/self/fd').length,
    threads: readdirSync('/proc/self/task').length,
    processes: zygotes.length + zygotes.flatMap(childrenOf).length,
  };
}

try {
  const samples = [];
  for (let round = 0; round < ROUNDS; round++) {
    const end = performance.now() + (minutes * 60_000) / ROUNDS;
    const caller = async () => {
      while (performance.now() < end) await runOne();
    };
    await Promise.all(Array.from({ length: CALLERS }, caller));
    samples.push(await holdings());
    console.log(
      JSON.stringify({
        ...counts,
        ...samples.at(-1),
        storeMiB: Math.round(statSync(join(folder, 'runs.db')).size / 2 ** 20),
      }),
    );
  }
  assert.ok(counts.killed > 0, 'no run was killed');
  // The first quarter warms up. The host's allocator keeps more or less after each round, but a leak
  // lifts its floor. A zygote is small while it is young.
  const levels = {
    hostMiB: Math.min,
    zygoteMiB: Math.max,
    descriptors: Math.max,
    processes: Math.min,
  };
  for (const [name, level] of Object.entries(levels)) {
    const of = (quarter) =>
      level(
        ...samples
          .slice((quarter * ROUNDS) / 4, ((quarter + 1) * ROUNDS) / 4)
          .map((sample) => sample[name]),
      );
    assert.ok(of(3) <= of(1) * (name.endsWith('MiB') ? 1.1 : 1), `${name} has grown`);
  }
  console.log('All is flat.');
} finally {
  await runtime.close();
  rmSync(folder, { recursive: true });
}
