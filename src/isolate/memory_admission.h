#pragma once

// The rules for when a run may have a task, as far as memory is concerned.

#include <cstdint>

#include "base/model/limits.h"

namespace runsdk::internal {

// A new script is counted with this much until its first turn has been measured.
inline constexpr int64_t kSmallTaskBytes = 8 * kMiB;

// The memory that a run is counted with when it gets a task.
struct MemoryClaim {
  int64_t bytes = kSmallTaskBytes;
  // The bytes are set aside for as long as the run has the task, so it is the last to be evicted.
  bool reserved = false;
  // How often the run was evicted in spite of a reservation, since the system itself was short.
  int setbacks = 0;

  bool is_small() const { return !reserved && bytes <= kSmallTaskBytes; }
};

// A run that waits for a task.
struct MemoryRequest {
  MemoryClaim claim{};
  // The claim of a large run that has waited longer, and for which this run must leave room.
  int64_t ahead_bytes = 0;
  // The run is new, and its scope has other runs. It starts only if running tasks have room to
  // grow.
  bool is_patient = false;
  // The run has waited so long that it no longer waits for tasks without a reservation to end. They
  // are evicted if it needs their memory, so that a stream of new runs cannot starve it.
  bool is_overdue = false;
};

// What the tasks that belong to runs are counted with.
struct MemoryCharges {
  // For the tasks that have a reservation: what is set aside, and what they use of that.
  int64_t reserved = 0;
  int64_t reserved_in_use = 0;
  int64_t unreserved = 0;
  // The part of `unreserved` that small tasks have.
  int64_t small = 0;
};

bool Admits(const MemoryRequest& request, const MemoryCharges& charges, int64_t capacity);

}  // namespace runsdk::internal
