import assert from 'node:assert/strict';
import { test } from 'node:test';

import { agree } from './agree.js';
import { approveAll, checkCases, fails, keys, open, toolbox, valueOf } from './support.js';

/**
 * `each(cases, f)` gives the result of `f` for each case, or the name and the code of its error.
 * Bytes become text that names their class, since a Buffer crosses as a plain Uint8Array.
 */
const PRELUDE = `const c = require('node:crypto'), z = require('zlib'), { subtle } = crypto, B = Buffer.from;
const KEY = Buffer.alloc(32, 1), IV = Buffer.alloc(16, 2), TEXT = Array.from({ length: 9000 }, (_, i) => (i * i) % 9973).join();
const show = (v) => v instanceof Error ? [v.name, typeof v.code === 'string' && v.code] : Array.isArray(v) ? v.map(show)
  : v instanceof Uint8Array || v instanceof ArrayBuffer ? v.constructor.name + ' ' + new Uint8Array(v).toHex() : v;
const each = async (cases, f = (g) => g()) => { const all = [];
  for (const one of cases) try { all.push(await f(one)) } catch (error) { all.push(error) }
  return show(all) };
const called = (f, ...args) => new Promise((resolve) => f(...args, (...results) => resolve(results)));
const piped = (chunks, through) => Array.fromAsync(ReadableStream.from(chunks).pipeThrough(through));\n`;

const agreeOn = (t, sources) =>
  agree(
    t,
    sources.map((source) => PRELUDE + source),
  );

test('Buffer agrees with Node', (t) =>
  agreeOn(t, [
    `return each(['UTF-8', 'ucs2', 'latin1', 'ascii', 'hex', 'base64', 'base64url', 'x', undefined], (e) =>
      [Buffer.isEncoding(e), Buffer.byteLength('hé€==', e), B('abcé€\\ud800 _', e), B([0, 65, 200, 0xe2, 0x82, 255, 0xf0, 0x9f]).toString(e)])`,
    `return each(['YQ', 'YQ==YQ==', 'Y', 'YWJj\\nZGVm', 'a-_+/b', '!YW*Jj', 'AbC', '12zz34'], (s) => [B(s, 'base64'), B(s, 'hex')])`,
    `const memory = bytes(1, 2, 3).buffer;
    return each([[], [5], [{}], [[1, 256, -1, '3']], [{ length: 2, 0: 7 }], [{ type: 'Buffer', data: [1] }], [new String('a')],
      [new Uint16Array([258])], [{ [Symbol.toPrimitive]: () => 'x' }], [memory, 1], [memory, 1, 1], [memory, 9], [memory, 1, 9]], (args) => B(...args))`,
    `const u = bytes(1, 2), copy = B(u), view = B(u.buffer); u[0] = 9; view.slice(1)[0] = 8;
    console.log(copy, B(''), { long: Buffer.alloc(52) });
    return show([copy, u, copy.map((x) => x + 1), JSON.stringify(copy), B('é') + '', structuredClone(copy), Buffer.of(1), Buffer.isBuffer(u),
      Buffer.copyBytesFrom(new Uint16Array([1, 2, 3]), 1, 1), await new Response(B('abc').subarray(1)).text()])`,
    `return [await each([[2], [-1], ['3'], [5, 'ab'], [4, 'YWJj', 'base64'], [3, 257], [3, bytes(1, 2)], [3, 'zz', 'hex']], (args) => Buffer.alloc(...args)),
      await each([[[]], [[B('a'), bytes(1)]], [[B('abc')], 2], [[B('a')], 3], [['a']], ['a']], (args) => Buffer.concat(...args))]`,
    `const on = (method, cases) => each(cases, (args) => { const b = B('abcabc'); return [b[method](...args), b] });
    const sought = [['bc'], ['bc', 2], ['bc', -2], [''], [98], [bytes(99)], ['6263', 'hex'], ['z'], [{}]];
    return Promise.all([on('indexOf', sought), on('lastIndexOf', sought), on('includes', sought), on('swap16', [[]]), on('swap32', [[]]),
      on('toString', [['utf8', 1, 3], ['utf8', -1, 2], ['hex', 9]]), on('slice', [[-2], [3, 1]]), on('equals', [[bytes(1)], [B('abcabc')], ['a']]),
      on('write', [['a€€'], ['😀', 3], ['xy', 1, 1], ['6f', 1, 'hex'], ['xy', 3, 'utf16le'], ['x', 7], [5]]),
      on('fill', [[1], ['xy', 1, 4], ['6f70', 'hex'], [1, 0, 7]]), on('compare', [[bytes(97)], [B('b'), 0, 1, 1, 2], [B('b'), 0, 9]]),
      each([[], [1, 2, 3], [0, 9], [-1]], (args) => { const to = new Uint8Array(4); return [B('abcde').copy(to, ...args), to] })])`,
    `const named = (pattern) => Object.keys(Buffer.prototype).filter((key) => pattern.test(key)).sort();
    return [await each(named(/^read/), (key) => each([[], [1, 3], [9, 1], [1.5, 1], ['1', 1], [0, 7]], (args) => B('f1e2d3c4b5a6978879', 'hex')[key](...args))),
      await each(named(/^write./), (key) => each([-1, 128, 256, 2 ** 31, 1.9, NaN, 16777217, -5n, 2n ** 63n], (value) => { const b = Buffer.alloc(9); return [b[key](value, 1, 3), b] }))]`,
    `const m = require('buffer'), { StringDecoder } = require('string_decoder');
    return [m.Buffer === Buffer, m.Blob === Blob, m.atob('YQ'), m.isUtf8(B('é')), m.isUtf8(bytes(255)), m.isAscii(B('é')),
      await each(['utf8', 'ucs2', 'base64', 'hex', 'x'], (e) => { const d = new StringDecoder(e), b = B('aé€😀b', e === 'ucs2' ? e : 'utf8');
        return [d.encoding, [0, 2, 4, 6, 8].map((at) => d.write(b.subarray(at, at + 2))), d.end(bytes(0xe2))] })]`,
  ]));

