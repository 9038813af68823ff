// How a script reaches Node's built-ins, and who wins when the application has the same name.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { approveAll, checkCases, fails, keys, open, toolbox, valueOf } from './support.js';

const absent = (message) => fails('MODULE_NOT_FOUND', message, 1);
const thrown = (message) => fails('SCRIPT_ERROR', message, 1);

test('each built-in module comes by import or require, with or without node:', async (t) => {
  const runtime = open(t);
  const names = /only Node's (.*)\./.exec(runtime.instructions())[1].split(', ');
  assert.ok(names.includes('timers/promises'));
  const source = `const wrong = [];
    for (const name of input) {
      const all = [require(name), require('node:' + name), (await import(name)).default, (await import('node:' + name)).default];
      if (new Set(all).size > 1 || Object.keys(all[0]).length === 0) wrong.push(name);
    }
    return wrong`;
  const input = [...names, 'assert/strict', 'path/posix', 'util/types'];
  assert.deepEqual(valueOf(await runtime.run(source, { input })), []);
  await checkCases(runtime, [
    ["return Buffer.from('héllo').toString('base64');", 'aMOpbGxv'],
    ["import { join } from 'node:path';\njoin('reports', '..', 'a.csv')", 'a.csv'],
    ["import path = require('path');\nconst name: string = path.basename('a/b');\nname", 'b'],
    ["import * as b from 'buffer';\nb.Buffer === Buffer", true],
    ['[self === globalThis, global === globalThis]', [true, true]],
    ['const Buffer = 1, require = 2, crypto = 3;\nreturn Buffer + require + crypto', 6],
  ]);
});

test('what would reach the machine is absent, and the error says what exists', (t) =>
  checkCases(open(t, { functions: toolbox() }), [
    ["require('fs')", thrown(/no file system.*tools\.echo/)],
    ["import { readFile } from 'node:fs/promises'", absent(/no file system.*tools\.echo/)],
    ["require('child_process')", thrown(/no process.*tools\.echo/)],
    ["import net from 'node:net'", absent(/no network.*tools\.echo/)],
    ["require('node:process')", thrown(/`input`/)],
    ["require('stream')", thrown(/web streams/)],
    ["require('cryto')", thrown(/Did you mean "crypto"/)],
    ["require('left-pad')", thrown(/Node's assert, buffer, crypto/)],
    ["try { require('fs') } catch (error) { return error.code }", 'MODULE_NOT_FOUND'],
    ["import 'url'; import.meta.url", fails('SYNTAX_ERROR', /a script has no file/, 1)],
    ['require()', fails('SCRIPT_ERROR', /name of a module/)],
    ["path.join('a')", fails('SCRIPT_ERROR', /Import it first, from "node:path"/)],
    ['Object.keys(require)', []],
  ]));

test('a host function, a global, a module or a loader keeps its name', async (t) => {
  const runtime = open(t, {
    functions: { Buffer: { size: () => 1 }, require: () => 2, path: () => 3 },
    modules: { events: 'export const mine = true' },
    loadModule: (name) => (name === 'util' ? 'exports.mine = true' : undefined),
  });
  await checkCases(
    runtime,
    [
      ['[await Buffer.size(), await require(), await path(), self, Temporal]', [1, 2, 3, 'a', 'b']],
      ["import { mine } from 'events'; import util from 'util'; [mine, util.mine]", [true, true]],
      ["import { once } from 'node:events'; typeof once", 'function'],
      ["import { hash } from 'crypto'; hash('md5', '', 'buffer').toString('hex').length", 32],
      ["new TextDecoder().decode(new TextEncoder().encode('é'))", 'é'],
    ],
    { globals: { self: 'a', Temporal: 'b' } },
  );
});

test('a member of one input hides such a global from that input only', async (t) => {
  const script = await open(t).compile('[typeof self, typeof Buffer]', { inputAsGlobals: true });
  assert.deepEqual((await script.map([{ self: 1, Buffer: 'a' }, {}])).map(valueOf), [
    ['number', 'string'],
    ['object', 'function'],
  ]);
});

test("plain bytes take Buffer's encodings, and crypto serves a session's later scripts", async (t) => {
  const runtime = open(t, { functions: { file: () => Buffer.from('hé') } });
  await runtime.run("const crypto = require('crypto')", { session: 's' });
  await checkCases(
    runtime,
    [
      [
        "const b = await file();\n[b.toString('base64'), b.toString('utf8', 1), String(b)]",
        ['aMOp', 'é', '104,195,169'],
      ],
      ["(await file()).toString('base99')", thrown(/Unknown encoding/)],
      ["crypto.createHash('md5').digest('hex')", 'd41d8cd98f00b204e9800998ecf8427e'],
    ],
    { session: 's' },
  );
});

test('a variable of a session may have such a name', async (t) => {
  const runtime = open(t);
  const run = (source) => runtime.run(source, { session: 's' });
  const first = await run("const self = 1; const { Buffer } = require('buffer'); let global = 2");
  assert.deepEqual(first.logs, []);
  assert.deepEqual(valueOf(await run("[self, global, Buffer.from('a')[0]]")), [1, 2, 97]);
});

test('require loads an offered module when the run starts, whatever its kind', async (t) => {
  const modules = {
    old: 'exports.n = 1',
    new: 'export const n = 2; export default (x) => x + n',
    waits: 'await 1',
    a: 'import load from "b"; export const loaded = load()',
    b: 'module.exports = () => require("a")',
  };
  const options = { keys, functions: toolbox() };
  const runtime = open(t, { ...options, modules });
  await checkCases(runtime, [
    ["[require('old').n, require('new').n, require('new')(1)]", [1, 2, 3]],
    ["require('waits')", fails('SCRIPT_ERROR', /awaits\. Use import/)],
    ["import 'a'", fails('SCRIPT_ERROR', /cycle/)],
  ]);
  const paused = await runtime.run("await tools.gate(1);\nreturn require('old').n");
  const changed = open(t, { ...options, modules: { old: 'exports.n = 5' } });
  const { continuation } = paused;
  assert.equal(valueOf(await changed.resume({ continuation }, approveAll(paused))), 1);
});

test('a run that paused without the built-ins goes on without them', async (t) => {
  const file = new URL('../../../tests/frozen/without-node-2.json', import.meta.url);
  const runtime = open(t, { keys, functions: toolbox() });
  for (const paused of JSON.parse(readFileSync(file))) {
    const outcome = await runtime.resume({ continuation: paused.continuation }, approveAll(paused));
    assert.deepEqual(valueOf(outcome), paused.value, paused.scripts.join('\n'));
  }
  assert.equal(valueOf(await runtime.run('typeof Buffer')), 'function');
});
