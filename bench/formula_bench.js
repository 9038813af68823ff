// Rows a second of formulas, from Node and from Python. See docs/performance.md.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';

import { Runtime } from 'runsdk';

const ROWS = 100_000;
const ROUNDS = 5;

const fields = ['qty', 'price', 'status', 'Date', 'customer', 'id'];
const helpers = 'function discounted(amount, percent) { return amount * (1 - percent / 100); }';
const CASES = [
  { source: 'qty * price', columns: 2, options: { fields } },
  { source: 'ROUND(qty * price * 1.19, 2)', columns: 2, options: { fields } },
  { source: 'qty * price', columns: 6, options: { fields } },
  { source: 'qty * price', columns: 6, options: { inputAsGlobals: true } },
  {
    source: 'ROUND(IF(status == "paid", discounted(qty * price, 5), 0), 2)',
    columns: 6,
    options: { fields, helpers },
  },
];

const rowsOf = (columns) =>
  Array.from({ length: ROWS }, (_, i) => ({
    qty: 1 + (i % 20),
    price: (100 + (i % 9000)) / 100,
    ...(columns > 2 && {
      status: i % 3 ? 'paid' : 'open',
      Date: `2025-03-${10 + (i % 19)}`,
      customer: `Customer ${i % 500}`,
      id: i,
    }),
  }));

async function medianRate(work) {
  const rates = [];
  for (let round = 0; round < ROUNDS; round++) {
    const start = performance.now();
    await work();
    rates.push((ROWS / (performance.now() - start)) * 1000);
  }
  return Math.round(rates.sort((a, b) => a - b)[ROUNDS >> 1]).toLocaleString('en');
}

const runtime = new Runtime();
const delays = monitorEventLoopDelay({ resolution: 1 });
let longestNs = 0;
for (const { source, columns, options } of CASES) {
  const script = await runtime.compile(source, options);
  const rows = rowsOf(columns);
  delays.enable();
  const rate = await medianRate(async () => {
    const { values, errors } = await script.mapValues(rows);
    assert.deepEqual([values.length, errors], [ROWS, []]);
  });
  delays.disable();
  longestNs = Math.max(longestNs, delays.max);
  console.log(
    `Node mapValues, ${columns} columns, ${Object.keys(options)}: ${source}: ${rate} rows/s`,
  );
}
console.log(
  `Node mapValues: the event loop was held for at most ${(longestNs / 1e6).toFixed(0)} ms`,
);
const product = await runtime.compile('qty * price', { fields });
const narrow = rowsOf(2);
console.log(
  `Node map, 2 columns: qty * price: ${await medianRate(() => product.map(narrow))} rows/s`,
);
await runtime.close();

execFileSync(
  join(process.execPath, '../python'),
  [join(import.meta.dirname, 'formula_bench.py'), JSON.stringify({ ROWS, ROUNDS, CASES })],
  {
    stdio: 'inherit',
    env: { ...process.env, PYTHONPATH: join(import.meta.dirname, '../dist/python') },
  },
);
