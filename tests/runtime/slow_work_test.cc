// Time-outs of calls, and a wall time that the application sets.

#include "support/shop.h"

namespace runsdk::test {
namespace {

class SlowWork : public Shop {
 protected:
  void TearDown() override { release.Open(); }

  // The function ignores its signal, and ends with the test.
  void AddHanging(const std::string& name, FunctionOptions options, Runtime* to = nullptr) {
    (to != nullptr ? *to : runtime).Add(name, std::move(options), [latch = release] {
      latch.Wait();
    });
  }

  Latch release;
};

TEST_F(SlowWork, AReadThatTimesOutFailsAndAWriteIsInDoubt) {
  const Latch signalled;
  runtime.Add("think", {.effect = Effect::kRead, .timeout_ms = 200}, [signalled](Call& call) {
    const std::stop_callback on_stop(call.stop_token(), [&] { signalled.Open(); });
    signalled.Wait();
  });
  AddHanging("build", {.timeout_ms = 200});
  EXPECT_TRUE(Completes(Run("return code(think())"), R"("CALL_TIMEOUT")"));
  EXPECT_TRUE(signalled.is_open());
  const Outcome paused = Run("return build()");
  ASSERT_EQ(paused.requests.at(0).kind, RequestKind::kUnknownOutcome);
  EXPECT_TRUE(Completes(Resume(paused, {paused.requests[0].Succeeded("ann", 7)}), "7"));
  EXPECT_TRUE(Throws([&] { AddHanging("never", {.timeout_ms = 0}); }, code::kInvalidOption));
}

TEST_F(SlowWork, CallsBehindAHungMemberOfTheirGroupAreWithdrawn) {
  RuntimeOptions options = Options();
  options.grace_ms = 20;
  Runtime quick(options);
  std::atomic<int> paid = 0;
  AddHanging("hang", {.group = "db", .timeout_ms = 200}, &quick);
  AddHanging("stall", {.group = "other"}, &quick);
  quick.Add("pay", {.group = "db"}, [&] { ++paid; });
  quick.Add("ship", {.group = "other"}, [&] { ++paid; });
  const Outcome timed_out = quick.Run("await Promise.allSettled([hang(), pay(), pay()])").get();
  EXPECT_EQ(Statuses(timed_out), "unknown withdrawn withdrawn");
  EXPECT_TRUE(Fails(quick.Run("await pay()").get(), code::kCallTimeout, "hang"));

  std::stop_source stop;
  const auto cancel = [&](const Event& event) {
    if (event.kind == Event::Kind::kLog) stop.request_stop();
  };
  const Outcome cancelled =
      quick
          .Run("const all = [stall(), ship()]; await refund('a', 1); console.log(); await all[1]",
               {.on_event = cancel, .stop = stop.get_token()})
          .get();
  EXPECT_EQ(Statuses(cancelled), "unknown withdrawn succeeded");
  release.Open();
  quick.Close();
  EXPECT_EQ(paid, 0);
}

TEST_F(SlowWork, AnIdempotentWriteIsNotTriedAgainWhileItStillRuns) {
  RuntimeOptions options = Options();
  options.grace_ms = 20;
  Runtime quick(options);
  const auto tries = std::make_shared<std::atomic<int>>();
  quick.Add("deaf", {.idempotent = true, .timeout_ms = 200}, [tries, latch = release] {
    ++*tries;
    latch.Wait();
  });
  EXPECT_EQ(quick.Run("await deaf()").get().requests.at(0).kind, RequestKind::kUnknownOutcome);
  EXPECT_EQ(*tries, 1);
  release.Open();

  runtime.Add("polite", {.idempotent = true, .timeout_ms = 200}, [](Call& call) {
    if (!call.retried()) call.Sleep(std::chrono::seconds(60));
    return 1;
  });
  EXPECT_TRUE(Completes(Run("return polite()"), "1"));
}

TEST_F(SlowWork, ARevocationStopsTheCallsThatWaitForTheirGroup) {
  const Latch started;
  std::atomic<int> paid = 0;
  runtime.Add("pay", {.approval = kAlways, .group = "db"}, [&] {
    ++paid;
    started.Open();
    release.Wait();
  });
  const Outcome paused = Run("await Promise.all([pay(), pay(), pay()])");
  std::vector<Decision> decisions = ApproveAll(paused);
  for (Decision& decision : decisions) decision.by = "eve";
  std::future<Outcome> resumed = runtime.Resume(CheckpointOf(paused), decisions);
  started.Wait();
  runtime.Revoke({.principal = "eve"}).get();
  release.Open();
  EXPECT_EQ(Statuses(resumed.get()), "succeeded waiting waiting");
  EXPECT_EQ(paid, 1);
}

TEST_F(SlowWork, ARetryThatWaitsForItsGroupStopsIfWhoeverAllowedItIsRevoked) {
  std::atomic<int> paid = 0;
  runtime.Add("pay", {.approval = kAlways, .group = "db"}, [&] {
    ++paid;
    throw OutcomeUnknown("the line went dead");
  });
  const Latch held;
  runtime.Add("hold", {.group = "db"}, [&] { held.Open(), release.Wait(); });
  const Outcome asked = Run("await pay()");
  const Outcome doubtful = Resume(asked, {asked.requests.at(0).Approve("ann")});
  ASSERT_EQ(doubtful.requests.at(0).kind, RequestKind::kUnknownOutcome);

  std::future<Outcome> holder = runtime.Run("await hold()");
  held.Wait();
  std::future<Outcome> retried =
      runtime.Resume(CheckpointOf(doubtful), {doubtful.requests[0].Retry("eve")});
  WaitUntil([&] { return Statuses(runtime.Get(asked.run_id).get()) == "running"; });
  runtime.Revoke({.principal = "eve"}).get();
  release.Open();
  EXPECT_TRUE(holder.get().completed());
  EXPECT_TRUE(retried.get().paused());
  EXPECT_EQ(paid, 1);
}

TEST_F(SlowWork, ASetWallTimeLeavesTheRunToAnExplicitResume) {
  for (const bool stored : {true, false}) {
    RuntimeOptions options = Options();
    options.grace_ms = 20;
    options.limits.wall_ms = 1500;
    if (!stored) options.store = "", options.keys = {TestKey()};
    Runtime bounded(options);
    bounded.Add("build", [](Call& call) { call.Sleep(std::chrono::seconds(60)); });
    const Outcome cut = bounded.Run("await refund('a', 5); return build()").get();
    EXPECT_TRUE(
        Fails(cut, code::kTimeLimit, "happened: refund. These writes may have happened: build"));
    EXPECT_TRUE(cut.error.resumable);
    if (stored) {
      clock.Advance(std::chrono::hours(1));
      EXPECT_EQ(bounded.Tick().get().resumed, 0);
      EXPECT_TRUE(Fails(bounded.Get(cut.run_id).get(), code::kTimeLimit));
      EXPECT_EQ(bounded.Runs({.state = RunState::kSetAside}).get().size(), 1U);
    }
    const Outcome paused = bounded.Resume(CheckpointOf(cut)).get();
    ASSERT_EQ(paused.requests.at(0).kind, RequestKind::kUnknownOutcome);
    EXPECT_TRUE(Completes(
        bounded.Resume(CheckpointOf(paused), {paused.requests[0].Succeeded("ann", 7)}).get(), "7"));
  }
  EXPECT_EQ(Refunds(), "[5,5]");
}

}  // namespace
}  // namespace runsdk::test
