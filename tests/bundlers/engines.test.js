// The package in Bun and in Deno.

import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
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
  const RUNSDK_PACKAGE_DIR = join(project, 'node_modules/runsdk');
  // The executable has the project's path in it, and must not trust that.
  assertRefused(await reportOf(alone, [program]), 'NATIVE_PART_MISSING', /RUNSDK_PACKAGE_DIR/);
  assertWorks(await reportOf(alone, [program], { RUNSDK_PACKAGE_DIR }));
});

test('it works in Deno', async (t) => {
  const command = deno('--allow-ffi', '--allow-read', '--allow-env', '--allow-sys');
  assertWorks(await reportOf(denoProject(t), command));
});

for (const [name, command] of Object.entries({
  Bun: [BUN, '--no-install', 'main.mjs'],
  Deno: deno('-A'),
})) {
  test(`${name} exits cleanly with a runtime that is open, whether idle or busy`, async (t) => {
    const project = denoProject(t);
    rmSync(join(project, 'main.mjs'));
    for (const [source, ending] of [
      ['return 1', 'await running'],
      ['for (;;);', 'process.exit(0)'],
    ]) {
      const program = `import { Runtime } from 'runsdk';
        const runtime = new Runtime({ pool: { maxRunning: 2 } });
        const running = runtime.run('${source}');
        console.log((await runtime.run('return 7')).value);
        ${ending};`;
      writeFileSync(join(project, 'main.mjs'), program);
      assert.equal(await reportOf(project, command), 7);
    }
  });
}

test('Deno imports it without permissions, and a runtime names each one that it lacks', async (t) => {
  const project = denoProject(t);
  const needed = ['--allow-env', '--allow-read', '--allow-ffi'];
  for (const [i, flag] of needed.entries()) {
    const report = await reportOf(project, deno(...needed.slice(0, i)));
    assertRefused(report, undefined, new RegExp(`with the ${flag} flag$`));
  }
});
