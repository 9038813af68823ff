// Each source runs in the sandbox and in this Node, and the two must agree.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { agree } from './agree.js';
import { approveAll, checkCases, fails, keys, open, toolbox, valueOf } from './support.js';

test('URL and URLSearchParams', (t) =>
  agree(t, [
    `return ['HTTP://u:p@EXAMPLE.com:80/a/./b/../c d?q=é#h h', 'https://faß.de', 'http://0x7f.1', 'http://[::ffff:1.2.3.4]', 'file:///C|/a', 'mailto:a@b', 'http://a b', '//x', 'https://a:99999', ''].map((s) => t(() => { const u = new URL(s); return [u.href, u.origin, u.host, u.pathname, u.search, u.hash, u.password] }))`,
    `const u = new URL('?a=1', 'https://a.example/x'); u.port = 443; u.hash = 'é'; u.searchParams.append('a', 'b c&'); u.searchParams.sort(); u.pathname += '/?'; return [String(u), JSON.stringify({ u }), URL.canParse('x'), URL.parse('x'), u instanceof URL]`,
    `const p = new URLSearchParams('?b=%zz+1&a&a=%E2%82%AC'); p.delete('a', ''); return [[...p], p.size, p.has('a', '€'), p.getAll('a'), p.get('z'), String(new URLSearchParams({ a: [1, 2], '~*': null })), String(new URLSearchParams([['a', '\\ud800']])), t(() => new URLSearchParams([[1]]))]`,
    `console.log(new URL('https://a.example/b?c=d')); console.log({ p: new URLSearchParams('a=1&b=2') }, new URLSearchParams())`,
  ]));

test('text and base64', (t) =>
  agree(t, [
    `const e = new TextEncoder(), into = new Uint8Array(4); return [e.encoding, e.encode('a€😀\\ud800'), e.encode(), { ...e.encodeInto('a€€', into) }, into]`,
    `return [bytes(0xef, 0xbb, 0xbf, 65), bytes(0xc3), bytes(0xed, 0xa0, 0x80), bytes(65).buffer, new DataView(bytes(65, 66).buffer, 1), undefined, 'a'].flatMap((b) => [{}, { fatal: true }, { ignoreBOM: true }].map((o) => t(() => new TextDecoder('utf-8', o).decode(b))))`,
    `const d = new TextDecoder(); return [d.decode(bytes(0xe2, 0x82), { stream: true }), d.decode(bytes(0xac)), d.decode()]`,
    `return ['latin1', 'UTF-16LE', 'utf-16be', 'shift_jis', 'gbk', 'koi8-r', 'nope'].map((l) => t(() => [new TextDecoder(l).encoding, new TextDecoder(l).decode(bytes(0x93, 0xfa))]))`,
    `return [...['', 'aGk', 'aGk=', ' a G\\nk= ', 'aGk==', 'a', 'aG-_', '/w==', 'aGl=', null].map((s) => t(() => atob(s))), ...['ÿ', '€', 12, undefined].map((s) => t(() => btoa(s))), t(() => atob()), atob(btoa('é'.repeat(2e4))).length]`,
  ]));

test('structuredClone', (t) =>
  agree(t, [
    `class P { x = 1; get y() { return 2 } } const b = bytes(1, 2).buffer, e = new RangeError('m', { cause: [1] }); const c = structuredClone({ p: new P(), r: /a/gi, s: new Set([1n]), h: [1, , 3], v: [new Uint8Array(b, 1), b], n: Object(1), e }); return [c.p instanceof P, c.p, c.r, c.s, c.h, c.v[0].buffer === c.v[1], typeof c.n, c.e instanceof RangeError, c.e.message, c.e.cause]`,
    `return [() => {}, Symbol(), new WeakMap(), Promise.resolve(), { a: [class {}] }, new Proxy({}, {}), [new URL('a:b')]].map((v) => t(() => structuredClone(v))).concat(t(() => structuredClone()), t(() => structuredClone({ get a() { throw new URIError() } })))`,
    `const b = bytes(7).buffer, c = structuredClone({ b }, { transfer: [b] }); return [b.byteLength, new Uint8Array(c.b), t(() => structuredClone(1, { transfer: [b] })), t(() => structuredClone(1, { transfer: [{}] }))]`,
  ]));

