#include "support/harness.h"

namespace runsdk::test {
namespace {

// The script calls the body that each test gives. `meanwhile(source)` is a read that runs another
// script to its end, so that a test decides exactly where two runs interleave.
class QuickRuns : public testing::Test {
 protected:
  RuntimeOptions Options(const KvOptions& kv = {.detect_conflicts = true}) {
    FunctionSet functions = tools.functions;
    functions.Add(Kv(kv));
    functions.Add("meanwhile", {.effect = Effect::kRead},
                  [this](const std::string& source) { return runtime->Run(source).get().value; });
    functions.Add("diary.read", {.effect = Effect::kRead, .labels = {"private"}},
                  [] { return "diary"; });
    return {.functions = functions,
            .modules = {{"counter", "let n = 0; export const next = () => ++n;"}},
            .store = store,
            .keys = StoreKeys()};
  }
  Script Compile(const std::string& source) {
    return runtime->Compile(source, {.quick = {{"kv.*", "meanwhile", "diary.*"}}}).get();
  }
  // A run that takes a second is stored, and on a busy machine any run may.
  static Outcome Unstored(const Script& script, const Value& input = {}) {
    Outcome outcome = script.Run(input).get();
    for (int tries = 0; tries < 100 && !outcome.run_id.empty(); ++tries)
      outcome = script.Run(input).get();
    return outcome;
  }
  Value Stored(const std::string& key) {
    return runtime->Run("return kv.get(input)", {.input = key}).get().value;
  }

  Scratch scratch;
  Tools tools;
  std::string store = NewStore(scratch);
  std::optional<Runtime> runtime{Options()};
};

TEST_F(QuickRuns, OneThatOnlyReadsIsNotStored) {
  runtime->Run("await kv.set('a', 5)").get();
  const Outcome outcome = Unstored(Compile("console.log('hi'); return kv.get(input)"), "a");
  EXPECT_TRUE(Completes(outcome, "5"));
  EXPECT_EQ(outcome.run_id, "");
  EXPECT_EQ(LogText(outcome), "hi\n");
}

TEST_F(QuickRuns, AnyOtherIsStoredWithItsReceipts) {
  for (const char* source :
       {"await kv.set('a', 1)", "await tools.echo(1)", "await tools.count()", "throw 1"}) {
    const Outcome outcome = Compile(source).Run({}).get();
    ASSERT_NE(outcome.run_id, "") << source;
    EXPECT_EQ(runtime->Get(outcome.run_id).get().status, outcome.status) << source;
    EXPECT_EQ(runtime->Receipts({.run_id = outcome.run_id}).get().empty(), outcome.failed());
  }
  EXPECT_EQ(Stored("a"), Value(1));
  EXPECT_EQ(*tools.counted, 1);
}

TEST_F(QuickRuns, SeesItsOwnChanges) {
  runtime->Run("for (const key of 'abcd') await kv.set(key, 0)").get();
  EXPECT_TRUE(Completes(Compile(R"(
    await kv.delete('a');
    await kv.set('bb', 1);
    await kv.set('c', 2);
    await kv.set('d', 3, { ttlMs: 1 });
    await sleep(5);
    return [await kv.list('', { limit: 3 }), await kv.list('b', { after: 'b' }), await kv.get('c'),
      await kv.get('d') ?? null, await kv.compareAndSet('c', 2, 4), await kv.compareAndSet('a', undefined, 5)];)")
                            .Run({})
                            .get(),
                        R"([["b","bb","c"],["bb"],2,null,true,true])"));
  EXPECT_EQ(Value::Array({Stored("a"), Stored("c")}), Json("[5,4]"));
}

TEST_F(QuickRuns, CallsThatRaceWithinItDoNotConflict) {
  const std::string source = R"(
    await Promise.all([kv.get(input), kv.set(input, 0)]);
    await Promise.all([1, 2, 3, 4, 5, 6].map((n) => kv.set(input, n)));
    await kv.set(input, 0);
    const won = await Promise.all([1, 2, 3, 4].map((n) => kv.compareAndSet(input, 0, n)));
    return won.filter(Boolean).length;)";
  EXPECT_TRUE(Completes(Compile(source).Run("quick").get(), "1"));
  EXPECT_TRUE(Completes(runtime->Run(source, {.input = "ordinary"}).get(), "1"));
}

TEST_F(QuickRuns, AConflictBeforeAnyEffectEndsTheRun) {
  for (const char* source :
       {"const n = await kv.get(input); await meanwhile(`await kv.set('${input}', 1)`);"
        "await kv.set(input, 2).catch(() => {});",
        "const n = await kv.get(input); await meanwhile(`await kv.set('${input}', 1)`);"
        "await kv.get(input); await kv.set(input, n + 2);",
        "await kv.get(input); await meanwhile(`await kv.set('${input}', 1)`);"
        "await Promise.all([kv.set(input, 2), kv.set(input, 3)]);",
        "await kv.list(); await meanwhile(`await kv.set('${input}', 1)`); await kv.set(input, 2);",
        "await kv.get(input); await meanwhile(`await kv.set('${input}', 1)`); await "
        "kv.delete(input);"}) {
    for (const bool is_quick : {true, false}) {
      const Outcome outcome =
          is_quick ? Compile(source).Run("a").get() : runtime->Run(source, {.input = "a"}).get();
      EXPECT_TRUE(Fails(outcome, code::kRunOutdated)) << source;
      EXPECT_FALSE(outcome.error.call);
      EXPECT_EQ(Stored("a"), Value(1));
      runtime->Run("await kv.delete('a')").get();
    }
  }
}

TEST_F(QuickRuns, AConflictAfterAnEffectOrAPauseThrows) {
  const std::string rest = R"js(
    await meanwhile("await kv.set('a', (await kv.get('a') ?? 0) + 1)");
    const code = await kv.set('a', 100).catch((error) => error.code);
    await kv.set('a', await kv.get('a') + 10);
    return code;)js";
  EXPECT_TRUE(Completes(Compile("await kv.get('a'); await tools.count();" + rest).Run({}).get(),
                        R"("KV_CONFLICT")"));
  const Outcome paused = Compile("await kv.get('a'); await tools.gate(1);" + rest).Run({}).get();
  EXPECT_TRUE(Completes(runtime->Resume(CheckpointOf(paused), ApproveAll(paused)).get(),
                        R"("KV_CONFLICT")"));
  EXPECT_EQ(Stored("a"), Value(22));
}

