#pragma once

#include "runsdk/items.h"

namespace runsdk::internal {

// Both throw a ScriptError, INVALID_ARGUMENTS.
void CheckItemQuery(const ItemQuery& query);
// It also brings the time to live within bounds.
void CheckItemChange(ItemChange& change);

}  // namespace runsdk::internal
