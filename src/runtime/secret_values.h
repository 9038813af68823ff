#pragma once

#include <string>

#include "runtime/services.h"

namespace runsdk::internal {

// Implements Runtime::Secret. Call it on the loop.
void ReadSecret(Services& services, const std::string& name, Callback<Value> done);

}  // namespace runsdk::internal
