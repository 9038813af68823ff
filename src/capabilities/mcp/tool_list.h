#pragma once

#include <stop_token>
#include <vector>

#include "capabilities/mcp/session.h"

namespace runsdk::internal::mcp {

// Reads all the pages of `tools/list`, and returns one definition for each name. Throws Trouble.
std::vector<Value> ListTools(Session& session, Clock::time_point deadline,
                             const std::stop_token& stop);

}  // namespace runsdk::internal::mcp
