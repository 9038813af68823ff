#include "isolate/memory_admission.h"

#include <algorithm>

namespace runsdk::internal {

bool Admits(const MemoryRequest& request, const MemoryCharges& charges, int64_t capacity) {
  const auto& [claim, ahead_bytes, is_patient, is_overdue] = request;
  const auto& [reserved, reserved_in_use, unreserved, small] = charges;
  // This much is open to small runs whatever is reserved, since a reservation can be the whole
  // budget, and most of it usually lies unused. If it is needed, those runs are evicted.
  const int64_t open_bytes = std::max(capacity / 8, 2 * kSmallTaskBytes);
  if (is_overdue) return reserved + std::min(claim.bytes, capacity) <= capacity;
  if (claim.reserved) {
    const int64_t beyond_open = std::max<int64_t>(unreserved - open_bytes, 0);
    return reserved + beyond_open + std::min(claim.bytes, capacity) <= capacity;
  }
  const int64_t wanted = unreserved + claim.bytes;
  // A patient run does not pass large tasks, or a stream of such runs could keep the run ahead
  // waiting.
  const int64_t wanted_of_open = is_patient ? wanted : small + claim.bytes;
  if (wanted_of_open <= open_bytes && wanted + reserved_in_use <= capacity) return true;
  if (reserved == 0 && ahead_bytes == 0 && unreserved <= open_bytes && !claim.is_small())
    return true;
  return (is_patient ? wanted * 4 / 3 : wanted) + std::max(reserved, ahead_bytes) <= capacity;
}

}  // namespace runsdk::internal
