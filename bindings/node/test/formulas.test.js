import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { CompileError, hostFunction, Runtime } from 'runsdk';

import { approveAll, keys, open, toolbox, valueOf } from './support.js';

const modules = { tax: 'export const rate = 2', root: 'export default () => typeof self.Math' };
const runtime = new Runtime({ functions: toolbox(), modules });
after(() => runtime.close());

const fields = ['qty', 'price', 'total', 'status', 'discount', 'date', 'Unit Price', 'class'];
const ROW = { qty: 2, price: 5, total: 10, status: 'paid', 'Unit Price': 3 };

/** Runs `check` on each case, and reports all that fail. */
async function checkAll(cases, check) {
  const wrong = [];
  for (const one of cases)
    await check(...one).catch((error) => wrong.push(`${JSON.stringify(one[0])}: ${error.message}`));
  assert.equal(wrong.length, 0, wrong.join('\n'));
}

/** A pattern stands for the message of a failure. */
async function assertGives(source, options, pairs) {
  const script = await runtime.compile(source, options);
  const { values, errors } = await script.mapValues(pairs.map(([row]) => row));
  for (const { index, error } of errors) values[index] = error.message;
  pairs.forEach(([, expected], i) =>
    expected instanceof RegExp
      ? assert.match(String(values[i]), expected)
      : assert.deepEqual(values[i], expected),
  );
}

