// How the inputs of a compiled script reach it, and what bounds a long list.

import assert from 'node:assert/strict';
import { openAsBlob, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { open, scratch, toolbox, valueOf } from './support.js';

test('an iterator may give one object again and again', async (t) => {
  const script = await open(t).compile('input.list[0] + input.n');
  function* reusing() {
    const row = { list: [0], n: 0 };
    for (; row.n < 3; row.list[0] = ++row.n) yield row;
  }
  assert.deepEqual((await script.mapValues(reusing())).values, [0, 2, 4]);
  assert.deepEqual((await script.map(reusing())).map(valueOf), [0, 2, 4]);
});

test('a Blob that cannot be read fails only its own input', async (t) => {
  const file = join(scratch(t), 'a');
  writeFileSync(file, 'a');
  const stale = await openAsBlob(file);
  writeFileSync(file, 'changed');
  const script = await open(t).compile('input.size');
  const { values, errors } = await script.mapValues([new Blob(['ab']), stale, { size: 3 }]);
  assert.deepEqual(values, [2, undefined, 3]);
  assert.deepEqual(
    errors.map(({ index, error }) => [index, error.code]),
    [[1, 'NOT_SERIALIZABLE']],
  );
});

test('a member that is no field cannot fail its row', async (t) => {
  const script = await open(t).compile('qty * 2', { fields: ['qty'] });
  const row = { qty: 2, save() {} };
  assert.deepEqual((await script.mapValues([row])).values, [4]);
  assert.equal(valueOf(await script.run(row)), 4);
});

test('a list that stops early leaves no task behind', async (t) => {
  const runtime = open(t);
  const script = await runtime.compile('input.a.b');
  const mapped = await script.mapValues(Array(10_001).fill(1), { maxFailures: 1 });
  assert.equal(mapped.skipped.length, 10_000);
  assert.equal((await runtime.stats()).tasksParked, 0);
});

test('the record of a run has the helpers that it ran', async (t) => {
  const runtime = open(t, { store: ':memory:', functions: toolbox() });
  const helpers = 'const pay = (n) => tools.gate(n)';
  const { runId } = await (await runtime.compile('await pay(input)', { helpers })).run(1);
  assert.equal((await runtime.describe(runId)).helpers, helpers);
});
