// The run in the frozen samples. They hold it at its second pause, sealed with 32 bytes of 0x01.
import version from 'version';
const values = [input, undefined, NaN, -0, 2n ** 70n, new Date(5), /a/giu, new Map([[1, new Set([2])]])];
values.push(new Float32Array([1.5]), new RangeError('far'), '\ud83d', new Array(2), { $runsdk: 1 }, values);
const echoed = await tools.echo(values);
const count = await tools.count();
const failed = await tools.fail('x').catch((error) => error.code);
console.log('before the first pause');
await new Promise((done) => setTimeout(done, 0));
const chance = Math.random() + crypto.randomUUID();
const results = await Promise.allSettled([tools.gate(0), wire(), ask(), tools.gate(chance)]);
return [version, echoed, count, failed, Date.now(), results.map((r) => r.value === chance || (r.value ?? r.reason.message))];
