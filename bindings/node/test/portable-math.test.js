// The Math that scripts have on arm64, against V8's own on x86-64. `make test-arm64` tests it in place.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { installPortableMath } from '../../../src/isolate/guest/math/install.ts';

const skip = process.arch !== 'x64' && 'the V8 of this architecture is not the reference';
const SAMPLES = Number(process.env.MATH_SAMPLES ?? 20_000);

const portable = { Math: {}, Number: {} };
installPortableMath(portable);

let state = 1;
const draw = () => (state = (state * 48271) % 0x7fffffff) / 0x7fffffff;
const fine = () => draw() + draw() / 2 ** 31;
const below = (count) => Math.floor(draw() * count);
const near = (x) => x * (1 + (fine() - 0.5) * 2 ** -below(54));

const EDGES = [0, 0.5, 1, 2, 10, 22, 1000, 2 ** 28, 2 ** 53, 2 ** -28, 2 ** -1022, Infinity, NaN];
EDGES.push(Number.MIN_VALUE, Number.MAX_VALUE, Math.PI, Math.E, 6381956970095103 * 2 ** 797);
// Where a function changes its method, or overflows.
const BORDERS = [0.3, 7 / 16, 0.6744, 11 / 16, 0.78125, 0.975, 19 / 16, 39 / 16, 1.38, 1.42];
BORDERS.push(Math.SQRT2, Math.SQRT2 - 1, 1 - Math.SQRT1_2, 709.7822265625, 710.4758600739439);
BORDERS.push(709.782712893384, 745.1332191019411, 2 ** 19 * Math.PI, ...EDGES);

const KINDS = [
  fine,
  () => fine() * 30,
  () => fine() * 800,
  () => (1 + fine()) * 2 ** (below(140) - 70),
  () => (1 + fine()) * 2 ** (below(2098) - 1074),
  () => below(1000),
  () => 10 ** (below(600) - 300),
  () => near(2 ** (below(120) - 60)),
  () => near((below(120) * Math.LN2) / 2),
  () => near((below(2 ** below(31)) * Math.PI) / 4),
  () => near(BORDERS[below(BORDERS.length)]),
  () => EDGES[below(EDGES.length)],
];
const sample = () => KINDS[below(KINDS.length)]() * (draw() < 0.5 ? -1 : 1);

function assertSame(name, ours, theirs, ...given) {
  if (!Object.is(ours(...given), theirs(...given)))
    assert.equal(ours(...given), theirs(...given), `${name}(${given.join(', ')})`);
}

for (const name of Object.getOwnPropertyNames(portable.Math)) {
  test(`Math.${name} gives the bits that V8 gives on x86-64`, { skip }, () => {
    const [ours, theirs] = [portable.Math[name], Math[name]];
    assert.deepEqual([ours.name, ours.length], [theirs.name, theirs.length]);
    for (let i = 0; i < SAMPLES; i++) assertSame(name, ours, theirs, sample(), sample());
    for (const odd of ['0.5', null, undefined, [2], { valueOf: () => 0.25 }])
      assertSame(name, ours, theirs, odd, odd);
    assert.throws(() => ours(1n, 1n), TypeError);
  });
}

test('parseInt rounds as V8 does on x86-64', { skip }, () => {
  assert.equal(portable.Number.parseInt, portable.parseInt);
  for (let i = 0; i < SAMPLES; i++) {
    const base = 2 + below(35);
    const digits = Array.from({ length: below(60) }, () => below(base).toString(base)).join('');
    const text = ['', ' -', '+00', '\n0', '0x'][below(5)] + digits + ['', '.5', 'Z'][below(3)];
    assertSame('parseInt', portable.parseInt, parseInt, text, [base, `${base}`, undefined][i % 3]);
  }
});
