#pragma once

#include <string>

#include "runsdk/options.h"

namespace runsdk::internal {

// The path of the sandbox program. Throws SANDBOX_UNAVAILABLE, and names the cause, if no script
// could be run safely here.
std::string FindSandboxProgram(const PoolOptions& options);

}  // namespace runsdk::internal