TEST_F(QuickRuns, NoUpdateIsLostAmongMany) {
  const Script script = Compile("await kv.set('n', (await kv.get('n') ?? 0) + 1)");
  int completed = 0;
  for (int round = 0; round < 8; ++round) {
    std::vector<std::future<Outcome>> runs(6);
    for (std::future<Outcome>& run : runs) run = script.Run({});
    for (std::future<Outcome>& run : runs) {
      const Outcome outcome = run.get();
      if (outcome.completed()) ++completed;
      EXPECT_TRUE(outcome.completed() || Fails(outcome, code::kRunOutdated));
    }
  }
  EXPECT_GE(completed, 8);
  EXPECT_EQ(Stored("n"), Value(completed));
}

TEST_F(QuickRuns, AQuotaIsAnErrorOfTheCallThatPassesIt) {
  runtime.emplace(Options({.max_keys = 1}));
  EXPECT_TRUE(Completes(
      Compile("await kv.set('a', 1); return kv.set('b', 1).catch((e) => e.code)").Run({}).get(),
      R"("QUOTA_EXCEEDED")"));
  EXPECT_EQ(Stored("a"), Value(1));
}

TEST_F(QuickRuns, TheKillSwitchStopsItsReadsAndWrites) {
  const Script script = Compile("return kv[input]('a', ...input == 'set' ? [1] : [])");
  EXPECT_TRUE(script.Run("get").get().completed());
  Runtime(Options()).Revoke({.function = "kv.*", .by = "ops"}).get();
  for (const char* name : {"get", "set"})
    EXPECT_TRUE(Fails(script.Run(name).get(), code::kPolicyDenied));
}

