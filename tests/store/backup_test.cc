// Backups, and stores in memory.

#include <filesystem>

#include "support/harness.h"

namespace runsdk::test {
namespace {

TEST(Backup, OfALiveStoreHasEveryPendingRequestAndItsKey) {
  const Scratch scratch;
  const Tools tools;
  Runtime runtime({.functions = tools.functions, .store = scratch / "runs.db"});
  for (int n = 0; n < 20; ++n) runtime.Run("return tools.gate(input)", {.input = n}).get();
  std::stop_source stop;
  auto busy = runtime.Run("for (;;) await tools.count()", {.stop = stop.get_token()});
  WaitUntil([&] { return *tools.counted > 0; });
  const std::string copy = scratch / "copy.db";
  const int64_t bytes = runtime.Backup(copy).get();
  stop.request_stop();
  EXPECT_TRUE(Fails(busy.get(), code::kCancelled));
  EXPECT_EQ(bytes, std::filesystem::file_size(copy));
  EXPECT_TRUE(Throws([&] { runtime.Backup(copy).get(); }, code::kInvalidOption));

  Runtime restored({.functions = tools.functions, .store = copy});
  const std::vector<Request> pending = restored.Pending().get();
  ASSERT_EQ(pending.size(), 20U);
  EXPECT_TRUE(Completes(
      restored.Resume({.run_id = pending[7].run_id}, {pending[7].Approve("a")}).get(), "7"));
  EXPECT_TRUE(restored.VerifyAudit().get().ok());
}

TEST(Memory, IsAStoreThatMakesNoFileAndEndsWithItsRuntime) {
  const Tools tools;
  Runtime runtime({.functions = tools.functions, .store = ":memory:"});
  runtime.Add(Kv());
  const Outcome paused =
      runtime.Run("await kv.set('a', 2); return tools.gate(await kv.get('a'))").get();
  EXPECT_TRUE(Runtime({.store = ":memory:"}).Pending().get().empty());
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get(), "2"));
  EXPECT_EQ(runtime.Erase({.scope = "", .by = "a"}).get().items, 1);
  EXPECT_TRUE(runtime.VerifyAudit().get().ok());
  for (const char* name : {":memory:", ":memory:.key"}) EXPECT_FALSE(std::filesystem::exists(name));
  EXPECT_TRUE(
      Throws([] { Runtime().VerifyAudit({.store = ":memory:"}).get(); }, code::kInvalidStore));
}

TEST(Memory, CanBeBackedUpIfTheCopyCouldBeRead) {
  const Scratch scratch;
  const std::string copy = scratch / "copy.db";
  EXPECT_TRUE(Throws([&] { Runtime({.store = ":memory:"}).Backup(copy).get(); },
                     code::kInvalidOption, "`keys`"));
  Runtime runtime({.store = ":memory:", .keys = {TestKey()}});
  const Outcome outcome = runtime.Run("return 1").get();
  runtime.Backup(copy).get();
  EXPECT_TRUE(
      Completes(Runtime({.store = copy, .keys = {TestKey()}}).Get(outcome.run_id).get(), "1"));
}

}  // namespace
}  // namespace runsdk::test
