#pragma once

// Budget accounts that several runs share. An account stores its running total at each moment that
// it was charged, so the sum over any window takes two lookups. Call these inside a transaction.

#include <optional>
#include <string>

#include "store/store.h"

namespace runsdk::internal {

// Returns the total spent from `accounts` within the window. Empty account names are skipped.
int64_t SpentOf(Store& store, const std::vector<std::string>& accounts,
                std::optional<Millis> window_ms, Millis now);

// Makes all the charges, or makes none and returns false if any would exceed its limit.
bool Spend(Store& store, const std::vector<SharedCharge>& charges, Millis now);

}  // namespace runsdk::internal