test('the module crypto agrees with Node', (t) =>
  agreeOn(t, [
    `return each('md5 sha1 sha224 sha256 sha384 sha512 sha512-256 sha3-256 sha3-512 ripemd160 blake2b512 blake2s256 SHA-256 RSA-SHA1 nope'.split(' '), (name) =>
      [c.createHash(name).update('é').update('ff', 'hex').digest('base64url'), c.createHmac(name, 'k'.repeat(200)).update(KEY).digest(), c.hash(name, 'a')])`,
    `const h = c.createHash('sha1').update('a'), key = c.createSecretKey('6162', 'hex');
    return each([() => h.copy().update('b').digest(), () => h.update(5), () => h.update('f', 'hex'), () => h.digest('latin1'), () => h.digest(),
      () => c.createHash('shake128', { outputLength: 5 }).digest(), () => c.createHmac('md5'), () => c.createHmac('x', 'k'), () => c.createHmac('md5', key).digest(),
      () => [key.type, key.symmetricKeySize, key.export(), key.export({ format: 'jwk' })], () => [c.webcrypto === crypto, c.subtle === subtle],
      ...[B('a'), B('b'), B('ab'), 'a'].map((other) => () => c.timingSafeEqual(B('a'), other))])`,
    `return each([() => c.randomBytes(70000).length, () => c.randomBytes(-1), () => c.randomInt(5, 6), () => c.randomInt(0), () => c.randomInt(1.5),
      () => new Set(Array.from({ length: 200 }, () => c.randomInt(-1, 2))), () => c.randomFillSync(new Uint32Array(3), 1).map(Boolean).join(),
      () => c.randomFillSync(bytes(1), 2), async () => (await called(c.randomBytes, 3))[1].length, () => c.randomUUID().length])`,
    `return each([() => c.pbkdf2Sync('a', 'b', 2, 70, 'sha512'), () => c.pbkdf2Sync('a', 'b', 0, 1, 'sha1'), () => called(c.pbkdf2, 'a', 'b', 2, 4, 'sha1'),
      () => c.scryptSync('a', 'b', 8, { N: 16, r: 2, p: 2 }), () => c.scryptSync('a', 'b', 8, { N: 32768 }), () => called(c.scrypt, 'a', 'b', 4, { cost: 4 }),
      () => c.hkdfSync('sha256', 'k', 's', 'i', 9), () => c.hkdfSync('sha256', 'k', 's', 'i', 9999), () => called(c.hkdf, 'sha1', 'k', '', '', 4)])`,
    `return each(['aes-128-cbc', 'aes-192-ctr', 'aes-256-gcm', 'aes-256-ecb'], (name) => each([0, 16, 33], (size) => {
      const isGcm = name.endsWith('gcm'), plain = B('é€'.repeat(size)).subarray(0, size);
      const args = [name, KEY.subarray(0, name.slice(4, 7) / 8), name.endsWith('ecb') ? null : Buffer.alloc(isGcm && size % 2 ? 12 : 16, 255)];
      const e = c.createCipheriv(...args), d = c.createDecipheriv(...args);
      if (isGcm) e.setAAD(IV);
      const parts = [e.update(plain.subarray(0, 5), null, 'base64'), e.update(plain.subarray(5), null, 'base64'), e.final('base64')];
      if (isGcm) d.setAAD(IV).setAuthTag(e.getAuthTag());
      return [parts, isGcm && e.getAuthTag(), parts.map((part) => d.update(part, 'base64', 'utf8')), d.final('utf8')] }))`,
    `const D = (mode) => c.createDecipheriv('aes-256-' + mode, KEY, IV), end = (cipher, data) => [cipher.update(data), cipher.final()];
    return each([() => c.createCipheriv('aes-256-cbc', IV, IV), () => c.createCipheriv('aes-256-cbc', KEY, KEY), () => c.createCipheriv('x', KEY, IV),
      () => end(D('cbc'), IV), () => end(D('cbc'), 'a'), () => end(D('cbc').setAutoPadding(false), KEY), () => end(D('gcm'), 'a'),
      () => end(D('gcm').setAuthTag(IV), 'a'), () => D('gcm').setAuthTag(B('abcd')), () => c.createCipheriv('aes-256-gcm', KEY, IV).getAuthTag()])`,
  ]));

