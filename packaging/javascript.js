// javascript.js ESBUILD FOLDER [METAFILE]: puts the JavaScript of the npm package and its types in
// FOLDER. It needs nothing of the build environment, so it runs on any system.

import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const [esbuild, folder, metafile] = process.argv.slice(2);
const root = fileURLToPath(new URL('..', import.meta.url));
const target = resolve(folder);
const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

const OPTIONS = ['--bundle', '--platform=node', '--target=node20', '--log-level=warning'];
const ENTRIES = ['index', 'compat'];

/**
 * @param {string} program
 * @param {string[]} args
 */
function run(program, args) {
  return execFileSync(program, args, { cwd: root, encoding: 'utf8', stdio: ['ignore', 'pipe', 2] });
}

/**
 * @param {string} name
 * @param {string} text
 */
function write(name, text) {
  mkdirSync(dirname(join(target, name)), { recursive: true });
  writeFileSync(join(target, name), text);
}

/** For each entry, one CommonJS bundle serves both kinds of import, so each class is one. */
function bundleEntries() {
  run(esbuild, [
    ...ENTRIES.map((entry) => `bindings/node/src/${entry}.ts`),
    ...OPTIONS,
    `--define:RUNSDK_VERSION=${JSON.stringify(version)}`,
    `--outdir=${target}`,
    ...(metafile === undefined ? [] : [`--metafile=${metafile}`]),
  ]);
  write('package.json', JSON.stringify({ type: 'commonjs', version }));
  for (const entry of ENTRIES) {
    const file = join(target, `${entry}.js`);
    // There is no `require` once an application has bundled this file into an ES module.
    const code = readFileSync(file, 'utf8').replace(
      /\brequire\(("node:[\w/]+")\)/g,
      '(process.getBuiltinModule?.($1) ?? require($1))',
    );
    writeFileSync(file, code);
    // By name, since a bundler cannot see what `export *` takes from a CommonJS module.
    const names = Object.keys(createRequire(import.meta.url)(file)).join(', ');
    write(`${entry}.mjs`, `export { ${names} } from './${entry}.js';\n`);
    write(`${entry}.d.mts`, `export * from './${entry}.js';\n`);
  }
}

/** The AI SDK is ES modules only, so its adapter is too. It shares the classes of `index`. */
function bundleAdapter() {
  const external = ['--external:ai', '--external:../index.ts'];
  const code = run(esbuild, ['bindings/node/src/ai.ts', '--format=esm', ...external, ...OPTIONS]);
  write('ai.mjs', code.replace(/"[./]*index.ts"/g, '"./index.mjs"'));
  write('ai.d.mts', "export * from './ai.js';\n");
}

function declareTypes() {
  const types = join(target, 'types');
  run(process.execPath, [
    ...['node_modules/typescript/bin/tsc', '--project', 'bindings/node'],
    ...['--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--incremental', 'false'],
    ...['--tsBuildInfoFile', 'null', '--outDir', types],
  ]);
  const declared = join(types, 'bindings/node/src');
  for (const name of readdirSync(declared, { recursive: true })) {
    if (name.endsWith('.d.ts'))
      write(name, readFileSync(join(declared, name), 'utf8').replaceAll(".ts';", ".js';"));
  }
  rmSync(types, { recursive: true });
}

bundleEntries();
bundleAdapter();
declareTypes();
