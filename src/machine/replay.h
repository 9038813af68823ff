#pragma once

#include <optional>
#include <vector>

#include "base/model/records.h"
#include "checkpoint/ledger.h"

namespace runsdk::internal {

// The CPU time allowed for a replay. The run has already been charged for this work, and the margin
// allows for a slower machine.
inline Millis ReplayAllowance(const ResolvedLimits& limits) { return (2 * limits.cpu_ms) + 1000; }

// Everything that has been delivered to the script, in order.
std::vector<Delivery> DeliveriesSoFar(const Ledger& ledger);

// Returns REPLAY_DIVERGED if `replayed` differs from the journal's record of turn `index`.
std::optional<Failure> FindDivergence(const Ledger& ledger, size_t index,
                                      const TurnReport& replayed);

}  // namespace runsdk::internal
