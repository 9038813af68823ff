#pragma once

#include <cstdint>
#include <optional>

#include "runsdk/reflect.h"

namespace runsdk {

// The resources that one run may use. Totals, such as `cpu_ms` and `calls`, count over the whole
// run, across its pauses. docs/limits.md lists the error for each limit.
template <class Amount>
struct BasicLimits {
  Amount cpu_ms{};
  // If the application sets this, it bounds the time of one attempt, not counting queueing and
  // replay. If not, the default bounds only how long the script runs without waiting, and how long
  // an attempt sleeps before it pauses.
  Amount wall_ms{};
  Amount memory_bytes{};
  Amount source_bytes{};
  // The size and the nesting depth of any one value: the input, the result, a call's arguments or a
  // call's result.
  Amount value_bytes{};
  Amount value_depth{};
  Amount log_bytes{};
  Amount calls{};
  // How many calls may run at once. Further calls wait their turn.
  Amount concurrent_calls{};
  // How many timers may fire.
  Amount timers{};
  Amount journal_bytes{};
};

// Limits as the application sets them. A run inherits an unset limit from its runtime, and a
// runtime from kDefaultLimits.
using Limits = BasicLimits<std::optional<int64_t>>;
RUNSDK_STRUCT(Limits, cpu_ms, wall_ms, memory_bytes, source_bytes, value_bytes, value_depth,
              log_bytes, calls, concurrent_calls, timers, journal_bytes)

// The limits in force for a run, with every value filled in.
using ResolvedLimits = BasicLimits<int64_t>;
RUNSDK_STRUCT(ResolvedLimits, cpu_ms, wall_ms, memory_bytes, source_bytes, value_bytes, value_depth,
              log_bytes, calls, concurrent_calls, timers, journal_bytes)

inline constexpr ResolvedLimits kDefaultLimits = {
    .cpu_ms = 10'000,
    .wall_ms = 60'000,
    .memory_bytes = 128 << 20,
    .source_bytes = 1 << 20,
    .value_bytes = 16 << 20,
    .value_depth = 512,
    .log_bytes = 1 << 20,
    .calls = 10'000,
    .concurrent_calls = 32,
    .timers = 100'000,
    .journal_bytes = 64 << 20,
};

}  // namespace runsdk