test('with fields, compile refuses a likely mistake, and says where and why', async () => {
  await checkAll(
    [
      ['qty * prcie', 7, /no field "prcie". Did you mean price\?/],
      ['Qty * 2', 1, /Did you mean qty\?/],
      ['qyt * 2', 1, /Did you mean qty\?/],
      ['unit_price * 2', 1, /Did you mean input\["Unit Price"\]\?/],
      ['input["Unit Prise"]', 1, /Did you mean input\["Unit Price"\]\?/],
      ['zebra', 1, /The fields are qty, price/],
      ['toString', 1, /no field "toString"/],
      ['Date > 5', 1, /Did you mean date\?/],
      ['Date.slice(0, 4)', 1, /Did you mean date\?/],
      ['status == shipped', 11, /put it in quotes: "shipped"/],
      ['qty > 1 ? TRUE : 0', 11, /Did you mean true\?/],
      ['round(price, 2)', 1, /no function "round". Did you mean ROUND\?/],
      ['Math.rond(price)', 1, /Did you mean Math.round\?/],
      ['await tools.ecko(1)', 7, /Did you mean tools.echo\?/],
      ['const a: number = 1;\nconst b: number = a * prcie;\nb', 23, /prcie/, 2],
      ['net = qty * price', 1, /const net = /],
      ['if (status = "paid") 1; else 0', 12, /write == instead of =/],
      ['status = "paid" ? 1 : 0', 8, /write == instead of =/],
      ['IF(input.status = "paid", 1, 0)', 17, /write == instead of =/],
      ['let s = status; if (s = "paid") 1; else 0', 23, /write == instead of =/],
      ['qty * price = 10 ? 1 : 0', 1, /write == instead of =/],
      ['price *= 2', 1, /cannot change the field "price"/],
      ['qty => 10 ? 1 : 0', 5, /Write >= instead of =>/],
      ['qty * 1,5', 8, /point for decimals/],
      ['total + 1,000', 10, /point for decimals/],
      ['ROUND(qty * 1,5, 2)', 14, /point for decimals/],
      ['MIN(total, 1,500)', 13, /point for decimals/],
      ['qty, price', 4, /would be dropped/],
      ['qty ^ 2', 5, /Write \*\* instead/],
      ['qty * 010', 7, /Write 10 without a zero/],
      ['qty * 08', 7, /Write 8 without a zero/],
      ['1 < qty < 5', 9, /two values at a time/],
      ['"a" & status', 5, /does not join text/],
      ['status == "paid" || "sent" ? 1 : 0', 21, /status == "sent"/],
      ['date > 2024-12-15', 8, /date in quotes/],
      ['total * 10% + 5', 11, /does not mean percent/],
      ['[qty] + [price]', 1, /without brackets/],
      ['{qty} * 2', 1, /without brackets/],
      ['SUM(qty:price)', 8, /A : does not fit/],
      ['price.toFixed(2) + qty * 2', 7, /use ROUND/],
      ['const n = tools.count(); n > 1', 11, /Write await/],
      ['return\nqty', 1, /on the same line/],
      ['"Unit Price" * qty', 1, /input\["Unit Price"\]/],
      ['qty(price + 1)', 1, /To multiply/],
      ['2(qty + 1)', 2, /To multiply/],
      ['Math.round(price, 2)', 1, /takes 1 value, not 2.*ROUND/],
      ['tools.count() > 1', 1, /Write await/],
      ['const price = price * 2; price', 15, /its own definition/],
      ['switch (qty) { case 1: 5; case 2: 6 }', 24, /break/],
      ['const net = qty * price', 1, /no result/],
      ['', 1, /no result/],
      ['qty * price\ndiscount', 1, /not used/],
      ['qty * price\n(1 + discount)', 1, /continues the line before/, 2],
      ['total * 10%', 11, /does not mean percent/],
      ['qty × price', 5, /Write \* instead of ×/],
      ['total ÷ 2', 7, /Write \/ instead of ÷/],
      ['total − 2', 7, /Write - instead of −/],
      ['status == “paid”', 11, /curly quote/],
      ['=qty * price', 1, /no = at its start/],
      ['status <> "paid"', 8, /Write != instead of <>/],
      ['qty * $5', 7, /currency sign/],
      ['qty * €5', 7, /currency sign/],
      ['qty > 1 AND price > 2', 9, /Write && instead of AND/],
      ['ROUND(price; 2)', 12, /with a comma/],
      ['qty * Unit Price', 7, /Write input\["Unit Price"\]/],
      ['class * 2', 1, /Write input\["class"\]/],
      ['qty *\u200b price', 6, /invisible character/],
      ['qty * 1\u00a0000', 7, /nothing between the thousands/],
      ['2qty', 1, /To multiply/],
      ['ROUND((qty * price, 2)', 6, /never closed/],
      ['status == "paid', 11, /no closing quote/],
      ['qty price', 5, /operator such as/],
      ['qty *', 6, /ends before/],
      ['ROUND(price * 1,19)', 16, /point for decimals/],
      ['price * 1,000.50', 10, /point for decimals/],
      ['price > 1.000', 9, /Write 1000 or 1,/],
      ['qty == 9007199254740993', 8, /more digits than a number can hold/],
      ['date > 12/15/24', 8, /date in quotes/],
      ['status in ["a","paid"]', 8, /\["a","paid"\].includes\(status\)/],
      ['OR(status=="a","b")', 16, /status == "b"/],
      ['status == ("a" || "paid")', 12, /Repeat the comparison/],
      ['qty == 1 || qty == 2 || 3', 25, /qty == 3/],
      ['!status == "paid"', 1, /Write !=/],
      ["'Unit Price' + qty", 1, /input\["Unit Price"\]/],
      ['if (qty > 5); price', 13, /ends the if/],
      ['{{qty}}', 1, /without brackets/],
      ['status == TRUE', 11, /Did you mean true\?/],
      ['qty*price=', 10, /no = at its end/],
      ['price : qty', 7, /To divide/],
      ['qty =! 3', 5, /Write != instead of =!/],
      ['Gro\u0308ße', 1, /accents are stored differently/],
      ['VLOOKUP(qty)', 1, /The functions are ROUND, .*ISBLANK, tools/],
    ],
    (source, column, message, line = 1) =>
      runtime.compile(source, { fields: [...fields, 'Größe'] }).then(
        () => assert.fail('it compiled'),
        (error) => {
          assert.ok(error instanceof CompileError);
          assert.match(error.message, message);
          assert.deepEqual([error.code, error.line, error.column], ['SYNTAX_ERROR', line, column]);
        },
      ),
  );
  for (const source of ['qty * prcie', 'qty * 1,5', 'qty ^ 2', 'qty * 010', 'let a'])
    await runtime.compile(source, { inputAsGlobals: true });
});

