#pragma once

// A fixture with several runtimes on one PostgreSQL database. Each runtime stands for a process.

#include <cstdlib>
#include <list>

#include "store/interleaver.h"
#include "support/harness.h"

namespace runsdk::test {

// pay(n) is a write, gate(n) is a write that needs an approval, and vote(n) needs two
// approvals. All three return n. The first call of the read wait() lasts until `proceed` is open.
// `kv` has room for two keys.
class Races : public testing::Test {
 protected:
  // The two operations of a race, after both have ended.
  template <class Held, class Rival>
  struct Raced {
    Held held;
    Rival rival;
    // Whether the rival had to wait for the held transaction.
    bool waited = false;
  };

  Races() {
    // The first use of a store makes its keys, which is no part of any race.
    for (Runtime* runtime : {&first, &second}) runtime->PublicKey().get();
  }

  // missing_lock_test.cc sets the variable.
  static std::string NewDatabase() {
    std::string made = OnPostgres() ? NewStore(Scratch()) : SharedPostgres().NewDatabase();
    if (const char* kind = secure_getenv("RUNSDK_TEST_MISSING_LOCK"))
      Interleaver(made).IgnoreLocks(std::stoi(kind));
    return made;
  }

  void TearDown() override {
    interleaver.Release();
    proceed.Open();
    const AuditReport report = second.VerifyAudit().get();
    EXPECT_TRUE(report.ok()) << report.ToValue().text();
  }

  // The clocks stand still and the leases are long, so only the test's own operations write.
  Runtime& Open(const TestClock& clock = {}, std::vector<Key> keys = {TestKey(2), TestKey(1)}) {
    RuntimeOptions options{
        .functions = Kv({.max_keys = 2}),
        .store = url + "?application_name=runtime" + std::to_string(runtimes.size()),
        .keys = std::move(keys),
        .lease_ms = 3'600'000,
        .pool = {.standby_tasks = 1},
        .clock = clock.function()};
    const auto write = [this](int64_t n) {
      ++effects;
      return n;
    };
    const Verdict two_approvals{.kind = Verdict::Kind::kAsk, .approvers = Approvers{.count = 2}};
    options.functions.Add("pay", {.parameters = {"n"}}, write)
        .Add("gate", {.approval = kAlways, .parameters = {"n"}}, write)
        .Add("vote", {.approval = two_approvals, .parameters = {"n"}}, write)
        .Add("wait", {.effect = Effect::kRead}, [this] {
          if (waiting.is_open()) return;
          waiting.Open();
          proceed.Wait();
        });
    return runtimes.emplace_back(std::move(options));
  }

  template <class Future>
  static bool IsDone(const Future& future) {
    return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  // Calls `start`, and returns its future once a transaction with `change` is about to commit.
  auto Hold(const RowChange& change, const auto& start) {
    interleaver.HoldNext(change);
    auto future = start().share();
    WaitUntil([&] { return interleaver.IsHolding(); });
    return future;
  }

  // Lets the held transaction commit, and waits for the operations. The store might recover from a
  // deadlock by trying again, so this looks for deadlocks on the server.
  void Finish(const auto&... futures) {
    interleaver.Release();
    bool deadlock = false;
    WaitUntil([&] {
      deadlock = deadlock || interleaver.HasDeadlock();
      return (IsDone(futures) && ...);
    });
    EXPECT_FALSE(deadlock);
  }

  // Holds the first operation just before it commits `change`, until the rival operation, which
  // must be on another runtime, has ended or waits for a lock.
  auto Race(const RowChange& change, const auto& start, const auto& start_rival) {
    auto held = Hold(change, start);
    auto rival = start_rival().share();
    WaitUntil([&] { return IsDone(rival) || interleaver.BlockedRivals() > 0; });
    const bool waited = !IsDone(rival);
    Finish(held, rival);
    return Raced<decltype(held), decltype(rival)>{held, rival, waited};
  }

  // Starts a run on `first`, and returns when the script is in wait(). The result is a function
  // that lets the script proceed, and returns the run's future.
  auto RunUntilWait(const std::string& source, RunOptions options = {}) {
    auto running = std::make_shared<std::future<Outcome>>(first.Run(source, std::move(options)));
    waiting.Wait();
    return [this, running] {
      proceed.Open();
      return std::move(*running);
    };
  }

  // Returns a function that starts a run, in which an error of the last call becomes its code.
  static auto Running(Runtime& runtime, const std::string& call, RunOptions options = {}) {
    return [&runtime, call, options = std::move(options)] {
      return runtime.Run("return " + call + ".catch((e) => e.code)", options);
    };
  }
  static auto Deciding(Runtime& runtime, std::vector<Decision> decisions) {
    return [&runtime, decisions = std::move(decisions)] { return runtime.Decide(decisions); };
  }

  Request Ask(const std::string& call, const RunOptions& options = {}) {
    return Running(first, call, options)().get().requests.at(0);
  }
  Request AwaitRequest() {
    WaitUntil([&] { return !second.Pending().get().empty(); });
    return second.Pending().get().at(0);
  }
  std::string OnlyRunId() { return second.Runs().get().at(0).run_id; }

  // As in "verdict:allow effect:succeeded".
  std::string Trail(const std::string& run_id = "") {
    std::string text;
    for (const Value& receipt : second.Receipts({.run_id = run_id}).get())
      text += (text.empty() ? "" : " ") + receipt["kind"].As<std::string>() + ":" +
              receipt["result"].As<std::string>();
    return text;
  }

  std::string url = NewDatabase();
  std::atomic<int> effects = 0;
  Latch waiting;
  Latch proceed;
  std::list<Runtime> runtimes;
  Interleaver interleaver{url};
  TestClock second_clock;
  Runtime& first = Open();
  Runtime& second = Open(second_clock);
};

}  // namespace runsdk::test
