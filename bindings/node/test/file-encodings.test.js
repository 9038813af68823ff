import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { files } from 'runsdk';

import {
  approveAll,
  assertFails,
  checkCases,
  fails,
  keys,
  open,
  scratch,
  valueOf,
} from './support.js';

const hex = (digits) => Buffer.from(digits, 'hex');
const utf16 = (text) => Buffer.from(text, 'utf16le');

/** A file's bytes, how a script reads them, their text, and the bytes with that text twice. */
const FILES = {
  plain: [hex('c3a40d0a'), undefined, 'ä\r\n', hex('c3a40d0ac3a40d0a')],
  marked: [hex('efbbbfc3a4'), undefined, 'ä', hex('efbbbfc3a4c3a4')],
  little: [utf16('\ufeff😀\n'), undefined, '😀\n', utf16('\ufeff😀\n😀\n')],
  big: [hex('feff00e4'), undefined, 'ä', hex('feff00e400e4')],
  bare: [utf16('ä\n'), 'utf16le', 'ä\n', utf16('ä\nä\n')],
  windows: [hex('80e40a'), { encoding: 'Windows-1252' }, '€ä\n', hex('80e40a80e40a')],
  latin: [hex('e4'), 'latin1', 'ä', hex('e4e4')],
  overruled: [hex('efbbbfc3a4'), 'cp1252', 'ä', hex('efbbbfc3a4c3a4')],
  japanese: [hex('93fa87405c'), 'Shift_JIS', '日①\\', hex('93fa87405c93fa87405c')],
  stateful: [hex('1b2442467c1b2842'), 'iso-2022-jp', '日', hex('1b2442467c467c1b2842')],
};

function setUp(t, options) {
  const folder = scratch(t);
  for (const [name, [bytes]] of Object.entries(FILES)) writeFileSync(join(folder, name), bytes);
  const start = () => open(t, { keys, functions: files({ write: folder, ...options }) });
  return { folder, start, bytesOf: (name) => readFileSync(join(folder, name)) };
}

const DOUBLE = `const texts = await Promise.all(input.map(([name, how]) => files.read(name, how)));
  await Promise.all(input.map(([name], i) => files.write(name, texts[i].repeat(2))));
  return texts;`;
const input = Object.entries(FILES).map(([name, [, how]]) => [name, how]);

for (const staged of [false, true]) {
  test(`a ${staged ? 'staged' : 'direct'} write keeps the encoding, across a pause`, async (t) => {
    const { start, bytesOf } = setUp(t, { staged });
    const paused = await start().run(DOUBLE, { input, check: true });
    const texts = valueOf(
      await start().resume({ continuation: paused.continuation }, approveAll(paused)),
    );
    assert.deepEqual(
      texts,
      Object.values(FILES).map(([, , text]) => text),
    );
    for (const [name, [, , , doubled]] of Object.entries(FILES))
      assert.deepEqual(bytesOf(name), doubled, name);
  });
}

