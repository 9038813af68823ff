import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';

import { hostFunction, Runtime } from 'runsdk';

export const keys = [new Uint8Array(32).fill(1)];

export function open(t, options) {
  const runtime = new Runtime(options);
  t.after(() => runtime.close());
  return runtime;
}

export function scratch(t) {
  const folder = mkdtempSync(join(tmpdir(), 'runsdk-test-'));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** The URL of a new database. */
export async function postgres(t) {
  const root = join(import.meta.dirname, '../../..');
  const server = spawn(join(root, '.env/bin/python'), [join(root, 'tests/support/postgres.py')], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  t.after(() => once(server.stdin.end() && server, 'exit'));
  server.stdin.write('database\n');
  return (await once(createInterface(server.stdout), 'line'))[0];
}

export function valueOf(outcome) {
  assert.equal(outcome.status, 'completed', outcome.error?.message);
  return outcome.value;
}

export function assertFails(outcome, code, message = /./) {
  assert.equal(outcome.error?.code, code, outcome.error?.message ?? outcome.status);
  assert.match(outcome.error.message, message);
}

export const approveAll = ({ requests }) =>
  requests.map(({ id }) => ({ requestId: id, action: 'approve', by: 'tester' }));

/** Runs Node in this package, where `runsdk` can be imported. */
export function node(...args) {
  return promisify(execFile)(process.execPath, args, {
    cwd: new URL('.', import.meta.url),
    timeout: 120_000,
  });
}

/** tools.echo and tools.slow are reads; tools.count gives 1, 2, 3; tools.gate needs approval. */
export function toolbox() {
  let counted = 0;
  return {
    tools: {
      echo: hostFunction({ effect: 'read', run: (x) => x }),
      slow: hostFunction({ effect: 'read', run: (ms, x) => setTimeout(ms, x) }),
      count: () => ++counted,
      gate: hostFunction({ approval: true, run: (x) => x }),
      'get-user': (id) => ({ id }),
    },
  };
}

/** Each case is a source and its value, or a source and `fails(...)`. */
export async function checkCases(runtime, cases, options) {
  const wrong = [];
  for (const [source, expected] of cases) {
    const outcome = await runtime.run(source, options);
    try {
      if (expected instanceof Expected) expected.check(outcome);
      else assert.deepEqual(valueOf(outcome), expected);
    } catch (error) {
      wrong.push(`${JSON.stringify(source.slice(0, 300))}\n${error.message}`);
    }
  }
  assert.equal(wrong.length, 0, wrong.join('\n\n'));
}

class Expected {
  constructor(check) {
    this.check = check;
  }
}

export const fails = (code, message, line, column) =>
  new Expected((outcome) => {
    assertFails(outcome, code, message);
    if (line !== undefined) assert.equal(outcome.error.line, line);
    if (column !== undefined) assert.equal(outcome.error.column, column);
  });
