// How long one scope's large operations hold up the writes of another scope.

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "fleet/rows.h"
#include "support/processes.h"

namespace runsdk::bench {
namespace {

// A run in a scope of its own that makes one durable write after another.
class Bystander {
 public:
  explicit Bystander(Runtime& runtime) {
    RunOptions options{.scope = "bystander", .limits = {.calls = 100'000'000}};
    options.functions.Add("more", {.execution = Execution::kFiber}, [writes = writes_] {
      const std::lock_guard lock(writes->mutex);
      const auto now = Clock::now();
      writes->longest = std::max(writes->longest, now - writes->last);
      writes->last = now;
      ++writes->count;
      return !writes->enough;
    });
    outcome_ = runtime.Run("let n = 1; while (await more()) n++; return n", options);
    AwaitWrite();
  }

  // Returns the longest time from one write to the next while `step` runs.
  double LongestWriteDuring(const std::function<void()>& step) {
    TakeLongest();
    step();
    AwaitWrite();
    return Millis(TakeLongest());
  }

  double LongestWriteAtRest() {
    return LongestWriteDuring([] { std::this_thread::sleep_for(std::chrono::milliseconds(500)); });
  }

  void Finish() {
    writes_->enough = true;
    const Outcome outcome = outcome_.get();
    CheckReturns(outcome, writes_->count.load(), "the other scope's run");
  }

 private:
  struct Writes {
    std::atomic<int64_t> count = 0;
    std::atomic<bool> enough = false;
    std::mutex mutex;
    Clock::time_point last = Clock::now();
    Clock::duration longest{};
  };

  Clock::duration TakeLongest() {
    const std::lock_guard lock(writes_->mutex);
    return std::exchange(writes_->longest, {});
  }

  // Also returns if the run has failed, which Finish then reports.
  void AwaitWrite() {
    const int64_t before = writes_->count;
    test::WaitUntil([&] {
      return writes_->count > before ||
             outcome_.wait_for(Clock::duration()) == std::future_status::ready;
    });
  }

  // The host function shares this state, since the run outlives this object if a check throws.
  std::shared_ptr<Writes> writes_ = std::make_shared<Writes>();
  std::future<Outcome> outcome_;
};

// Opens 100 requests in each of 50 runs, without the proxy's delay, and returns their approvals.
std::vector<Decision> OpenManyRequests(const Stores& stores, const RuntimeOptions& options) {
  Runtime runtime({.store = stores.direct(), .keys = options.keys, .pool = {.max_parked = 0}});
  runtime.Add("gate", {.approval = kAlways}, [](int64_t n) { return n; });
  std::vector<Decision> approvals;
  for (int i = 0; i < 50; ++i) {
    const Outcome outcome =
        runtime
            .Run("await Promise.all(Array.from({ length: 100 }, (_, n) => gate(n)))",
                 {.scope = "large"})
            .get();
    for (const Request& request : outcome.requests) approvals.push_back(request.Approve("bench"));
  }
  runtime.Receipts({.limit = 1}).get();
  Check(runtime.CountPending().get().requests == 5000, "opening the requests");
  return approvals;
}

void DecideAll(Runtime& runtime, const std::vector<Decision>& approvals) {
  Check(runtime.Decide(approvals, {.scope = "large"}).get().size() == approvals.size(), "decide");
}

}  // namespace

Figures BulkDecision() {
  Stores stores(Backend::kDelayed);
  const RuntimeOptions options = stores.New();
  const std::vector<Decision> approvals = OpenManyRequests(stores, options);
  Runtime runtime(options);
  const int64_t before = stores.proxy()->round_trips();
  const double millis = MillisOf([&] { DecideAll(runtime, approvals); });
  const int64_t round_trips = stores.proxy()->round_trips() - before;
  Check(runtime.CountPending().get().requests == 0, "decide");
  return {{"decide_ms", millis}, {"round_trips", static_cast<double>(round_trips)}};
}

Figures StallByBulkDecision() {
  Stores stores(Backend::kDelayed);
  const RuntimeOptions options = stores.New();
  const std::vector<Decision> approvals = OpenManyRequests(stores, options);
  Runtime runtime(options);
  Bystander bystander(runtime);
  Figures figures{{"longest_write_at_rest_ms", bystander.LongestWriteAtRest()}};
  figures["longest_write_ms"] = bystander.LongestWriteDuring(
      [&] { figures["decide_ms"] = MillisOf([&] { DecideAll(runtime, approvals); }); });
  bystander.Finish();
  Check(runtime.CountPending().get().requests == 0, "decide");
  return figures;
}

Figures StallByLargeJournal(Backend backend) {
  Stores stores(backend);
  RuntimeOptions options = stores.New();
  // Without a parked task, each operation has to read the run from the store.
  options.pool.max_parked = 0;
  Runtime runtime(options);
  runtime.Add("read", {.effect = Effect::kRead}, [] { return RandomText(1 << 20); });
  runtime.Add("gate", {.approval = kAlways}, [](int64_t n) { return n; });
  const Outcome large =
      runtime
          .Run("let n = 0; for (let i = 0; i < 56; i++) n += (await read()).length; await gate(n)",
               {.scope = "large"})
          .get();
  Check(large.paused() && large.requests.at(0).args[0] == Value(56 << 20), "the large run");

  WarmUpZygote(runtime);
  Bystander bystander(runtime);
  Figures figures{{"longest_write_at_rest_ms", bystander.LongestWriteAtRest()}};
  const auto measure = [&](const std::string& name, const std::function<bool()>& step) {
    figures["longest_write_in_" + name + "_ms"] = bystander.LongestWriteDuring(
        [&] { figures[name + "_ms"] = MillisOf([&] { Check(step(), name); }); });
  };
  measure("get", [&] { return runtime.Get(large.run_id).get().calls.size() == 57; });
  measure("replay", [&] { return runtime.Replay(large.run_id).get().matches(); });
  measure("cancel",
          [&] { return runtime.Cancel(large.run_id).get().error.code == code::kCancelled; });
  bystander.Finish();
  return figures;
}

}  // namespace runsdk::bench
