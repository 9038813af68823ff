#pragma once

#include <any>

#include "runsdk/function.h"
#include "runsdk/policy.h"

namespace runsdk::internal {

// As Runtime::ExplainPolicy. It blocks until the function's own rule has answered.
Explanation Explain(const Policy& policy, const FunctionSet& functions, PolicyCall call,
                    const std::any& context);

}  // namespace runsdk::internal
