#include "runtime/packages/trial.h"

#include <optional>
#include <utility>

#include "base/model/limits.h"
#include "base/os/loop.h"
#include "isolate/pool.h"

namespace runsdk::internal {
namespace {

// Only a starved or a stuck task needs more than its CPU time.
constexpr int64_t kTrialWallMs = 60'000;

// A run may have been given more than the default limits, for the sake of a large package.
constexpr ResolvedLimits kTrialLimits = [] {
  ResolvedLimits limits = kDefaultLimits;
  limits.cpu_ms = 10'000;
  limits.memory_bytes = 512 * kMiB;
  limits.value_bytes = limits.journal_bytes = 128 * kMiB;
  return limits;
}();

struct TrialListener final : Task::Listener {
  void OnLog(LogLine /*log*/, int /*line*/) override {}
  void OnTurn(TurnReport turn) override { report = std::move(turn); }
  void OnLost(TaskLoss loss) override { failure = std::move(loss.failure); }

  std::optional<TurnReport> report;
  std::optional<Failure> failure;
};

}  // namespace

std::variant<std::vector<Bytes>, std::string> TryPackage(PoolOptions options,
                                                         const std::string& import,
                                                         const Value& source) {
  const Header header{.source = import,
                      .seed = std::string(96, '1'),
                      .time_zone = "UTC",
                      .locale = "en-US",
                      .limits = kTrialLimits,
                      .dialect = "package",
                      .node_built_ins = true,
                      .module_sources = Value::Array({Value::Array({import, source})})};
  const Delivery start{.value = Value::Array({Value(), Value()})};
  options.standby_tasks = 0;
  Loop loop;
  MemoryBudget memory(options.memory_bytes);
  Pool pool(loop, memory, std::move(options));
  TrialListener heard;
  std::unique_ptr<Task> task;
  Timer deadline(loop, [&] {
    heard.failure = {.code = code::kWorkerLost, .message = "the task did not answer"};
  });
  loop.Post([&] {
    deadline.Start(kTrialWallMs);
    pool.Acquire("", "", [&](Pool::Grant grant) {
      task = std::move(grant.task);
      if (!task) return void(heard.failure = std::move(grant.failure));
      task->Listen(&heard);
      task->Deliver(header, {&start, 1}, false, kTrialLimits.cpu_ms * 1000);
    });
  });
  loop.RunUntil([&] { return heard.report || heard.failure; });
  if (task) pool.Release(std::move(task));

  if (const auto& report = heard.report) {
    if (const auto& thrown = report->thrown ? report->thrown : report->unhandled)
      return "it fails as it loads: " + thrown->error.message;
    if (!report->settled) return "it waits for something as it loads";
    return report->value.As<std::vector<Bytes>>();
  }
  const Failure& failure = heard.failure.value();
  if (failure.resumable) throw Error(failure.code, "cannot try " + import + ": " + failure.message);
  return "it fails as it loads: " + failure.message;
}

}  // namespace runsdk::internal
