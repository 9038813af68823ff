// Pauses between two computations of the same numbers. The first reaches the journal, so a replay on
// another architecture must give the same bits. The second must then equal the first.

function compute() {
  let state = 1;
  const draw = () => (state = (state * 48271) % 0x7fffffff) / 0x7fffffff;
  const samples = Array.from({ length: 400 }, (_, i) => (draw() - 0.3) * [1, 9, 700, 1e12][i % 4]);
  // The bits of a NaN are up to the CPU.
  const bitsOf = (compute) => {
    const results = Float64Array.from(samples, (x, i) => compute(x, samples.at(i - 3) % 9) || 0);
    return new BigUint64Array(results.buffer).reduce((sum, bits) => (sum * 31n + bits) % 2n ** 61n);
  };

  const found = {};
  for (const name of Object.getOwnPropertyNames(Math).sort()) {
    if (typeof Math[name] === 'function' && name !== 'random' && name !== 'sumPrecise')
      found[name] = bitsOf(Math[name]);
  }
  found.operators = bitsOf((x, y) => x * y + (Math.abs(x) ** y % 7) / 3 + (x | 0) + (x >>> y));
  found.parseInt = bitsOf((x) => parseInt(Math.abs(x).toString(36).replace('.', '').repeat(2), 36));

  const odd = [NaN, -0, Infinity, -Infinity, 2 ** 31, -(2 ** 63), 2 ** 64, 254.5, 5e-324, 65520];
  const kinds = [Int8Array, Uint8ClampedArray, Int16Array, Int32Array, Uint32Array, Float32Array];
  for (const Kind of [...kinds, Float16Array])
    found[Kind.name] = Kind.from([...odd, ...samples.slice(0, 20)]).join();
  const bytes = new Uint8Array(Float64Array.from(samples.slice(0, 8)).buffer).subarray(3, 50);
  found.bytes = [bytes.toHex(), bytes.toBase64(), Uint8Array.fromBase64(bytes.toBase64()).join()];
  return JSON.stringify(found, (_, value) => (typeof value === 'bigint' ? `${value}` : value));
}

const before = compute();
const chance = Math.random();
const floats = Float64Array.of(Math.sqrt(-1), Infinity - Infinity, -0, Math.exp(chance), chance);
await kv.set('floats', floats);
await files.write('before.json', before);
const kept = await kv.get('floats');
return {
  computesTheSame: compute() === before,
  keepsFloats: kept instanceof Float64Array && kept.every((x, i) => Object.is(x, floats[i])),
};