test('Web Crypto agrees with Node', (t) =>
  agreeOn(t, [
    `const key = await crypto.subtle.importKey('raw', new Uint8Array(16), 'AES-GCM', false, ['encrypt']);
    class Sealing { name = 'AES-GCM'; iv = new Uint8Array(12); get additionalData() { return new Uint8Array(1) } }
    return crypto.subtle.encrypt(new Sealing(), key, new Uint8Array(2))`,
    `return each(['SHA-1', { name: 'sha-512' }, 'MD5', undefined], async (hash) => {
      const key = await subtle.importKey('raw', B('key'), { name: 'hmac', hash }, true, ['verify', 'sign']), mac = await subtle.sign('HMAC', key, IV);
      console.log(key);
      return [key instanceof CryptoKey, mac, await subtle.verify('HMAC', key, mac, IV), await subtle.verify('HMAC', key, mac, KEY),
        await subtle.exportKey('jwk', key), (await subtle.generateKey({ name: 'HMAC', hash }, false, ['sign'])).algorithm] })`,
    `return each([{ name: 'AES-GCM', iv: IV }, { name: 'AES-GCM', iv: IV.subarray(4), additionalData: KEY, tagLength: 96 }, { name: 'AES-GCM', iv: bytes(1) }, { name: 'AES-GCM' },
      { name: 'AES-CBC', iv: IV }, { name: 'AES-CTR', counter: Buffer.alloc(16, 255), length: 2 }, { name: 'AES-CTR', counter: IV, length: 1 }], async (how) => {
      const key = await subtle.importKey('raw', KEY, how.name, false, ['encrypt', 'decrypt']), sealed = await subtle.encrypt(how, key, Buffer.alloc(50));
      return [sealed, await each([sealed, KEY], (data) => subtle.decrypt(how, key, data))] })`,
    `const jwk = (more) => ['jwk', { kty: 'oct', k: KEY.toString('base64url'), ...more }];
    const key = await subtle.importKey('raw', KEY, 'AES-GCM', false, ['encrypt']);
    key.usages.push('decrypt');
    return [await each([['raw', IV], ['raw', bytes(1)], ['raw', 'k'], ['spki', KEY], jwk({ alg: 'A256GCM' }), jwk({ alg: 'A128GCM' }), jwk({ ext: false }), jwk({ key_ops: [] })],
        async (args) => subtle.exportKey('raw', await subtle.importKey(...args, 'AES-GCM', true, ['encrypt']))),
      await each([[], ['sign'], ['x']], (usages) => subtle.importKey('raw', KEY, 'AES-GCM', true, usages)),
      await each([() => subtle.exportKey('raw', key), () => subtle.decrypt({ name: 'AES-GCM', iv: IV }, key, KEY), () => subtle.sign('HMAC', key, KEY), () => new CryptoKey()])]`,
    `return each([{ name: 'PBKDF2', hash: 'SHA-256', salt: IV, iterations: 3 }, { name: 'HKDF', hash: 'SHA-384', salt: IV, info: KEY }], async (how) => {
      const base = await subtle.importKey('raw', B('password'), how.name, false, ['deriveBits', 'deriveKey']);
      return [await each([64, 7], (bits) => subtle.deriveBits(how, base, bits)), await each([{ name: 'AES-KW' }, { name: 'AES-GCM', iv: IV }], async (wrap) => {
        const outer = await subtle.deriveKey(how, base, { ...wrap, length: 128 }, false, ['wrapKey', 'unwrapKey']), hmac = [{ name: 'HMAC', hash: 'SHA-1' }, true, ['sign']];
        const inner = await subtle.deriveKey(how, base, ...hmac), wrapped = await subtle.wrapKey('jwk', inner, outer, wrap);
        return [await subtle.wrapKey('raw', inner, outer, wrap), await subtle.exportKey('raw', await subtle.unwrapKey('jwk', wrapped, outer, wrap, ...hmac))] })] })`,
  ]));

