// What large scripts and large values cost the application, with the default memory budget and with
// that of a 512 MiB container. docs/performance.md explains the rows.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';

import { hostFunction, Runtime } from 'runsdk';

/** How many runs start at once, their source, and the value of each. */
const LOADS = {
  '40 runs that hold 100 MB': [
    40,
    'const held = new Uint8Array(100e6).fill(1); await sleep(20); return held[0]',
    1,
  ],
  '8 runs that pass 4 × 15 MB': [
    8,
    `const text = 'x'.repeat(15e6);
     return (await Promise.all([1, 2, 3, 4].map(() => send(text)))).length`,
    4,
  ],
  '100 runs that read 5 MB': [100, 'return (await read()).length', 5e6],
};

async function measure(label, budgetMib, store) {
  const [length, source, value] = LOADS[label];
  const runtime = new Runtime({
    store,
    pool: budgetMib > 0 ? { memoryBytes: budgetMib * 2 ** 20 } : {},
    functions: {
      send: (text) => text.length,
      read: hostFunction({ effect: 'read', run: () => 'x'.repeat(5e6) }),
    },
  });
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  const start = performance.now();
  const run = async () => {
    const outcome = await runtime.run(source);
    assert.equal(outcome.value, value, outcome.error?.message);
  };
  await Promise.all(Array.from({ length }, run));
  const seconds = (performance.now() - start) / 1000;
  const peakKib = /^VmHWM:\s+(\d+)/m.exec(readFileSync('/proc/self/status', 'utf8'))[1];
  const { evictions, memoryBudgetBytes } = await runtime.stats();
  await runtime.close();
  const cells = [memoryBudgetBytes / 2 ** 20, peakKib / 1024, delays.max / 1e6, evictions];
  console.log(`| ${label} | ${cells.map(Math.round).join(' | ')} | ${seconds.toFixed(1)} |`);
}

// Each row has a process of its own, since a peak cannot be reset.
const [label, budgetMib, store] = process.argv.slice(2);
if (label !== undefined) {
  await measure(label, Number(budgetMib), store);
} else {
  console.log('| load | budget, MiB | peak, MiB | longest stall, ms | evictions | seconds |');
  for (const load of Object.keys(LOADS)) {
    for (const budget of ['0', '256']) {
      const folder = mkdtempSync(join(tmpdir(), 'runsdk-bench-'));
      const args = [import.meta.filename, load, budget, join(folder, 'runs.db')];
      execFileSync(process.execPath, args, { stdio: 'inherit' });
      rmSync(folder, { recursive: true });
    }
  }
}
