#pragma once

// Lets a person type only the start of an id.

#include <initializer_list>
#include <string>
#include <string_view>

#include "runsdk/runsdk.h"

namespace runsdk::cli {

struct IdKind {
  // What comes before the hexadecimal digits.
  std::string_view marker;
  const char* unknown_code;
};

inline constexpr IdKind kRunId{.marker = "run_", .unknown_code = code::kUnknownRun};
inline constexpr IdKind kRequestId{.marker = "req_", .unknown_code = code::kUnknownRequest};
inline constexpr IdKind kGrantId{.marker = "grant_", .unknown_code = code::kUnknownGrant};
inline constexpr IdKind kRevocationId{.marker = "rev_", .unknown_code = code::kUnknownRevocation};

// Returns the only id of these kinds that starts with `typed`, in which the marker is optional. If
// there is no such id, it returns `typed`, and the operation that gets it reports the unknown id.
// Throws if `typed` is too short, or is the start of several ids.
//
// The search includes the ids of things that have ended, in every scope and application. Otherwise,
// once somebody else had decided a request, its prefix could select a newer request that the person
// has never seen.
std::string FullId(Runtime& runtime, const std::string& typed, std::initializer_list<IdKind> kinds);

}  // namespace runsdk::cli
