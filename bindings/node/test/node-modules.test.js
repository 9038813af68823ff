// Node's modules that work on text, objects and time, and Temporal.

import assert from 'node:assert/strict';
import test from 'node:test';
import { setTimeout } from 'node:timers/promises';

import { agree } from './agree.js';
import { approveAll, checkCases, fails, keys, open, toolbox, valueOf } from './support.js';

/** `tell(f)` logs what `f` gives, or its error. `text(parts, n)` is the same on both sides. */
const TOOLS = `
  const tell = async (f) => {
    try { console.log(await f()) } catch (e) { console.log(e.name, e.code, e.message) }
  };
  let seed = 1;
  const below = (n) => (seed = (seed * 48271) % 2147483647) % n, pick = (items) => items[below(items.length)];
  const text = (parts, n) => Array.from({ length: below(n) }, () => pick(parts)).join('');
  const times = (length, f) => Array.from({ length }, f);\n`;

const agreeOn = (t, ...sources) =>
  agree(
    t,
    sources.map((source) => TOOLS + source),
  );

test('path agrees with Node', (t) =>
  agreeOn(
    t,
    `const path = require('path'), some = () => text(['/', '/', '.', '..', 'a', 'b.c', '\\\\'], 7);
     for (const f of [() => path.join('a', 1), () => path.resolve(null), () => path.format('a'), () => path.basename()]) await tell(f);
     return [
       path === require('node:path/posix'), path.sep, path.delimiter, path.join.name,
       path.win32.join('C:\\\\a', '../b'), path.win32.parse('C:\\\\a\\\\b.txt'),
       ['*.js', '**/*.js', 'a/{b,c}.js'].map((glob) => ['a/b.js', '.b.js', 'b.js'].map((file) => path.matchesGlob(file, glob))),
       times(200, () => [
         ...['normalize', 'isAbsolute', 'join', 'dirname', 'basename', 'extname', 'parse'].map((name) => path[name](some(), some())),
         path.resolve('/', some(), some()), path.relative('/' + some(), '/' + some()),
         path.format({ dir: some(), name: some(), ext: pick(['', 'x', '.x']) }),
       ]),
     ];`,
  ));

test('url and querystring agree with Node', (t) =>
  agreeOn(
    t,
    `const url = require('url'), whole = new URL('https://a:b%20@測試.com:8/x?a#b');
     const some = () => pick(['http://', 'https://u:p@', '//', '', 'mailto:']) + pick(['a.com', 'A.com:80', '[::1]', 'bücher.de', 'a:b']) +
       text(['/', '..', 'b', '?', 'x=1', '&', '#', ' ', 'é', '@'], 6);
     for (const f of [
       () => url.parse('https://u:p@ＡＢ.com:8/c?d=1&d=2#e', true), () => url.parse(1), () => url.urlToHttpOptions(whole),
       () => url.format({ protocol: 'https', hostname: 'a', pathname: 'b', query: { c: [1, 2] } }),
       () => [url.format(whole, { unicode: true, fragment: false }), url.format(whole, { auth: false, search: false })],
       ...['file:///a%20b', 'http://a', 'file:///a%2fb', 1].map((file) => () => url.fileURLToPath(file)),
     ]) await tell(f);
     try { new URL('a') } catch (e) { console.log(e.code, e.input) }
     return [
       url.URL === URL, whole.constructor === URL, url.URLSearchParams === URLSearchParams,
       ['español.com', 'xn--espaol-zwa.com', 'a:80', ''].map((name) => [url.domainToASCII(name), url.domainToUnicode(name)]),
       times(160, (_, i) => url.pathToFileURL('/a' + String.fromCharCode(i) + 'b/').href),
       times(200, () => [t(() => JSON.stringify(url.parse(some(), true, true))), t(() => url.resolve(some(), some()))]),
     ];`,
    `const qs = require('querystring');
     await tell(() => qs.escape('\\ud800'));
     console.log(qs.parse('a:1;b:2;c:3', ';', ':', { maxKeys: 2 }), qs.parse('a=b+c', null, null, { decodeURIComponent: (x) => x }));
     return [
       qs.stringify({ a: [1, 2], b: null, c: {}, d: 1e21, e: 'é !*', f: true, g: [] }),
       times(200, () => text(['a', '=', '&', '+', '%20', '%', '%C3%A9', '%ff', '__proto__'], 9))
         .map((query) => [JSON.stringify(qs.parse(query)), qs.unescape(query), qs.escape(query)]),
     ];`,
  ));

