#include <random>

#include "support/shop.h"

namespace runsdk::test {
namespace {

class Contents : public Shop {
 protected:
  Contents() { runtime.Add(Kv()); }

  int64_t Bytes() {
    int64_t bytes = 0;
    for (const std::string table : {"journal", "items", "contents"})
      bytes +=
          SqlNumber(path, "SELECT CAST(coalesce(sum(length(sealed)), 0) AS BIGINT) FROM " + table);
    return bytes;
  }
  int64_t Count() { return SqlNumber(path, "SELECT count(*) FROM contents"); }
};

TEST_F(Contents, AModuleIsStoredOnceForEachScope) {
  RuntimeOptions options = Options();
  options.modules["big"] = "export const n = 7; // " + std::string(300'000, 'x');
  Runtime importing(options);
  const auto run = [&](const char* scope) {
    return importing.Run("import { n } from 'big'; return n", {.scope = scope}).get();
  };
  Outcome last;
  for (int n = 0; n < 10; ++n) last = run("a");
  EXPECT_LT(Bytes(), 350'000);
  EXPECT_TRUE(Runtime(Options()).Replay(last.run_id).get().matches());
  run("b");
  EXPECT_EQ(Count(), 2);
  runtime.Prune({.older_than_ms = 0, .scope = "a"}).get();
  EXPECT_EQ(Count(), 1);
}

TEST_F(Contents, ASmallModuleIsStoredOnceToo) {
  RuntimeOptions options = Options();
  options.modules["small"] = "export const n = 7; // " + std::string(9000, 'x');
  Runtime importing(options);
  const auto run = [&] { return importing.Run("import { n } from 'small'; return n").get(); };
  run();
  const int64_t before = Bytes();
  EXPECT_TRUE(Runtime(Options()).Replay(run().run_id).get().matches());
  EXPECT_LT(Bytes() - before, 4000);
}

TEST_F(Contents, AValueIsTheSameContentInAnArgumentAnItemAndAResult) {
  for (const char* value :
       {"new Uint8Array(300_000).map((_, i) => i * i)",
        "Array.from({ length: 9000 }, (_, id) => ({ id, note: 'a \\\\\"]}' }))"}) {
    ASSERT_TRUE(Run(std::string("await kv.set('v', ") + value + ")").completed());
    const int64_t before = Bytes();
    for (int n = 0; n < 5; ++n)
      ASSERT_TRUE(Run("return { wrapped: [await kv.get('v')] }").completed());
    EXPECT_LT(Bytes() - before, 20'000) << value;
  }
  EXPECT_EQ(Count(), 2);
}

TEST_F(Contents, ARequestSharesThemWithItsJournal) {
  Use(kAskForRefunds);
  const Outcome paused = Run("return refund('x'.repeat(300_000), 1)");
  EXPECT_EQ(Count(), 1);
  EXPECT_LT(SqlNumber(path, "SELECT CAST(length(sealed_request) AS BIGINT) FROM requests"), 5000);
  EXPECT_EQ(runtime.Pending().get().at(0).args, paused.requests.at(0).args);
  EXPECT_TRUE(Completes(Resume(paused, ApproveAll(paused)), "1"));
  runtime.Prune({.older_than_ms = 0}).get();
  EXPECT_EQ(Count(), 0);
}

TEST_F(Contents, GoWithTheirLastHolder) {
  const Outcome first =
      Run("await kv.set('a', 'x'.repeat(50_000)); await kv.set('b', 'x'.repeat(50_000))");
  runtime.Prune({.older_than_ms = 0}).get();
  runtime.ChangeItems("", {{.space = KvSpaceOf(""), .key = "a"}}).get();
  runtime.Prune({.older_than_ms = 0}).get();
  EXPECT_EQ(runtime.LoadItems("", {.space = KvSpaceOf("")}).get().at(0).value,
            std::string(50'000, 'x'));
  runtime
      .ChangeItems("", {{.space = KvSpaceOf(""), .key = "b", .value = std::string(50'000, 'y')},
                        {.space = KvSpaceOf(""), .key = "b", .value = 1}})
      .get();
  WaitUntil([&] { return Count() + SqlNumber(path, "SELECT count(*) FROM content_uses") == 0; });
}

TEST_F(Contents, AnyValueComesBackAsItWas) {
  std::mt19937 dice(18);  // NOLINT(bugprone-random-generator-seed)
  const std::function<Value(int)> any = [&](int depth) -> Value {
    if (depth == 0 || dice() % 4 == 0) {
      std::string text(dice() % 3 == 0 ? 16'300 + (dice() % 200) : dice() % 3000, 'x');
      for (int odd = 0; odd < 6 && !text.empty(); ++odd)
        text[odd < 2 ? text.size() - 1 - (dice() % std::min<size_t>(2, text.size()))
                     : dice() % text.size()] = "\\\"[]{}\n\x01"[dice() % 8];
      return text;
    }
    if (dice() % 2 == 0) return Value::Object({{"a\"", any(depth - 1)}, {"]", any(depth - 1)}});
    return Value::Array({any(depth - 1), any(depth - 1), any(depth - 1)});
  };
  Runtime other(Options());
  for (int n = 0; n < 30; ++n) {
    const Value value = any(3);
    runtime.ChangeItems("s", {{.key = "k", .value = value}}).get();
    EXPECT_EQ(other.LoadItems("s", {.key = "k"}).get().at(0).value.text(), value.text());
    EXPECT_EQ(other.Get(Run("return input", {.input = value}).run_id).get().value.text(),
              value.text());
  }
}

TEST_F(Contents, CannotBeSwappedAndAreResealed) {
  RuntimeOptions options = Options();
  options.store = NewStore(scratch);
  const auto with = [&](std::vector<Key> keys) {
    options.keys = std::move(keys);
    return Runtime(options);
  };
  const std::string a(20'000, 'a');
  const Outcome first = with({TestKey(1)}).Run("return input", {.input = a}).get();
  with({TestKey(1)}).Run("", {.input = std::string(20'000, 'b')}).get();
  with({TestKey(2), TestKey(1)}).Reseal().get();
  EXPECT_EQ(with({TestKey(2)}).Get(first.run_id).get().value, a);
  Sql(options.store,
      "UPDATE contents SET sealed = (SELECT sealed FROM contents ORDER BY place DESC LIMIT 1)");
  EXPECT_TRUE(
      Throws([&] { with({TestKey(2)}).Get(first.run_id).get(); }, code::kInvalidStore, "damaged"));
}

}  // namespace
}  // namespace runsdk::test
