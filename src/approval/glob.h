#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/text/name_pattern.h"

namespace runsdk::internal {

// Whether a value meets a condition. To fail closed, kUnsure matches a rule that asks or denies,
// but not a rule that allows. The result of several conditions together is the lowest.
enum class Fit : uint8_t { kNo, kUnsure, kYes };

inline constexpr size_t kMaxPatternBytes = 255;

// Matches an argument, which is often a path: `**` stands for any text, and `*` for any text
// without a slash. The result is kUnsure if a `*` would have to match a slash.
Fit FitOfGlob(std::string_view pattern, std::string_view text);

// Whether `text` has no "." or ".." segment, and no "//" except after a colon. Any of those gives
// one location two names, so a glob is never sure of such text.
bool IsPlainPath(std::string_view text);

}  // namespace runsdk::internal
