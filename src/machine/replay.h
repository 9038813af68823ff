#pragma once

#include <optional>
#include <vector>

#include "base/model/records.h"
#include "checkpoint/ledger.h"

namespace runsdk::internal {

// The CPU time for a replay. The run has paid for this work once; this leaves room for a slower
// machine.
inline Millis ReplayAllowance(const ResolvedLimits& limits) { return (2 * limits.cpu_ms) + 1000; }

// All that the script has been given, in order.
std::vector<Delivery> DeliveriesSoFar(const Ledger& ledger);

// REPLAY_DIVERGED if the script did not do in its turn `index` what the journal says it did.
std::optional<Failure> FindDivergence(const Ledger& ledger, size_t index,
                                      const TurnReport& replayed);

}  // namespace runsdk::internal
