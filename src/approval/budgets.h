#pragma once

#include <cstdint>
#include <optional>

#include "base/model/judgment.h"

namespace runsdk::internal {

// What a budget says of a call that is to take `due` of it when `spent` is gone, if that is too
// much.
std::optional<Judgment> Overrun(const Expense& expense, int64_t spent, int64_t due);

}  // namespace runsdk::internal
