// measure.js ENGINE [WORKLOAD...] prints the median milliseconds of each workload, as JSON.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';

import { ENGINES } from './engines.js';

const REST_MS = 10;
const BUDGET_MS = 1500;
const WARM_UP_RUNS = 50;

const read = (name) => readFileSync(new URL(`scripts/${name}.js.txt`, import.meta.url), 'utf8');
const gated = (script) => script.replace(/^return /m, 'await tools.gate();\nreturn ');
const [trivial, heavy] = [read('trivial'), read('heavy')];
const calls = (count) => read('calls').replaceAll('COUNT', count);

// Each script gets a new NUMBER, and must give the one after it.
let last = 1000;
async function timeOnce(script, begin) {
  const number = ++last;
  const work = await begin(script.replace('NUMBER', number));
  const start = performance.now();
  const result = await work();
  const took = performance.now() - start;
  assert.equal(result, number + 1);
  return took;
}

async function median(script, begin) {
  const rested = (source) =>
    Promise.resolve(begin(source)).then((work) => setTimeout(REST_MS, work));
  const times = [];
  for (const end = performance.now() + BUDGET_MS; times.length < 6 || performance.now() < end;)
    times.push(await timeOnce(script, rested));
  // The first third warms the host up.
  const warm = times.slice(times.length / 3).sort((a, b) => a - b);
  return warm[warm.length >> 1];
}

async function backToBack() {
  const start = performance.now();
  const first = last;
  const caller = async () => {
    while (performance.now() < start + BUDGET_MS) await timeOnce(trivial, run);
  };
  await Promise.all([caller(), caller()]);
  return (performance.now() - start) / (last - first);
}

const [name, ...wanted] = process.argv.slice(2);
let engine;
const run = (source) => () => engine.run(source);
const first = await timeOnce(
  trivial,
  (source) => async () => (engine = await ENGINES[name]()).run(source),
);

// The other workloads stand for a process that has been running for a while.
for (let i = 0; i < WARM_UP_RUNS; i++) await timeOnce(trivial, run);
await setTimeout(1000);

const { hasTypes, park, pause } = engine;
const workloads = {
  first: () => first,
  trivial: () => median(trivial, run),
  backToBack,
  typescript: hasTypes && (() => median(read('typescript'), run)),
  calls: () => median(calls(200), run),
  rows: () => median(read('rows'), run),
  heavy: () => median(heavy, run),
  callsParked: park && (() => median(gated(calls(20)), park)),
  callsRestored: pause && (() => median(gated(calls(20)), pause)),
  heavyParked: park && (() => median(gated(heavy), park)),
  heavyRestored: pause && (() => median(gated(heavy), pause)),
};
const figures = {};
for (const [workload, measure] of Object.entries(workloads)) {
  if (measure && (wanted.length === 0 || wanted.includes(workload)))
    figures[workload] = await measure();
}
console.log(JSON.stringify(figures));
process.exit();
