#pragma once

#include "runsdk/items.h"

namespace runsdk::internal {

// Both functions throw a ScriptError with INVALID_ARGUMENTS.
void CheckItemQuery(const ItemQuery& query);
// Also clamps `change.ttl_ms` to its valid range.
void CheckItemChange(ItemChange& change);

}  // namespace runsdk::internal
