#pragma once

#include <string>

#include "runtime/services.h"

namespace runsdk::internal {

// Implements Runtime::Secret. Call it on the loop.
void ReadSecret(Services& services, const std::string& scope, const std::string& name,
                const std::optional<Owner>& owner, Callback<Value> done);

}  // namespace runsdk::internal
