#include "support/harness.h"

namespace runsdk::test {
namespace {

// Script text that keeps this many MiB.
std::string Holding(int mebibytes) {
  return "const held = new Uint8Array(" + std::to_string(mebibytes) + " << 20).fill(1);\n";
}

PoolOptions BudgetOf(int64_t mebibytes) { return {.memory_bytes = mebibytes << 20}; }

int64_t EvictionsOf(Runtime& runtime) { return runtime.Stats().get().evictions; }

TEST(MemoryBudget, ManySmallRunsFitAtOnce) {
  static constexpr int kRuns = 40;
  Runtime runtime({.max_threads = kRuns, .pool = BudgetOf(256)});
  std::atomic<int> arrived = 0;
  const Latch all_there;
  runtime.Add("meet", [&](bool waits) {
    if (!waits) return;
    if (++arrived == kRuns) all_there.Open();
    all_there.Wait();
  });
  // The calls of a function start slowly until it has returned once.
  runtime.Run("await meet(false)").get();
  std::vector<std::future<Outcome>> runs(kRuns);
  for (auto& run : runs) run = runtime.Run("await meet(true); return 1");
  for (auto& run : runs) EXPECT_TRUE(Completes(run.get(), "1"));
  EXPECT_EQ(EvictionsOf(runtime), 0);
}

TEST(MemoryBudget, TheLargestTaskGivesWayAndRepeatsNothing) {
  const Scratch scratch;
  Runtime runtime({.store = scratch / "runs.db", .max_attempts = 1, .pool = BudgetOf(160)});
  std::atomic<int> writes = 0;
  const Latch writing;
  const Latch over;
  runtime.Add("write", [&] {
    writing.Open();
    over.Wait();
    return ++writes;
  });
  runtime.Add("wait", {.effect = Effect::kRead}, [&] { over.Wait(); });
  auto large = runtime.Run(Holding(100) +
                           "console.log('before'); const n = await write();"
                           "console.log('after'); return n + held[0]");
  writing.Wait();
  auto smaller = runtime.Run(Holding(70) + "await wait(); return held.length >> 20");
  WaitUntil([&] { return EvictionsOf(runtime) > 0; });
  over.Open();

  const Outcome outcome = large.get();
  EXPECT_TRUE(Completes(outcome, "2"));
  EXPECT_EQ(LogText(outcome), "before\nafter\n");
  EXPECT_EQ(Statuses(outcome), "succeeded");
  EXPECT_EQ(writes, 1);
  EXPECT_TRUE(Completes(smaller.get(), "70"));
  EXPECT_EQ(runtime.Stats().get().interruptions, 0);
}

TEST(MemoryBudget, ATurnThatIsCutShortLogsOnceAndIsChargedOnce) {
  Runtime runtime({.functions = Tools().functions, .pool = BudgetOf(150)});
  const std::string source = "await tools.echo(0); console.log('at', Date.now());\n" +
                             Holding(100) +
                             "let sum = 0; for (let i = 0; i < 1e8; i++) sum += held[i];"
                             "console.log('done'); return sum";
  std::vector<std::future<Outcome>> runs(3);
  for (auto& run : runs) run = runtime.Run(source, {.limits = {.log_bytes = 60}});
  for (auto& run : runs) {
    const Outcome outcome = run.get();
    EXPECT_TRUE(Completes(outcome, "100000000"));
    ASSERT_EQ(outcome.logs.size(), 2U);
    EXPECT_EQ(outcome.logs[1].text, "done");
  }
  EXPECT_GT(EvictionsOf(runtime), 0);
}

TEST(MemoryBudget, ParkedTasksGiveWayFirst) {
  Runtime runtime({.functions = Tools().functions, .keys = {TestKey()}, .pool = BudgetOf(128)});
  const Outcome paused = runtime.Run(Holding(60) + "await tools.gate(0); return held[0]").get();
  EXPECT_EQ(runtime.Stats().get().tasks_parked, 1);
  const Latch over;
  runtime.Add("wait", [&] { over.Wait(); });
  auto running = runtime.Run(Holding(90) + "await wait(); return held[0]");
  WaitUntil([&] { return runtime.Stats().get().tasks_parked == 0; });
  over.Open();
  EXPECT_TRUE(Completes(running.get(), "1"));
  EXPECT_EQ(EvictionsOf(runtime), 0);
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get(), "1"));
}