TEST_F(QuickRuns, ANewTaskReplaysOneThatTookOverATask) {
  const Script script = Compile(R"(
    import { next } from 'counter';
    const runs = Object.runs = (Object.runs ?? 0) + 1;
    globalThis.left = (globalThis.left ?? 0) + 1;
    const seen = [next(), left, setTimeout(() => {}, 1e6), crypto.randomUUID(), Math.random()];
    if (input === 'ask') await tools.gate(runs);
    if (input === 'write') await kv.set('a', seen);
    return input ? seen.slice(0, 3) : runs;)");
  const auto warm_up = [&] {
    script.Run(false).get();
    EXPECT_GT(script.Run(false).get().value.As<int>(), 1);
  };
  warm_up();
  const Outcome written = script.Run("write").get();
  EXPECT_TRUE(Completes(written, "[1,1,1]"));
  EXPECT_TRUE(Runtime(Options()).DryRun({.run_id = written.run_id}).get().matches());
  warm_up();
  const Outcome paused = script.Run("ask").get();
  EXPECT_TRUE(Completes(Runtime(Options()).Resume(CheckpointOf(paused), ApproveAll(paused)).get(),
                        "[1,1,1]"));
}

TEST_F(QuickRuns, NoCallOutsideItsPatternsGoesUnrecorded) {
  const Script script = Compile(R"(
    const is_warm = Object.is_warm;
    Object.is_warm = true;
    if (is_warm) console.log(await tools.echo('seen')), null.x;)");
  for (int i = 0; i < 3; ++i) EXPECT_EQ(LogText(script.Run({}).get()), "");
  EXPECT_EQ(runtime->Stats().get().call_latency.count, 0);
}

TEST_F(QuickRuns, OneThatHasReadErasedDataIsNotStored) {
  runtime->Add(FunctionSet().Add("diary.erase", {.effect = Effect::kRead}, [this] {
    Runtime(Options()).Erase({.scope = "", .by = "dpo"}).get();
  }));
  runtime->Run("await kv.set('a', 'address')").get();
  const Script script =
      Compile("const a = await kv.get('a'); await diary.erase(); await kv.set('b', a)");
  EXPECT_TRUE(script.Run({}).get().failed());
  EXPECT_TRUE(Completes(runtime->Run("return kv.list()").get(), "[]"));
}

TEST_F(QuickRuns, ATaskIsNotPassedToOtherPrincipalsNorWithALabel) {
  const Script script = Compile(
      "const left = Object.left ?? null; Object.left = input ? await diary.read() : "
      "1; return left");
  EXPECT_TRUE(Completes(script.Run(true).get(), "null"));
  EXPECT_TRUE(Completes(script.Run(false).get(), "null"));
  EXPECT_TRUE(Completes(script.Run(false, {.principal = "bob"}).get(), "null"));
  EXPECT_TRUE(Completes(script.Run(false).get(), "1"));
}

TEST_F(QuickRuns, WhatAnEarlierRunLeftDoesNotFailIt) {
  const Script script =
      Compile("Object.defineProperty(Array.prototype, 'sum', { value() {} }); return 1");
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(Completes(script.Run({}).get(), "1"));
}

TEST_F(QuickRuns, ASlowOneIsStoredAndCanBeCancelled) {
  std::promise<std::string> id;
  auto running = Compile("console.log('started'); for (;;) await sleep(50)")
                     .Run({}, {.on_event = [&](const Event& event) {
                            if (event.kind == Event::Kind::kLog) id.set_value(event.run_id);
                          }});
  runtime->Cancel(id.get_future().get()).get();
  EXPECT_TRUE(Fails(running.get(), code::kCancelled));
}

TEST_F(QuickRuns, NeedsAStoreAndAPlainScript) {
  const ScriptOptions quick{.quick = {{"kv.*"}}};
  EXPECT_TRUE(Throws([&] { Runtime().Compile("1", quick).get(); }, code::kInvalidOption));
  EXPECT_TRUE(Throws([&] { runtime->Compile("1", {.reuse = true, .quick = quick.quick}).get(); },
                     code::kInvalidOption));
}

}  // namespace
}  // namespace runsdk::test
