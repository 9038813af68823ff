#pragma once

#include <cstdint>

#include "runsdk/export.h"
#include "runsdk/value.h"

namespace runsdk {

// The percentiles are at most a fifth too high.
struct Latency {
  int64_t count = 0;
  double sum_ms = 0;
  double p50_ms = 0;
  double p99_ms = 0;
  double max_ms = 0;
};

// Of one runtime. An input of a compiled script counts only if it becomes a run of its own.
struct RUNSDK_EXPORT Stats {
  // Since it was made.
  int64_t runs_started = 0;
  int64_t runs_completed = 0;
  int64_t runs_failed = 0;
  int64_t pauses = 0;
  // Attempts that failed, while their run can go on.
  int64_t interruptions = 0;
  // Runs and resumes that were refused with OVERLOADED.
  int64_t overloads = 0;
  // The writes that could share a transaction, and how many transactions they took.
  int64_t store_writes = 0;
  int64_t store_commits = 0;
  // Appends that failed.
  int64_t store_failures = 0;

  // Now: the attempts under way, those of them that wait for a task, and the tasks.
  int64_t attempts = 0;
  int64_t queued = 0;
  int64_t tasks_running = 0;
  int64_t tasks_standby = 0;
  int64_t tasks_parked = 0;

  // Of whole attempts, their waits for a task, host functions, and appends to the store.
  Latency attempt_latency{};
  Latency queue_latency{};
  Latency call_latency{};
  Latency append_latency{};

  // As in Outcome::ToValue.
  Value ToValue() const;
};

}  // namespace runsdk