test('util agrees with Node', (t) =>
  agreeOn(
    t,
    `const util = require('util'), { promisify, callbackify } = util;
     const options = { f: { type: 'boolean', short: 'f' }, color: { type: 'boolean', default: true }, to: { type: 'string', multiple: true } };
     function Parent() {}
     function Child() {}
     util.inherits(Child, Parent);
     for (const f of [
       () => util.format('%s %i %j %O', 'a', 1.5, { a: 1 }, [1], 2), () => util.inspect({ a: { b: { c: { d: 1 } } } }, { depth: null }),
       () => promisify(setTimeout)(1, 'late'), () => promisify(setImmediate)('soon'), () => promisify(1),
       () => promisify((a, done) => done(null, a))(1), () => promisify((done) => done(new RangeError('no')))(),
       () => promisify(Object.assign(() => {}, { [promisify.custom]: () => 5 }))(),
       () => new Promise((done) => callbackify(async (x) => x)(1, (...args) => done(args))),
       () => new Promise((_, fail) => callbackify(() => Promise.reject(0))(fail)),
       () => [new Child() instanceof Parent, Child.super_, util.TextEncoder === TextEncoder, util.TextDecoder === TextDecoder],
       () => [util.styleText(['bold', 'red', '#f80'], 'a\\x1b[39mb\\x1b[22mc', { validateStream: false })],
       () => [util.stripVTControlCharacters('\\x1b[31ma'), util.toUSVString('\\ud800'), util.debuglog('a').enabled],
       () => util.diff('abcd', 'axcde'), () => util.parseArgs({ args: ['--zz'], options }),
       () => util.parseArgs({ args: ['-f', '--to=a', '--to', 'b', 'c'], options, allowPositionals: true }),
       () => util.parseArgs({ args: ['--no-color'], options, allowNegative: true, tokens: true }),
       () => util.parseEnv('B = two words \\nexport A="a\\\\nb" # c\\n# C=1\\njunk\\nD=\\'x\\ny\\'\\nE=a#b\\nF='),
     ]) await tell(f);
     const types = require('util/types');
     return [
       1, null, {}, async () => {}, function* () {}, (function* () {})(), new Map(), new Set().values(), new WeakSet(), /a/, new Date(0),
       Object.create(Date.prototype), Object(1n), bytes(1), new DataView(new ArrayBuffer(1)), new Error(), wait(0), new Proxy({}, {}),
     ].map((value) => Object.keys(types).filter((name) => types[name](value)).sort());`,
  ));

