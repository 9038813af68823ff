#pragma once

// Finds the name that somebody meant.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "runsdk/export.h"

namespace runsdk::internal {

// Whether at most one letter was added, left out, changed, or swapped with its neighbour.
bool IsOneSlipApart(std::string_view a, std::string_view b);

// The first of `names` that is most like `wanted`. Empty if there are no names.
RUNSDK_EXPORT std::string_view Nearest(std::string_view wanted,
                                       std::span<const std::string_view> names);

// Whether `name` is so like `wanted` that it may well be the one that was meant.
RUNSDK_EXPORT bool IsNear(std::string_view wanted, std::string_view name);

}  // namespace runsdk::internal
