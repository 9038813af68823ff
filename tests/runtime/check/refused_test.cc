// The scripts that the checker must refuse, and what it says of each.

#include "checking.h"

namespace runsdk::test {
namespace {

void RefuseFunctionsAndNamesThatDoNotExist(Checking& checking) {
  checking.ExpectRefused({
      {"await shop.ordrs()", 1, 12, "shop.ordrs does not exist. Did you mean shop.orders?"},
      {"await shop.obliterate()", 1, 12, "There are: shop."},
      {"await shop.send({})", 1, 12, "Did you mean mail.send?"},
      {"await shop['get-stok']('a')", 1, 12, "Did you mean shop.get_stock?"},
      {"await globalThis.shop.ordrs()", 1, 23, "Did you mean shop.orders?"},
      {"const { ordrs } = shop;", 1, 9, "Did you mean shop.orders?"},
      {"const api = shop;\nawait api.ordrs()", 2, 11, "shop.ordrs does not exist"},
      {"await shop()", 1, 7, "shop is not a function. It is a namespace, with: "},
      {"await shop.orders.list()", 1, 19, "shop.orders is a function"},
      {"await shop.commit()", 1, 12, "shop.commit does not exist"},
      {"if (input.list) await shop.list()", 1, 28, "shop.list does not exist"},
      {"try { await shop.ordrs() } catch {}", 1, 18, "Did you mean shop.orders?"},
      {"try { await shop.order('a'); await shop.wipe() } catch {}", 1, 41, "does not exist"},
      {"await shpo.orders()", 1, 7, "shpo is not defined. Did you mean shop?"},
      {"await refund('a', 1)", 1, 7, "Did you mean shop.refund?"},
      {"await database.query()", 1, 7, "which are in these globals: "},
      {"const total = 1;\nreturn totl + totl", 2, 8, "totl is not defined. Did you mean total?"},
      {"return { regoin }", 1, 10, "Did you mean region?"},
      {"return Json.parse('1')", 1, 8, "Did you mean JSON?"},
      {"for (const a of [1]) { const last = a; }\nreturn last", 2, 8, "inside another block"},
      {"Math.rond(1)", 1, 6, "Math has no property rond. Did you mean round?"},
      {"counter++", 1, 1, "Declare it first"},
      {"'use strict';\ncounter = 1", 2, 1, "counter is not defined"},
      {"function later() { return missing; }\nreturn 1", 1, 27, "missing is not defined"},
      {"globalThis.missing()", 1, 1, "missing is not defined"},
      {"return process.env.KEY", 1, 8, "There is no process"},
      {"return new WeakRef({})", 1, 12, "The sandbox leaves it out."},
      {"const fs = require('node:fs')", 1, 12, "There is no file system here."},
      {"require('cvs')", 1, 1, "There is no module \"cvs\"."},
      {"Bufer.from('a')", 1, 1, "Did you mean Buffer?"},
      {"path.join('a')", 1, 1, "Import it first, from \"node:path\"."},
      {"print(1)", 1, 1, "Use console.log."},
      {"await axios.get('/')", 1, 7, "Use fetch."},
      {"csv.parse('a')", 1, 1, "Import it first, from \"csv\"."},
      {"if (typeof window === 'undefined') document.title", 1, 36, "This is not a browser."},
  });
}

void RefuseArgumentsThatTheFunctionWouldRefuse(Checking& checking) {
  checking.ExpectRefused({
      {"shop.refund(7, 1)", 1, 13,
       "shop.refund: id must be a string, not a number. Write String(7)."},
      {"shop.refund('a', '5')", 1, 18, "amount must be a number, not a string. Write Number('5')."},
      {"shop.refund('a')", 1, 1, "shop.refund: amount is missing. Pass a number."},
      {"shop.refund(undefined, 1)", 1, 13, "id is missing"},
      {"shop.refund(null, 1)", 1, 13, "not null"},
      {"shop.order('a', 2)", 1, 17, "too many arguments. It takes only id."},
      {"shop.order({ id: 'a' })", 1, 12, "id must be a string, not an object."},
      {"const o = await shop.order('a');\nshop.refund(o, 1)", 2, 13, "not an object"},
      {"const o = await shop.order('a');\nshop.refund(o.id, o.total.toFixed(2))", 2, 19,
       "a string"},
      {"const { refund } = shop;\nrefund('a', true)", 2, 13, "not a boolean"},
      {"shop.get_stock(1)", 1, 16, "id must be a string"},
      {"shop['get-stock'](1)", 1, 19, "id must be a string"},
      {"shop.orders({ stat: 'open' })", 1, 15, "filter has no key stat. Did you mean state?"},
      {"shop.orders({ colour: 1 })", 1, 15, "It takes: state, limit, since, ids."},
      {"shop.orders({ ...input, limt: 1 })", 1, 25, "Did you mean limit?"},
      {"shop.orders({ state: 'opne' })", 1, 22,
       R"(filter.state must be one of "open", "paid", not "opne". Did you mean "open"?)"},
      {"const state = 'shut';\nshop.orders({ state })", 2, 15, "not \"shut\""},
      {"shop.orders({ state: input ? 'open' : 'shut' })", 1, 39, "not \"shut\""},
      {"const filter = { limit: 'ten' };\nshop.orders(filter)", 1, 25, "must be an integer"},
      {"shop.orders({ limit: 1.5 })", 1, 22, "not a fraction"},
      {"shop.orders({ since: '2026-01-01' })", 1, 22, "Write new Date('2026-01-01')."},
      {"shop.orders({ ids: 'a' })", 1, 20, "Write ['a']."},
      {"shop.orders({ ids: ['a', 2] })", 1, 26, "filter.ids[1] must be a string"},
      {"shop.orders({ ids: await shop.orders() })", 1, 20, "each element of filter.ids"},
      {"mail.send({ to: 'a' })", 1, 11, "mail needs the key body. Add it, as a string."},
      {"mail.send({ to: 'a', bdy: 'b' })", 1, 22, "Did you mean body?"},
      {"mail.send()", 1, 1, "Pass an object with to, body, copy."},
      {"mail.post({ to: 'a', bdy: 'b' })", 1, 11, "Write body in place of bdy."},
      {"shop.pay({ kind: 'bank', ibn: 'a' })", 1, 26, "Did you mean iban?"},
      {"shop.tag({ main: 1, other: 2 })", 1, 18, "tags.main must be a string"},
      {"shop.lax('many')", 1, 10, "count must be an integer"},
      {"shop.lax(1, 2)", 1, 13, "name must be a string"},
      {"tools.slow('soon', 1)", 1, 12, "must be an integer"},
      {"shop.credit({ amt: 5 })", 1, 15, "Did you mean amount?"},
      {"shop.credit({ amount: 5, ats: 'a' })", 1, 26, "Did you mean at?"},
  });
  for (const char* source :
       {"shop.credit({ amount: 5, to: { id: 'a' } })", "shop.orders({ ids: true })"}) {
    const CheckReport report = checking.Check(source).report;
    ASSERT_EQ(report.problems.size(), 1U) << source;
    EXPECT_FALSE(Contains(report.problems[0].message, "Write [")) << source;
  }
}

void RefusePromisesThatAreUsedAsTheirResults(Checking& checking) {
  checking.ExpectRefused({
      {"const all = shop.orders();\nreturn all.length + all.map(String)", 2, 8,
       "all is a promise, not its result. Write await shop.orders()."},
      {"return await shop.order('a').total", 1, 14, "Write (await shop.order('a'))."},
      {"const { total } = shop.order('a')", 1, 19, "is a promise"},
      {"const [first] = shop.orders()", 1, 17, "is a promise"},
      {"return shop.orders()[0]", 1, 8, "is a promise"},
      {"for (const o of shop.orders()) {}", 1, 17, "is a promise"},
      {"return [...shop.orders()]", 1, 12, "is a promise"},
      {"return `${tools.count()} left`", 1, 11, "is a promise"},
      {"return tools.count() + 1", 1, 8, "is a promise"},
      {"return tools.count() === 1", 1, 8, "is a promise"},
      {"if (!shop.exists('a')) return", 1, 6, "is a promise"},
      {"async function isOk() {}\nif (input && isOk()) return", 2, 14, "is a promise"},
      {"const o = shop.order('a');\nreturn o?.total ?? 0", 2, 8, "is a promise"},
      {"await tools.echo({ a: [tools.count()] })", 1, 24, "is a promise"},
      {"await shop.order(tools.echo('a'))", 1, 18, "is a promise"},
      {"return JSON.stringify(shop.orders())", 1, 23, "is a promise"},
      {"console.log(shop.orders())", 1, 13, "is a promise"},
      {"return { user: { orders: shop.orders() } }", 1, 26, "is a promise"},
      {"const orders = shop.orders();\n({ orders })", 2, 4, "is a promise"},
      {"async function main() {\n  return [tools.count()];\n}", 2, 11, "is a promise"},
      {"return ['a'].map((id) => shop.order(id))", 1, 8, "Write await Promise.all("},
      {"const all = [];\nall.push({ o: shop.order('a') });\nreturn all", 3, 8, "all[0].o is a"},
      {"const all = await ['a'].map(shop.order);\nall[0].total", 2, 1, "is a promise"},
      {"['a'].filter(async (id) => shop.exists(id))", 1, 14, "filter does not wait"},
      {"const data = (await fetch('/')).json();\ndata.items", 2, 1, "is a promise"},
      {"return fetch('/').status", 1, 8, "is a promise"},
  });
}

void RefusePropertiesThatAResultLacks(Checking& checking) {
  const std::string order = "const o = await shop.order('a');\n";
  const std::string customer = "const c = await shop.customer('a');\n";
  checking.ExpectRefused({
      {order + "`you owe $${o.totl}`", 2, 15, "o has no property totl. Did you mean total?"},
      {order + "return o.amount", 2, 10, "It has: id, total, customerId, state"},
      {order + "return o.customer.name", 2, 10, "Did you mean customerId?"},
      {order + "return o['customer_id']", 2, 10, "Did you mean customerId?"},
      {order + "return o.totl ?? 0", 2, 10, "Did you mean total?"},
      {order + "return o.status === 'paid'", 2, 10, "no property status"},
      {order + "return { amount: o.amount }", 2, 20, "no property amount"},
      {order + "const out = {};\nout.amount = o.amount", 3, 16, "no property amount"},
      {order + "const { id, amount } = o;\nreturn amount", 2, 13, "o has no property amount"},
      {order + "o.totl += 1", 2, 3, "Did you mean total?"},
      {order + "if (o.error) return o.message;\nreturn o.amount", 3, 10, "no property amount"},
      {order + "try { return o.amount } catch {}", 2, 16, "no property amount"},
      {order + "for (const l of o.lines) l.price", 2, 28, "It has: sku, count."},
      {order + "o.lines.lenght", 2, 9, "is an array, which has no property lenght. Did you mean"},
      {order + "o.id.toUppercase()", 2, 6, "Did you mean toUpperCase?"},
      {order + "o.placed.slice(0, 10)", 2, 10, "o.placed is a Date"},
      {order + "const copy = { ...o, a: 1 };\ncopy.totl", 3, 6, "Did you mean total?"},
      {customer + "`Hi ${c.nmae}`", 2, 9, "c has no property nmae. Did you mean name?"},
      {customer + "c.date.getTime()", 2, 8, "Write new Date(c.date).getTime()."},
      {order + "o.id.toFixed(2)", 2, 6, "Write Number(o.id).toFixed(2)."},
      {"for (const o of await shop.page()) {}", 1, 17, "cannot loop over. It has: items, next."},
      {order + "const by = {};\nby[o.id] = [];\nby[o.id].push(o);\no.amount", 5, 3,
       "no property amount"},
      {order + "const all = o.lines.map((l) => l.sku);\nall.push('a');\no.amount", 4, 3,
       "no property amount"},
      {"(await shop.orders()).reduce((by, o) => { by[o.id].push(o.amount); return by }, {})", 1, 59,
       "no property amount"},
      {"(await shop.orders()).total", 1, 23, "Read it from an element"},
      {"(await shop.orders()).reduce((sum, o) => sum + o.amount, 0)", 1, 50, "no property amount"},
      {"(await shop.orders()).map(({ amount }) => amount)", 1, 30, "no property amount"},
      {"shop.order('a').then((o) => o.amount)", 1, 31, "no property amount"},
      {"const [o] = await Promise.all([shop.order('a')]);\no.amount", 2, 3, "no property amount"},
      {"const all = [];\nall.push(await shop.order('a'));\nall[0].amount", 3, 8, "amount"},
      {"let p = await shop.page();\nwhile (p.next) p = await shop.page(p.cursor)", 2, 38, "cursor"},
      {"async function get() { return shop.order('a') }\n(await get()).amount", 2, 15, "amount"},
      {"(await shop.tree()).children[0].children[0].name", 1, 45, "It has: label, children."},
      {"const r = await shop.pay(input);\nif (r.kind === 'done') r.reason", 2, 26, "reason"},
      {"(await shop.refund('a', 1)).id", 1, 29, "the function returns nothing"},
      {"shop.cached('a').amount", 1, 18, "no property amount"},
  });
}

void RefuseAtThePlaceInTheSourceAsItWasGiven(Checking& checking) {
  checking.ExpectRefused({
      {"Here it is:\n```ts\nconst n: number = await shop.ordrs();\n```", 3, 30, "shop.ordrs"},
      {"\xEF\xBB\xBF#!/usr/bin/env node\r\n1;\r\n  shop.ordrs()", 3, 8, "shop.ordrs"},
      {"'é😀'; shop.ordrs()", 1, 13, "shop.ordrs"},
      {"let a = 1, b = (c = 2) => c; a++; a = shop.ordrs", 1, 44, "shop.ordrs"},
      {"const o = await shop.order('a');\n{ due: o.totl }", 2, 10, "totl"},
      {"export default async () => shop.ordrs()", 1, 33, "shop.ordrs"},
      {"module.exports = async () => shop.ordrs()", 1, 35, "shop.ordrs"},
      {"import a, {\n  b } from 'c';\nshop.ordrs(a, b)", 3, 6, "shop.ordrs"},
      {"interface O { totl: number }\nconst o: O = await shop.order('a') as any;\no.totl", 3, 3,
       "Did you mean total?"},
      {"namespace N {\n  export const a = 1;\n}\nshop.ordrs(N.a)", 4, 6, "shop.ordrs"},
  });

  const CheckReport several = checking.Check("shop.refund(1, 2);\nnope;\nshop.ordrs()").report;
  ASSERT_EQ(several.problems.size(), 3U);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(several.problems[static_cast<size_t>(i)].line, i + 1);

  Runtime runtime;
  for (const char* source :
       {"nope;\nconst b = ;", "const a: number = 1;\nconst b: = 2;", "let a;\nlet a;\nreturn 1",
        "import a from 'a';\nwith (a) {}", "```js\n1\n```\n```js\n2\n```", "if (a) {"}) {
    const Failure error = runtime.Run(source).get().error;
    const auto [report, is_syntax_error] = checking.Check(source);
    EXPECT_TRUE(is_syntax_error && error.code == code::kSyntaxError) << source;
    EXPECT_EQ(Value(report.problems),
              Value(std::vector<Problem>{{error.line, error.column, error.message}}));
  }
}

// The tables share a test, since a checker takes longer to start than to check one of them.
TEST(Checker, RefusesWhatWouldBeWrongIfItWereReached) {
  Checking checking({.modules = {{"csv", ""}}});
  RefuseFunctionsAndNamesThatDoNotExist(checking);
  RefuseArgumentsThatTheFunctionWouldRefuse(checking);
  RefusePromisesThatAreUsedAsTheirResults(checking);
  RefusePropertiesThatAResultLacks(checking);
  RefuseAtThePlaceInTheSourceAsItWasGiven(checking);
}

}  // namespace
}  // namespace runsdk::test
