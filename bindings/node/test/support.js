import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

import { Runtime } from 'runsdk';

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