test('AbortController and events', (t) =>
  agree(t, [
    `const c = new AbortController(), seen = [], f = (e) => seen.push([e.type, e.target === c.signal, c.signal.aborted]); c.signal.addEventListener('abort', f); c.signal.addEventListener('abort', f); c.signal.onabort = () => seen.push('on'); c.abort(); c.abort(1); const { reason: r } = c.signal; return [seen, r.name, r.code, r.message, r instanceof DOMException, r instanceof Error, t(() => c.signal.throwIfAborted()), t(() => new AbortSignal()), String(c.signal)]`,
    `const a = new AbortController(), s = AbortSignal.any([AbortSignal.any([a.signal]), new AbortController().signal]); let early; a.signal.onabort = () => { early = s.aborted }; a.abort('why'); return [early, s.reason, AbortSignal.any([AbortSignal.abort(0), AbortSignal.abort(1)]).reason]`,
    `const s = AbortSignal.timeout(5), before = s.aborted; await wait(40); return [before, s.reason.name, s.reason.code]`,
    `const x = new EventTarget(), seen = [], c = new AbortController(), b = () => seen.push('b'); x.addEventListener('e', () => { seen.push('a'); x.removeEventListener('e', b) }, { once: true }); x.addEventListener('e', b); x.addEventListener('e', { handleEvent: (e) => { seen.push('c'); e.preventDefault() } }, { signal: c.signal }); seen.push(x.dispatchEvent(new Event('e', { cancelable: true })), x.dispatchEvent(new Event('e'))); c.abort(); x.dispatchEvent(new Event('e')); return seen`,
    `console.log(new AbortController())`,
  ]));

test('timers, performance and Intl', (t) =>
  agree(t, [
    `const seen = [], see = (x) => seen.push(x); setTimeout(see, 60, 'c'); setTimeout(see, '30', 'b'); clearImmediate(setImmediate(see, 'never')); setImmediate(see, 'a'); clearInterval(setTimeout(see, 1, 'never')); clearTimeout(); Promise.resolve().then(() => see('p')); queueMicrotask(() => see('m')); await wait(90); return [seen, t(() => setTimeout('1')), t(() => queueMicrotask())]`,
    `const a = performance.now(); await wait(20); const b = performance.now(); return [a >= 0, b - a >= 15, Math.abs(performance.timeOrigin + b - Date.now()) < 1000]`,
    `return [new Intl.NumberFormat('en-IN', { style: 'currency', currency: 'INR' }).format(1234567.5), new Intl.RelativeTimeFormat('de').format(-2, 'day'), new Intl.ListFormat('en').format(['a', 'b', 'c']), new Intl.PluralRules('pl').select(5), new Date(0).toLocaleDateString('fr', { timeZone: 'UTC', month: 'long' })]`,
  ]));

test('crypto', (t) =>
  agree(t, [
    `return Promise.all([['sha-1', bytes()], ['SHA-256', bytes(1, 2, 3).subarray(1)], [{ name: 'SHA-384' }, bytes(1).buffer], ['SHA-512', new Uint8Array(999)], ['MD5', bytes()], ['SHA-256', 'text']].map(([a, b]) => crypto.subtle.digest(a, b).catch((e) => e.name)))`,
    `const a = new BigUint64Array(4), b = new Uint8Array(64); crypto.getRandomValues(b.subarray(32)); return [crypto.getRandomValues(a) === a, new Set(a).size, b.slice(0, 32), b.some((n) => n > 0), ...[new Float32Array(1), new DataView(bytes(1).buffer), [], new Uint8Array(65537)].map((v) => t(() => crypto.getRandomValues(v)))]`,
    `const ids = Array.from({ length: 500 }, () => crypto.randomUUID()); return [new Set(ids).size, ids.every((id) => /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/.test(id))]`,
  ]));

