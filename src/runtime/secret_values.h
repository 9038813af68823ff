#pragma once

#include <string>

#include "runtime/services.h"

namespace runsdk::internal {

// As Runtime::Secret, on the loop.
void ReadSecret(Services& services, const std::string& name, Callback<Value> done);

}  // namespace runsdk::internal
