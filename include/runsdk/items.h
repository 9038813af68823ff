#pragma once

// What functions keep in the store, for the runs of one scope. See Call::Load and Call::Commit.

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "runsdk/value.h"

namespace runsdk {

inline constexpr size_t kMaxItemKeyBytes = 512;

struct Item {
  std::string key{};
  Value value{};
  // Those that the run had which wrote it.
  std::vector<std::string> labels{};
  // Differs after each change.
  std::string version{};
};

struct ItemQuery {
  // Keeps the items of one use apart from those of another.
  std::string space{};
  // Either the one with this key, or those whose keys start with `prefix` and come after `after`.
  std::optional<std::string> key{};
  std::string prefix{};
  std::string after{};
  std::optional<int64_t> limit{};
};

struct ItemChange {
  std::string space{};
  // From 1 to kMaxItemKeyBytes of UTF-8 without a NUL. Unlike the value, it is not sealed.
  std::string key{};
  // `undefined` removes the item.
  Value value{};
  std::optional<int64_t> ttl_ms{};
  // Unless the item still has this version, the function is called again. Empty: there is no item.
  std::optional<std::string> if_version{};
  // A change that grows the space past either fails the call with QUOTA_EXCEEDED. Bytes are those
  // of keys and of the text of values.
  int64_t max_bytes = std::numeric_limits<int64_t>::max();
  int64_t max_items = std::numeric_limits<int64_t>::max();
};

}  // namespace runsdk
