// What a store costs when it is full or busy, on SQLite and on a PostgreSQL server on this machine.
// docs/performance.md explains the rows.

#include <benchmark/benchmark.h>
#include <runsdk/runsdk.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/postgres_server.h"
#include "support/processes.h"
#include "support/scratch.h"

namespace runsdk {
namespace {

void Check(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string("a wrong result of ") + what);
}

double MillisOf(const std::function<void()>& step) {
  const auto start = std::chrono::steady_clock::now();
  step();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

class Stores {
 public:
  explicit Stores(bool postgres) {
    if (postgres) server_.emplace();
  }

  RuntimeOptions New() {
    return {.store = server_ ? server_->NewDatabase() : scratch_ / std::to_string(++made_),
            .keys = {Key::Generate()}};
  }

 private:
  test::Scratch scratch_;
  std::optional<test::PostgresServer> server_;
  int made_ = 0;
};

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
  std::map<std::string, double> TimeEachStep() {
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

// The two stores take turns, so that the machine's load bears on both alike.
void PausedRuns(benchmark::State& state, bool postgres) {
  static constexpr size_t kSamples = 201;
  Stores stores(postgres);
  Backlog few(stores.New(), 1000);
  Backlog many(stores.New(), 100'000);
  state.counters["tasks_held"] =
      static_cast<double>(std::ranges::count_if(test::Tasks(), [](pid_t pid) {
        return test::ReadFile("/proc/" + std::to_string(pid) + "/comm").starts_with("runsdk");
      }));
  while (state.KeepRunning()) {
    std::map<std::string, std::array<std::vector<double>, 2>> times;
    for (size_t i = 0; i < kSamples; ++i) {
      for (const auto& [step, millis] : few.TimeEachStep()) times[step][0].push_back(millis);
      for (const auto& [step, millis] : many.TimeEachStep()) times[step][1].push_back(millis);
    }
    for (auto& [step, both] : times) {
      for (std::vector<double>& each : both) std::ranges::sort(each);
      state.counters[step + "_ms"] = both[1][kSamples / 2];
      state.counters[step + "_ratio"] = both[1][kSamples / 2] / both[0][kSamples / 2];
    }
  }
}

// A write is an intent and a result, each on disk before the run goes on, and each with a receipt.
void DurableWrites(benchmark::State& state, bool postgres, int runs) {
  const int each = 6400 / std::max(runs, 4);
  Stores stores(postgres);
  Runtime runtime(stores.New());
  runtime.Add("next", {.execution = Execution::kFiber}, [](int64_t n) { return n + 1; });
  runtime.Run("await next(0)").get();
  const auto write = [&] {
    std::vector<std::future<Outcome>> running(static_cast<size_t>(runs));
    for (auto& one : running)
      one =
          runtime.Run("let n = 0; while (n < input) n = await next(n); return n", {.input = each});
    for (auto& one : running) Check(one.get().value == each, "the writes");
  };
  while (state.KeepRunning()) state.counters["per_second"] = 1000.0 * runs * each / MillisOf(write);
  const Stats stats = runtime.Stats().get();
  state.counters["appends_per_commit"] =
      static_cast<double>(stats.store_writes) / static_cast<double>(stats.store_commits);
}

}  // namespace
}  // namespace runsdk

int main(int argc, char** argv) {
  const auto once = [](auto* bench) { bench->Iterations(1)->Unit(benchmark::kSecond); };
  for (const bool postgres : {false, true}) {
    const std::string store = postgres ? "PostgreSQL" : "SQLite";
    for (const int runs : {1, 64})
      once(benchmark::RegisterBenchmark(
          store + ", durable writes, runs at once: " + std::to_string(runs), runsdk::DurableWrites,
          postgres, runs));
    once(benchmark::RegisterBenchmark(store + ", 100,000 paused runs beside 1,000",
                                      runsdk::PausedRuns, postgres));
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