TEST(MemoryBudget, ARunThatOutgrowsItAloneGetsMemoryLimit) {
  Runtime runtime({.keys = {TestKey()}, .pool = BudgetOf(64)});
  const Outcome outcome = runtime.Run(Holding(100) + "return held[0]").get();
  EXPECT_TRUE(Fails(outcome, code::kMemoryLimit, "the budget of all tasks together, is 67108864"));
  EXPECT_FALSE(outcome.error.resumable);
  EXPECT_TRUE(Completes(runtime.Run(Holding(30) + "return held[0]").get(), "1"));
  EXPECT_TRUE(
      Throws([] { Runtime({.pool = BudgetOf(1)}); }, code::kInvalidOption, "pool.memory_bytes"));
}

TEST(MemoryBudget, ARunMakesRoomForTheNestedRunThatItWaitsFor) {
  Runtime runtime({.pool = BudgetOf(128)});
  runtime.Add("nested", [&] { return runtime.Run(Holding(100) + "return held[0]").get().value; });
  EXPECT_TRUE(Completes(runtime.Run(Holding(100) + "return await nested() + held[0]").get(), "2"));
}

TEST(MemoryBudget, AScopeWhoseRunsFillItAndKeepPollingShutsOutNoOther) {
  Runtime runtime({.functions = Tools().functions, .pool = BudgetOf(200)});
  std::atomic<int> holding = 0;
  std::atomic<bool> over = false;
  runtime.Add("hold", [&] { ++holding; });
  runtime.Add("isOver", {.effect = Effect::kRead}, [&] { return over.load(); });
  std::vector<std::future<Outcome>> polling(2);
  for (auto& run : polling) {
    run = runtime.Run(
        Holding(90) +
            "await hold(); while (!await isOver()) await tools.slow(100, 0); return held[0]",
        {.scope = "eve"});
  }
  WaitUntil([&] { return holding == 2; });
  EXPECT_TRUE(Completes(runtime.Run("return 1", {.scope = "ada"}).get(), "1"));
  EXPECT_TRUE(Completes(runtime.Run(Holding(100) + "return held[0]", {.scope = "ada"}).get(), "1"));
  EXPECT_TRUE(Fails(runtime.Run("await hold(); return nope", {.scope = "ada", .check = true}).get(),
                    code::kTypeError));
  over = true;
  for (auto& run : polling) EXPECT_TRUE(Completes(run.get(), "1"));
  EXPECT_EQ(holding, 2);
}

