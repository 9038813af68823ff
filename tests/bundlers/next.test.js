// Standalone builds of Next.js, each started away from its project.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';

import {
  assertRefused,
  assertWorks,
  copyFiles,
  emptyFolder,
  newProject,
  optionsIn,
  runIn,
  TOOLS,
} from './support.js';

async function buildStandalone(t, bundler, settings) {
  const [project, deployed] = [newProject(t), join(emptyFolder(t), 'standalone')];
  copyFiles(TOOLS, join(project, 'node_modules'));
  copyFiles(join(import.meta.dirname, 'next'), project);
  writeFileSync(join(project, 'package.json'), '{}');
  const config = JSON.stringify({ output: 'standalone', ...settings });
  writeFileSync(join(project, 'next.config.mjs'), `export default ${config};`);
  const next = 'node_modules/next/dist/bin/next';
  const { stdout, stderr } = await runIn(project, [
    process.execPath,
    next,
    'build',
    `--${bundler}`,
  ]);
  assert.doesNotMatch(stdout + stderr, /runsdk\/dist/);
  renameSync(join(project, '.next/standalone'), deployed);
  rmSync(join(project, 'node_modules'), { recursive: true });
  return deployed;
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function reportOfServer(folder) {
  const PORT = await freePort();
  const server = spawn(process.execPath, ['server.js'], {
    ...optionsIn(folder, { HOSTNAME: '127.0.0.1', PORT }),
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(server, 'exit');
  try {
    for await (const line of createInterface(server.stdout)) {
      if (line.includes('Ready')) return await (await fetch(`http://127.0.0.1:${PORT}/run`)).json();
    }
    assert.fail('the server ended before it was ready');
  } finally {
    server.kill('SIGKILL');
    await exited;
  }
}

for (const bundler of ['turbopack', 'webpack']) {
  test(`with ${bundler}, a standalone build works if runsdk is external`, async (t) => {
    const folder = await buildStandalone(t, bundler, { serverExternalPackages: ['runsdk'] });
    assertWorks(await reportOfServer(folder));
  });
}

test('with turbopack, a standalone build works without any setting', async (t) => {
  assertWorks(await reportOfServer(await buildStandalone(t, 'turbopack', {})));
});

test('with webpack, a standalone build names the setting that it needs', async (t) => {
  const report = await reportOfServer(await buildStandalone(t, 'webpack', {}));
  assertRefused(report, 'NATIVE_PART_MISSING', /serverExternalPackages: \['runsdk'\]/);
});
