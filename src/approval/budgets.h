#pragma once

#include <cstdint>
#include <optional>

#include "base/model/judgment.h"

namespace runsdk::internal {

// Returns the budget's judgment if a call that costs `due` would exceed it, given that `spent` is
// already used, or if the call's cost is unknown. Otherwise returns nullopt.
std::optional<Judgment> Overrun(const Expense& expense, int64_t spent, int64_t due);

}  // namespace runsdk::internal
