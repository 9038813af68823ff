#include "support/harness.h"

namespace runsdk::test {
namespace {

using namespace std::chrono_literals;

class KeyValue : public testing::Test {
 protected:
  RuntimeOptions Options(const KvOptions& options = {}) const {
    return {
        .functions = Kv(options), .store = store, .keys = StoreKeys(), .clock = clock.function()};
  }
  Outcome Run(const std::string& source, const RunOptions& options = {}) {
    return runtime->Run(source, options).get();
  }

  Scratch scratch;
  std::string store = NewStore(scratch);
  TestClock clock;
  std::optional<Runtime> runtime{Options()};
};

TEST_F(KeyValue, KeepsAnyValueForLaterRunsOfItsScope) {
  EXPECT_TRUE(Run("await kv.set('a', new Map([[1n, new Date(5)]])); await kv.set('b', null)",
                  {.scope = "acme"})
                  .completed());
  const std::string source =
      "return [(await kv.get('a'))?.get(1n).getTime() ?? 0, await kv.get('b') === null, await "
      "kv.list()]";
  EXPECT_TRUE(
      Completes(Runtime(Options()).Run(source, {.scope = "acme"}).get(), R"([5,true,["a","b"]])"));
  EXPECT_TRUE(Completes(Run(source), "[0,false,[]]"));
  EXPECT_TRUE(Completes(Runtime(Options({.name = "other"})).Run(source, {.scope = "acme"}).get(),
                        "[0,false,[]]"));
  EXPECT_TRUE(
      Completes(Run("await kv.delete('a'); await kv.delete('none'); " + source, {.scope = "acme"}),
                R"([0,true,["b"]])"));
}

TEST_F(KeyValue, ListsByPrefixInPages) {
  EXPECT_TRUE(Completes(Run(R"(
    await Promise.all(['a', 'a%', 'a/1', 'a/B', 'a/b', 'a/é', 'a/\u{10ffff}!', 'a0', "a'"].map((key) => kv.set(key, 1)));
    return [await kv.list('a/', { limit: 2 }), await kv.list('a/', { after: 'a/B' }), await kv.list('a%'), await kv.list('a_')];)"),
                        "[[\"a/1\",\"a/B\"],[\"a/b\",\"a/é\",\"a/\U0010FFFF!\"],[\"a%\"],[]]"));
}

TEST_F(KeyValue, AListHasTheLabelsOfValuesOfAnySize) {
  for (const int size : {10, 16'350, 16'375, 100'000}) {
    const std::string key = std::to_string(size);
    Run("await kv.set(input, 'x'.repeat(input))", {.input = key, .labels = {"size" + key}});
    const Outcome listed = Run("return kv.list(input, { limit: 1 })", {.input = key});
    EXPECT_EQ(listed.value, Value::Array({key}));
    EXPECT_EQ(listed.labels, std::vector{"size" + key});
  }
}

TEST_F(KeyValue, RefusesWhatItCannotKeep) {
  for (const char* call :
       {"set('', 1)", "set('a'.repeat(513), 1)", "set('a\\0', 1)", "set('\\ud800', 1)", "set(1, 1)",
        "set('a')", "set('a', 1, { ttlMs: 0 })", "set('a', 1, { ttl: 5 })",
        "list('', { limit: 0 })", "list('\\0')"})
    EXPECT_TRUE(Fails(Run(std::string("await kv.") + call), code::kInvalidArguments)) << call;
  EXPECT_TRUE(
      Fails(Runtime({.functions = Kv()}).Run("await kv.set('a', 1)").get(), code::kNoStore));
}

TEST_F(KeyValue, OfTwoThatCompareAndSetOneWins) {
  EXPECT_TRUE(Completes(Run("return [await kv.compareAndSet('a', 1, 2), await "
                            "kv.compareAndSet('a', undefined, { x: 1, y: 2 }),"
                            "await kv.compareAndSet('a', undefined, 3), await "
                            "kv.compareAndSet('a', { y: 2, x: 1 }, undefined), await kv.list()]"),
                        "[false,true,false,true,[]]"));
  Runtime other(Options());
  const std::string source = R"(
    await Promise.all([1, 2, 3].map(async () => {
      for (let n; n = await kv.get('n'), !await kv.compareAndSet('n', n, (n ?? 0) + 1); );
    }));)";
  std::vector<std::future<Outcome>> runs(8);
  for (size_t i = 0; i < runs.size(); ++i) runs[i] = (i % 2 == 0 ? *runtime : other).Run(source);
  for (auto& run : runs) EXPECT_TRUE(run.get().completed());
  EXPECT_TRUE(Completes(Run("return kv.get('n')"), "24"));
  EXPECT_TRUE(runtime->VerifyAudit().get().ok());
}

TEST_F(KeyValue, ChangesOfOneKeyLandInTheOrderOfTheirCalls) {
  EXPECT_TRUE(Completes(Run("for (let i = 1; i <= 100; i++) kv.set('a', i); kv.set('b', 1); await "
                            "kv.delete('b'); return 1"),
                        "1"));
  EXPECT_TRUE(Completes(Run("return [await kv.get('a'), await kv.list()]"), R"([100,["a"]])"));
}

TEST_F(KeyValue, AKeyExpires) {
  runtime.emplace(Options({.max_keys = 2}));
  EXPECT_TRUE(Run("await kv.set('a', 1, { ttlMs: 1000 }); await kv.set('b', 1, { ttlMs: 2000 })")
                  .completed());
  clock.Advance(1s);
  EXPECT_TRUE(Completes(Run("return [await kv.get('a') ?? 0, await kv.list(), await "
                            "kv.compareAndSet('a', undefined, 2)]"),
                        R"([0,["b"],true])"));
  clock.Advance(1s);
  runtime->Prune({.older_than_ms = 0}).get();
  EXPECT_EQ(SqlNumber(store, "SELECT count(*) FROM items"), 1);
  EXPECT_TRUE(Completes(Run("return kv.get('a')"), "2"));
}

TEST_F(KeyValue, AScopeKeepsToItsQuota) {
  runtime.emplace(Options({.max_keys = 3, .max_bytes = 40}));
  EXPECT_TRUE(Completes(
      Run("const all = await Promise.allSettled([...'abcde'].map((key) => kv.set(key, 1)));"
          "return [all.map((one) => one.reason?.code ?? 0), await kv.list()]"),
      R"([[0,0,0,"QUOTA_EXCEEDED","QUOTA_EXCEEDED"],["a","b","c"]])"));
  EXPECT_TRUE(Fails(Run("await kv.set('a', 'x'.repeat(34))"), code::kQuotaExceeded, "40 bytes"));
  EXPECT_TRUE(Run("await kv.set('a', 'x'.repeat(33)); await kv.delete('a'); await kv.set('d', 1)")
                  .completed());
  EXPECT_TRUE(runtime->VerifyAudit().get().ok());
}

TEST_F(KeyValue, AChangeCommitsWithItsJournalEntryOrNotAtAll) {
  for (const std::string table : {"journal", "items"}) {
    const auto breaking = FunctionSet().Add("breakStore", {.effect = Effect::kRead},
                                            [&] { FailInserts(store, table); });
    const RunOptions options{.scope = table, .functions = breaking};
    const Outcome failed =
        Run("await kv.delete('a'); await breakStore(); return kv.compareAndSet('n', undefined, 1)",
            options);
    EXPECT_TRUE(Fails(failed, code::kStoreFailed));
    AllowInserts(store, table);
    EXPECT_TRUE(Completes(Run("return kv.list()", options), "[]"));
    clock.Advance(1h);
    EXPECT_TRUE(Completes(runtime
                              ->Resume(CheckpointOf(failed), {},
                                       {.scope = table,
                                        .functions = FunctionSet().Add(
                                            "breakStore", {.effect = Effect::kRead}, [] {})})
                              .get(),
                          "true"));
  }
}

TEST_F(KeyValue, IsNotChangedAgainByReplayOrByAPreview) {
  const Tools tools;
  const Outcome paused = Run("await kv.set('a', 1); await tools.gate(0); return kv.get('a')",
                             {.functions = tools.functions});
  Run("await kv.set('a', 2)");
  EXPECT_TRUE(Run("await kv.set('a', 3)", {.preview = true}).paused());
  EXPECT_TRUE(Completes(
      Runtime(Options())
          .Resume(CheckpointOf(paused), ApproveAll(paused), {.functions = tools.functions})
          .get(),
      "2"));
}

TEST_F(KeyValue, IsSealedWithTheNewestKey) {
  const std::string own = OnPostgres() ? NewStore(scratch) : scratch / "own.db";
  const auto open = [&](const std::vector<Key>& keys) {
    return Runtime({.functions = Kv(), .store = own, .keys = keys});
  };
  EXPECT_TRUE(open({TestKey(1)}).Run("await kv.set('a', 'hush'.repeat(2))").get().completed());
  EXPECT_FALSE(Contains(ReadFile(own), "hushhush"));
  open({TestKey(2), TestKey(1)}).Reseal().get();
  EXPECT_TRUE(Completes(open({TestKey(2)}).Run("return kv.get('a')").get(), R"("hushhush")"));
}

}  // namespace
}  // namespace runsdk::test