// Builds of Node differ in the bytes that they compress to, so these compare what is read back.
test('zlib agrees with Node', (t) =>
  agreeOn(t, [
    `return each([['gzip', 'gunzip'], ['deflate', 'inflate'], ['deflateRaw', 'inflateRaw'], ['gzip', 'unzip']], ([pack, unpack]) =>
      each([undefined, { level: 0 }, { level: 10 }, { level: '1' }, { windowBits: 9, dictionary: B('100,121') }, { maxOutputLength: 30000 }],
        (options) => z[unpack + 'Sync'](z[pack + 'Sync'](TEXT, options), options).toString() === TEXT))`,
    `const g = z.gzipSync('abc'), and = (more) => Buffer.concat([g, more]);
    return each([B(''), B('hello'), z.deflateSync('abc'), g.subarray(0, -1), g.with(g.length - 5, 0), and(g), and(Buffer.alloc(3)), and(B('junk')), z.deflateSync('a', { dictionary: KEY }), 5], (data) =>
      each([() => z.gunzipSync(data), () => z.inflateSync(data), () => z.unzipSync(data, { finishFlush: z.constants.Z_SYNC_FLUSH })]))`,
    `return each([async () => called(z.gunzip, (await called(z.gzip, 'a', { level: 1 }))[1]), () => called(z.inflate, KEY), () => z.gzip('a'),
      () => [z.crc32('abc'), z.crc32(B('bc'), z.crc32('a'))], () => z.gzipSync('a').subarray(0, 8)])`,
  ]));

test('streams agree with Node', (t) =>
  agreeOn(t, [
    `const gunzip = (blob) => new Response(blob.stream().pipeThrough(new DecompressionStream('gzip'))).text().then(() => 'read', () => 'failed');
    const reader = new File(['ab'], 'f').stream().getReader({ mode: 'byob' });
    return [await gunzip(new Blob(['not gzip'])), (await reader.read(new Uint8Array(9))).value, await Array.fromAsync(new Blob([]).stream())]`,
    `return each(['gzip', 'deflate', 'deflate-raw', 'x'], async (format) => {
      const packed = await new Response(new Blob([TEXT]).stream().pipeThrough(new CompressionStream(format))).bytes();
      return Buffer.concat(await piped([packed.subarray(0, 1), packed.subarray(1)], new DecompressionStream(format))).toString() === TEXT })`,
    `const g = z.gzipSync('abc'), { readable, writable } = new DecompressionStream('gzip'), writer = writable.getWriter();
    await writer.write(g); await writer.close();
    return [await new Response(readable).text(), await each([[], [g.subarray(0, 9)], [B('hello')], [g, g], [5]], (chunks) => piped(chunks, new DecompressionStream('gzip')))]`,
    `return each([() => piped(['a\\ud83d', '\\ude00', '', 5, '\\ud83d'], new TextEncoderStream()), () => piped(['a'], new TextDecoderStream()),
      () => piped([bytes(0xef, 0xbb, 0xbf, 0xe2), bytes(0x82), bytes(0xac, 0xe2).buffer], new TextDecoderStream()),
      () => Array.fromAsync(new Response(bytes(0xe9)).body.pipeThrough(new TextDecoderStream('latin1')))])`,
    `const seen = [], twice = new TransformStream({ transform: (x, to) => to.enqueue(2 * x) }), web = require('stream/web');
    console.log(twice, new TextDecoderStream(), new CompressionStream('gzip'), new CountQueuingStrategy({ highWaterMark: 1 }));
    await ReadableStream.from([1, 2]).pipeThrough(twice).pipeTo(new WritableStream({ write: (x) => void seen.push(x) }));
    return [seen, new Blob([]).stream() instanceof ReadableStream, Object.keys(web).filter((key) => web[key] === globalThis[key]).map((key) => web[key].name).sort()]`,
  ]));

