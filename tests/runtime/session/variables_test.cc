#include "runtime/session/fixture.h"

namespace runsdk::test {
namespace {

// Scripts of one session, and the result of the last.
struct Exchange {
  std::vector<std::string> scripts;
  std::string expected;
};

// Plays each exchange in a live task, and again with a replay before every script.
void CheckExchanges(const std::vector<Exchange>& exchanges, RuntimeOptions options = {}) {
  for (const int parked : {32, 0}) {
    options.pool.max_parked = parked;
    Talk talk(options);
    for (const auto& [scripts, expected] : exchanges) {
      Outcome last;
      for (const std::string& script : scripts) last = talk.Say(script);
      EXPECT_TRUE(Completes(last, expected)) << scripts[0] << "\nwith parked tasks: " << parked;
      EXPECT_TRUE(talk.runtime().RemoveSession("talk").get());
    }
  }
}

TEST(SessionVariables, EveryKindOfDeclarationPersists) {
  CheckExchanges({
      {{"const a = 1; let b = 2; var c = 3", "a + b + c"}, "6"},
      {{"const { a, b: [c, ...d], e = 5, ...f } = { a: 1, b: [2, 3], g: 6 }", "[a, c, d, e, f]"},
       R"([1,2,[3],5,{"g":6}])"},
      {{"let n = 0; function next() { return ++n }", "next(); next()", "return n"}, "2"},
      {{"class Cart { #items = []; add(x) { return this.#items.push(x) } }\nconst cart = new "
        "Cart()",
        "cart.add(1)", "[cart.add(2), cart instanceof Cart, Cart.name]"},
       R"([2,true,"Cart"])"},
      {{"globalThis.a = 1; b = 2", "a + b"}, "3"},
      {{"for (var i = 0, j; i < 3; i++) { if (i) { var k = i } }\nfor (var [m] of [[7]]);",
        "[i, typeof j, k, m]"},
       R"([3,"undefined",2,7])"},
      {{"enum Level { Low, High }\nconst top: Level = Level.High;\nreturn 1", "Level[top]"},
       R"("High")"},
      {{"```js\nexport const a = 1\nexport function f() { return a }\n```", "f()"}, "1"},
      {{"function* count() { yield 1; yield 2 }\nconst it = count(); it.next()", "it.next().value"},
       "2"},
      {{"{ const inner = 1 } for (const each of [1]);", "[typeof inner, typeof each]"},
       R"(["undefined","undefined"])"},
  });
}

TEST(SessionVariables, AScriptMeansWhatItDoesOutsideASession) {
  CheckExchanges({
      {{"return early(); function early() { return early.name }"}, R"("early")"},
      {{"let x\n[1].forEach((n) => { x = n })\nx"}, "1"},
      {{"class A {}new A() instanceof A"}, "true"},
      {{"const f = () => {}, g = function () {}; [f.name, g.name]"}, R"(["f","g"])"},
      {{"'use strict'\nconst a = 1\ntry { b = 2 } catch (e) { e.name }"}, R"("ReferenceError")"},
      {{"try { late } catch (e) { return e.name }\nconst late = 1"}, R"("ReferenceError")"},
      {{"const config = globalThis.config ?? 5; config"}, "5"},
      {{"'use strict'; const config = globalThis.config ?? 5; config"}, "5"},
      {{"'use strict'; try { late } catch (e) { return e.message }\nconst late = 1"},
       R"("Cannot access 'late' before initialization")"},
      {{"async function main() { return 4 }"}, "4"},
      {{"export default function run() { return 5 }"}, "5"},
      {{"const total = 2\n;({ total })"}, R"({"total":2})"},
      {{"const total = 2;\n{ total }"}, R"({"total":2})"},
      {{"var sum; for (const n of [1, 2]) sum = (sum ?? 0) + n",
        "var sum; for (const n of [1, 2]) sum = (sum ?? 0) + n; sum"},
       "3"},
      {{"let a = 1", "let a; typeof a"}, R"("undefined")"},
  });
}

TEST(SessionVariables, EarlierFunctionsSeeANameThatIsDeclaredAgain) {
  CheckExchanges({
      {{"const rate = 2; const f = (n) => n * rate", "const rate = 3", "f(1)"}, "3"},
      {{"function g() { return 1 }\nfunction f() { return g() }", "function g() { return 2 }",
        "f()"},
       "2"},
      {{"const rows = [1, 2, 3]", "const rows = rows.filter((n) => n > 1)", "rows"}, "[2,3]"},
      {{"class A {}\nconst make = () => new A()", "class A { n = 1 }", "make().n"}, "1"},
  });
}

TEST(SessionVariables, ANameThatShadowsAGlobalLastsForItsScriptOnly) {
  CheckExchanges({
      {{"const tools = 1, input = 2, URL = 3, kept = 4; const f = () => [tools, input, URL]",
        "[typeof tools.echo, typeof input, typeof URL, kept, f()]"},
       R"(["function","undefined","function",4,[1,2,3]])"},
      {{"function sleep() { return 1 }\nclass Map {}\nsleep()",
        "await sleep(0, new Map([[1, 2]]).size)"},
       "1"},
      {{"const diary = await diary(); diary"}, R"("dear diary")"},
      {{"JSON = 1; globalThis.tools = 2; delete globalThis.Math; crypto = 3",
        "[typeof JSON, typeof tools, typeof Math, typeof crypto]"},
       R"(["object","object","object","object"])"},
  });
}

TEST(SessionVariables, WhatAScriptAddsToAllObjectsDoesNotBreakLaterScripts) {
  CheckExchanges(
      {{{"Object.prototype.get = () => 1; Object.prototype.value = 2",
         "function f(n: number): number { return n + ({} as any).value }\nconst a: number = f(1)",
         "a"},
        "3"}});
  Talk talk;
  talk.Say("Object.freeze(globalThis); 1");
  EXPECT_TRUE(Fails(talk.Say("1"), code::kScriptError, "until the session is reset"));
}

TEST(SessionVariables, ImportsPersistAndStayLive) {
  CheckExchanges(
      {{{"import { n, add } from 'counter'\nimport * as all from 'counter'", "add(); [n, all.n]"},
        "[1,1]"},
       {{"import { add } from 'counter'; add()", "import { n } from 'counter'; n"}, "1"},
       {{"import { n } from 'counter'; const f = () => n", "const n = 7", "f()"}, "7"},
       {{"import { n as URL } from 'counter'; const was = URL", "[was, typeof URL]"},
        R"([0,"function"])"},
       {{"import x from 'missing'", "const { n } = await import('counter'); [n, typeof x]"},
        R"([0,"undefined"])"}},
      {.modules = {{"counter", "export let n = 0; export const add = () => ++n"}}});
}

TEST(SessionVariables, AThrowKeepsWhatCameBeforeItAndNothingOutlivesItsRun) {
  CheckExchanges({
      {{"const b = 'old'", "const a = await tools.echo(1); null.x; const b = 2, c = 3",
        "[a, b, typeof c]"},
       R"([1,"old","undefined"])"},
      {{"const a = 1", "const a = ;", "a"}, "1"},
      {{"const a = 1; Promise.reject(new Error('lost'))", "a"}, "1"},
      {{"let n = 0; setInterval(() => n++, 1); return", "await sleep(0); n"}, "0"},
      {{"let n = 0; tools.slow(50, 1).then(() => n++); throw 1", "await tools.echo(1); n"}, "0"},
      {{"setTimeout(() => { Promise.resolve().then(() => tools.count()); throw 1 })",
        "tools.count()"},
       "1"},
      {{"const a = 1; await new Promise(() => {})", "typeof a"}, R"("undefined")"},
  });
}

TEST(SessionVariables, AFunctionIsNotCalledAgainAndALoneFunctionIsOnlyDeclared) {
  Talk talk;
  talk.Say("const first = await tools.count()");
  const Outcome declared = talk.Say("async function again() { return tools.count() }");
  EXPECT_EQ(Listed(declared.session.value().variables), "again: Function");
  EXPECT_TRUE(Completes(talk.Say("[first, await again()]"), "[1,2]"));
  EXPECT_TRUE(Completes(talk.Say("typeof first", {.session = "other"}), R"("undefined")"));
  EXPECT_TRUE(Completes(talk.Say("typeof first", {.principal = "bob"}), R"("undefined")"));
  EXPECT_TRUE(Completes(talk.Say("typeof first", {.scope = "acme"}), R"("undefined")"));
}

TEST(SessionVariables, EachScriptHasTheOptionsOfItsOwnRun) {
  Talk talk;
  talk.Say("const count = tools.count, hour = () => new Date(0).getHours(), mine = input",
           {.input = 1, .globals = Json(R"({"user":"ann"})"), .time_zone = "Asia/Tokyo"});
  EXPECT_TRUE(Completes(talk.Say("[hour(), mine, input, typeof user]", {.input = 2}),
                        R"([0,1,2,"undefined"])"));
  EXPECT_TRUE(
      Fails(talk.Say("await count()", {.allow = {{"tools.echo"}}}), code::kFunctionMissing));
  EXPECT_TRUE(Completes(talk.Say("mine", {.globals = Json(R"({"mine":5})")}), "5"));
  EXPECT_TRUE(Completes(talk.Say("mine", {.check = true}), "1"));
  EXPECT_TRUE(Fails(talk.Say("1", {.time_zone = "Mars/Olympus"}), code::kInvalidOption));
  EXPECT_TRUE(Completes(talk.Say("count()", {.limits = {.memory_bytes = 64 << 20}}), "1"));
  talk.runtime().SetPolicy(Policy::FromData(Json(R"({"default":"deny"})")));
  EXPECT_TRUE(Fails(talk.Say("await count()"), code::kPolicyDenied));
  EXPECT_EQ(*talk.tools.counted, 1);
}

TEST(SessionVariables, ALimitOrACancellationLeavesThemAsTheyWere) {
  Talk talk;
  talk.Say("const rows = [1]");
  const Outcome spun = talk.Say("rows.push(2); for (;;);", {.limits = {.cpu_ms = 50}});
  EXPECT_TRUE(Fails(spun, code::kCpuLimit));
  EXPECT_EQ(ChangeOf(spun), SessionChange::kUnchanged);
  const std::stop_source stop;
  const auto stop_at_log = [&](const Event&) { stop.request_stop(); };
  EXPECT_TRUE(Fails(talk.Say("rows.push(3); console.log('x'); await sleep(4000)",
                             {.on_event = stop_at_log, .stop = stop.get_token()}),
                    code::kCancelled));
  EXPECT_TRUE(Completes(talk.Say("rows"), "[1]"));
}

TEST(SessionVariables, AStackTraceNamesTheEarlierScript) {
  Talk talk;
  talk.Say("1");
  talk.Say("// sums\nfunction total(rows: number[]) {\n  return rows.length;\n}");
  const Outcome failed = talk.Say("\nconst n = total(null)");
  EXPECT_EQ(failed.error.line, 2);
  EXPECT_TRUE(Contains(failed.error.stack, "at total (script-2:3:15)\n    at script:2:11"));
}

TEST(SessionVariables, AreListedWithTheirTypesAndSizesWithoutRunningAnyGetter) {
  Talk talk;
  talk.Say("const old = 'abc', gone = 1");
  const Outcome outcome = talk.Say(R"(
    const orders = [{ id: 'a', total: 5 }, { id: 'b', total: null, 'gift-wrap': true }];
    const byId = new Map([['a', [1]]]), when = new Date(), trap = new Proxy({}, { ownKeys: () => tools.count() });
    const lazy = { get n() { return tools.count() } };
    delete globalThis.gone; old)");
  EXPECT_EQ(Listed(outcome.session.value().variables),
            R"(orders: { id: string; total: number | null; "gift-wrap"?: boolean }[], )"
            "byId: Map<string, number[]>, when: Date, trap: unknown, lazy: { n: unknown }");
  EXPECT_TRUE(Contains(outcome.ToModelText(), "New variables, from script-2:\n  orders: { id"));
  talk.Say("orders.push('x'.repeat(5000))");
  const SessionInfo info = talk.Describe();
  ASSERT_EQ(info.variables.size(), 6U);
  EXPECT_EQ(Value(info.variables[0]),
            Json(R"({"name":"old","type":"string","length":3,"bytes":3})"));
  EXPECT_EQ(info.variables[1].length, 3);
  EXPECT_GT(info.variables[1].bytes, 5000);
  EXPECT_EQ(info.scripts, 3);
  EXPECT_EQ(*talk.tools.counted, 0);
}

TEST(SessionVariables, ScriptsThatStartTogetherRunInOrderAndOneThatWaitsCanBeStopped) {
  Talk talk;
  const std::stop_source stop;
  std::vector<std::future<Outcome>> started;
  started.push_back(talk.Start("const seen = [await tools.slow(30, 0)]"));
  auto stopped = talk.Start("seen.push('stopped')", {.stop = stop.get_token()});
  stop.request_stop();
  for (int i = 1; i < 5; ++i) started.push_back(talk.Start("seen.push(input); seen", {.input = i}));
  EXPECT_TRUE(Fails(stopped.get(), code::kCancelled));
  EXPECT_TRUE(Completes(started.back().get(), "[0,1,2,3,4]"));
}

TEST(SessionVariables, PastALimitOfTheSessionTheNextScriptHasNoneButKeepsTheLabels) {
  for (const SessionLimits& limits : {SessionLimits{.scripts = 1}, SessionLimits{.bytes = 3000}}) {
    Talk talk({.session_limits = limits});
    EXPECT_EQ(ChangeOf(talk.Say("const a = await diary()")), SessionChange::kKept);
    const Outcome last = talk.Say("await tools.echo('x'.repeat(2000)); a");
    EXPECT_TRUE(Completes(last, R"("dear diary")"));
    EXPECT_TRUE(Contains(last.ToModelText(), "the next script starts with none"));
    const Outcome next = talk.Say("typeof a");
    EXPECT_TRUE(Completes(next, R"("undefined")"));
    EXPECT_EQ(next.labels, std::vector<std::string>{"private"});
  }
}

TEST(SessionVariables, WithoutAStoreTheIdlestSessionsGiveWay) {
  Talk talk({.session_limits = {.total_bytes = 25'000}});
  const std::string large = "const a = await tools.echo('x'.repeat(5000))";
  for (const char* name : {"first", "second", "third"}) talk.Say(large, {.session = name});
  EXPECT_TRUE(Completes(talk.Say("a.length", {.session = "second"}), "5000"));
  const Outcome evicted = talk.Say("typeof a", {.session = "first"});
  EXPECT_TRUE(Completes(evicted, R"("undefined")"));
  EXPECT_TRUE(evicted.session.value().expired);
  EXPECT_EQ(talk.runtime().Sessions().get().size(), 3U);
}

TEST(SessionVariables, AContinuationCarriesTheEarlierScriptsToAnotherRuntime) {
  Talk talk({.keys = {TestKey()}});
  talk.Say("const first = await tools.count()");
  const Outcome paused = talk.Say("const sum = first + await tools.gate(1); sum");
  EXPECT_EQ(ChangeOf(talk.Approve(paused)), SessionChange::kKept);
  EXPECT_TRUE(Completes(talk.Say("sum"), "2"));
  talk.Restart();
  EXPECT_TRUE(talk.runtime().DryRun(CheckpointOf(paused)).get().matches());
  const Outcome elsewhere = talk.Approve(paused);
  EXPECT_TRUE(Completes(elsewhere, "2"));
  EXPECT_EQ(ChangeOf(elsewhere), SessionChange::kSuperseded);
  EXPECT_EQ(*talk.tools.counted, 1);
}

}  // namespace
}  // namespace runsdk::test
