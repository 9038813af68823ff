#pragma once

#include "runtime/services.h"

namespace runsdk::internal {

// As Runtime::Revoke. It is a chore, since it reads the headers of many runs.
Revocation Revoke(Services& services, const Revocation& wanted);

}  // namespace runsdk::internal
