// The package in a bundle, in a traced copy and on other systems. tests/bundlers has the slow cases.

import assert from 'node:assert/strict';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { nodeFileTrace } from '@vercel/nft';
import { build } from 'esbuild';

import {
  assertRefused,
  assertWorks,
  copyFiles,
  emptyFolder,
  filesIn,
  newProject,
  reportOf,
} from '../../../tests/bundlers/support.js';
import { node } from './support.js';

const NODE = process.execPath;
const SETTINGS = /serverExternalPackages: \['runsdk'\].*--external:runsdk.*RUNSDK_PACKAGE_DIR/;

async function bundle(project, outfile, options) {
  const entryPoints = [join(project, 'main.mjs')];
  const settings = { bundle: true, platform: 'node', logLevel: 'silent', ...options };
  assert.deepEqual((await build({ entryPoints, outfile, ...settings })).warnings, []);
  return outfile;
}

function replaceFile(path, change) {
  const content = change(readFileSync(path));
  rmSync(path);
  writeFileSync(path, content);
}

const pretending = (member, value) =>
  `--import=data:text/javascript,Object.defineProperty(process,'${member}',{value:'${value}'})`;

for (const [format, name] of Object.entries({ esm: 'bundle.mjs', cjs: 'bundle.cjs' })) {
  test(`a bundle in ${format} finds the installed package, whatever program loads it`, async (t) => {
    const [project, elsewhere] = [newProject(t), emptyFolder(t)];
    const file = await bundle(project, join(project, 'out', name), { format, minify: true });
    writeFileSync(join(elsewhere, 'loader.mjs'), `import ${JSON.stringify(file)};`);
    assertWorks(await reportOf(elsewhere, [NODE, 'loader.mjs']));
  });

  test(`a bundle in ${format} that is deployed alone names the settings, and they work`, async (t) => {
    const [project, alone] = [newProject(t), emptyFolder(t)];
    const file = await bundle(project, join(alone, name), { format });
    // The package in the working directory must not be loaded.
    const report = await reportOf(project, [NODE, file]);
    assertRefused(report, 'NATIVE_PART_MISSING', SETTINGS);
    assert.doesNotMatch(report.message, /glibc|Alpine/);

    const RUNSDK_PACKAGE_DIR = join(project, 'node_modules/runsdk');
    assertWorks(await reportOf(alone, [NODE, file], { RUNSDK_PACKAGE_DIR }));
    await bundle(project, join(project, name), { format, external: ['runsdk'] });
    assertWorks(await reportOf(project, [NODE, name]));
  });
}

test('a bundle takes no native part from a shared folder, or from above a data file', async (t) => {
  const [project, alone] = [newProject(t), emptyFolder(t)];
  const file = await bundle(project, join(alone, 'bundle.cjs'));
  const evaluated = [NODE, '--eval', `require(${JSON.stringify(file)})`, join(project, 'main.mjs')];
  assertRefused(await reportOf(alone, evaluated), 'NATIVE_PART_MISSING', SETTINGS);

  const inside = await bundle(project, join(project, 'out', 'bundle.cjs'));
  chmodSync(project, 0o1777);
  assertRefused(await reportOf(alone, [NODE, inside]), 'NATIVE_PART_MISSING', SETTINGS);
});

test('a bundle refuses the native part of another version, and a folder without one', async (t) => {
  const project = newProject(t);
  const command = [NODE, await bundle(project, join(project, 'bundle.cjs'))];
  const wrong = await reportOf(project, command, { RUNSDK_PACKAGE_DIR: 'typo' });
  assertRefused(wrong, 'NATIVE_PART_MISSING', /there is no \S+typo\/dist/);
  replaceFile(
    join(project, 'node_modules/runsdk/dist/node/package.json'),
    () => '{"version":"9.9.9"}',
  );
  assertRefused(await reportOf(project, command), 'NATIVE_PART_MISSING', /is of 9\.9\.9/);
});

test('the files that a tracer finds are enough to run', async (t) => {
  const [project, traced] = [newProject(t), emptyFolder(t)];
  const { fileList } = await nodeFileTrace([join(project, 'main.mjs')], { base: project });
  assert.ok(fileList.size < filesIn(project).length);
  copyFiles(project, traced, fileList);
  assertWorks(await reportOf(traced, [NODE, 'main.mjs']));
});

test('a package that has lost its libraries says so, and does not blame the system', async (t) => {
  const project = newProject(t);
  rmSync(join(project, 'node_modules/runsdk/dist/node/native'), { recursive: true });
  const report = await reportOf(project, [NODE, 'main.mjs']);
  assertRefused(
    report,
    'NATIVE_PART_MISSING',
    /there is no \S+\/native, so the package is incomplete/,
  );
});

test('a package for the other architecture says so', async (t) => {
  const project = newProject(t);
  const [other, machine] = process.arch === 'x64' ? ['arm64', 183] : ['x64', 62];
  replaceFile(join(project, 'node_modules/runsdk/dist/node/runsdk.node'), (content) => {
    content.writeUInt16LE(machine, 18);
    return content;
  });
  const report = await reportOf(project, [NODE, 'main.mjs']);
  assertRefused(report, 'UNSUPPORTED_SYSTEM', new RegExp(`the package is for ${other}`));
});

test('on another system, only making a runtime fails, and it says why', async (t) => {
  const project = newProject(t);
  for (const [member, value] of [
    ['platform', 'darwin'],
    ['arch', 'riscv64'],
  ]) {
    const report = await reportOf(project, [NODE, pretending(member, value), 'main.mjs']);
    assertRefused(report, 'UNSUPPORTED_SYSTEM', new RegExp(`needs Linux.*this is .*${value}`));
  }
});

test('nothing native is loaded until a runtime is made', async () => {
  const { stdout } = await node(
    '--input-type=module',
    '-e',
    `import { readFileSync } from 'node:fs';
    import { callFunction, files, http, kv, ManualClock, Runtime } from 'runsdk';
    import { fromTools } from 'runsdk/ai';
    import 'runsdk/compat';
    import { jsonSchema } from 'ai';
    const isLoaded = () => readFileSync('/proc/self/maps', 'utf8').includes('runsdk.node');
    const tools = fromTools({ echo: { inputSchema: jsonSchema({ type: 'object' }), execute: (x) => x.n } });
    files({ mounts: {} }), http({ allow: [] }), kv();
    await new ManualClock().advance(5);
    console.log((await callFunction(tools.echo, [{ n: 7 }])).value, isLoaded());
    await new Runtime().close();
    console.log(isLoaded());`,
  );
  assert.equal(stdout, '7 false\ntrue\n');
});
