// The forms in which models write a script.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { checkCases, fails, open, toolbox } from './support.js';

const F = '```';
const check = (t, cases) => checkCases(open(t, { functions: toolbox() }), cases, { input: 20 });
const syntax = (...rest) => fails('SYNTAX_ERROR', ...rest);
const thrown = (...rest) => fails('SCRIPT_ERROR', ...rest);

test('code is taken out of Markdown', (t) =>
  check(t, [
    [`${F}\nreturn 1\n${F}`, 1],
    [`\n\n  ${F}JavaScript title="a.js"\r\n  return 2\r\n  ${F}  \r\n`, 2],
    [`\uFEFF${F}ts\n#!/usr/bin/env tsx\n3 as number\n${F}`, 3],
    [`Here's the script:\n\n${F}js\nreturn 4\n${F}\n\nIt returns \`4\`.`, 4],
    [`Sure\n${F}js\nreturn 5\n${F}`, 5],
    [`${F}js\nreturn 6`, 6],
    [`${F}js const a = await tools.echo(1);\nreturn a\n${F}`, 1],
    [`${F}const a = \`x\`\nreturn a\n${F}`, 'x'],
    [`Here it is: ${F}ts\nreturn 2\n${F}`, 2],
    [`${F}js:lib/a.js {1,3}\nreturn 3\n${F}`, 3],
    [`return 7\n${F}`, 7],
    [`${F}js\nreturn 8;${F}`, 8],
    [`${F}js return 9${F}`, 9],
    [`~~~typescript\nreturn 10\n~~~`, 10],
    [`${F}js\nreturn 11\n${F}\nIt prints:\n${F}\n11\n${F}\nand\n${F}json\n{}\n${F}`, 11],
    [`${F}\`js\n/*\n${F}\nx\n${F}\n*/\nreturn 12\n${F}\``, 12],
    [`${F}js\n/*\n${F}js\nx\n${F}\n*/\nreturn 13\n${F}`, 13],
    [`/*\n${F}js\nreturn 0\n${F}\n*/\nreturn 14`, 14],
    ['return `\n~~~\nx\n~~~\n`.length', 11],
    [`${F}js\nreturn '${F}'.length + \`\n\\\`\\\`\\\`\n\`.length\n${F}`, 8],
    [`const a = 1; // ${F}\nreturn a`, 1],
    [`Text\n\n${F}js\nconst a = null;\n  a.b\n${F}`, thrown(/TypeError/, 5, 5)],
    [`${F}js\ntools.count()\n${F}\nor\n${F}js\ntools.count()\n${F}`, syntax(/more than one/, 5)],
    [`${F}python\nprint(1)\n${F}`, syntax(/marked as python/, 1)],
    [`${F}js\nconst a = ;\n${F}`, syntax(/Unexpected token/, 2)],
  ]));

test('a lone function or a default export is called with the input', (t) =>
  check(t, [
    ['(n) => n + 1', 21],
    ['async (n) => { return await tools.echo(n); };', 20],
    ['(async function (n) { return n; })', 20],
    ['function (n) { return n; }', 20],
    ['async function (n: number): Promise<number> {\n  return n;\n};', 20],
    ['// Adds one.\nasync function main(n) { return n + 1; }', 21],
    ["'use strict';\nconst main = function () { return this; };", undefined],
    ['type N = number;\nexport const main = async (n: N) => n', 20],
    ['const two = 2;\n(n) => n * two', 40],
    ['const two = 2\nfunction (n) { return n * two }', 40],
    ['function half(n) { return n / 2 }\nconst main = (n) => half(n);\nmain', 10],
    ['export default (n) => n + later;\nconst later = 1;', 21],
    ['export default /* ( */ (async (n) => n)', 20],
    ['export default function (n) { return n }\n[1].map((x) => x)', 20],
    ['export default function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }', 6765],
    ['function main(n) { return n }\nfunction other() {}\nexport { other, main as default };', 20],
    ['const f = (n) => n, g = 1;\nexport default f;', 20],
    ['module.exports = async (n) => n;', 20],
    ['const module = {};\nmodule.exports = 3;\nmodule', { exports: 3 }],
    ['export default await tools.echo({ a: 1 });', { a: 1 }],
    ['function a() { throw 1 }\nfunction b() { throw 2 }', undefined],
    ['const o = {};\no.f = () => { throw 1 };', undefined],
    ['export default async function () {\n  null.x;\n}', thrown(/TypeError/, 2, 8)],
    ['function () { null.x }', thrown(/TypeError/, 1, 20)],
  ]));

