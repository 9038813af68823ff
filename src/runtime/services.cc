#include "runtime/services.h"

#include <filesystem>
#include <string>

#include "base/model/limits.h"
#include "base/os/wall_time.h"
#include "base/text/utf8.h"
#include "checkpoint/continuation.h"
#include "hostfns/importer.h"
#include "isolate/sandbox_program.h"
#include "runtime/packages/catalog.h"

namespace runsdk::internal {

void CheckRange(const char* name, int64_t value, int64_t min) {
  // Large enough for any use, and small enough that no sum of times overflows.
  static constexpr int64_t kMax = int64_t{1} << 42;
  if (value >= min && value <= kMax) return;
  throw Error(code::kInvalidOption, std::string("the option ") + name + " must be from " +
                                        std::to_string(min) + " to " + std::to_string(kMax) +
                                        ", not " + std::to_string(value));
}

namespace {

RuntimeOptions Checked(RuntimeOptions options) {
  CheckRange("lease_ms", options.lease_ms, 30);
  CheckRange("max_attempts", options.max_attempts, 1);
  CheckRange("retention_ms", options.retention_ms.value_or(0), 0);
  CheckRange("receipt_retention_ms", options.receipt_retention_ms.value_or(0), 0);
  CheckRange("totals_retention_ms", options.totals_retention_ms.value_or(0), 0);
  CheckRange("store_connections", options.store_connections, 2);
  CheckRange("pause_after_ms", options.pause_after_ms, 0);
  CheckRange("reviewer_timeout_ms", options.reviewer_timeout_ms, 1);
  CheckRange("grace_ms", options.grace_ms, 0);
  CheckRange("continuation_ttl_ms", options.continuation_ttl_ms, 1);
  CheckRange("max_threads", options.max_threads, 1);
  CheckRange("session_limits.scripts", options.session_limits.scripts, 1);
  CheckRange("session_limits.bytes", options.session_limits.bytes, 1);
  CheckRange("session_limits.cpu_ms", options.session_limits.cpu_ms, 1);
  CheckRange("session_limits.idle_ms", options.session_limits.idle_ms, 1);
  CheckRange("session_limits.total_bytes", options.session_limits.total_bytes, 1);
  if (const auto bytes = options.pool.memory_bytes)
    CheckRange("pool.memory_bytes", *bytes, MemoryBudget::kLeastBytes);
  CheckRange("standby_tasks", options.pool.standby_tasks, 0);
  CheckRange("max_running", options.pool.max_running, 1);
  CheckRange("max_queued", options.pool.max_queued, 0);
  CheckRange("max_parked", options.pool.max_parked, 0);
  CheckRange("max_parked_bytes", options.pool.max_parked_bytes, 0);
  CheckRange("park_ms", options.pool.park_ms, 0);
  CheckRange("tasks_per_zygote", options.pool.tasks_per_zygote, 1);
  if (!IsUtf8(options.application) || options.application.size() > 256 ||
      options.application.find('\0') != std::string::npos)
    throw Error(code::kInvalidOption, "the application's name is UTF-8 of at most 256 bytes");
  if (sql::IsUrl(options.store) && options.keys.empty()) {
    throw Error(code::kInvalidOption,
                "the store " + OpenDatabase(options.store)->name() +
                    " needs `keys`, the same in every process: 32 random bytes each");
  }
  options.pool.worker_path = FindSandboxProgram(options.pool);
  return options;
}

PackageLoader LoaderOf(const std::shared_ptr<PackageCatalog>& packages) {
  if (!packages) return nullptr;
  return [packages](const std::string& name) { return packages->Import(name); };
}

// Ignores errors, since opening the store reports a bad path.
std::string FileOfStore(const std::string& path) {
  if (path.empty() || path == sql::kInMemory || sql::IsUrl(path)) return "";
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
}

}  // namespace

Millis NowBy(const std::function<Time()>& clock) { return ToMillis(clock ? clock() : WallTime()); }

Services::Services(Loop& event_loop, RuntimeOptions given, const PolicySlot& slot,
                   FunctionSlot& function_slot)
    : loop(event_loop),
      options(Checked(std::move(given))),
      store_file(FileOfStore(options.store)),
      limits(Resolve(kDefaultLimits, options.limits)),
      keys(options.keys),
      packages(options.packages.empty() ? nullptr : std::make_shared<PackageCatalog>(options)),
      importer(MakeImporter(options.modules, LoaderOf(packages), options.load_module)),
      policy(slot),
      functions(function_slot),
      stored_(options.store.empty()
                  ? nullptr
                  : std::make_unique<Stored>(options, slot, [this] { return Now(); })),
      store_threads_(static_cast<size_t>(std::max(8, options.store_connections))),
      invoker(loop, offload, static_cast<size_t>(options.max_threads), options.grace_ms),
      memory(options.pool.memory_bytes, options.external_loop ? &loop : nullptr),
      pool(loop, memory, options.pool, packages ? &packages->codes() : nullptr),
      checker(loop, memory, options) {
  // An application that drives the loop may want no thread before it uses one.
  if (!options.external_loop) {
    invoker.PrepareThreads();
    chores_.Prepare();
  }
  if (options.reviewer) reviewers.Prepare();
  if (!stored_) return;
  for (ThreadPool* threads : {&store_threads_, &urgent_chores_, &handlers}) threads->Prepare();
  upkeep_.emplace(*stored_);
  groups_.emplace(stored_->vault);
}

Stored& Services::stored() {
  if (!stored_) throw Error(code::kInvalidOption, "this needs a runtime with a store");
  return *stored_;
}

void Services::ShareStore(Job job, GroupCommit::Done done) {
  ++jobs_;
  if (job.mode != Store::Mode::kRead) ++meter.counts.store_writes;
  // `done` is moved out on the loop, so that what it captures is destroyed there.
  groups_.value().Add(std::move(job), [this, done = std::make_shared<GroupCommit::Done>(std::move(
                                                 done))](const std::exception_ptr& error) {
    loop.Post([this, done, error] {
      --jobs_;
      std::exchange(*done, nullptr)(error);
    });
  });
  // The jobs that are added in one turn of the loop start together, and so share a transaction.
  if (std::exchange(groups_starting_, true)) return;
  ++jobs_;
  loop.Post([this] {
    --jobs_;
    groups_starting_ = false;
    groups_.value().Start();
  });
}

void Services::SaveLate(const Lease& lease, std::vector<LateResult> results) {
  if (results.empty()) return;
  stored().late_results.Keep(lease, std::move(results));
  upkeep_.value().OnLateResults();
}

std::shared_ptr<KeptJournal> Services::Keep(const RunRow& run, Journal journal) {
  if (std::ssize(kept_) > int64_t{2} * options.pool.max_parked)
    std::erase_if(kept_, [](const auto& one) { return one.second.expired(); });
  auto kept = std::make_shared<KeptJournal>();
  kept->state = StateOfJournal(run);
  kept->journal.emplace(std::move(journal)).EndAttempt();
  kept_[run.id] = kept;
  return kept;
}

std::shared_ptr<KeptJournal> Services::Kept(const std::string& run_id) const {
  const auto found = kept_.find(run_id);
  return found == kept_.end() ? nullptr : found->second.lock();
}

std::string Services::ContinuationOf(const Journal& journal, const ScriptChain& earlier) const {
  const Millis from = std::max(Now(), journal.ledger().wake_at().value_or(0));
  return SealContinuation(keys, journal, from + options.continuation_ttl_ms, earlier);
}

Stats Services::Measure() const {
  Stats stats = meter.counts;
  stats.store_commits = groups_ ? groups_->commits() : 0;
  stats.queued = pool.waiting();
  stats.tasks_running = pool.running();
  stats.tasks_standby = pool.standing_by();
  stats.tasks_parked = pool.parked();
  stats.evictions = memory.evictions();
  stats.task_memory_bytes = memory.used_bytes();
  stats.memory_budget_bytes = memory.bytes();
  stats.attempt_latency = meter.attempts.Summary();
  stats.queue_latency = meter.queue.Summary();
  stats.call_latency = meter.calls.Summary();
  stats.append_latency = meter.appends.Summary();
  return stats;
}

void Services::CheckOpen() const {
  if (closing_.stop_requested()) throw Error(code::kRuntimeClosed, "the runtime was closed");
}

}  // namespace runsdk::internal