test('the diff of encoded text can be read, and applies', async (t) => {
  const { folder, start, bytesOf } = setUp(t, { staged: true });
  const runtime = start();
  const [{ changes, diff }] = (await runtime.run(DOUBLE, { input })).requests[0].args;
  assert.match(diff, /^# As text in windows-1252:\n#@@ .*\n# €ä\n#\+€ä\n/m);
  assert.match(diff, /^# As text in utf-16le:\n#@@ .*\n# \ufeff😀\n#\+😀\n/mu);
  assert.equal(changes.find(({ path }) => path === 'windows').added, 1);
  execFileSync('git', ['apply'], { cwd: folder, input: diff });
  for (const [name, [, , , doubled]] of Object.entries(FILES))
    assert.deepEqual(bytesOf(name), doubled, name);

  const unchanged = `for (const [name, how] of input) {
    const text = await files.read(name, how);
    await files.write(name, 'x');
    await files.write(name, text);
  }`;
  valueOf(await runtime.run(unchanged, { input }));
});

test('what cannot be read or written in an encoding is an error, and changes nothing', async (t) => {
  const { start, bytesOf } = setUp(t, { approval: false });
  const rewrite = (name, how, text) =>
    `await files.read('${name}', '${how}'); await files.write('${name}', '${text}')`;
  await checkCases(start(), [
    ["files.read('windows')", fails('NOT_TEXT', /files\.readBytes.*encoding/)],
    ["files.read('windows', 'latin1')", fails('NOT_TEXT', /iso-8859-1.*windows-1252/)],
    ["files.read('latin', 'utf-16le')", fails('NOT_TEXT')],
    ["files.read('plain', 'base64')", fails('INVALID_ARGUMENTS', /files\.readBytes/)],
    ["files.read('plain', 'ascii//TRANSLIT')", fails('INVALID_ARGUMENTS')],
    [
      "files.read('japanese', { encoding: 'sjis', offset: 1 })",
      fails('INVALID_ARGUMENTS', /ranges/),
    ],
    ["files.read('windows', { encoding: 'cp1252', offset: 1, length: 1 })", 'ä'],
    [rewrite('windows', 'cp1252', 'ä→'), fails('NOT_TEXT', /windows-1252 cannot hold .*"→"/)],
    [rewrite('latin', 'latin1', '€'), fails('NOT_TEXT', /"€"/)],
    [rewrite('latin', 'latin1', 'a\u{e0041}'), fails('NOT_TEXT')],
    [rewrite('japanese', 'sjis', '¥'), fails('NOT_TEXT', /"¥"/)],
    ["files.write('windows', 'ä')", fails('NOT_TEXT', /Name the encoding/)],
    ["files.write('latin', 'a', { encoding: 'latin1', bom: true })", fails('INVALID_ARGUMENTS')],
  ]);
  for (const [name, [bytes]] of Object.entries(FILES)) assert.deepEqual(bytesOf(name), bytes, name);
});

test('a write can name its encoding, and keeps a mark that an earlier run saw', async (t) => {
  const { start, bytesOf } = setUp(t, { approval: false });
  const runtime = start();
  const writes = [
    ['marked', "'ö'", 'efbbbfc3b6'],
    ['marked', "'\\ufeffa'", 'efbbbf61'],
    ['marked', "'a', { bom: false }", '61'],
    ['big', "'a'", 'feff0061'],
    ['big', 'Uint8Array.of(1)', '01'],
    ['little', "'a', 'utf8'", '61'],
    ['windows', "'ä', 'utf-8'", 'c3a4'],
    ['excel', "'ä', { bom: true }", 'efbbbfc3a4'],
    ['wide', "'a', 'utf-16'", 'fffe6100'],
    ['russian', "'я', { encoding: 'windows-1251' }", 'ff'],
  ];
  for (const [name, args, expected] of writes) {
    valueOf(await runtime.run(`await files.write('${name}', ${args})`));
    assert.equal(bytesOf(name).toString('hex'), expected, `${name}: ${args}`);
  }
  assertFails(await runtime.run("files.read('wide', { encodng: 'x' })"), 'INVALID_ARGUMENTS');
});

test('a wrong or a forgotten encoding changes no file', async (t) => {
  const { start, bytesOf } = setUp(t, { approval: false });
  await checkCases(start(), [
    ['files.read("plain", "latin1")', fails('NOT_TEXT', /is in UTF-8/)],
    ['files.write("stateful", "日")', fails('NOT_TEXT', /Name the encoding/)],
    ['await files.write("new", "text", { encoding: "utf-16le", bom: false }); return 1', 1],
    ['files.write("new", "text")', fails('NOT_TEXT', /Name the encoding/)],
    ['await files.write("blob", new Blob(["ä"])); return 1', 1],
  ]);
  assert.deepEqual([bytesOf('new'), bytesOf('blob')], [utf16('text'), hex('c3a4')]);
});
