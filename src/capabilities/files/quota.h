#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "capabilities/files/tree.h"

namespace runsdk::internal {

// What a mount holds, or how a change alters that.
struct Volume {
  int64_t bytes = 0;
  int64_t files = 0;
};
RUNSDK_STRUCT(Volume, bytes, files)

// Both throw QUOTA_EXCEEDED, and do nothing for a mount without a quota.

// For a write, or without `content` a removal. A run measures a mount once, and then keeps count.
void ChargeQuota(Call& call, const Tree::Place& place, const std::optional<std::string>& content);
// Measures it anew.
void CheckQuota(Call& call, const Tree::Mounted& mount, const Volume& growth);

}  // namespace runsdk::internal
