#include "runtime/result_sizes.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

// The values of attempts get an eighth of this, which is 16 MiB.
constexpr int64_t kBudgetWithValues = 128 << 20;
constexpr size_t kLargeValue = 5 << 20;

// Counts how many calls are in a function at once.
class Crowd {
 public:
  void Visit() {
    const int now = ++inside_;
    for (int most = most_; now > most && !most_.compare_exchange_weak(most, now);) {
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(60));
    --inside_;
  }
  int most() const { return most_; }

 private:
  std::atomic<int> inside_ = 0;
  std::atomic<int> most_ = 0;
};

void RunManyAtOnce(Runtime& runtime, const std::string& source) {
  std::vector<std::future<Outcome>> runs(8);
  for (auto& run : runs) run = runtime.Run(source);
  for (auto& run : runs) EXPECT_TRUE(Completes(run.get(), std::to_string(kLargeValue)));
}

// Half of the allowance takes one value, and one attempt is exempt. A slow machine exempts more.
constexpr int kMostLargeCalls = 5;

TEST(ValueBudget, LargeArgumentsWaitInTheirTasks) {
  Runtime runtime({.pool = {.memory_bytes = kBudgetWithValues}});
  Crowd crowd;
  runtime.Add("send", [&](const std::string& text) {
    crowd.Visit();
    return text.size();
  });
  runtime.Run("await send('')").get();
  RunManyAtOnce(runtime, "return send('x'.repeat(5 << 20))");
  EXPECT_LE(crowd.most(), kMostLargeCalls);
}

TEST(ValueBudget, CallsWaitForRoomForResultsLikeTheLast) {
  Runtime runtime({.pool = {.memory_bytes = kBudgetWithValues}});
  Crowd crowd;
  runtime.Add("read", {.effect = Effect::kRead}, [&] {
    crowd.Visit();
    return std::string(kLargeValue, 'x');
  });
  runtime.Run("await read()").get();
  RunManyAtOnce(runtime, "return (await read()).length");
  EXPECT_LE(crowd.most(), kMostLargeCalls);
}

TEST(ValueBudget, ALargeAttemptThatWaitsHoldsUpNoModestOnes) {
  static constexpr int kRuns = 8;
  Runtime runtime({.max_threads = 2 * kRuns, .pool = {.memory_bytes = kBudgetWithValues}});
  std::atomic<int> arrived = 0;
  const Latch all_there;
  runtime.Add("meet", [&](const std::string& text) {
    if (text.empty()) return;
    if (++arrived == kRuns + 1) all_there.Open();
    all_there.Wait();
  });
  runtime.Run("await meet('')").get();
  auto large = runtime.Run("await meet('x'.repeat(15 << 20)); return 1");
  WaitUntil([&] { return arrived == 1; });
  std::vector<std::future<Outcome>> runs(kRuns);
  for (auto& run : runs) run = runtime.Run("await meet('x'.repeat(200e3)); return 1");
  for (auto& run : runs) EXPECT_TRUE(Completes(run.get(), "1"));
  EXPECT_TRUE(Completes(large.get(), "1"));
}

TEST(ValueBudget, CallsThatWaitForALaterCallDoNotKeepItFromStarting) {
  Runtime runtime({.pool = {.memory_bytes = kBudgetWithValues}});
  const Latch released;
  runtime.Add("read", {.effect = Effect::kRead}, [&](size_t size) {
    if (size == 0) released.Wait();
    return std::string(size, 'x');
  });
  runtime.Add("release", [&] { released.Open(); });
  runtime.Run("await read(15 << 20)").get();
  EXPECT_TRUE(Completes(runtime
                            .Run("return (await Promise.all([...[0, 0, 0, 0, 0].map((n) => "
                                 "read(n)), release()])).length")
                            .get(),
                        "6"));
}

TEST(ResultSizes, OneScopesLargeResultsAndOneFunctionsCallsHoldUpNoOther) {
  internal::ResultSizes sizes;
  EXPECT_EQ(sizes.Guess("ada", "fetch", 1 << 20), std::nullopt);
  EXPECT_TRUE(sizes.BeginBlindCall("denied", 1));
  EXPECT_TRUE(sizes.BeginBlindCall("fetch", 1));
  sizes.EndBlindCall("denied");
  EXPECT_TRUE(sizes.BeginBlindCall("denied", 1));

  sizes.Note("eve", "fetch", 16 << 20);
  EXPECT_EQ(sizes.Guess("eve", "fetch", 1 << 20), 16 << 20);
  EXPECT_EQ(sizes.Guess("ada", "fetch", 1 << 20), 1 << 20);
  sizes.Note("ada", "fetch", 10);
  EXPECT_EQ(sizes.Guess("ada", "fetch", 1 << 20), 10);
}

TEST(ValueBudget, HoldsUpNeitherSmallRunsNorANestedRunForGood) {
  Runtime runtime({.functions = Tools().functions, .pool = {.memory_bytes = kBudgetWithValues}});
  runtime.Add("size", [](const std::string& text) { return text.size(); });
  runtime.Add("nested", [&](const std::string&) {
    EXPECT_TRUE(Completes(runtime.Run("return tools.echo(1)").get(), "1"));
    return runtime.Run("return size('x'.repeat(3 << 20))").get().value;
  });
  const Outcome outcome = runtime.Run("return nested('x'.repeat(15 << 20))").get();
  EXPECT_TRUE(Completes(outcome, std::to_string(3 << 20)));
}

}  // namespace
}  // namespace runsdk::test
