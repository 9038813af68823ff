// Whether a store slows down as it fills with paused runs.

#include <algorithm>
#include <array>
#include <deque>
#include <random>

#include "fleet/rows.h"
#include "support/processes.h"

namespace runsdk::bench {
namespace {

// A store of runs that each wait for an approval, in ten scopes.
class Backlog {
 public:
  Backlog(RuntimeOptions options, int runs) : runtime_(Unparked(std::move(options))) {
    runtime_.Add("gate", {.approval = kAlways}, [](int64_t n) { return n; });
    std::deque<std::future<Outcome>> pausing;
    for (int n = 0; n < runs || !pausing.empty(); ++n) {
      if (n < runs)
        pausing.push_back(runtime_.Run("return gate(" + std::to_string(n) + ")",
                                       {.scope = std::to_string(n % 10)}));
      if (n < runs && pausing.size() < 32) continue;
      requests_.push_back(pausing.front().get().requests.at(0));
      pausing.pop_front();
    }
    std::ranges::shuffle(requests_, std::random_device());
  }

  // Each step is about another run.
  Figures TimeEachStep() {
    const Request request = std::move(requests_.back());
    requests_.pop_back();
    const auto page = [&](const PendingQuery& query) {
      Check(runtime_.Pending(query).get().size() == 50 || !query.after.empty(), "pending");
    };
    const auto resume = [&] {
      const Checkpoint run{.run_id = request.run_id};
      const auto decisions = {request.Approve("bench")};
      Check(
          runtime_.Resume(run, decisions, {.scope = request.scope}).get().value == request.args[0],
          "resume");
    };
    return {{"pending", MillisOf([&] { page({.limit = 50}); })},
            {"pending_scope", MillisOf([&] { page({.scope = request.scope, .limit = 50}); })},
            {"pending_after", MillisOf([&] { page({.limit = 50, .after = request.id}); })},
            {"idle_tick", MillisOf([&] { Check(runtime_.Tick().get().resumed == 0, "tick"); })},
            {"resume", MillisOf(resume)}};
  }

 private:
  static RuntimeOptions Unparked(RuntimeOptions options) {
    options.pool = {.standby_tasks = 0, .max_parked = 0};
    return options;
  }

  Runtime runtime_;
  std::vector<Request> requests_;
};

}  // namespace

// The two stores take turns, so that the machine's load bears on both alike.
Figures PausedRuns(Backend backend) {
  static constexpr size_t kSamples = 201;
  Stores stores(backend);
  Backlog few(stores.New(), 1000);
  Backlog many(stores.New(), 100'000);
  Figures figures;
  figures["tasks_held"] = static_cast<double>(std::ranges::count_if(test::Tasks(), [](pid_t pid) {
    return test::ReadFile("/proc/" + std::to_string(pid) + "/comm").starts_with("runsdk");
  }));
  std::map<std::string, std::array<std::vector<double>, 2>> times;
  for (size_t i = 0; i < kSamples; ++i) {
    for (const auto& [step, millis] : few.TimeEachStep()) times[step][0].push_back(millis);
    for (const auto& [step, millis] : many.TimeEachStep()) times[step][1].push_back(millis);
  }
  for (const auto& [step, both] : times) {
    figures[step + "_ms"] = Median(both[1]);
    figures[step + "_ratio"] = Median(both[1]) / Median(both[0]);
  }
  return figures;
}

}  // namespace runsdk::bench
