// Measures runsdk beside its peers, and prints the tables of docs/performance.md. With a path, it
// also writes the chart there.

import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { chartOf } from './chart.js';

const ROUNDS = 3;

/** The label of each workload's row. */
const WORKLOADS = {
  trivial: 'trivial script, 10 ms apart',
  backToBack: 'trivial scripts, two callers back to back',
  typescript: 'small TypeScript script',
  calls: '200 host calls in turn',
  rows: '5,000 rows from a host function, filtered',
  heavy: 'sort, group and hash 20,000 objects',
  callsParked: 'resume after 20 calls, parked',
  callsRestored: 'resume after 20 calls, replayed',
  heavyParked: 'resume after the heavy work, parked',
  heavyRestored: 'resume after the heavy work, replayed',
  second: '2nd script of a session',
  twoHundredth: '200th script of a session',
  sessionBack: 'bring back a session of 50 scripts',
  first: 'import to first result',
};

const here = (path) => join(import.meta.dirname, path);
const env = {
  ...process.env,
  MONTY_BIN: here('../../build/peers/bin/monty'),
  PYTHONPATH: `${here('../../dist/python')}:${here('../../build/peers')}`,
  PYTHONDONTWRITEBYTECODE: '',
  PYTHONPYCACHEPREFIX: here('../../build/peers/cache'),
};
const short = (number) => String(Number(number.toPrecision(number < 10 ? 2 : 3)));

/** The engines take turns, each in a new process, and the middle one of the rounds counts. */
function measure([program, ...args], engines) {
  const once = (...more) => JSON.parse(execFileSync(program, [...args, ...more], { env }));
  for (const engine of engines) once(engine, 'first');
  const rounds = Array.from({ length: ROUNDS }, () => engines.map((engine) => once(engine)));
  return (engine, workload) => {
    const times = rounds
      .map((round) => round[engines.indexOf(engine)])
      .map((all) => all[workload] ?? all[workload.replace('Parked', 'Restored')]);
    return times.sort((a, b) => a - b)[ROUNDS >> 1];
  };
}

function compare(command, ours, peers) {
  const timeOf = measure(command, [...ours, ...peers]);
  const rows = Object.entries(WORKLOADS)
    .filter(([workload]) => timeOf(ours[0], workload))
    .map(([workload, label]) => {
      const best = Math.min(...peers.map((peer) => timeOf(peer, workload) ?? Infinity));
      return { workload, label, ratios: ours.map((one) => timeOf(one, workload) / best) };
    });
  const print = (cells) => console.log(`| ${cells.join(' | ')} |`);
  const head = ['workload', ...peers, ...ours.flatMap((one) => [one, 'ratio'])];
  print(head);
  console.log(`|${'---|'.repeat(head.length)}`);
  for (const { workload, label, ratios } of rows) {
    const time = (engine) => (timeOf(engine, workload) ? short(timeOf(engine, workload)) : '');
    print([label, ...peers.map(time), ...ours.flatMap((one, i) => [time(one), short(ratios[i])])]);
  }
  console.log();
  return rows;
}

const OURS = ['runsdk', 'runsdk/compat'];
const rows = compare(
  [process.execPath, '--no-node-snapshot', '--no-warnings', here('measure.js')],
  OURS,
  ['isolated-vm', 'run'],
);
compare(['python', here('measure.py')], ['runsdk'], ['pydantic-monty', 'mini-racer']);
if (process.argv[2]) writeFileSync(process.argv[2], chartOf(OURS, rows));