test('an entry function that the script calls itself is not called again', (t) =>
  check(t, [
    ['export default async function main() { return tools.count() }\nawait main();', 1],
    ['const main = () => tools.count();\nexport default main;\nmain().catch(console.error);', 2],
    ['async function main() { return tools.count() }\nmain()', 3],
    [
      'export default function main() { return tools.count() }\nawait Promise.resolve().then(main)',
      4,
    ],
    [
      'export default function main() { return tools.count() }\nfunction start() { return main.call() }\nstart()',
      5,
    ],
    ['function main() { return tools.count() }\nawait main();\nmain', undefined],
    ['function main() { return tools.count() }\nif (require.main === module) main()', 7],
    ['export default (n) => tools.count();\nif (import.meta.main) tools.count();', 8],
  ]));

test('an entry function is called though it has helpers, and they are not', (t) =>
  check(t, [
    ['export default function main(n) { return n }\nfunction retry() { return main(0) }', 20],
    [
      'export default function a(n) { return n > 20 ? n : b(n) }\nfunction b(n) { return a(n + STEP) }\nconst STEP = { a: 5 }.a',
      25,
    ],
    ['export default function run(n) { return n }\nfunction apply(run) { return run() }', 20],
    [
      'const RATE = 2;\nenum E { A }\nfunction half(n) { return n / RATE }\nexport async function main(n) { return half(n) }',
      10,
    ],
    ['const rows = [];\nfunction deleteAll() { throw 1 }', undefined],
    ['function main() { throw 1 }\nfunction run() { throw 2 }', undefined],
  ]));

test('other exports are harmless', (t) =>
  check(t, [
    ['export const a = 1, b = 2;\nexport class C {}\nexport function f() {}\na + b', 3],
    ['let a = 1\nexport { a }\n;[a]', [1]],
    ["export * from 'x';\nexport { y } from 'y';\nexport {};\nreturn 1", 1],
    ['export interface A {}\nexport type B = 1;\nexport enum E { X = 4 }\nreturn E.X', 4],
    ['const a = 1;\na\nexport {}', 1],
    ['export const a = 1;\nexport const a = 2;', syntax(/already been declared/, 2)],
    ['export const a = 1;\nlet b = ;', syntax(/Unexpected token/, 2, 9)],
  ]));

test('the last expression is the result, awaited', (t) =>
  check(t, [
    ['input * 2 // twice', 40],
    ["'text'", 'text'],
    ['tools.echo(1);;\n/* done */', 1],
    ['(async () => { return tools.echo(2) })();', 2],
    ['let a = 1\na++\na', 2],
    ['1, 2', 2],
    ['main();\nfunction main() { return 3 }', 3],
    ['if (input > 10) { 1 } else { 2 }', 1],
    ['if (input > 50) 1; else if (input > 10) 2; else 3', 2],
    ['if (input > 50) 1', undefined],
    ["try { null.x } catch { 'caught' } finally { 'not this' }", 'caught'],
    ["switch (input) { case 1: 'a'; break; case 20: { 'b'; break } default: 'c' }", 'b'],
    ['if (input > 10) return 1\n2', 1],
    ['if (input > 50)\nreturn 1\n2', 2],
    ['const f = () => {\nreturn 1 }\nf() + 1', 2],
    ['const s = `\nreturn 1`\ns.length', 9],
    ['/*\nreturn 1 */ 2', 2],
    ['for (const n of [1]) n', undefined],
    ['const a = 1', undefined],
    ['{ total: input }', { total: 20 }],
    ['const a = 1, b = 2;\n{ a, b }', { a: 1, b: 2 }],
    [
      'const a: number = 1\n{\n  a,\n  rows: [\n    { b: 2, c: 3 },\n  ],\n};',
      { a: 1, rows: [{ b: 2, c: 3 }] },
    ],
    ['{"a": 1}', { a: 1 }],
    ['{ a: 1, b: 2 }; // both', { a: 1, b: 2 }],
    ['let a = 0;\n{ if (input) { a++ } }', 0],
    ['let a = 0;\nif (!input)\n{ b: a++, c: 1 }', undefined],
    [
      'const log = [];\nusing r = { [Symbol.dispose]: () => log.push(2) };\ntools.slow(5).then(() => [...log])',
      [],
    ],
    ['const a = null; a.b', thrown(/TypeError/, 1, 19)],
  ]));

