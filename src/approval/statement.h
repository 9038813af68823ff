#pragma once

#include <string>

#include "base/model/records.h"
#include "base/os/crypto.h"

namespace runsdk::internal {

// Returns the JWT for Call::Authorization, which states why a call may run. docs/audit.md lists its
// claims.
std::string Statement(const SigningKey& key, const Header& header, uint32_t index,
                      const ScriptCall& call, const Authority& authority, Millis now);

}  // namespace runsdk::internal
