#pragma once

#include <optional>
#include <vector>

#include "base/records.h"
#include "checkpoint/ledger.h"

namespace runsdk::internal {

// All that the script has been given, in order.
std::vector<Delivery> DeliveriesSoFar(const Ledger& ledger);

// REPLAY_DIVERGED if the script did not do in its turn `index` what the journal says it did.
std::optional<Failure> FindDivergence(const Ledger& ledger, size_t index,
                                      const TurnReport& replayed);

}  // namespace runsdk::internal
