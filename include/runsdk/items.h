#pragma once

// Items are key-value data that host functions keep in the store. All the runs of one scope share
// them. See Call::Load and Call::Commit.

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "runsdk/erasure.h"
#include "runsdk/value.h"

namespace runsdk {

inline constexpr size_t kMaxItemKeyBytes = 512;

struct Item {
  std::string key{};
  Value value{};
  // The labels of the run that wrote the item.
  std::vector<std::string> labels{};
  // Changes with every write. See ItemChange::if_version.
  std::string version{};
};

struct ItemQuery {
  // A namespace for keys, which keeps unrelated uses of items apart.
  std::string space{};
  // If `key` is set, the query selects that one item. Otherwise it selects the items whose keys
  // start with `prefix` and sort after `after`.
  std::optional<std::string> key{};
  std::string prefix{};
  std::string after{};
  std::optional<int64_t> limit{};
  // The owner to record for the selected items that have none, as items of store format 1 do. The
  // default is the scope, except that Runtime::LoadItems records no owner in the empty scope.
  std::optional<Owner> owner{};
  // Leaves each item's value `undefined`, so that large values are not read.
  bool keys_only = false;
};

struct ItemChange {
  std::string space{};
  // 1 to kMaxItemKeyBytes bytes of UTF-8, without NUL. Keys are stored in the clear. Only values
  // are sealed (encrypted).
  std::string key{};
  // `undefined` removes the item.
  Value value{};
  std::optional<int64_t> ttl_ms{};
  // If set, the change is made only if the item still has this version. An empty string means that
  // the item must not exist. On a mismatch, a function that used Call::Commit is called again.
  std::optional<std::string> if_version{};
  // Quotas for the space. A change that grows it past either one fails with QUOTA_EXCEEDED. Bytes
  // are counted over the keys and the JSON text of the values.
  int64_t max_bytes = std::numeric_limits<int64_t>::max();
  int64_t max_items = std::numeric_limits<int64_t>::max();
  // Whose data the item is. By default an item belongs to the principal whose runs write it, or to
  // the whole scope once anyone else has written it.
  std::optional<Owner> owner{};
};

}  // namespace runsdk
