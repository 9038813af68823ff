// Installs the last commit from its git address, as on a Mac. Only the system's name is pretended.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import {
  assertRefused,
  copyFiles,
  emptyFolder,
  filesIn,
  reportOf,
  ROOT,
  runIn,
} from './support.js';

test('npm builds the package without its native part, and with its types', async (t) => {
  const [project, programs] = [emptyFolder(t), emptyFolder(t)];
  writeFileSync(join(programs, 'uname'), '#!/bin/sh\necho Darwin\n', { mode: 0o755 });
  writeFileSync(join(project, 'package.json'), '{}');
  copyFiles(import.meta.dirname, project, ['application.mjs', 'main.mjs']);
  const variables = { ...process.env, PATH: `${programs}:${process.env.PATH}` };
  await runIn(project, ['npm', 'install', `git+file://${ROOT}`], variables);

  const files = filesIn(join(project, 'node_modules/runsdk/dist/node'));
  assert.deepEqual(
    ['index.d.ts', 'ai.mjs', 'runsdk.node'].map((name) => files.includes(name)),
    [true, true, false],
  );
  const report = await reportOf(project, [process.execPath, 'main.mjs']);
  assertRefused(report, 'NATIVE_PART_MISSING', /runsdk\.node/);
});
