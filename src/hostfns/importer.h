#pragma once

#include <map>
#include <memory>
#include <string>

#include "runsdk/options.h"

namespace runsdk::internal {

// The function through which scripts get the source of a module, or null for one that is not there.
// Being a call, each load is journaled. Null if there is nothing to import. Throws INVALID_OPTION.
std::shared_ptr<const HostFunction> MakeImporter(const std::map<std::string, std::string>& modules,
                                                 const ModuleLoader& loader);

// The same function, but for the names in `sources`, a list of [name, source], it gives those.
std::shared_ptr<const HostFunction> WithPinned(const HostFunction& importer, const Value& sources);

}  // namespace runsdk::internal