test('with fields, ordinary JavaScript keeps its meaning, and the script lists what it uses', async () => {
  await checkAll(
    [
      ['price * qty', 10, ['qty', 'price']],
      ['input.qty * input["Unit Price"]', 6, ['qty', 'Unit Price']],
      ['Object.keys(input).length', 5, fields],
      ['export default (row) => row.qty', 2, fields],
      ['let s = 0; for (let i = 0, j = 9; i < qty; i++, j--) s += j; s', 17, ['qty']],
      ['[1, 2].map((price) => price * qty).reduce((a, b) => a + b)', 6, ['qty']],
      ['[1].reduce((all, n) => ((all[n] = qty), all), {})', { 1: 2 }, ['qty']],
      ['price % 2 + price%3 + (qty & 2)', 5, ['qty', 'price']],
      ['qty\u00a0*\u00a0price\n  - 1', 9, ['qty', 'price']],
      ['enum K { A = 3 }\nconst n: number = qty as number;\nn * K.A', 6, ['qty']],
      ['import { rate } from "tax";\nqty * rate * k', 28, ['qty']],
      ['{ qty, label: `${status}: ${qty}` }', { qty: 2, label: 'paid: 2' }, ['qty', 'status']],
      ['if (qty > 1) return(qty)+(price)\nreturn 0', 7, ['qty', 'price']],
      ['let m, n = 0; const r = /a/g; while ((m = r.exec(status))) n++; n', 1, ['status']],
      ['let m; if ((m = /p/.exec(status))) m[0]; else 0', 'p', ['status']],
      ['function f(a = qty) { var qty; return a } f()', 2, ['qty']],
      ['function main() { return 1 }', 1, fields],
      ['qty * await tools.echo(price)', 10, ['qty', 'price']],
      ['atob(btoa(status)).length + Math.max(1,2)', 6, ['status']],
      ['IF(AND(qty > 1, NOT(discount)), IF(qty > 5, 1, 2), discount)', 2, ['qty', 'discount']],
    ],
    async (source, value, used) => {
      const script = await runtime.compile(source, { fields, globals: { k: 7 } });
      assert.deepEqual([(await script.mapValues([ROW])).values, script.fields], [[value], used]);
    },
  );
  assert.equal((await runtime.compile('1')).fields, undefined);
  await runtime.compile('await own()', { fields, functions: { own: () => 1 } });
});

test('a missing, empty or textual value gives the right result or names its field', async () => {
  const missing = /^"a" is missing/;
  const empty = /^"a" is empty/;
  await checkAll(
    [
      [
        'a * 2',
        [undefined, missing],
        [null, empty],
        [' ', empty],
        ['1.5', 3],
        ['1,5', /not a number/],
      ],
      ['input.a * 2', [undefined, missing], [NaN, empty], [[], /"a" is a list/]],
      ['a', [undefined, missing], [null, null], ['007', '007']],
      ['10 - (a ?? 0)', [undefined, 10], [null, 10], ['', 10], [NaN, 10], ['2', 8]],
      ['a ? a * 2 : typeof a', [undefined, 'undefined'], [2, 4]],
      ['a == null || a?.b > 1', [undefined, true], [{ b: 2 }, true], [{}, /"a\?\.b" is missing/]],
      ['Number(a) || 0', [undefined, 0], ['x', 0]],
      ['a + b', [1, 3], ['1', 3], [null, empty], ['n/a', /not a number/]],
      ['a + text', ['x', /both text/], ['1', /both text/], [1, 11]],
      ['(a + text) * 1', ['1', 11]],
      ['a + a', ['x', 'xx']],
      ['a + " " + b', ['1', '1 2'], [null, empty]],
      ['let s = 1; s += a; s', ['1', 2], [null, empty]],
      ['const c = a; c * 2', [null, /"c" is empty/]],
      [
        'a.reduce((s, i) => s + i.n, 0)',
        [[{ n: '1' }, { n: 2 }], 3],
        [[{ n: null }], /"i.n" is empty/],
      ],
      ['a < text', ['9', true], [9, true], [null, empty], [undefined, missing]],
      ['a < "2025-01-01"', ['2024-12-31', true], [new Date(0), true], ['', empty]],
      ['a > 1', ['n/a', /not a number/]],
      ['a === 5', ['5', true], [null, false], [undefined, missing]],
      ['new Date(a)', [null, empty], ['x', /invalid date/]],
      ['b / a', [0, /result is Infinity/]],
      ['({ n: [a / a] })', [0, /result contains NaN/]],
      ['a?.b', [undefined, undefined]],
      ['if (a) 1', [0, /no result for this row/]],
      ['a.trimm()', ['x', /^TypeError: a.trimm is not a function/]],
    ],
    (source, ...pairs) =>
      assertGives(
        source,
        { fields: ['a', 'b', 'text'] },
        pairs.map(([a, gives]) => [{ ...(a !== undefined && { a }), b: 2, text: '10' }, gives]),
      ),
  );
  const { error } = await (await runtime.compile('1 +\n  qty * price', { fields })).run({ qty: 1 });
  assert.deepEqual([error.line, error.column, error.details], [2, 9, { field: 'price' }]);
});

