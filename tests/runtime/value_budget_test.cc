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
