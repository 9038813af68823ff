// npm packages, from this project's node_modules and from projects that the tests write.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';

import { Runtime } from 'runsdk';

import { cli } from './mcp/support.js';
import { approveAll, checkCases, fails, keys, open, scratch, toolbox, valueOf } from './support.js';

const AsyncFunction = (async () => {}).constructor;
const absent = (message) => fails('MODULE_NOT_FOUND', message);

function write(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** The files of an installed package. */
function installed(name, files, manifest = {}) {
  const all = { ...files, 'package.json': JSON.stringify({ version: '1.0.0', ...manifest }) };
  return Object.fromEntries(
    Object.entries(all).map(([path, text]) => [`node_modules/${name}/${path}`, text]),
  );
}

const counter = (start, version = '1.0.0') =>
  installed(
    'counter',
    {
      'index.js': `export let count = ${start}; export const bump = () => ++count`,
      'lib/twice.js': 'import { bump } from "../index.js"; export default () => (bump(), bump())',
      'lib/disk.js': 'export { readFileSync } from "node:fs"',
      'hidden.js': 'export default 1',
    },
    { version, type: 'module', exports: { '.': './index.js', './*': './lib/*.js' } },
  );

test('well-known packages give what they give in Node', async (t) => {
  const sources = {
    lodash: `const { default: _ } = await import('lodash'), { default: chunk } = await import('lodash/chunk.js');
      return [_.groupBy([1, 2, 3], (n) => n % 2), _.cloneDeep(new Map([[1, [2]]])), chunk([1, 2, 3], 2), _.isBuffer(Buffer.alloc(1))]`,
    'date-fns': `const { format, addMonths, setDefaultOptions } = await import('date-fns');
      setDefaultOptions({ locale: (await import('date-fns/locale/de')).de });
      const day = addMonths(new Date(2026, 0, 31), 1);
      return [format(day, 'PPPP'), (await import('date-fns/format')).format(day, 'MMMM')]`,
    dayjs: `const { default: dayjs } = await import('dayjs'); await import('dayjs/locale/fr.js');
      return dayjs('2026-02-03').locale('fr').format('MMMM')`,
    zod: `const { z } = await import('zod'), row = z.object({ mail: z.email(), n: z.coerce.number() });
      return [row.parse({ mail: 'a@b.de', n: '2' }), row.safeParse({}).error.issues.map((one) => one.message)]`,
    papaparse: `const { default: Papa } = await import('papaparse');
      return [Papa.parse('\\ufeffa;b\\r\\n"1;é";2', { header: true }).data, Papa.unparse([{ a: 'x,y' }])]`,
    yaml: `const { default: YAML, parse } = await import('yaml');
      return [parse('a: &x [1, true]\\nb: *x'), YAML.stringify({ a: 'b: c' })]`,
    'decimal.js': `const { default: Decimal } = await import('decimal.js');
      return new Decimal('0.1').plus('0.2').div(7).toFixed(12)`,
    cheerio: `const $ = (await import('cheerio')).load('<ul><li a=1>x &amp; y<li>é');
      return [$('li').map((_, one) => $(one).text()).get(), $('[a]').attr('a'), $.html('ul')]`,
    xlsx: `const { default: XLSX } = await import('xlsx'), book = XLSX.utils.book_new();
      XLSX.utils.book_append_sheet(book, XLSX.utils.json_to_sheet([{ Größe: 1.5, b: 'é' }]), 'one');
      const bytes = new Uint8Array(XLSX.write(book, { type: 'array', bookType: 'xlsx' }));
      return XLSX.utils.sheet_to_json(XLSX.read(bytes).Sheets.one)`,
  };
  const runtime = open(t, { packages: Object.keys(sources), packagesFrom: import.meta.dirname });
  for (const [name, source] of Object.entries(sources)) {
    const inNode = new AsyncFunction('load', source.replaceAll('import(', 'load('));
    const expected = await inNode((specifier) => import(specifier));
    assert.deepEqual(valueOf(await runtime.run(source)), expected, name);
  }
  await checkCases(runtime, [
    [
      "import _, { sum } from 'lodash';\n[_.sum([1]), sum([2]), require('lodash') === _]",
      [1, 2, true],
    ],
    ["const { z } = require('zod');\nreturn z.string().parse('a')", 'a'],
    ["\nimport { nope } from 'zod'", fails('SYNTAX_ERROR', /export named 'nope'/, 2)],
    [
      "import { z } from 'zod';\n\nz.string().parse(1)",
      fails('SCRIPT_ERROR', /expected string/, 3),
    ],
    ['_.sum([])', fails('SCRIPT_ERROR', /Import it first, from "lodash"/)],
    ["import 'typescript'", absent(/You can import: lodash, date-fns/)],
  ]);
  const computed = await runtime.run("await import(['ya', 'ml'].join('')), 1");
  assert.deepEqual(
    computed.calls.map(({ args }) => args),
    [['yaml']],
  );
  assert.match(runtime.instructions(), /npm packages lodash, date-fns, .*xlsx\./);
  const script = await runtime.compile("import { sum } from 'lodash';\nsum(input)");
  assert.deepEqual((await script.map([[1, 2], [3]])).map(valueOf), [3, 3]);
  assert.equal(valueOf(await script.run([4])), 4);
});

test('subpaths share the state of their package, and only its exports can be imported', async (t) => {
  const packagesFrom = write(scratch(t), counter(0));
  await checkCases(open(t, { packages: ['counter'], packagesFrom }), [
    ["import twice from 'counter/twice'; import { count } from 'counter';\ntwice(), count", 2],
    ["import { count } from 'counter';\ncount", 0],
    ["import 'counter/disk'", absent(/counter\/lib\/disk\.js needs "node:fs"/)],
    ["import 'counter/hidden.js'", absent(/no module/)],
    ["import 'counter/../../hidden'", absent(/no module/)],
  ]);
  await checkCases(open(t, { packages: ['counter/twice'], packagesFrom }), [
    ["require('counter/twice')()", 2],
    ["import 'counter'", absent(/no module/)],
  ]);
});

test('a package is refused when it is offered, with the reason', (t) => {
  const folder = write(scratch(t), {
    'secrets.json': '{"key":"hunter2"}',
    ...installed('disk', { 'index.js': 'exports.read = () => require("fs").readFileSync' }),
    ...installed('native', { 'index.js': 'require("./a.node")', 'a.node': '' }),
    ...installed('exits', { 'index.js': 'process.on("exit", () => {})' }),
    ...installed('broken', { 'index.js': 'exports.a = (' }),
    ...installed('prying', { 'index.js': 'module.exports = require("../../secrets.json")' }),
    ...installed('linking', { 'index.js': 'module.exports = require("./data.json")' }),
    ...installed(
      'parts',
      { 'a.js': 'require("stream")', 'b.js': '' },
      { exports: { '.': './a.js', './sync': './b.js' } },
    ),
    ...installed('needy', { 'index.js': 'require("other")' }),
    'node_modules/garbled/package.json': '{',
  });
  symlinkSync('../../secrets.json', join(folder, 'node_modules/linking/data.json'));
  for (const [name, message] of Object.entries({
    disk: /"disk" cannot be offered: disk\/index\.js needs "fs"/,
    native: /native code/,
    exits: /fails as it loads.*process is not defined/,
    broken: /Unexpected end of file, in broken\/index\.js/,
    prying: /a file that belongs to no package/,
    linking: /a file that belongs to no package/,
    garbled: /garbled\/package\.json/,
    fs: /module of Node that the sandbox lacks/,
    zlib: /built in/,
    parts: /needs "stream", a module of Node.* may work: parts\/sync$/,
    needy: /needs "other", which is not installed/,
    missing: /npm install missing/,
    'disk/other': /disk has no such module/,
    './disk': /write its name as in/,
    'disk@1': /write its name as in/,
    '': /write its name as in/,
  })) {
    const offer = () => new Runtime({ packages: [name], packagesFrom: folder });
    assert.throws(offer, { code: 'INVALID_OPTION', message }, name);
  }
});

test("a package's code runs only in the sandbox, with Node's built-ins and its own dependencies", async (t) => {
  const folder = scratch(t);
  const mark = join(folder, 'ran');
  write(folder, {
    ...installed('@acme/tool', {
      'index.js': `#!/usr/bin/env node
        try { require('fs').writeFileSync(${JSON.stringify(mark)}, '') } catch {}
        class NamedError extends Error {}
        exports.all = async () => [require('path').sep, require('dep'), NamedError.name, process.env.HOME, (await import('./late.mjs')).é];`,
      'late.mjs': 'import whole from "./compiled.js"; export const é = whole.default',
      'compiled.js': 'exports.__esModule = true; exports.default = "é"',
      'node_modules/dep/package.json': '{"version":"2.0.0"}',
      'node_modules/dep/index.js': 'module.exports = 2',
    }),
    ...installed('dep', { 'index.js': 'module.exports = 1' }),
    'workspace/own/package.json': '\ufeff{"main":"main.ts"}',
    'workspace/own/main.ts': 'import dep from "dep";\r\nexport const n: number = dep + 10;',
    'workspace/own/private.json': '{}',
  });
  symlinkSync('../workspace/own', join(folder, 'node_modules/own'));
  const runtime = open(t, {
    packages: ['@acme/tool', 'own'],
    packagesFrom: join(folder, 'workspace'),
    modules: { path: 'exports.sep = "mine"' },
  });
  await checkCases(runtime, [
    ["require('@acme/tool').all()", ['/', 2, 'NamedError', undefined, 'é']],
    ["require('own').n", 11],
    ["import 'dep'", absent(/no module/)],
    ["import 'own/private.json'", absent(/no module/)],
  ]);
  assert.equal(existsSync(mark), false);
});

test('a package loads its files as Node does', async (t) => {
  const packagesFrom = write(scratch(t), {
    ...installed(
      'mixed',
      {
        'index.mjs': `import './setup.mjs'; import seen from './sees.cjs'; import data from './data.json' with { type: 'json' };
          export let n = 0; export const bump = () => n++; export default { seen, data }`,
        'setup.mjs': 'globalThis.setting = 5',
        'sees.cjs': `module.exports = [globalThis.setting, class Named {}.name, (name) => require('./words/' + name + '.js')]`,
        'lazy.js':
          'const load = require; exports.word = (name) => load("./words/" + name); exports.run = (code) => Function(code)',
        'plugin.js': 'module.exports = setting + 1',
        'words/de.js': 'module.exports = "ja"',
        'data.json': '{"a":1}',
      },
      { main: 'index.mjs' },
    ),
  });
  await checkCases(open(t, { packages: ['mixed'], packagesFrom }), [
    [
      "import { default as m } from 'mixed';\n[m.seen[0], m.seen[1], m.seen[2]('de'), m.data]",
      [5, 'Named', 'ja', { a: 1 }],
    ],
    ["const m = require('mixed');\nm.bump();\n[m.n, m.data.a, m.default.data.a]", [1, 1, 1]],
    ["require('mixed/lazy').word('de')", 'ja'],
    ["require('mixed/lazy').run('1')", fails('SCRIPT_ERROR', /A module needs them.*allow_eval/)],
    ["require('mixed');\nrequire('mixed/plugin')", 6],
    ["import 'mixed/nope'", absent(/"mixed" has no such part/)],
    ["import 'mixed'; await import('mixed@1.0.0/setup.mjs')", absent(/no module/)],
  ]);
});

test('any number of subpaths can be imported, but none of another version', async (t) => {
  const files = Array.from({ length: 20 }, (_, n) => [`${n}.js`, `module.exports = ${n}`]);
  const many = (version) =>
    installed('many', { 'index.js': '', ...Object.fromEntries(files) }, { version });
  const packagesFrom = write(scratch(t), many('1.0.0'));
  const runtime = open(t, { packages: ['many'], packagesFrom });
  write(packagesFrom, many('2.0.0'));
  await checkCases(runtime, [
    ["import 'many/1'", absent(/has changed since the application started/)],
  ]);
  write(packagesFrom, many('1.0.0'));
  await checkCases(runtime, [
    ["let sum = 0; for (let n = 0; n < 20; n++) sum += require('many/' + n);\nsum", 190],
  ]);
});

test('a paused run keeps its version of a package, and no run changes it for another', async (t) => {
  const folder = write(scratch(t), counter(1));
  const options = { keys, functions: toolbox(), pool: { maxParked: 0 } };
  const offering = () => open(t, { ...options, packages: ['counter'], packagesFrom: folder });
  const source =
    "import { bump } from 'counter';\nawait tools.gate(bump());\nreturn require('counter/twice')()";
  const first = offering();
  const paused = await first.run(source);
  // The text keeps its length, which is all that V8 compares before it uses compiled code.
  write(folder, counter(7));
  const second = offering();
  for (const runtime of [first, second, open(t, options)]) {
    const { continuation } = paused;
    assert.equal(valueOf(await runtime.resume({ continuation }, approveAll(paused))), 4);
  }
  assert.deepEqual((await second.run(source)).requests[0].args, [8]);
});

test('`runsdk packages` prepares them for a machine without node_modules', async (t) => {
  const folder = write(scratch(t), {
    ...counter(0),
    'script.js': `await files.write('a.txt', 'a');\nreturn require(['counter', 'twice'].join('/'))()`,
    'out/.keep': '',
  });
  const env = { ...process.env, RUNSDK_STORE: join(folder, 'runs.db') };
  const runsdk = (...args) => spawnSync(cli, args, { cwd: folder, env, encoding: 'utf8' });
  assert.match(runsdk('packages', 'counter', 'missing').stderr, /npm install missing/);
  assert.equal(existsSync(join(folder, 'runsdk_packages')), false);
  assert.equal(
    runsdk('packages', 'counter').stdout,
    'counter 1.0.0 is in runsdk_packages/counter.json\n',
  );
  const prepared = join(folder, 'runsdk_packages/counter.json');
  assert.ok(!readFileSync(prepared, 'utf8').includes(folder));

  const offer = () => open(t, { packages: ['counter'], packagesFrom: folder });
  write(folder, counter(0, '1.0.1'));
  assert.throws(offer, { message: /has version 1\.0\.0, but 1\.0\.1 is installed/ });
  rmSync(join(folder, 'node_modules'), { recursive: true });
  await checkCases(offer(), [
    ["require('counter/twice')()", 2],
    ["import 'counter/disk'", absent(/needs "node:fs"/)],
  ]);

  const run = runsdk('run', 'script.js', '--package', 'counter', '--write', 'out', '--json');
  const approved = runsdk('approve', JSON.parse(run.stdout).requests[0].id, '--json');
  assert.equal(JSON.parse(approved.stdout).value, 2, approved.stderr);

  writeFileSync(prepared, readFileSync(prepared).subarray(0, 100));
  assert.throws(offer, { message: /counter\.json cannot be used.*runsdk packages counter/ });
});