/** Each case is a function's body and rows of `[a, b, result]`. One script holds them all. */
async function assertCases(cases, helpers) {
  const bodies = cases.map(([body]) => `async () => ${body}`);
  const script = await runtime.compile(`await [${bodies.join(',\n')}][n]()`, {
    fields: ['a', 'b', 'n'],
    helpers,
  });
  const rows = cases.flatMap(([body, ...own], n) =>
    own.map(([a, b, gives]) => ({ a, b, n, body, gives })),
  );
  const { values, errors } = await script.mapValues(rows.map(({ a, b, n }) => ({ a, b, n })));
  for (const { index, error } of errors) values[index] = `fails: ${error.message}`;
  await checkAll(
    rows.map(({ body, a, b, gives }, i) => [`${body} on ${a}, ${b}`, values[i], gives]),
    async (_, value, gives) =>
      gives instanceof RegExp ? assert.match(value, gives) : assert.deepEqual(value, gives),
  );
}

test('the checks follow a value through variables, callbacks, host functions and helpers', async () => {
  const empty = /is empty in this row/;
  const helpers = `const gross = (net) => net * 1.5, plus = (x, y) => x + y, late = async (x) => x;
    const pick = (flag) => (flag ? 1 : 0);`;
  await assertCases(
    [
      ['{ const p = a; return p + 1 }', ['5', 0, 6], ['x', 0, /not a number/], [null, 0, empty]],
      ['{ let t = a; t += b; return t }', ['5', 1, 6], ['5', '6', /both text/]],
      [
        '{ const t = { k: 1, j: 9 }; t.k += a; t["j"] -= b; return t }',
        ['5', 1, { k: 6, j: 8 }],
        [1, '', empty],
      ],
      [
        'a.map((i) => i.x + i.y)',
        [[{ x: '1', y: 2 }], 0, [3]],
        [[{ x: '1', y: '2' }], 0, /both text/],
        [[{ x: NaN, y: 2 }], 0, empty],
      ],
      ['{ const d = a; return d < 5 }', [null, 0, empty], ['', 0, empty], ['10', 0, false]],
      ['{ const d = a; return Math.abs(d) + -d }', [null, 0, empty], ['-1', 0, 2]],
      ['{ const d = a; return `${d}` }', [null, 0, empty]],
      ['{ let d = a; d++; return d }', [null, 0, empty], ['1', 0, 2]],
      ['{ const d = a; return Number(d) }', ['', 0, empty], ['1', 0, 1]],
      ['Math.max(...a)', [[-1, null], 0, empty]],
      ['a * await tools.echo(b)', [2, null, empty], [2, '3', 6]],
      ['late(a) + 1', [1, 0, /Write await/]],
      ['gross(a)', [null, 0, /"net" is empty/], ['', 0, empty], ['2', 0, 3]],
      ['plus(a, b)', ['1', 2, 3], ['1', '2', /both text/], ['x', 'y', 'xy']],
      ['pick(a)', ['false', 0, 0], ['x', 0, 1]],
      ['(a ?? b) + 1', ['', 2, 3], [NaN, '2', 3]],
      ['(a / b).toFixed(2)', [1, 0, /divides by zero/], [1, 4, '0.25']],
      ['"" + a / b', [1, 0, /divides by zero/]],
      ['a.toFixed(2)', ['5', 0, '5.00'], ['x', 0, /"a" is "x"/]],
      ['a?.toFixed(1) ?? a?.x.toFixed(1) ?? b', [null, 7, 7]],
      ['a + b.toFixed(2)', ['Tea', 1, 'Tea1.00'], [2, 1, /use ROUND/], ['2', 1, /use ROUND/]],
      ['a.toFixed(2) + b', [1, 'EUR', '1.00EUR'], [1, 2, /use ROUND/]],
      // Text that the formula makes itself is treated as in JavaScript.
      ['{ let s = ""; for (let i = 0; i < 3; i++) s += i; return s + a }', ['1', 0, '0121']],
      ['a.reduce((s, x) => s + x, "")', [['1', '2', 3], 0, '123']],
      ['[...a].filter((c) => c).reduce((s, c) => c + s)', ['102', 0, '201']],
      ['{ let i = 0; const t = [1, 1]; t[i++] += (i++, a); return [t, i] }', [2, 0, [[3, 1], 2]]],
    ],
    helpers,
  );
});

