#pragma once

// The accounts that runs share. Each keeps a running total for every moment at which it was
// charged, so the sum over any window takes two lookups. These are for inside a transaction.

#include <optional>
#include <string>

#include "store/store.h"

namespace runsdk::internal {

// The sum of these accounts, of which an empty one is skipped.
int64_t SpentOf(Store& store, const std::vector<std::string>& accounts,
                std::optional<Millis> window_ms, Millis now);

// Makes all the charges, or none if one would pass its limit.
bool Spend(Store& store, const std::vector<SharedCharge>& charges, Millis now);

}  // namespace runsdk::internal
