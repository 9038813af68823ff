#include "base/model/items.h"

#include <algorithm>

#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

void CheckItemKey(const std::string& key, size_t least) {
  if (key.size() < least || key.size() > kMaxItemKeyBytes || !IsUtf8(key) ||
      key.find('\0') != std::string::npos)
    throw ScriptError(code::kInvalidArguments, "a key has 1 to 512 bytes of UTF-8, and no NUL");
}

}  // namespace

void CheckItemQuery(const ItemQuery& query) {
  CheckItemKey(query.key.value_or(query.prefix), query.key ? 1 : 0);
  CheckItemKey(query.after, 0);
  if (query.limit.value_or(1) < 1)
    throw ScriptError(code::kInvalidArguments, "a limit must be at least 1");
}

void CheckItemChange(ItemChange& change) {
  static constexpr int64_t kLongestTtlMs = int64_t{1} << 50;
  CheckItemKey(change.key, 1);
  if (change.ttl_ms) change.ttl_ms = std::clamp<int64_t>(*change.ttl_ms, 0, kLongestTtlMs);
}

}  // namespace runsdk::internal