test('only a return drops the timers', async (t) => {
  const runtime = open(t);
  const logs = async (source) => (await runtime.run(source)).logs.length;
  assert.equal(await logs('setTimeout(console.log, 5);\n1'), 1);
  assert.equal(await logs('async () => { setTimeout(console.log, 5); }'), 0);
  assert.equal(await logs('export default () => { setTimeout(console.log, 5); }'), 0);
  assert.equal((await runtime.run('AbortSignal.timeout(3e5);\n1')).status, 'completed');
});

test('its own names may shadow ours', (t) =>
  check(t, [
    [
      'const tools = 1, input = 2, console = 3, URL = 4, crypto = 5, sleep = 6;\ntools + input + console + URL + crypto + sleep',
      21,
    ],
    [
      'function sleep() { return 1 }\nclass Event {}\nvar performance = 2;\nsleep() + performance',
      3,
    ],
    ['crypto = 1; globalThis.URL = 2;\ncrypto + URL', 3],
    ['const Promise = 1, undefined = 2, globalThis = 3, Object = 4;\ntools.echo(undefined)', 2],
  ]));

test('no source breaks out of its wrapper', async (t) => {
  const runtime = open(t, { functions: toolbox(), modules: { m: 'export default 1' } });
  for (const opening of ['', 'import m from "m";\n', 'const n: number = 1;\n', `${F}\n`]) {
    for (const escape of [
      '}\ntools.count();\n{',
      '}); tools.count(); (function () {',
      '}, tools.count(), function () {',
      'tools.count(); /*',
      'tools.count(); `',
      'tools.count(); if (1)',
      '} function _() { tools.count()',
      'tools.count()); (0',
      '{ a: 1, b: tools.count() }), (0',
    ]) {
      const outcome = await runtime.run(opening + escape);
      assert.equal(outcome.error?.code, 'SYNTAX_ERROR', opening + escape);
      assert.equal(outcome.calls.filter((call) => call.function !== 'import').length, 0);
    }
  }
});

test('all of TypeScript works', (t) =>
  check(t, [
    [
      'namespace A.B { export const c = 1; export function f() { return c + 1 } }\nnamespace A { export let d = B.f() }\nA.d',
      2,
    ],
    [
      'export namespace N { export enum E { X = 3 } export class C { n = E.X } }\nreturn new N.C().n',
      3,
    ],
    ['function f() { return 1 }\nnamespace f { export const g = 2 }\nimport g = f.g;\nf() + g', 3],
    [
      'namespace T { export type A = 1 }\ndeclare namespace D { const x: 1 }\ndeclare global { interface X {} }\n1',
      1,
    ],
    ['enum E { A = 1 }\nenum E { B = A + 1 }\nE', { 1: 'A', 2: 'B', A: 1, B: 2 }],
    ["enum S { A = 'a', B = A, C = `c` }\nS", { A: 'a', B: 'a', C: 'c' }],
    ['const enum F { A = 1 << 2, B = -1, C }\n[F.A, F.C]', [4, 0]],
    [
      'const twice = (f: any) => () => 2 * f();\nclass A { @twice n() { return 2 } accessor m = 1 }\nnew A().n() + new A().m',
      5,
    ],
    ['class A { static accessor m: number = 1 }\nA.m', 1],
    [
      'abstract class A { abstract n: number; declare d: 1; f(): void; f(a?: 1) { return this.n } }\nclass B extends A { override n = 2; constructor(public p = 1) { super() } }\n[new B().f(), { ...new B() }]',
      [2, { n: 2, p: 1 }],
    ],
    ['const f = <const T,>(x: T): T => x, g = f<string>;\ng(<any>1)! satisfies number', 1],
    ['const a: number = 1, b = 2, c = 3;\nconst f = !a ? (b) : c => 4;\nf()', 4],
    ["enum E { A = 'x', B = 'y' + A }\nObject.values(E)", ['x', 'yx']],
    [
      "class A { a: number[] = []\n public *g() {}\n private b = 1\n private ['c'] = 2 }\nnew A()",
      { a: [], b: 1, c: 2 },
    ],
    ['1 + input as number * 2', 42],
    ['let a = 1\ntype T = number\n;[a]', [1]],
    ['const f = 1\ninterface I {}\n;(() => f + 1)()', 2],
    ['function f() { return <number>\n(1) }\nreturn f()', 1],
    ["import { Order } from './types';\nimport type X from 'x';\nconst o: Order = 1;\no", 1],
    [
      'const seen: number[] = [];\n{ await using r: AsyncDisposable = { async [Symbol.asyncDispose]() { seen.push(1) } }; }\nseen',
      [1],
    ],
    [
      'namespace N { export const a = 1 }\nexport default async (n: number) => n + await tools.echo(N.a)',
      21,
    ],
  ]));

