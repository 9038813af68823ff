#include "runsdk/testing.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

using namespace std::chrono_literals;

class MovedClock : public testing::Test {
 protected:
  RuntimeOptions Options() {
    RuntimeOptions options{.store = store, .keys = StoreKeys(), .clock = clock};
    const auto expiring = [] {
      return Verdict{.kind = Verdict::Kind::kAsk, .expires_in_ms = 60'000};
    };
    options.functions.Add("gate", {.approval = expiring}, [] {});
    options.functions.Add("hold", [this] {
      began.Open();
      released.Wait();
    });
    return options;
  }

  Scratch scratch;
  std::string store = NewStore(scratch);
  ManualClock clock{Time(1000s)};
  Latch began;
  Latch released;
};

TEST_F(MovedClock, FiresEachTimerAtItsOwnTime) {
  std::atomic<int64_t> last = 0;
  Runtime runtime({.clock = clock});
  runtime.Add("note", [&](int64_t time) { last = time; });
  auto running =
      runtime.Run("for (const _ of 'abc') { await sleep(9000); await note(Date.now()) }");
  clock.Advance(8999ms);
  EXPECT_EQ(last, 0);
  clock.Advance(1ms);
  EXPECT_EQ(last, 1'009'000);
  clock.Advance(1h);
  EXPECT_EQ(last, 1'027'000);
  EXPECT_TRUE(running.get().completed());
}

TEST_F(MovedClock, LetsAQueuedRunStartWhenTheOneBeforeItHasSlept) {
  Runtime runtime({.pool = {.max_running = 1}, .clock = clock});
  auto first = runtime.Run("await sleep(100); return Date.now()");
  auto second = runtime.Run("await sleep(100); return Date.now()");
  clock.Advance(1s);
  EXPECT_TRUE(Completes(first.get(), "1000100"));
  EXPECT_TRUE(Completes(second.get(), "1000200"));
}

TEST_F(MovedClock, WakesTheWorkerOfAnotherRuntime) {
  std::atomic<int64_t> ended_at = 0;
  Runtime worker(Options());
  const auto note = [&](const Outcome& outcome) { ended_at = outcome.value.As<int64_t>(); };
  std::ignore = worker.Work({.on_outcome = note, .poll_ms = 1'000'000'000});
  const char* source = "await sleep(60_000); await gate().catch(() => {}); return Date.now()";
  EXPECT_TRUE(Runtime(Options()).Run(source).get().paused());
  clock.Advance(24h);
  EXPECT_EQ(ended_at, 1'120'000);
}

TEST_F(MovedClock, TakesNoRunAwayFromALiveAttempt) {
  Runtime runtime(Options());
  auto running = runtime.Run("await hold(); return 1");
  began.Wait();
  const std::string run_id = runtime.Runs({}).get().at(0).run_id;
  RuntimeOptions later = Options();
  later.clock = ManualClock(clock.now() + 24h);
  EXPECT_TRUE(Throws([&] { Runtime(later).Resume({.run_id = run_id}).get(); }, "RUN_BUSY"));
  // A function that waits for the test does not hold the clock up for good.
  clock.Advance(24h);
  released.Open();
  EXPECT_TRUE(Completes(running.get(), "1"));
}

TEST_F(MovedClock, RefusesToGoBackAndToWaitOnTheLoop) {
  EXPECT_TRUE(Throws([&] { clock.Advance(-1ms); }, "INVALID_OPTION"));
  EXPECT_TRUE(Throws([&] { clock.Advance(std::chrono::milliseconds::max()); }, "INVALID_OPTION"));
  Runtime runtime({.clock = clock});
  runtime.Add("move", {.execution = Execution::kFiber}, [&] {
    return static_cast<bool>(Throws([&] { clock.Advance(1ms); }, "WOULD_DEADLOCK"));
  });
  EXPECT_TRUE(Completes(runtime.Run("return move()").get(), "true"));
  EXPECT_EQ(clock.now(), Time(1000s));
}

}  // namespace
}  // namespace runsdk::test
