// One scope's blocked calls do not hold up the calls of another scope.

#include "support/harness.h"

namespace runsdk::test {
namespace {

// Blocks its callers until it is opened.
class Blockage {
 public:
  explicit Blockage(int expected) : expected_(expected) {}

  void Block() {
    if (++blocked_ == expected_) full.Open();
    release.Wait();
  }
  int blocked() const { return blocked_; }

  // Opens once the expected number of callers are blocked.
  const Latch full;
  const Latch release;

 private:
  int expected_;
  std::atomic<int> blocked_ = 0;
};

constexpr char kTwentyBlocks[] =
    "await Promise.all(Array.from({ length: 20 }, () => block(input)))";

TEST(Fairness, AFunctionRunsWhileAnotherScopeBlocksEveryThread) {
  Blockage blockage(4);
  Runtime runtime({.max_threads = 4});
  runtime.Add("block", {}, [&](const Value&) { blockage.Block(); });
  runtime.Add("blocked", {}, [&] { return blockage.blocked(); });
  auto greedy = runtime.Run(kTwentyBlocks, {.scope = "greedy"});
  blockage.full.Wait();
  EXPECT_TRUE(Completes(
      runtime.Run("return [await blocked(), await blocked()]", {.scope = "b"}).get(), "[4,4]"));
  blockage.release.Open();
  EXPECT_TRUE(greedy.get().completed());
}

TEST(Fairness, AReviewRunsWhileAnotherScopeBlocksEveryReviewer) {
  Blockage blockage(16);
  RuntimeOptions options{.keys = {TestKey()}};
  options.reviewer = [&](const CallInfo& call, const Request&, const Callback<Verdict>& done) {
    if (call.scope() == "greedy") blockage.Block();
    done(Verdict::Allow());
  };
  Runtime runtime(options);
  runtime.Add("block", {.approval = Verdict::Ask()},
              [&](const Value&) { return blockage.blocked(); });
  auto greedy = runtime.Run(kTwentyBlocks, {.scope = "greedy"});
  blockage.full.Wait();
  EXPECT_TRUE(Completes(runtime.Run("return block(1)", {.scope = "b"}).get(), "16"));
  blockage.release.Open();
  EXPECT_TRUE(greedy.get().completed());
}

TEST(Fairness, ALargeArgumentIsJudgedWhileAnotherScopeBlocksTheThreadsForLargeArguments) {
  Blockage blockage(4);
  Runtime runtime({});
  const auto rule = [&](const CallInfo& call, const std::string&) {
    if (call.scope() == "greedy") blockage.Block();
    return false;
  };
  runtime.Add("block", {.approval = rule}, [&](const std::string&) { return blockage.blocked(); });
  const Value large = std::string(20'000, 'x');
  auto greedy = runtime.Run(kTwentyBlocks, {.input = large, .scope = "greedy"});
  blockage.full.Wait();
  EXPECT_TRUE(
      Completes(runtime.Run("return block(input)", {.input = large, .scope = "b"}).get(), "4"));
  blockage.release.Open();
  EXPECT_TRUE(greedy.get().completed());
}

TEST(Fairness, ScopesTakeTurnsInAGroup) {
  const Latch release;
  std::string order;
  Runtime runtime({});
  runtime.Add("use", {.group = "db"}, [&](Call& call) {
    release.Wait();
    order += call.scope() + std::to_string(call.index()) + " ";
  });
  runtime.Add("after", {}, [] {});
  // Calls start in order, so every `use` has joined the group by the time that `after` returns.
  const std::string source = R"(const uses = Array.from({ length: input }, () => use());
      await after(); console.log('queued'); await Promise.all(uses))";
  std::vector<std::future<Outcome>> runs;
  for (const auto& [scope, uses] : {std::pair("a", 5), std::pair("b", 2)}) {
    const Latch queued;
    RunOptions options{.input = uses, .scope = scope};
    options.on_event = OpenOnLog(queued);
    runs.push_back(runtime.Run(source, options));
    queued.Wait();
  }
  release.Open();
  for (auto& run : runs) EXPECT_TRUE(run.get().completed());
  EXPECT_EQ(order, "a0 a1 b0 a2 b1 a3 a4 ");
}

}  // namespace
}  // namespace runsdk::test