test('assert agrees with Node', (t) =>
  agreeOn(
    t,
    `const assert = require('assert'), failure = new Error();
     class Point { a = 1 }
     const values = () => {
       const cycle = {};
       cycle.a = cycle;
       return [
         0, -0, 1, '1', null, undefined, NaN, [], [1], ['1'], [,], [undefined], [1, 2, 3], [1, 3], {}, { a: 1 }, { a: '1' }, { a: 1, b: 2 },
         { a: undefined }, new Point(), Object.create(null), { [Symbol.for('s')]: 1 }, new Date(0), new Date(1), /a/, /a/g, cycle,
         new Map([[1, 2]]), new Map([['1', 2]]), new Map([[{ a: 1 }, 2]]), new Set([1]), new Set([{}]), new Set([{ a: 1 }]),
         bytes(1, 2), bytes(2), new Float64Array([0]), new Float64Array([-0]), new ArrayBuffer(1), Object(1), Object(2), new WeakMap(),
         new Error('a'), new Error('b'), new TypeError('a'), new Error('a', { cause: 1 }), new URL('a:b'), new URL('a:c'),
       ];
     };
     const others = values();
     return ['deepEqual', 'deepStrictEqual', 'partialDeepStrictEqual'].map((name) =>
       values().map((a) => others.map((b) => (t(() => assert[name](a, b, failure)) ? '-' : '=')).join('')));`,
    `const assert = require('assert'), long = (step) => times(60, (_, i) => (i % step ? i : 0));
     const pairs = [[1, 2], [1, 1], ['a long string', 'a long strung'], [{ a: 1 }, { a: 1 }], [{ a: [1] }, { a: [1, 2], b: 1 }], [long(20), long(30)]];
     for (const name of ['equal', 'notEqual', 'strictEqual', 'notStrictEqual', 'deepEqual', 'notDeepEqual', 'deepStrictEqual', 'notDeepStrictEqual'])
       for (const [a, b] of pairs) await tell(() => assert[name](a, b));
     const boom = () => { throw Object.assign(new TypeError('boom'), { code: 'X' }) };
     for (const expected of [undefined, TypeError, RangeError, /boom/, /no/, { code: 'X' }, { code: 'Y', message: /bo/ }, {}, () => 1, 'boom', 1])
       for (const name of ['throws', 'doesNotThrow']) for (const f of [boom, () => {}]) await tell(() => assert[name](f, expected));
     for (const f of [
       () => assert(0, 'mine'), () => assert.ok(0, new RangeError('mine')), () => assert.strictEqual(1, 2, 'mine'), () => assert.equal(1),
       () => assert.fail(), () => assert.ifError(new Error('x')), () => assert.match('a', /b/), () => assert.doesNotMatch('a', /a/),
       () => assert.rejects(async () => {}), () => assert.rejects(async () => boom(), /no/), () => assert.doesNotReject(async () => boom()),
       () => assert.deepStrictEqual(new Error('a'), new Error('b')),
     ]) await tell(f);
     try { require('assert/strict').equal(1, '1') } catch (e) { return [{ ...e }, String(e), e instanceof assert.AssertionError] }`,
  ));

test('events and timers agree with Node', (t) =>
  agreeOn(
    t,
    `const EventEmitter = require('events'), { on, once } = EventEmitter;
     const emitter = new (class extends EventEmitter {})(), later = (...args) => setTimeout(() => emitter.emit(...args));
     const log = (x) => console.log('got', x);
     emitter.once('a', log).prependListener('a', () => log('first')).on('a', log).on(EventEmitter.errorMonitor, () => log('monitor'));
     function Old() { EventEmitter.call(this) }
     require('util').inherits(Old, EventEmitter);
     for (const f of [
       () => [emitter.listenerCount('a', log), emitter.emit('a', 1), emitter.off('a', log).emit('a', 2), emitter.emit('b')],
       () => emitter.emit('error', 'text'), () => emitter.on('a', 1), () => emitter.setMaxListeners(-1), () => new Old().on('a', log).emit('a', 3),
       () => (later('b', 1, 2), once(emitter, 'b')), () => (later('error', new RangeError('no')), once(emitter, 'b')),
       () => once(emitter, 'b', { signal: AbortSignal.abort() }),
       () => (later('b', 1), later('b', 2), later('end'), Array.fromAsync(on(emitter, 'b', { close: ['end'] }))),
       () => emitter.eventNames(),
       () => { const e = new EventEmitter({ captureRejections: true }); e.on('a', () => Promise.reject(1)).emit('a'); return once(e, 'error') },
       () => { const target = new EventTarget(); target.addEventListener('a', log); return EventEmitter.getEventListeners(target, 'a') },
     ]) await tell(f);
     return [EventEmitter.name, EventEmitter.EventEmitter === EventEmitter];`,
    `const timers = require('timers/promises'), controller = new AbortController(), { signal } = controller;
     for (const f of [
       () => timers.setTimeout(1, 'a'), () => timers.setImmediate('b'), () => timers.scheduler.wait(1), () => timers.setTimeout('1'),
       () => timers.setTimeout(60_000, 1, { signal: AbortSignal.timeout(1) }), () => timers.setTimeout(1, 1, { signal: 1 }),
       async () => { for await (const _ of timers.setInterval(1, 0, { signal })) controller.abort() },
       async () => { let sum = 0; for await (const n of timers.setInterval(1, 2)) if ((sum += n) > 5) return sum },
     ]) await tell(f);
     return [require('timers').promises === timers, require('timers').setTimeout === setTimeout];`,
  ));