test('texts, dates, NaN and big ids give the right answer or fail the row', async () => {
  const day = (n, hour = 0) => new Date(Date.UTC(2025, 0, n, hour));
  const unordered = /cannot be put in order/;
  const tooLong = /more digits than a number can hold/;
  await assertCases([
    [
      'a > b',
      ...[
        ['1,000', '900'],
        ['10', '9,5'],
        ['N/A', '5'],
        ['15.01.2025', '01.02.2025'],
        ['01/02/2025', '12/01/2024'],
        ['P10D', 'P9D'],
      ].map((pair) => [...pair, unordered]),
      ['10', '9', true],
      ['pear', 'apple', true],
      ['10:00', '09:30', true],
      [day(2), day(1), true],
      [{}, 1, /is an object/],
      [[], 1, /is a list/],
      [new Date(NaN), 1, /invalid date/],
      [day(2), 45000, /"b" is 45000 in this row, which is not a date/],
      [day(10, 9), '2025-01-10', false],
    ],
    [
      'a > "2024-12-15"',
      [45000, 0, /: "a" is 45000 in this row, which is not a date/],
      ['15.01.2025', 0, unordered],
    ],
    [
      'a + b',
      ['1,5', '2,5', /both text/],
      ['$5', '$6', /both text/],
      ['paid', 2, 'paid2'],
      [0.1, 0.2, 0.1 + 0.2],
    ],
    [
      'a == b',
      ['5.0', '5', /Write Number\(a\) == Number\(b\)/],
      ['007', '7', /String\(a\)/],
      ['007', '008', false],
      ['12345678901234567891', '12345678901234567892', false],
      ['1,000', 1000, /not a number/],
      ['', 0, false],
      [null, 0, false],
      [day(1), day(1), true],
      [day(1), day(2), false],
      [day(10), '10.01.2025', /not a date/],
    ],
    ['a == "2025-01-10"', [day(10), 0, true], [day(10, 9), 0, true], [day(11), 0, false]],
    [
      'a - b > 30',
      [day(2), day(1), /DAYS\(end, start\)/],
      [day(2), 30, /DAYS/],
      ['2025-01-02', '2025-01-01', /DAYS/],
    ],
    ['[DAYS(a, b), new Date(a) - new Date(b)]', [day(3), '2025-01-01', [2, 172_800_000]]],
    ['a.sort((x, y) => x - y)', [[day(2), day(1)], 0, [day(1), day(2)]]],
    ['[ISBLANK(a), a == null, SUM(a, b), isNaN(a)]', [NaN, 1, [true, true, 1, true]]],
    ['"x" + a', [NaN, 0, /"a" is empty/]],
    [
      '[IF(a, 1, 0), !a, OR(a, b), a == true]',
      ['0', 0, [0, true, false, false]],
      ['False', 0, [0, true, false, false]],
      ['true', 0, [1, false, true, true]],
    ],
    [
      '[[5, 6].includes(a), new Set([5]).has(a), a === 5]',
      ['5', 0, [true, true, true]],
      ['7', 0, [false, false, false]],
    ],
    [
      '{ switch (a) { case 5: return 1; case "6": return 2; default: return 0 } }',
      ['5', 0, 1],
      [6, 0, 2],
      ['', 0, 0],
    ],
    ['a * 1', ['9007199254740993', 0, tooLong], ['9007199254740992', 0, 2 ** 53]],
    ['a + b', [2n ** 60n, 1, 2n ** 60n + 1n], [2n ** 60n, 0.5, tooLong], [2n, 0.5, 2.5]],
  ]);
  await assertGives('MOD(a, 10)', { fields: ['a'] }, [[{ a: '12345678901234567891' }, tooLong]]);
});

test('a formula that rounds adds and subtracts as exact decimals do', async () => {
  let seed = 21;
  const random = (below) => (seed = (seed * 48_271) % 2_147_483_647) % below;
  // a and b are in thousandths and close together, and c is in hundredths.
  const whole = Array.from({ length: 3000 }, () => {
    const a = random(10 ** (2 + random(8))) * (random(2) ? 1 : -1);
    return [a, a + (random(400) - 200) * 5, 1 + random(200)];
  });
  const cents = (amount, unit) =>
    [unit / 2n, unit - 1n, 0n].map(
      (up) => Number((amount + (amount < 0n ? -up : up)) / unit) / 100,
    );
  const exact = (row) => {
    const [a, b, c] = row.map(BigInt);
    const rest = ((a % (c * 10n)) + c * 10n) % (c * 10n);
    const difference = cents(a - b, 10n);
    return [
      difference,
      difference,
      cents(a - b, 20n),
      cents((a - b) * c, 1000n),
      Number(rest) / 1000,
    ];
  };
  const script = await runtime.compile(
    'let d = a; d -= b; [all(a - b), all(SUM(a, -b)), all(d / 2), scaled(a, b, c), MOD(a, c)]',
    {
      fields: ['a', 'b', 'c'],
      helpers: `const all = (x) => [ROUND(x, 2), ROUNDUP(x, 2), ROUNDDOWN(x, 2)];
        const scaled = (a, b, c) => all((a + -b) * c);`,
    },
  );
  const rows = whole.map(([a, b, c]) => ({ a: a / 1000, b: b / 1000, c: c / 100 }));
  assert.deepEqual((await script.mapValues(rows)).values, whole.map(exact));
  await assertGives(
    '[ROUNDUP(100.01 - 100, 2), MOD(0.3, 0.1), MOD(19.95, 0.05), ROUNDDOWN((1 / 3 + 0) * 3)]',
    { helpers: '' },
    [[{}, [0.01, 0, 0, 1]]],
  );
});

