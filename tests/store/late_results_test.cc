// What becomes of the result of a write that could not be saved in time.

#include "support/delay_proxy.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

using namespace std::chrono_literals;

// `pay` waits for `released`, and fails if its amount is 0.
class LateResults : public testing::Test {
 protected:
  RuntimeOptions Options(const std::string& store, const TestClock& clock = {}) {
    RuntimeOptions options{
        .store = store, .keys = {TestKey()}, .lease_ms = 3'600'000, .clock = clock.function()};
    options.functions.Add("pay", {.labels = {"private"}}, [this](int amount) {
      ++paid;
      released.Wait();
      if (amount == 0) throw ScriptError("DECLINED", "no");
      return amount;
    });
    return options;
  }

  std::future<Outcome> Start(Runtime& in, int amount) {
    const int before = paid;
    auto running = in.Run("return pay(input).catch((e) => e.code)", {.input = amount});
    WaitUntil([&] { return paid > before; });
    return running;
  }

  // Another runtime takes the run over while its write is under way, and asks a person.
  Request TakeOver() {
    other_clock.Advance(2h);
    const Outcome paused = other.Resume({.run_id = other.Runs().get().at(0).run_id}).get();
    EXPECT_EQ(paused.requests.at(0).kind, RequestKind::kUnknownOutcome);
    return paused.requests.at(0);
  }

  // Lets the write end, and waits until its result has been dealt with.
  void Finish(std::future<Outcome>& running) {
    released.Open();
    EXPECT_TRUE(Fails(running.get(), code::kLeaseLost));
    EXPECT_TRUE(runtime.Drain(30'000).get());
  }

  Scratch scratch;
  std::string path = NewStore(scratch);
  // Only this clock moves, so a heartbeat of `runtime` cannot renew a lease that `other` saw
  // expire.
  TestClock other_clock;
  std::atomic<int> paid = 0;
  Latch released;
  Runtime runtime{Options(path)};
  Runtime other{Options(path, other_clock)};
};

TEST_F(LateResults, SettleARequestThatNobodyHasDecided) {
  auto running = Start(runtime, 5);
  const Request asked = TakeOver();
  Finish(running);
  EXPECT_TRUE(other.Pending().get().empty());
  EXPECT_TRUE(other.Get(asked.run_id).get().requests.empty());
  EXPECT_TRUE(Throws([&] { other.Decide({asked.Retry("ann")}).get(); }, code::kStaleDecision));
  EXPECT_EQ(other.Tick().get().resumed, 1);
  const Outcome outcome = Runtime(Options(path)).Get(asked.run_id).get();
  EXPECT_TRUE(Completes(outcome, "5"));
  EXPECT_EQ(Statuses(outcome), "succeeded");
  EXPECT_EQ(Value(outcome.labels), Json(R"(["private"])"));
  EXPECT_EQ(other.Receipts().get().back()["result"], "succeeded");
  EXPECT_TRUE(other.Replay(asked.run_id).get().matches());
  EXPECT_EQ(SqlNumber(path, "SELECT count(*) FROM late_results"), 0);
  EXPECT_EQ(paid, 1);
}

TEST_F(LateResults, AFailureIsAResultToo) {
  auto running = Start(runtime, 0);
  const Request asked = TakeOver();
  Finish(running);
  const Outcome outcome = other.Resume({.run_id = asked.run_id}).get();
  EXPECT_TRUE(Completes(outcome, R"("DECLINED")"));
  EXPECT_EQ(Statuses(outcome), "failed");
}

TEST_F(LateResults, DoNotOverruleAPerson) {
  auto running = Start(runtime, 5);
  const Request asked = TakeOver();
  other.Decide({asked.Succeeded("ann", 6)}).get();
  Finish(running);
  EXPECT_TRUE(Completes(other.Resume({.run_id = asked.run_id}).get(), "6"));
}

TEST_F(LateResults, ReplaceARetryThatHasNotStarted) {
  auto running = Start(runtime, 5);
  const Request asked = TakeOver();
  other.Decide({asked.Retry("ann")}).get();
  Finish(running);
  EXPECT_TRUE(Completes(other.Resume({.run_id = asked.run_id}).get(), "5"));
  EXPECT_EQ(paid, 1);
}

TEST_F(LateResults, CallOffARetryWhoseIntentIsBeingStored) {
  auto running = Start(runtime, 5);
  const Request asked = TakeOver();
  other.SetPolicy([&](const Arguments&) {
    Finish(running);
    return false;
  });
  EXPECT_TRUE(Completes(other.Resume({.run_id = asked.run_id}, {asked.Retry("ann")}).get(), "5"));
  EXPECT_EQ(paid, 1);
}

TEST_F(LateResults, ShowInTheOutcomeOfARunThatIsThenCancelled) {
  auto running = Start(runtime, 5);
  const Request asked = TakeOver();
  Finish(running);
  EXPECT_EQ(Statuses(other.Cancel(asked.run_id).get()), "succeeded");
}

TEST_F(LateResults, AreKeptWhileTheDiskIsFull) {
  auto running = Start(runtime, 5);
  for (const char* table : {"journal", "late_results"}) FailInserts(path, table);
  released.Open();
  const Outcome failed = running.get();
  EXPECT_TRUE(Fails(failed, code::kStoreFailed));
  for (const char* table : {"journal", "late_results"}) AllowInserts(path, table);
  // The lease has not expired, and nobody need wait for that.
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(failed)).get(), "5"));
  EXPECT_EQ(paid, 1);
}

TEST_F(LateResults, SurviveALongOutageOfPostgres) {
  if (!OnPostgres()) GTEST_SKIP();
  DelayProxy network(path);
  Runtime cut_off(Options(network.url()));
  std::vector<std::future<Outcome>> running;
  for (int amount = 1; amount <= 20; ++amount) running.push_back(Start(cut_off, amount));
  network.Cut();
  released.Open();
  for (auto& one : running) EXPECT_TRUE(Fails(one.get(), code::kStoreFailed));
  network.Restore();
  EXPECT_TRUE(cut_off.Drain(30'000).get());
  int sum = 0;
  other.Tick({.on_request = [](const Request&) { ADD_FAILURE() << "a person was asked"; }}).get();
  for (const RunSummary& run : other.Runs().get())
    sum += other.Get(run.run_id).get().value.As<int>();
  EXPECT_EQ(sum, 210);
  EXPECT_EQ(paid, 20);
}

}  // namespace
}  // namespace runsdk::test
