#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "runsdk/limits.h"
#include "runsdk/outcome.h"
#include "runsdk/value.h"

namespace runsdk::internal {

inline constexpr int64_t kMiB = int64_t{1} << 20;

// What one log line counts towards `log_bytes`. The overhead keeps empty lines from being free.
constexpr int64_t LogCost(size_t text_bytes) { return static_cast<int64_t>(text_bytes) + 16; }

// Returns `base` with `overrides` applied. Throws INVALID_OPTION for a limit out of its range.
ResolvedLimits Resolve(const ResolvedLimits& base, const Limits& overrides);

// The failure of a run that went past one of its limits, naming the limit and its value.
Failure Exceeded(const ResolvedLimits& limits, int64_t ResolvedLimits::* limit,
                 std::string_view subject, int line = 0);

// Whether Exceeded can produce this error code.
bool IsLimitCode(std::string_view code);

// Returns a failure if `value` cannot pass between script and host under `limits`. The message
// calls the value `subject`.
std::optional<Failure> CheckFits(const Value& value, const ResolvedLimits& limits,
                                 std::string_view subject);

}  // namespace runsdk::internal