TEST(MemoryBudget, AReservationOfAllOfItLeavesRoomForAnotherScope) {
  Runtime runtime({.pool = BudgetOf(128)});
  std::stop_source stop;
  std::vector<std::future<Outcome>> large(3);
  for (auto& run : large) {
    run = runtime.Run(Holding(70) + "for (;;) held[0]++",
                      {.limits = {.cpu_ms = 600'000}, .stop = stop.get_token()});
  }
  WaitUntil([&] { return EvictionsOf(runtime) >= 2; });
  EXPECT_TRUE(Completes(runtime.Run("return 1", {.scope = "ada"}).get(), "1"));
  stop.request_stop();
  for (auto& run : large) EXPECT_TRUE(Fails(run.get(), code::kCancelled));
}

TEST(MemoryBudget, AnEvictedRunIsNotStarvedByRunsThatNeverWait) {
  Runtime runtime({.pool = BudgetOf(128)});
  const Latch spinning;
  std::stop_source stop;
  auto endless = runtime.Run(Holding(40) + "console.log(); for (;;) held[0]++",
                             {.scope = "eve",
                              .limits = {.cpu_ms = 600'000},
                              .on_event = OpenOnLog(spinning),
                              .stop = stop.get_token()});
  spinning.Wait();
  const Outcome large =
      runtime
          .Run(Holding(100) +
               "let sum = 0; for (let i = 0; i < 1e8; i++) sum += held[i]; return sum")
          .get();
  EXPECT_TRUE(Completes(large, "100000000"));
  stop.request_stop();
  EXPECT_TRUE(Fails(endless.get(), code::kCancelled));
}

TEST(MemoryBudget, HoldsOnTheApplicationsOwnLoop) {
  Runtime runtime({.pool = BudgetOf(150), .external_loop = true});
  int completed = 0;
  for (int i = 0; i < 2; ++i) {
    runtime.Run(Holding(100) + "await sleep(500); return held[0]", {},
                [&](Result<Outcome> outcome) {
                  EXPECT_TRUE(Completes(outcome.value(), "1"));
                  ++completed;
                });
  }
  std::optional<Stats> stats;
  WaitUntil([&] { return runtime.Poll(), completed == 2; });
  runtime.Stats([&](Result<Stats> result) { stats = result.value(); });
  WaitUntil([&] { return runtime.Poll(), stats.has_value(); });
  EXPECT_GT(stats.value().evictions, 0);
}

TEST(MemoryBudget, WaitingForMemoryCountsAgainstNoTimeLimit) {
  Runtime runtime({.pool = BudgetOf(140)});
  const Latch waiting;
  const Latch evicted;
  runtime.Add("wait", [&] {
    waiting.Open();
    evicted.Wait();
  });
  auto timed =
      runtime.Run(Holding(100) + "await wait(); return held[0]", {.limits = {.wall_ms = 3000}});
  waiting.Wait();
  // It never waits, so it keeps its memory until it is stopped.
  std::stop_source stop;
  const Latch holding;
  auto spinning =
      runtime.Run(Holding(60) + "console.log(); for (;;) held[0]++",
                  {.scope = "eve", .on_event = OpenOnLog(holding), .stop = stop.get_token()});
  holding.Wait();
  WaitUntil([&] { return EvictionsOf(runtime) > 0; });
  evicted.Open();
  EXPECT_EQ(timed.wait_for(std::chrono::milliseconds(3100)), std::future_status::timeout);
  stop.request_stop();
  EXPECT_TRUE(Completes(timed.get(), "1"));
  EXPECT_TRUE(Fails(spinning.get(), code::kCancelled));
}

TEST(MemoryBudget, ARunThatWaitsForMemoryCanBeCancelled) {
  Runtime runtime({.pool = {.memory_bytes = 140 << 20, .max_running = 2}});
  std::array<std::stop_source, 2> stops;
  std::vector<std::future<Outcome>> runs;
  runs.reserve(stops.size());
  for (const std::stop_source& stop : stops)
    runs.push_back(runtime.Run(Holding(100) + "for (;;) held[0]++", {.stop = stop.get_token()}));
  WaitUntil([&] { return EvictionsOf(runtime) > 0 && runtime.Stats().get().queued == 1; });
  for (const std::stop_source& stop : stops) stop.request_stop();
  for (auto& run : runs) EXPECT_TRUE(Fails(run.get(), code::kCancelled));
  // Both places among `max_running` are free again.
  runtime.Add("nested", [&] { return runtime.Run("return 1").get().value; });
  EXPECT_TRUE(Completes(runtime.Run("return nested()").get(), "1"));
}

TEST(MemoryBudget, AnEvictedScriptOfASessionKeepsItsVariables) {
  const Scratch scratch;
  for (const std::string& store : {std::string(), scratch / "runs.db"}) {
    const Tools tools;
    Runtime runtime({.functions = tools.functions, .store = store, .pool = BudgetOf(128)});
    runtime.Add("nested", [&] {
      const Outcome outcome =
          runtime.Run(Holding(70) + "await untilEvicted(); return held[0]").get();
      return outcome.value;
    });
    const Latch over;
    runtime.Add("untilEvicted", [&] { over.Wait(); });
    runtime.Run(Holding(90) + "const n = await tools.count()", {.session = "s"}).get();
    auto second = runtime.Run("const m = await nested(); return n + m + held[0]", {.session = "s"});
    WaitUntil([&] { return EvictionsOf(runtime) > 0; });
    over.Open();
    EXPECT_TRUE(Completes(second.get(), "3"));
    EXPECT_TRUE(Completes(runtime.Run("return n + m", {.session = "s"}).get(), "2"));
    EXPECT_EQ(*tools.counted, 1);
  }
}

TEST(MemoryBudget, ASessionThatNeedsALargerBudgetIsNotLost) {
  const Scratch scratch;
  const std::string store = scratch / "runs.db";
  Runtime roomy({.store = store});
  roomy.Run(Holding(100), {.session = "s"}).get();
  Runtime small({.store = store, .pool = BudgetOf(64)});
  EXPECT_TRUE(
      Fails(small.Run("return held[0]", {.session = "s"}).get(), code::kMemoryLimit, "budget"));
  EXPECT_TRUE(Completes(roomy.Run("return held[0]", {.session = "s"}).get(), "1"));
}

}  // namespace
}  // namespace runsdk::test
