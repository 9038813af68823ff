#pragma once

#include <cstdint>
#include <string>

#include "server/apps/stored_apps.h"

namespace runsdk::server {

// The message of the version that a rollback makes. It is the only record of where the rollback
// went, so its words must not change.
std::string MessageOfRollback(int64_t version);

// Returns the version that was live before the live files first were, so that each rollback goes
// further back. Throws a ScriptError with the code NOT_FOUND if there is none.
int64_t VersionToGoBackTo(const StoredApps& apps, const App& app);

}  // namespace runsdk::server
