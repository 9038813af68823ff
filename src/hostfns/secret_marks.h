#pragma once

#include <string>

#include "runsdk/function.h"

namespace runsdk::internal {

// Adds to the secrets of a function the arguments that its schema has as `writeOnly`. Throws
// INVALID_OPTION for a mark that its schemas show to lead nowhere, since that would hide nothing.
void CompleteSecrets(const std::string& name, HostFunction& function);

}  // namespace runsdk::internal
