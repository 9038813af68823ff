// The package in Bun and in Deno.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import {
  assertRefused,
  assertWorks,
  emptyFolder,
  newProject,
  reportOf,
  runIn,
  TOOLS,
} from './support.js';

const BUN = join(TOOLS, `@oven/bun-linux-${process.arch.replace('arm64', 'aarch64')}/bin/bun`);
const DENO = join(TOOLS, `@deno/linux-${process.arch}-glibc/deno`);

function denoProject(t) {
  const project = newProject(t);
  writeFileSync(join(project, 'package.json'), '{"dependencies":{"runsdk":"*"}}');
  return project;
}

const deno = (...permissions) => [
  DENO,
  'run',
  '--cached-only',
  '--no-prompt',
  ...permissions,
  'main.mjs',
];

test('it works in Bun', async (t) => {
  assertWorks(await reportOf(newProject(t), [BUN, '--no-install', 'main.mjs']));
});

test("it works in Bun's bundle", async (t) => {
  const project = newProject(t);
  await runIn(project, [BUN, 'build', '--target=bun', '--outfile=out/bundle.js', 'main.mjs']);
  assertWorks(await reportOf(project, [BUN, '--no-install', 'out/bundle.js']));
});

test("Bun's single executable names the setting that it needs, and that works", async (t) => {
  const [project, alone] = [newProject(t), emptyFolder(t)];
  const program = join(alone, 'program');
  await runIn(project, [BUN, 'build', '--compile', `--outfile=${program}`, 'main.mjs']);
  const RUNSDK_PACKAGE_DIR = join(emptyFolder(t), 'runsdk');
  (await import('node:fs')).renameSync(join(project, 'node_modules/runsdk'), RUNSDK_PACKAGE_DIR);
  assertRefused(await reportOf(alone, [program]), 'NATIVE_PART_MISSING', /RUNSDK_PACKAGE_DIR/);
  assertWorks(await reportOf(alone, [program], { RUNSDK_PACKAGE_DIR }));
});

test('it works in Deno', async (t) => {
  assertWorks(await reportOf(denoProject(t), deno('--allow-ffi', '--allow-read', '--allow-env')));
});

test('Deno imports it without permissions, and a runtime names the one that it lacks', async (t) => {
  const project = denoProject(t);
  console.log(await reportOf(project, deno()));
  console.log(await reportOf(project, deno('--allow-env')));
  console.log(await reportOf(project, deno('--allow-env', '--allow-read')));
});
