// Loose but correct scripts, as models write them, which the checker must let run.

#include "checking.h"

namespace runsdk::test {
namespace {

void PassEveryShapeAndEveryWayToMakeAName(Checking& checking) {
  checking.ExpectPassed({
      "",
      "```js\nconst { echo } = await tools;\nawait echo(input.a.b + region)\n```",
      "async (event) => shop.order(event.id)",
      "const a = 1;\n{ a, b: 2 }",
      "export const a = 1;\nexport default { async fetch(request) { return new Response(a) } }",
      "async function main() {}\nif (require.main === module) main();\nmodule.exports = main",
      "async function main() {}\nif (import.meta.main) await main()",
      "import a, * as b from 'a';\nimport { c as d } from 'c';\na.x(b.y, d)",
      "import 'lodash';\n_.chunk([], 1)",
      "const { parse } = await import('csv'); parse()",
      "type T = Missing<string>;\nconst n: T = 'a' as unknown as number;\nenum E { A }\nE.A",
      "declare const later: number;\nclass A<T> { constructor(private a: T) {} }\nnew A(1)",
      "const shop = { ordrs() {} }, Promise = 1, process = 2;\nshop.ordrs(Promise, process)",
      "function f(shop) { return shop.anything(arguments.length) }\nreturn f(input)",
      "total = 0;\nfor (i of [1]) total += i;\n[a, { b }] = input;\nreturn [total, a, b]",
      "globalThis.cache = 1; this.other = 2; return cache + other",
      "Object.assign(globalThis, input); return anything",
      "const g = globalThis; g.made = 1; return made",
      "if (input) { function f() {} var v = 1; }\nf(v)",
      "outer: for (;;) { break outer; }\nreturn [010, '\\01', new.target]",
      ("const f = function self() { return self; }, C = class Own { static a = Own; #b; c() { "
       "return #b in this } }; return 1"),
      "try { throw 1 } catch ({ message }) { return message }",
      "with (input) { anything(other) }",
      "eval('var made = 1'); return made",
      "if (typeof process !== 'undefined') return process.env.A",
      "if (typeof window !== 'undefined') document.title = 'a'",
      "if (typeof window === 'undefined') return;\nreturn document.title",
      "const isNode = typeof process === 'object';\nreturn isNode ? require('fs') : null",
      "return globalThis.Deno?.version ?? ('Bun' in globalThis && Bun.version)",
      "return [require('node:path').sep, require('tax'), Buffer.from('a'), self.Temporal.Now]",
      "const require = (name) => name;\nreturn require('fs')",
      "try { return require('fs') } catch { return null }",
      "await sleep(1); structuredClone(new URL('a:b')); crypto.randomUUID(); Iterator.from([])",
      "if (shop.bulk) await shop.bulk(); else await shop.orders()",
      "await shop.bulk?.(); typeof shop.other === 'function' && shop.other()",
      "try { await shop.bulk() } catch { await shop.orders() }",
      "Math.rond = Math.round; Math.rond(1); JSON.pars?.('1'); Object.other()",
      "for (const o of (await shop.page()).items); for (const c of await tools.echo([]));",
      "shop.helper = () => 1; shop.helper(); shop[input.name](); Object.keys(shop)",
      "shop.order = (a, b) => a; shop.order(1, 2).anything",
      "shop['get-stock']('a'); shop.get_stock('a'); shop.order.call(null, 'a'); shop.order.name",
  });
}

void PassArgumentsThatMayBeRight(Checking& checking) {
  checking.ExpectPassed({
      "shop.orders(); shop.orders({}); shop.orders(undefined); shop.page(null); shop.page()",
      "let state = 'open'; shop.orders({ state })",
      "let state = 'none'; if (input) state = 'paid'; shop.orders({ state })",
      "for (const state of ['open', 'paid']) shop.orders({ state })",
      "shop.orders({ state: input ? 'open' : undefined, limit: null, colour: undefined })",
      "shop.orders({ since: new Date(), limit: 5n, ids: [] , [input.key]: 1 })",
      "const filter = { limit: 'a' }; filter.limit = 1; shop.orders(filter)",
      "const m = { to: 'a' }; m.body = 'b'; mail.send(m)",
      "const m = { to: 'a', body: 'b', x: 1 }; delete m.x; mail.send(m)",
      "const fill = (m) => { m.body = 'b' }, m = { to: 'a' }; fill(m); mail.send(m)",
      "mail.send({ to: 1, ...input }); mail.send({ get to() { return 'a' }, body: `${1}` })",
      "mail.post({ to: 'a', body: 'b', extra: 1 }); shop.tag({ other: 1 })",
      ("shop.refund(...input); shop.refund('a', ...input); shop.refund('a', 1, undefined, "
       "undefined)"),
      "shop.refund(input.id, await tools.echo(1)); shop.refund(JSON.parse('1'), +'1')",
      "const o = (await shop.orders()).find(Boolean); shop.refund(o?.id, o?.total, o.note)",
      "let id = 1; id = String(id); shop.order(id)",
      "let id = 0; const set = () => { id = 'a' }; set(); shop.order(id)",
      "function get(id = 0) { return shop.order(id) }\nreturn get('a')",
      "function get({ id = 0 } = {}) { return shop.order(id) }\nreturn get({ id: 'a' })",
      "const ids = [1]; ids[0] = 'a'; shop.orders({ ids })",
      "class A { id = 0; go() { this.id = 'a'; return shop.order(this.id) } }\nnew A().go()",
      ("shop.order(input ? 'a' : input.id); shop.order(new URL('a:b')); shop.order({ toJSON: () => "
       "'a' })"),
      "shop.pay({ kind: 'bank', iban: 'a' }); shop.pay({ kind: input, number: '1' })",
      "shop.coerce({ count: '1', renamed: { b: 1 }, price: '1.50' }); shop.coerce({ amount: 1 })",
      "shop.lax('5', 'a', '2026-01-01'); shop.lax(true)",
      "fetch(new URL('a:b'), { method: 'POST' })",
  });
}

void PassValuesThatAreChangedThroughAnAlias(Checking& checking) {
  std::vector<std::string> sources;
  for (const char* change : {
           "for (const r of rows) r[0] = +r[0]",
           "rows.forEach((r) => { r[0] = +r[0] })",
           "for (const r of rows) r[0] *= 1",
           "for (const [, r] of rows.entries()) r.splice(0, 1, 1)",
           "for (const r of [...rows]) [r[0]] = [1]",
           "for (const r of rows.filter(Boolean)) Object.assign(r, [1])",
           "const [first] = rows, same = first; same.unshift(1)",
           "let r; r = rows[0]; r[0] = 1",
           "rows.at(0)[0] = 1",
           "function fix(r) { r[0] = 1 }\nrows.forEach(fix)",
           "const fix = (r) => { r[0] = 1 }; fix(rows[0])",
           "const own = { fix(r) { r[0] = 1 } }; own.fix(rows[0])",
           "function first() { return rows[0] }\nfirst()[0] = 1",
           "const all = []; all.push(rows[0]); all[0][0] = 1",
           "const box = { rows }; box.rows[0][0] = 1",
       }) {
    sources.push_back(std::string("const rows = [['1']];\n") + change +
                      ";\nfor (const [limit] of rows) await shop.orders({ limit })");
  }
  sources.emplace_back(
      "const all = [{ n: '1' }]; for (const r of all) for (const k in r) r[k] = +r[k]; "
      "shop.refund('a', all[0].n)");
  sources.emplace_back(
      "const all = [[shop.order('a')]]; for (const r of all) r[0] = await r[0]; all[0][0].id");
  checking.ExpectPassed(sources);
}

void PassPromisesThatAreKeptOrDiscarded(Checking& checking) {
  checking.ExpectPassed({
      "shop.refund('a', 1); void shop.refund('a', 1); input && shop.refund('a', 1)",
      "['a'].forEach(async (id) => { await shop.order(id) }); return 1",
      "['a'].map((id) => shop.order(id)); return 1",
      "return shop.order('a')",
      "const p = shop.order('a'); console.log(p); p.catch(() => {}); return (await p).id",
      "const all = { a: shop.order('a') }; return { a: await all.a }",
      "const all = { a: shop.order('a') }; all.a = await all.a; return all",
      "const all = { a: tools.count() }; for (const k in all) all[k] = await all[k]; return all",
      ("const all = ['a'].map(shop.order); for await (const o of all) o.id; return "
       "Promise.all([...all])"),
      "let p; const once = () => { if (!p) p = tools.count(); return p }; return once()",
      "let p = null; if (input) p = tools.count(); if (p) await p",
      "let o = shop.order('a'); o = await o; return o.total",
      "const cache = new Map([['a', tools.count()]]); if (cache.get('b')) return 1",
      "const running = [tools.count()]; return running.filter((p) => p !== running[0]).length",
      ("const p = tools.count(); p.label = 'a'; return [p.label, typeof p.cancel, p instanceof "
       "Promise]"),
      "const v = tools.count(); return v.then ? await v : v.n",
      "const wait = async (p) => await p; return wait(tools.count())",
      "const f = () => ({ p: tools.count() }); return await f().p",
      "const tag = (s, p) => p; return tag`${tools.count()}`",
      "const r = await fetch('/'); return r.ok && r.headers.get('a') && (await r.json()).items",
      "return shop.cached('a').total + (await shop.cached('a')).total",
  });
}

void PassPropertiesThatAreGuardedOrAdded(Checking& checking) {
  std::vector<std::string> sources;
  for (const char* use : {
           "o.discount ?? 0; o.coupon || ''; o.gift?.note; o?.memo; !o.hidden; Number(o.tax) || 0",
           "if (o.discount) return o.total - o.discount.amount",
           "return o.discount === undefined ? 0 : o.discount",
           "return typeof o.totl === 'number' || 'stat' in o && o.stat",
           "return Object.hasOwn(o, 'a') ? o.a : o.hasOwnProperty('b') && o.b",
           "return o.customer_id ?? o.customerId ?? o.buyer",
           "if (o.error) throw new Error(o.message)",
           "const { discount = 0, coupon, ...rest } = o; return coupon ? coupon.code : rest.other",
           "const discount = o.discount; return discount ?? 0",
           "return Array.isArray(all) ? all : all.items",
           "return (all.items ?? all).length",
           "return typeof o === 'string' ? o.trim() : o.id",
           "return { ...o.extra }",
           "let code = o.coupon, gift; gift = o.gift; code = code || 'none'; return gift ?? code",
           "return [o.title, o.id].filter(Boolean).join() + ((input ? o.a : o.b) ?? '')",
           "for (let i = 0; i < 2; i++) typeof all[i] === 'string' ? all[i].trim() : all[i].id",
           "return typeof o.total === 'object' ? o.total.amount : o.total",
           "try { return o.meta.tags[0] } catch { return null }",
           "return all.filter((one) => one.archived)",
           "o.due = 1; o.count ||= 0; o.count++; return o.due",
           "for (const one of all) one.score = 1; return all.sort((a, b) => a.score - b.score)",
           ("o.customerId = await shop.customer('a'); const { customerId } = o; return "
            "o.customerId.name + customerId.name"),
           "Object.assign(o, { totals: 1 }, input); return o.totals + o.other",
           "const mark = (one, key) => { one[key] = 1 }; mark(o, 'seen'); return o.seen",
           "return all.map((one) => ({ ...one, due: 1 })).map((one) => one.due)",
           "const one = input ? { ...o, due: 1 } : o; return one.due",
           "const one = input ? { ...o, ...(await shop.customer('a')) } : o; return one.name",
           "const one = await shop.order('b').catch((e) => ({ why: e })); return one.why",
           "let one = o; one = await shop.customer('a'); return one.name",
           "let one = o; [1].forEach(() => { one = input }); return one.name",
           "all.push({ label: 'sum' }); return all.at(-1).label",
           "return all.concat([{ label: 'sum' }]).at(-1).label",
           ("const by = new Map([['o', o], ['c', await shop.customer('a')]]); return "
            "by.get('c').name"),
           "return all.reduce((sum, one) => { sum.due += one.total; return sum }, input).due",
           "return all.reduce((by, one) => ({ ...by, [one.id]: one }), {}).anything",
           "Array.prototype.sum = () => 0; return all.sum()",
           ("return [all.toSorted().findLast(Boolean).placed.getTime(), o.id.at(0), all['0'], "
            "o.toString()]"),
           "const c = await shop.customer('a'); return [c.phone, c.line2, c.data, c.emails ?? []]",
           "const r = await shop.pay(input); return r.receipt + r.reason",
           "return (await shop.get_stock('a')).apples + (await tools.echo(o)).anything.at.all",
           "const own = { a: 1 }; return [own.b, (5).length, 'a' * 2, [].foo]",
       }) {
    sources.push_back(std::string("const o = await shop.order('a'), all = await shop.orders();\n") +
                      use);
  }
  checking.ExpectPassed(sources);
}

// The tables share a test, since a checker takes longer to start than to check one of them.
TEST(Checker, PassesLooseButCorrectScripts) {
  Checking checking({.modules = {{"tax", ""}}});
  PassEveryShapeAndEveryWayToMakeAName(checking);
  PassArgumentsThatMayBeRight(checking);
  PassValuesThatAreChangedThroughAnAlias(checking);
  PassPromisesThatAreKeptOrDiscarded(checking);
  PassPropertiesThatAreGuardedOrAdded(checking);
}

}  // namespace
}  // namespace runsdk::test