test('a formula and its helpers see only the fields of a row', async () => {
  await assertGives(
    '[JSON.stringify(input), input["sec" + "ret"], peek()]',
    { fields: ['a'], helpers: 'const peek = () => Object.keys(input);' },
    [[{ a: 1, secret: 2 }, ['{"a":1}', undefined, ['a']]]],
  );
});

test('with inputAsGlobals, columns are real globals in every row of a long list', async () => {
  const long = Array.from({ length: 1010 }, (_, qty) => [{ qty }, qty]);
  const options = { inputAsGlobals: true };
  await checkAll(
    [
      ['function f(a = qty) { var qty; return a } f()'],
      ['"use strict"; { function qty() {} } qty'],
      ['Set = 1; qty'],
    ],
    (source) => assertGives(source, options, long),
  );
  await assertGives('Set = 1; input.n && Buffer', options, [
    [{ n: 0 }, 0],
    [{ n: 1, Buffer: 2 }, 2],
  ]);
  await assertGives('Set = 1; typeof Buffer', options, [
    [{ Buffer: 2 }, 'number'],
    [{}, 'function'],
  ]);
  for (const more of [{}, { helpers: '' }]) {
    await assertGives(
      'items.sort(); [items[0], input.items[0], globalThis.sleep]',
      { ...options, ...more },
      [[{ items: [3, 1], sleep: 8 }, [1, 3, 8]]],
    );
  }
});

test('a column may have the name of a built-in or of a host function', async () => {
  const columns = JSON.parse(
    `{"qty":2,"Date":"2024-03-01","URL":"/a","Number":"7","Math":1.5,"input":"in","constructor":3,
      "toString":4,"__proto__":5,"tools":6,"Buffer":7,"self":8,"ROUND":9,"undefined":1,"$runsdk":1}`,
  );
  const helpers = 'const year = (text) => new Date(text).getFullYear();';
  const cases = [
    ['qty', 2],
    ['[new Date(Date).getMonth(), Date.slice(0, 4), Date.UTC(1970)]', [2, '2024', 0]],
    ['[Number(Number), Number.length, Number.isFinite(1), ["1"].map(Number)]', [7, 1, true, [1]]],
    ['[Math.round(Math), Math.PI > 3, new URL(URL, "http://a").href]', [2, true, 'http://a/a']],
    ['[input, input.qty, input.length, undefined]', ['in', 2, 2, undefined]],
    ['constructor + toString + __proto__', 12],
    ['Object.entries({ Date, __proto__ }).join()', 'Date,2024-03-01,__proto__,5'],
    ['await tools.echo(tools)', 6],
    ['Buffer.from("a").length + Buffer', 8],
    ['1 + Buffer + ROUND(ROUND) + year(Date)', 2041],
    ['import kind from "root"; kind() + " " + self', 'object 8'],
  ];
  await assertGives('qty', { inputAsGlobals: true }, [[columns, 2]]);
  await assertGives('await tools.echo(tools)', { inputAsGlobals: true }, [[columns, 6]]);
  for (const options of [{ fields: Object.keys(columns) }, { inputAsGlobals: true }]) {
    await checkAll(cases, (source, value) =>
      assertGives(source, { ...options, helpers }, [[columns, value]]),
    );
  }
  await assertGives('typeof Date + typeof qty', { inputAsGlobals: true }, [
    [{ qty: 1 }, 'functionnumber'],
    [{ Date: '', qty: 1 }, 'stringnumber'],
    [{}, 'functionundefined'],
    [{ qty: '' }, 'functionstring'],
    [{}, 'functionundefined'],
  ]);
  // The task changes its way of setting globals in the middle of a long list.
  const long = Array.from({ length: 1100 }, (_, n) => (n % 2 ? [{ n, URL: '' }, n] : [{}, 'none']));
  await assertGives('typeof n === "number" ? n : "none"', { inputAsGlobals: true }, long);
  await assertGives(
    'if (input.n) left = n; globalThis.left ?? "none"',
    { inputAsGlobals: true },
    long,
  );
  await assertGives('[Date, constructor]', { fields: ['Date', 'constructor'] }, [
    [{ constructor: 1 }, /"Date" is missing/],
    [{ Date: 1 }, /"constructor" is missing/],
  ]);
  await assertGives('Math.abs(a) * k', { fields: ['a', 'k'], globals: { k: 2 } }, [
    [{ a: -1, k: 9, Math: 0 }, 2],
  ]);
});

