import assert from 'node:assert/strict';
import { test } from 'node:test';

import { hostFunction, ScriptError } from 'runsdk';

import { checkCases, fails, open, valueOf } from './support.js';

const named = (names) =>
  Object.fromEntries(
    names.map((name) => [name, hostFunction({ effect: 'read', run: () => name })]),
  );
const few = named(['a', 'b-c', 'd.e']);
const many = { ...few, ...named(Array.from({ length: 200 }, (_, i) => `f${i}`)) };

test('a large namespace, which makes its functions on demand, behaves like a small one', async (t) => {
  const runtime = open(t, { functions: { big: many, big2: few, bi: few } });
  for (const space of ['big', 'big2', 'bi']) {
    const cases = [
      [`return [await N.a(), N.a === N.a, N.a.name]`, ['a', true, 'a']],
      [
        `const { a } = N; return [await N.b_c(), await N['b-c'](), await N.d.e(), a === N.a]`,
        ['b-c', 'b-c', 'd.e', true],
      ],
      [`N.d; N.a; return Object.keys(N).slice(0, 3)`, ['a', 'b-c', 'd']],
      [
        `return [N['d.e'], 'a' in N, 'z' in N, String(N)]`,
        [undefined, true, false, '[object Object]'],
      ],
      [`N.a = 1; return N.a`, 1],
      [`delete N.a; return N.a`, undefined],
      [`return Object.isFrozen(Object.freeze(N)) && N.a()`, 'a'],
      [
        `Array.prototype.indexOf = String.prototype.slice = Map.prototype.get = null; return N.a()`,
        'a',
      ],
      [`N.aa()`, fails('SCRIPT_ERROR', /Did you mean \w+\.a\?/)],
    ];
    await checkCases(
      runtime,
      cases.map(([source, value]) => [source.replaceAll('N', space), value]),
    );
  }
});

test('a namespace that a session kept has the functions of the run under way', async (t) => {
  const runtime = open(t, { functions: { big: many } });
  valueOf(await runtime.run('const kept = big', { session: 's' }));
  const source = 'return [await kept.f7(), await kept.f8().catch((e) => e.code)]';
  assert.deepEqual(valueOf(await runtime.run(source, { session: 's', allow: ['big.f7'] })), [
    'f7',
    'FUNCTION_MISSING',
  ]);
});

test('the details of a ScriptError are properties of the error in the script', async (t) => {
  const fail = (details) => () => {
    throw new ScriptError('BUSY', 'later', { details });
  };
  const login = hostFunction({
    parameters: ['password'],
    secret: ['password'],
    run: (password) => fail({ given: password })(),
  });
  const runtime = open(t, {
    functions: {
      rich: fail({ left: 2n, at: { a: [1] }, code: 'FORGED', message: 'forged' }),
      huge: fail({ text: 'x'.repeat(200_000) }),
      odd: fail({ run() {} }),
      login,
    },
  });
  const caught = (name) => `return ${name}().catch((e) => ({ ...e, message: e.message }))`;
  await checkCases(runtime, [
    [caught('rich'), { code: 'BUSY', message: 'later', left: 2n, at: { a: [1] } }],
    [caught('huge'), { code: 'BUSY', message: 'later' }],
    [caught('odd'), { code: 'BUSY', message: 'later' }],
  ]);
  const { error } = await runtime.run(`await login(input)`, { input: 'hunter22' });
  assert.deepEqual(error.details, { given: '[secret]' });
});
