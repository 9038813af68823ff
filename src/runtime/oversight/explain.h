#pragma once

#include <any>

#include "runsdk/function.h"
#include "runsdk/policy.h"

namespace runsdk::internal {

// Implements Runtime::ExplainPolicy. Blocks until the function's own rule has answered.
Explanation Explain(const Policy& policy, const FunctionSet& functions, PolicyCall call,
                    const std::any& context);

}  // namespace runsdk::internal
