#pragma once

#include "runtime/services.h"

namespace runsdk::internal {

// Implements Runtime::Revoke. It reads the headers of many runs, so run it as a chore.
Revocation Revoke(Services& services, const Revocation& wanted);

}  // namespace runsdk::internal
