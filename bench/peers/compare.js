// Measures runsdk beside its peers, and prints the tables of docs/performance.md. With a path, it
// also writes the chart there.

import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { chartOf } from './chart.js';

const ROUNDS = 3;

/** What a row is, and the highest ratio to the fastest Node peer that we aim for. */
const WORKLOADS = {
  trivial: ['trivial script, 10 ms apart', 0.2],
  backToBack: ['trivial scripts, two callers back to back', 0.7],
  typescript: ['small TypeScript script', 0.15],
  calls: ['200 host calls in turn', 1.5],
  rows: ['5,000 rows from a host function, filtered', 0.7],
  heavy: ['sort, group and hash 20,000 objects', 1.2],
  callsParked: ['resume after 20 calls, parked', 0.1],
  callsRestored: ['resume after 20 calls, replayed', 0.3],
  heavyParked: ['resume after the heavy work, parked', 0.02],
  heavyRestored: ['resume after the heavy work, replayed', 0.1],
  first: ['import to first result', 5],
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

function compare(command, ours, peers, hasTargets) {
  const timeOf = measure(command, [...ours, ...peers]);
  const rows = Object.entries(WORKLOADS)
    .filter(([workload]) => timeOf(ours[0], workload))
    .map(([workload, [label, target]]) => {
      const best = Math.min(...peers.map((peer) => timeOf(peer, workload) ?? Infinity));
      return { workload, label, target, ratios: ours.map((one) => timeOf(one, workload) / best) };
    });
  const print = (cells) => console.log(`| ${cells.join(' | ')} |`);
  const head = [
    'ms',
    ...peers,
    ...ours.flatMap((one) => [one, 'ratio']),
    ...(hasTargets ? ['target'] : []),
  ];
  print(head);
  console.log(`|${'---|'.repeat(head.length)}`);
  for (const { workload, label, target, ratios } of rows) {
    const time = (engine) => (timeOf(engine, workload) ? short(timeOf(engine, workload)) : '');
    const ratio = (one) => (hasTargets && one > target ? `${short(one)}, missed` : short(one));
    print([
      label,
      ...peers.map(time),
      ...ours.flatMap((one, i) => [time(one), ratio(ratios[i])]),
      ...(hasTargets ? [target] : []),
    ]);
  }
  console.log();
  return rows;
}

const OURS = ['runsdk', 'runsdk/compat'];
const rows = compare(
  [process.execPath, '--no-node-snapshot', '--no-warnings', here('measure.js')],
  OURS,
  ['isolated-vm', 'run'],
  true,
);
compare(['python', here('measure.py')], ['runsdk'], ['pydantic-monty', 'mini-racer'], false);
if (process.argv[2]) writeFileSync(process.argv[2], chartOf(OURS, rows));