test('type arguments are TypeScript, and all other JavaScript keeps its meaning', (t) =>
  check(t, [
    ['const T = 1, f = (x) => x;\nreturn [f<T>(5), f < T > (6), f<T>`a`[0]]', [5, 6, 'a']],
    ['return [...new Set<string>(["a"])]', ['a']],
    ['return await tools.echo<Array<number>>([1])', [1]],
    [
      'const a = 1, b = 2, c = 0;\nreturn [a < b > c, (a < b), b > (c), a << 2 >> (1)]',
      [true, true, true, 2],
    ],
    ['const a = 1, b = 2;\nreturn a < b && b > (a)', true],
    ['const html = `<p>\n</p>`, a = 0, b = 2;\nconst f = a ? (b) : c => 4;\nreturn f()', 4],
    [
      'var type = 1, declare = 2, namespace = 3, abstract = 4, as = 5, T = "<b>\\n>(";\ntype\nT\ndeclare\nnamespace\nreturn type + declare + namespace + abstract + as',
      15,
    ],
    ['let a = 3; <!-- a > (comment)\n--> another\nreturn a-->(0)', true],
    ['with ({ a: 010 }) { var b = a }\nb', 8],
    ['if (1) /<a>(b)/.test("<a>b") ? 1 : 2', 1],
    [
      'class A { static #p = 1; static has(o) { return #p in o } get\nx() { return 1 } }\n[A.has(A), /[\\p{L}--[a-z]]/v.test("a"), /(?i:a)/.test("A"), 1_0n]',
      [true, false, true, 10n],
    ],
    ['function f(a) { return a }\nString(f)', 'function f(a) { return a }'],
    ['new.target ?? arguments.length >= 0', true],
  ]));

test('lines and columns are those of the source as given', (t) =>
  check(t, [
    ['const a: Array<string> = null as any; a.length', thrown(/TypeError/, 1, 41)],
    [
      'enum E {\n  A,\n}\nconst f = (x: number) => { throw new Error("e") };\nf(1)',
      thrown(/^e$/, 4, 34),
    ],
    [
      'namespace N {\n  export function f(x: any) {\n    return x.y;\n  }\n}\n\nN.f(null)',
      thrown(/TypeError/, 3, 14),
    ],
    [
      'namespace N { export const a = 1 }\n\n\nawait tools.echo(() => {})',
      fails('NOT_SERIALIZABLE', /function/, 4),
    ],
    ['namespace N { export const a = 1 }\nlet b: = 1', syntax(/./, 2)],
    ['namespace N { export const a = 1 }\nlet b;\n\nlet b;', syntax(/already/, 4)],
    ['let a: number = 1;\r\nlet b = (;', syntax(/./, 2, 10)],
    ['const é = "😀"; é.x.y', thrown(/TypeError/, 1, 21)],
    ['function f() {\n  return 1;\n', syntax(/Unexpected end of input/, 2)],
  ]));
