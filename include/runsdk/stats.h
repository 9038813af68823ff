#pragma once

#include <cstdint>

#include "runsdk/export.h"
#include "runsdk/value.h"

namespace runsdk {

// A summary of durations. The percentiles are approximate, and at most 20% too high.
struct Latency {
  int64_t count = 0;
  double sum_ms = 0;
  double p50_ms = 0;
  double p99_ms = 0;
  double max_ms = 0;
};

// The counters and latencies of one runtime. An input of a compiled script is counted only if it
// becomes an ordinary run.
struct RUNSDK_EXPORT Stats {
  // Totals since the runtime was created.
  int64_t runs_started = 0;
  int64_t runs_completed = 0;
  int64_t runs_failed = 0;
  int64_t pauses = 0;
  // Attempts that failed but left their run resumable.
  int64_t interruptions = 0;
  // Runs and resumes that were refused with OVERLOADED.
  int64_t overloads = 0;
  // Store writes that were able to share a transaction, and the transactions that they took.
  int64_t store_writes = 0;
  int64_t store_commits = 0;
  // Appends to a stored journal that failed.
  int64_t store_failures = 0;
  // Tasks of runs under way that were killed to keep within the pool's memory. Those runs replayed.
  int64_t evictions = 0;

  // Current values: attempts under way, how many of them wait for a task, and tasks by state.
  int64_t attempts = 0;
  int64_t queued = 0;
  int64_t tasks_running = 0;
  int64_t tasks_standby = 0;
  int64_t tasks_parked = 0;
  // The memory that all tasks use, and the budget for it.
  int64_t task_memory_bytes = 0;
  int64_t memory_budget_bytes = 0;

  // The durations of whole attempts, waits for a task, host functions, and journal appends.
  Latency attempt_latency{};
  Latency queue_latency{};
  Latency call_latency{};
  Latency append_latency{};

  // Returns the JSON form that all languages share. See Outcome::ToValue.
  Value ToValue() const;
};

}  // namespace runsdk
