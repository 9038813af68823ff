import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { test } from 'node:test';

import { currentCall, Runtime } from 'runsdk';

import {
  approveAll,
  assertFails,
  checkCases,
  fails,
  keys,
  open,
  toolbox,
  valueOf,
} from './support.js';

const modules = {
  counter: 'export let count = 0; export function bump() { count++ } export default "d"',
  'lib/even.js': 'import { odd } from "./odd.js"; export const even = (n) => n === 0 || odd(n - 1)',
  'lib/odd.js':
    'import { even } from "../lib/even.js"; export const odd = (n) => n !== 0 && even(n - 1)',
  awaiting: 'export const v = await tools.echo(3); export const later = () => import("counter")',
  typed: '\uFEFFexport enum E { A = 5 }\nexport const n: number = E.A;',
  common:
    'const { twice } = require("./lib/twice.cjs"); exports.four = twice(2); exports["a-b"] = require("data.json").a',
  'lib/twice.cjs': 'module.exports = { twice: (n) => 2 * n }',
  'data.json': '{ "a": 1 }',
  transpiled: 'exports.__esModule = true; exports.default = () => 6',
  acorn: readFileSync(createRequire(import.meta.url).resolve('acorn'), 'utf8'),
  throwing: 'export function f() {\n  throw new RangeError("far");\n}',
  broken: 'export const a = 1;\nexport const = 2;',
  mistyped: 'export const a: number = 1;\nexport const b = ;',
  needy: 'import "absent"',
};

test('a script imports what is offered, in every form', (t) =>
  checkCases(open(t, { modules, functions: toolbox() }), [
    ['bump();\nimport d, { count as c, bump } from "counter";\nreturn [d, c]', ['d', 1]],
    ['import * as a from "counter";\nconst b = await import("coun" + "ter");\na === b', true],
    ['import {\n  even\n} from "./lib/even.js"\neven(10)', true],
    [
      'import { v, later } from "awaiting";\nexport default async () => [v, (await later()).default]',
      [3, 'd'],
    ],
    ['import "counter";\nthis', undefined],
    ['import { n, type E } from "typed";\nn as E', 5],
    ['import all, { four, "a-b" as ab } from "common";\n[all.four, four, ab]', [4, 4, 1]],
    [
      'import six from "transpiled";\nimport data from "data.json" with { type: "json" };\nsix() + data.a',
      7,
    ],
    ['import { parse } from "acorn";\nparse("1", { ecmaVersion: 5 }).type', 'Program'],
    ['try { await import("absent") } catch (e) { return e.code }', 'MODULE_NOT_FOUND'],
  ]));

test('what goes wrong with a module is placed in the script', async (t) => {
  const runtime = open(t, { modules, functions: toolbox() });
  await checkCases(runtime, [
    [
      '\nimport fs from "node:fs";',
      fails('MODULE_NOT_FOUND', /"node:fs".*tools\.echo.*You can import: acorn/, 2),
    ],
    ['1;\n\nawait import("conter")', fails('MODULE_NOT_FOUND', /Did you mean "counter"/, 3)],
    ['import "counter"\nimport "needy"', fails('MODULE_NOT_FOUND', /"absent"/, 2)],
    ['\nimport {\n  nope } from "counter"', fails('SYNTAX_ERROR', /export named 'nope'/, 3)],
    ['import "mistyped"', fails('SYNTAX_ERROR', /line 2 of the module/)],
    ['import "broken"', fails('SYNTAX_ERROR', /line 2 of the module "broken"/, 1)],
    ['import { f } from "throwing";\n\nf()', fails('SCRIPT_ERROR', /RangeError: far/, 3, 1)],
    ['import "counter";\nwith ({}) {}', fails('SYNTAX_ERROR', /with/, 2)],
    ['counter.bump()', fails('SCRIPT_ERROR', /Import it first, from "counter"/)],
    ['\nrequire("absent")', fails('SCRIPT_ERROR', /You can import/, 2)],
  ]);
  const { error } = await runtime.run('import { f } from "throwing";\nf()');
  assert.equal(error.stack, 'RangeError: far\n    at f (throwing:2:9)\n    at script:2:1');
  await checkCases(open(t), [
    ['await import("x")', fails('MODULE_NOT_FOUND', /no host functions/, 1)],
  ]);
});

test('a loader is asked once for each name, and only for one that stays in its folder', async (t) => {
  const asked = [];
  const secret = new Error('the password is hunter2');
  const runtime = open(t, {
    modules: { fixed: 'export default 0' },
    policy: () => ({ verdict: 'deny' }),
    loadModule: async (name) => {
      asked.push(name);
      if (name === 'failing') throw secret;
      return name === 'tenant'
        ? `export default ${JSON.stringify(currentCall().scope)}`
        : undefined;
    },
  });
  const source = `import 'fixed'; import t from './tenant'; await import('tenant');
    for (const name of input) await import(name).then(() => null.x, () => {});
    return t`;
  const input = [
    '../x',
    'a/../../x',
    '/etc/passwd',
    'a\\..\\x',
    'a\0',
    '',
    '\ud800',
    'x'.repeat(2000),
    'none',
    'none',
  ];
  assert.equal(valueOf(await runtime.run(source, { input, scope: 'acme', allow: [] })), 'acme');
  assert.deepEqual(asked, ['tenant', 'none']);

  const failed = await runtime.run('import "failing"');
  assertFails(failed, 'HOST_ERROR', /^import failed in the host/);
  assert.equal(failed.error.cause, secret);
  assert.throws(() => new Runtime({ modules: { './a': '' } }), /cannot name a module/);
});

test('a paused run keeps the versions that it started with', async (t) => {
  const version = (n) => {
    const text = `export default ${n}`;
    const loadModule = (name) =>
      name === 'loaded' ? 'export default () => import("inner")' : text;
    return open(t, {
      keys,
      functions: toolbox(),
      modules: { early: text, late: text, computed: text },
      loadModule,
    });
  };
  const source = `import early from 'early';
    await tools.gate();
    return [early, ...(await Promise.all([import('late'), import('loaded').then((m) => m.default()), import(input)])).map((m) => m.default)];`;
  const paused = await version(1).run(source, { input: 'computed' });
  for (const later of [version(2), open(t, { keys, functions: toolbox() })]) {
    assert.deepEqual(
      valueOf(await later.resume({ continuation: paused.continuation }, approveAll(paused))),
      [1, 1, 1, 1],
    );
  }
});

test('a stack has the lines of a CommonJS module', async (t) => {
  const runtime = open(t, { modules: { lib: '\nexports.stack = new Error().stack;' } });
  assert.match(valueOf(await runtime.run('require("lib").stack')), /lib:2:17/);
});

test('a default export that got its routes from the script is served', async (t) => {
  const source = `const app = { routes: [], fetch: () => Response.json(app.routes) };
    app.routes.push('/a');
    export default app;`;
  const { body } = valueOf(await open(t).run(source, { input: { url: 'http://app/' } }));
  assert.equal(body, '["/a"]');
});