test('helpers are script code, which starts afresh for each row and has errors of its own', async () => {
  const helpers = `import { rate } from 'tax';
    let calls: number = 0;
    export function taxed(n: number) { calls++; return ROUND(n * rate, 1); }
    const ABS = () => 'mine', fail = () => null.x;`;
  await assertGives('[taxed(qty), calls, ABS(1)]', { fields, helpers }, [
    [{ qty: 1.025 }, [2.1, 1, 'mine']],
    [{ qty: 1 }, [2, 1, 'mine']],
  ]);
  const { error } = await (await runtime.compile('1 +\n fail()', { helpers })).run();
  assert.deepEqual([error.line, error.column], [2, 2]);
  await assertGives('await ROUND(1)', { fields, functions: { ROUND: () => 'host' } }, [
    [{}, 'host'],
  ]);
  await checkAll(
    [
      ['\nconst a = ;', /^The helpers have an error at line 2, column 11: /],
      ['const f = () => qty', /line 1, column 17: qty is not defined. Pass the field/],
      ['return 1', /Declare each helper/],
      ['const a = await 1', /^The helpers have an error at line 1/],
      ['import "nothing"', /^The helpers have an error: There is no module/],
    ],
    (code, message) =>
      assert.rejects(runtime.compile('1', { fields, helpers: code }), { message, line: undefined }),
  );
});

test('the spreadsheet functions round as decimals, and refuse what is no number', async () => {
  const cases = [
    ['ROUND(1.005, 2)', 1.01],
    ['ROUND(-2.5)', -3],
    ['ROUND(1.1 * 1.15, 2)', 1.27],
    ['ROUND(-0.004, 2)', 0],
    ['ROUND(1250, -2)', 1300],
    ['ROUND(49, -3)', 0],
    ['ROUND(2 ** 53 - 1)', 2 ** 53 - 1],
    ['ROUND(1.5e-30, 30)', 2e-30],
    ['ROUNDUP(0.1 + 0.2, 1)', 0.3],
    ['ROUNDUP(-1.201, 2)', -1.21],
    ['ROUNDUP(1, -3)', 1000],
    ['ROUNDDOWN(4.35 * 100)', 435],
    ['ROUNDDOWN(-1.299, 2)', -1.29],
    ['SUM(1, "2", null, [3, ""])', 6],
    ['AVERAGE(1, null, 3)', 2],
    ['MIN(2, 1) + MAX([2, 5]) + ABS(-1) + POWER(2, 3) + SQRT(4) + MOD(-1, 3)', 19],
  ];
  await assertGives(`[${cases.map(([source]) => source).join()}]`, { helpers: '' }, [
    [{}, cases.map(([, value]) => value)],
  ]);
  await assertGives('MAX(input)', { helpers: '' }, [
    ['n/a', /MAX needs a number, but got "n\/a"/],
    [null, /only empty values/],
  ]);
  await assertGives('typeof ROUND', { inputAsGlobals: true }, [[{}, 'undefined']]);
  // Thousandths times a rate in percent, against whole-number arithmetic.
  const script = await runtime.compile(
    '[ROUND, ROUNDUP, ROUNDDOWN].map((round) => round((a / 1000) * (b / 100), 2))',
    { fields: ['a', 'b'] },
  );
  const rows = Array.from({ length: 5000 }, (_, i) => ({ a: i * 125, b: 100 + (i % 21) }));
  const exact = ({ a, b }) => [500, 999, 0].map((up) => Math.floor((a * b + up) / 1000) / 100);
  assert.deepEqual((await script.mapValues(rows)).values, rows.map(exact));
});