test('console', (t) =>
  agree(t, [
    `console.log('%s|%d|%i|%f|%j|%o|%O|%c|%%', 'a', '2', 3.9, '4.5', { a: 1 }, [1], { b: { c: 1 } }, 'color: red', 'rest'); console.info(); console.warn(1n, -0, null, undefined, Symbol('s'), [, 'a']); console.error('%s')`,
    `class P { x = 1; get y() { return 1 } } const o = { p: new P(), f() {}, d: new Date(0), r: /a/, deep: { a: { b: { c: 1 } } }, s: new Set([new Map([[{}, bytes(1)]])]), n: Object.create(null), P }; o.o = o; console.log(o); console.debug(Array.from({ length: 120 }, (_, i) => i)); console.dir(o.deep, { depth: 0 }); console.dirxml('a', 1)`,
    `console.group('a', 1); console.log('b\\nc'); console.groupCollapsed(); console.warn({ d: 1 }); console.groupEnd(); console.groupEnd(); console.groupEnd(); console.log('e')`,
    `const m = new Map([['a', 1], ['b', { c: 2 }]]), rest = m.keys(); rest.next(); console.log(m.keys(), m.values(), m.entries(), rest); console.log(new Set([1]).values(), new Set().keys(), [...rest])`,
    `console.count(); console.count('x'); console.count(); console.countReset(); console.count(); console.assert(1, 'no'); console.assert(0, 'is %d', 0); console.assert(0)`,
    `console.table([{ a: 1, b: '日本' }, { a: { x: 1, y: 2, z: 3 }, c: [1, 2, 3, 4] }, 5]); console.table({ r: { a: 1, b: 2 } }, ['b', 'z']); console.table([[1, 2], [3]]); console.table(new Map([['k', { v: 1 }]])); console.table(new Set('ab')); console.table([]); console.table('text')`,
  ]));

test('console tells times and stacks by the script', async (t) => {
  const { logs } = await open(t).run(
    "console.time('a'); await sleep(10); console.timeLog('a', 1); console.timeEnd('a');\nfunction f() { console.trace('here') }\nf()",
  );
  assert.match(
    logs.map(({ text }) => text).join('|'),
    /^a: \d+ms 1\|a: \d+ms\|Trace: here\n {4}at f \(script:2:24\)\n {4}at script:3:1$/,
  );
});

// The test runner puts marks on this Node's own promises, so these cannot be compared with it.
test('console shows what became of a promise, and that does not handle it', async (t) => {
  const outcome = await open(t).run(
    'const o = {}; o.p = Promise.resolve(o); console.log(Promise.reject(1), new Promise(() => {}), o)',
  );
  assert.equal(
    outcome.logs[0].text,
    'Promise { <rejected> 1 } Promise { <pending> } { p: Promise { { p: [Promise] } } }',
  );
  assert.equal(outcome.error.code, 'SCRIPT_ERROR');
});

test('all of it replays exactly, and differs between runs', async (t) => {
  const source = `await sleep(3);
    const seen = [crypto.randomUUID(), crypto.getRandomValues(new Uint32Array(2)), performance.now(), performance.timeOrigin, Math.random()];
    await tools.gate(seen);
    return [seen, crypto.randomUUID()];`;
  const runtime = open(t, { keys, functions: toolbox(), pool: { maxParked: 0 } });
  const paused = await runtime.run(source);
  const resume = async () =>
    valueOf(await runtime.resume({ continuation: paused.continuation }, approveAll(paused)));
  const first = await resume();
  assert.deepEqual(first[0], paused.requests[0].args[0]);
  assert.deepEqual(await resume(), first);
  assert.notEqual((await runtime.run(source)).requests[0].args[0][0], first[0][0]);
});

test('eval is off unless the application turns it on', async (t) => {
  const sources = ["eval('1 + input')", "new Function('n', 'return n + 1')(input)"];
  await checkCases(
    open(t),
    sources.map((source) => [source, fails('SCRIPT_ERROR', /turned off/)]),
  );
  await checkCases(
    open(t, { allowEval: true }),
    [
      ...sources.map((source) => [source, 2]),
      ["\n\neval('null.x')", fails('SCRIPT_ERROR', /null/, 3)],
      [
        "eval('[typeof natives, typeof kit, typeof WebAssembly].join()')",
        'undefined,undefined,undefined',
      ],
    ],
    { input: 1 },
  );
});

test('what keeps its state out of sight does not cross as an empty object', (t) =>
  checkCases(open(t), [
    [
      '({ p: new URLSearchParams("a=1") })',
      fails('NOT_SERIALIZABLE', /result\.p is of type URLSearchParams/),
    ],
    [
      '[new AbortController().signal]',
      fails('NOT_SERIALIZABLE', /result\[0\] is of type AbortSignal/),
    ],
    ['new AggregateError([1], "all")', new AggregateError([1], 'all')],
  ]));
