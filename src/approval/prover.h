#pragma once

#include <stop_token>

#include "approval/rulebook.h"

namespace runsdk::internal {

// Implements Runtime::CheckPolicy. Blocks.
PolicyCheck Prove(const Rulebook& policy, const Rulebook& boundary, const std::stop_token& stop);

}  // namespace runsdk::internal