test('the modules fit the sandbox', (t) =>
  checkCases(open(t), [
    [
      `import { resolve, relative } from 'path'; [resolve('a'), relative('/b', 'a')]`,
      ['/a', '../a'],
    ],
    [
      `import assert from 'node:assert/strict';\n\nassert.deepEqual([1], [2]);`,
      fails('SCRIPT_ERROR', /^AssertionError: .*deep-equal/, 3),
    ],
    [
      `import { rejects } from 'assert';\nawait rejects(async () => {});`,
      fails('SCRIPT_ERROR', /Missing expected rejection/, 2),
    ],
    [`require('util').parseArgs({ options: {} })`, fails('SCRIPT_ERROR', /no command line/)],
    [`globalThis.Buffer = 1; require('querystring').parse('a=%C3%A9%').a`, 'é%'],
    [`void require('timers/promises').setTimeout(60_000, 1, { ref: false });`, undefined],
  ]));

test('Temporal computes, formats and crosses to the host as text', (t) =>
  checkCases(
    open(t),
    [
      [`Temporal.PlainDate.from('2026-01-31').add({ months: 1 })`, '2026-02-28'],
      [`Temporal.ZonedDateTime.from('2026-03-29T00:00[Europe/Berlin]').hoursInDay`, 23],
      [
        `Temporal.PlainDate.from('2020-02-29').until('2026-03-01', { largestUnit: 'year' })`,
        'P6Y1D',
      ],
      [`Temporal.PlainDate.from('2026-01-31').withCalendar('buddhist').year`, 2569],
      [
        `Temporal.PlainDate.from('2026-01-31').toLocaleString('de', { dateStyle: 'long' })`,
        '31. Januar 2026',
      ],
      [`new Date(0).toTemporalInstant()`, '1970-01-01T00:00:00Z'],
      [
        `[Temporal.Now.timeZoneId(), Temporal.Now.instant().epochMilliseconds - Date.now()]`,
        ['Asia/Tokyo', 0],
      ],
      [
        `require('util').inspect([Temporal.Duration.from({ days: 1 })])`,
        '[ Temporal.Duration P1D ]',
      ],
      [
        `['P1D', 'P2D'].map((text) => require('util').isDeepStrictEqual(Temporal.Duration.from('P1D'), Temporal.Duration.from(text)))`,
        [true, false],
      ],
      [
        `new Intl.DateTimeFormat().format(Temporal.Now.plainDateISO())`,
        fails('SCRIPT_ERROR', /use value.toLocaleString/),
      ],
      [
        `structuredClone({ at: [Temporal.Now.instant()] })`,
        fails('SCRIPT_ERROR', /DataCloneError.*Temporal.Instant/),
      ],
    ],
    { timeZone: 'Asia/Tokyo' },
  ));

test('Temporal.Now and timers/promises replay exactly, and a long wait pauses the run', async (t) => {
  const runtime = open(t, { keys, functions: toolbox(), pool: { maxParked: 0 } });
  const source = `import { setInterval, setTimeout } from 'node:timers/promises';
    const seen = [];
    for await (const _ of setInterval(2)) if (seen.push(Temporal.Now.zonedDateTimeISO().toString()) === 3) break;
    await setTimeout(2);
    await tools.gate(seen);
    return seen;`;
  const paused = await runtime.run(source, { timeZone: 'Asia/Tokyo' });
  const [seen] = paused.requests[0].args;
  assert.equal(new Set(seen).size, 3);
  assert.match(seen[0], /\+09:00\[Asia\/Tokyo\]$/);
  await setTimeout(5);
  const resumed = await runtime.resume({ continuation: paused.continuation }, approveAll(paused));
  assert.deepEqual(valueOf(resumed), seen);

  const asleep = await runtime.run(`await require('timers/promises').setTimeout(3_600_000)`);
  assert.equal(asleep.status, paused.status);
  assert.ok(Date.parse(asleep.wakeAt) > Date.now() + 3_000_000);
});
