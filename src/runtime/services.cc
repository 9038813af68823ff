#include "runtime/services.h"

#include <chrono>
#include <string>

#include "base/limits.h"
#include "base/utf8.h"
#include "hostfns/importer.h"

namespace runsdk::internal {
namespace {

void CheckRange(const char* name, int64_t value, int64_t min) {
  // Large enough for any use, and small enough that no sum of times overflows.
  static constexpr int64_t kMax = int64_t{1} << 42;
  if (value >= min && value <= kMax) return;
  throw Error(code::kInvalidOption, std::string("the option ") + name + " must be from " +
                                        std::to_string(min) + " to " + std::to_string(kMax) +
                                        ", not " + std::to_string(value));
}

RuntimeOptions Checked(RuntimeOptions options) {
  CheckRange("lease_ms", options.lease_ms, 30);
  CheckRange("pause_after_ms", options.pause_after_ms, 0);
  CheckRange("grace_ms", options.grace_ms, 0);
  CheckRange("continuation_ttl_ms", options.continuation_ttl_ms, 1);
  CheckRange("max_threads", options.max_threads, 1);
  CheckRange("standby_tasks", options.pool.standby_tasks, 0);
  CheckRange("max_running", options.pool.max_running, 1);
  CheckRange("max_queued", options.pool.max_queued, 0);
  CheckRange("max_parked", options.pool.max_parked, 0);
  CheckRange("max_parked_bytes", options.pool.max_parked_bytes, 0);
  CheckRange("park_ms", options.pool.park_ms, 0);
  CheckRange("tasks_per_zygote", options.pool.tasks_per_zygote, 1);
  if (!IsUtf8(options.application))
    throw Error(code::kInvalidOption, "the application's name is not UTF-8");
  options.pool.worker_path = FindWorker(options.pool);
  return options;
}

}  // namespace

Services::Services(Loop& event_loop, RuntimeOptions given)
    : loop(event_loop),
      options(Checked(std::move(given))),
      limits(Resolve(kDefaultLimits, options.limits)),
      keys(options.keys),
      importer(MakeImporter(options.modules, options.load_module)),
      gate(loop, offload_, options.policy),
      stored_(options.store.empty()
                  ? nullptr
                  : std::make_unique<StoredRuns>(options.store, options.keys, options.lease_ms,
                                                 [this] { return Now(); })),
      invoker(loop, offload_, static_cast<size_t>(options.max_threads)),
      pool(loop, options.pool) {}

Millis Services::Now() const {
  return ToMillis(options.clock ? options.clock()
                                : std::chrono::floor<std::chrono::milliseconds>(
                                      std::chrono::system_clock::now()));
}

}  // namespace runsdk::internal