test('what is missing says what exists, and nothing crosses without its content', async (t) => {
  const thrown = (message) => fails('SCRIPT_ERROR', message);
  const refused = fails('NOT_SERIALIZABLE');
  await checkCases(open(t, { functions: toolbox() }), [
    ["import { createSign } from 'crypto'; createSign('sha256')", thrown(/createSign.*createHmac/)],
    ["require('crypto').createHash('md4')", thrown(/md4.*sha256/)],
    ["require('crypto').createCipheriv('des', 'k', 'i')", thrown(/des.*aes-256-gcm/)],
    ["await crypto.subtle.generateKey('Ed25519', true, ['sign'])", thrown(/Ed25519.*HMAC/)],
    ["require('zlib').brotliCompressSync('a')", thrown(/brotliCompressSync.*gzip/)],
    ["require('zlib').createGzip()", thrown(/CompressionStream/)],
    ["new CompressionStream('brotli')", thrown(/gzip, deflate, deflate-raw/)],
    ["return tools.echo(Buffer.from('abc').subarray(1))", new Uint8Array([98, 99])],
    ['return Buffer.allocUnsafe(3)', new Uint8Array(3)],
    ["return require('crypto').createHash('md5')", refused],
    ["return require('crypto').createSecretKey('k')", refused],
    [
      "return crypto.subtle.generateKey({ name: 'AES-GCM', length: 128 }, true, ['encrypt'])",
      refused,
    ],
    ["return new CompressionStream('gzip')", refused],
    ['return new WritableStream()', refused],
  ]);
});

test("no library reads the globals whose names may be the application's", async (t) => {
  const source = `const read = [];
    for (const name of ['Buffer', 'self', 'global', 'process', 'TransformStream', 'WritableStream', 'CryptoKey'])
      Object.defineProperty(globalThis, name, { get: () => void read.push(name) });
    namespace Compiled { export const text = new URL('http://bücher.example/').host }
    const packed = new Blob([Compiled.text]).stream().pipeThrough(new CompressionStream('gzip'));
    const bytes = require('zlib').gunzipSync(await new Response(packed).bytes());
    const text = await Array.fromAsync(new Response(bytes).body.pipeThrough(new TextDecoderStream()));
    return [read, text, require('crypto').hash('md5', '')];`;
  assert.deepEqual(valueOf(await open(t).run(source)), [
    [],
    ['xn--bcher-kva.example'],
    'd41d8cd98f00b204e9800998ecf8427e',
  ]);
});

test('random values, ciphertext and compressed bytes replay', async (t) => {
  const source = `${PRELUDE}
    const key = await subtle.generateKey({ name: 'AES-GCM', length: 256 }, true, ['encrypt']), iv = c.randomBytes(12);
    const sealed = await subtle.encrypt({ name: 'AES-GCM', iv }, key, KEY);
    const seen = show([iv, c.randomInt(2 ** 40), c.randomUUID(), c.randomFillSync(Buffer.alloc(4)), sealed, c.hash('sha256', iv), z.gzipSync(sealed),
      c.createCipheriv('aes-256-gcm', key, iv).update('text'), await piped([iv], new CompressionStream('gzip'))]);
    await tools.gate(seen);
    return [seen, c.randomBytes(8)];`;
  const runtime = open(t, { keys, functions: toolbox(), pool: { maxParked: 0 } });
  const paused = await runtime.run(source);
  const resume = async () =>
    valueOf(await runtime.resume({ continuation: paused.continuation }, approveAll(paused)));
  const first = await resume();
  assert.deepEqual(first[0], paused.requests[0].args[0]);
  assert.deepEqual(await resume(), first);
  assert.notEqual((await runtime.run(source)).requests[0].args[0][0], first[0][0]);
});

// A paused run may have sent these bytes in a call, so a later version must produce them again.
test('compressed bytes do not change between versions', async (t) => {
  const source = `${PRELUDE}
    const pieces = await piped([B(TEXT), B(TEXT)], new CompressionStream('deflate-raw'));
    return [z.gzipSync('to be or not to be').toString('hex'), pieces.map(({ length }) => length), c.hash('md5', Buffer.concat(pieces)),
      ...[0, 1, 6, 9].map((level) => c.hash('md5', z.deflateSync(TEXT, { level })))];`;
  assert.deepEqual(valueOf(await open(t).run(source)), [
    '1f8b08000000000000032bc957484a55c82f52c8cb2f51280171009ab4465a12000000',
    [16384, 12496, 3888, 6965],
    'cefd1975c6514811fe73113ff46efa41',
    '399aa904239cf5ecba7efab1583fc3a1',
    'b7c752cb974673cdb7287ab1fbe9b740',
    '1730c6509371b38cd2d3b67ce4aecd11',
    'dc87363a7a7408619b7befb6a405e559',
  ]);
});