test('a row that pauses is replayed by a runtime that never compiled the formula', async (t) => {
  const options = { keys, functions: toolbox() };
  const helpers = 'const ask = (n) => tools.gate(ROUND(n, 1));';
  const source = 'qty > 1 ? [await ask(qty), Date] : 0';
  for (const terms of [{ fields: ['qty', 'Date'] }, { inputAsGlobals: true }]) {
    const script = await open(t, options).compile(source, { ...terms, helpers });
    const { values, paused } = await script.mapValues([{ qty: 1 }, { qty: 1.25, Date: 'd' }]);
    const [{ index, outcome }] = paused;
    assert.deepEqual([values, index], [[0, undefined], 1]);
    const { continuation } = outcome;
    const resumed = await open(t, options).resume({ continuation }, approveAll(outcome));
    assert.deepEqual(valueOf(resumed), [1.3, 'd']);
  }
});

test('in mapValues a bad row fails alone, and each effect happens once', async () => {
  const paid = [];
  const declined = new Error('declined');
  const pay = hostFunction({
    synchronous: true,
    run(n) {
      if (n === 2300) throw declined;
      paid.push(n);
    },
  });
  const script = await runtime.compile(
    `if (n === 500) for (;;);
     if (n === 900) for (let i = 0, keep = []; i < 200; i++) keep.push(new Uint8Array(1 << 20).fill(1));
     if (n === 1300) return () => {};
     if (n === 1301) return 'x'.repeat(2000);
     if (n === 1700) Promise.reject(new Error('stray'));
     if (n === 2000) try { pay(n) } catch { return 'caught' }
     if (n === 2300) pay(n);
     if (n % 700 === 0) console.log(n);
     n`,
    {
      fields: ['n'],
      functions: { pay },
      limits: { cpuMs: 150, memoryBytes: 32 << 20, valueBytes: 1000 },
    },
  );
  const rows = Array.from({ length: 3000 }, (_, n) => ({ n })).with(7, { n: Symbol() });
  const logged = [];
  const { values, errors, ...rest } = await script.mapValues(rows, {
    onEvent: ({ log }) => log && logged.push(log.text),
  });
  const codes = {
    7: 'NOT_SERIALIZABLE',
    500: 'CPU_LIMIT',
    900: 'MEMORY_LIMIT',
    1300: 'NOT_SERIALIZABLE',
    1301: 'SIZE_LIMIT',
    1700: 'SCRIPT_ERROR',
    2300: 'HOST_ERROR',
  };
  assert.deepEqual(
    errors.map(({ index, error }) => [`${index}`, error.code]),
    Object.entries(codes),
  );
  assert.deepEqual(
    values,
    rows.map((_, n) => (n in codes ? undefined : n)),
  );
  assert.deepEqual(rest, { paused: [], skipped: [], stopped: false });
  assert.deepEqual([paid, logged], [[2000], ['0', '700', '1400', '2100', '2800']]);
  assert.equal(errors.at(-1).error.cause, declined);
  assert.equal(errors.at(-1).outcome.calls[0].function, 'pay');
});

test('mapValues stops at the first failures, and says which rows it left', async () => {
  const script = await runtime.compile('n * 2', { fields: ['n'] });
  const rows = Array.from({ length: 45_000 }, (_, n) => ({ n }));
  Object.assign(rows, { 3: {}, 20_010: 'no object', 20_020: {}, 20_021: () => {} });
  const { values, errors, skipped, stopped } = await script.mapValues(rows, { maxFailures: 3 });
  assert.deepEqual(
    errors.map(({ index }) => index),
    [3, 20_010, 20_020],
  );
  assert.deepEqual([values.length, values[20_019], values[20_022]], [45_000, 40_038, undefined]);
  assert.deepEqual(
    [stopped, skipped.length, skipped[0], skipped.at(-1)],
    [true, 24_979, 20_021, 44_999],
  );
  assert.deepEqual((await script.mapValues([])).values, []);
  await assert.rejects(script.mapValues(rows, { maxFailures: 0 }), { code: 'INVALID_OPTION' });
});

test('rows that are not plain JSON cross as they do in a run', async () => {
  const shared = {};
  const odd = [NaN, -0, 1n, undefined, '\ud800', new Date(0), new Map([[1, 2]]), [shared, shared]];
  const rows = [...odd.flatMap((a) => [{ a }, { a: 1 }, a]), { $runsdk: 'undefined' }, null];
  const script = await runtime.compile('input');
  assert.deepEqual((await script.mapValues(rows)).values, rows);
  assert.equal(await (await script.mapValues([new Blob(['a'])])).values[0].text(), 'a');
});
