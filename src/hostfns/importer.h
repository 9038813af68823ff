#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/model/records.h"
#include "runsdk/options.h"

namespace runsdk::internal {

// Gives the result of an import from an npm package, or nothing if no package has that name.
using PackageLoader = std::function<std::optional<Value>(const std::string& name)>;

// Puts the names of the runtime's modules and packages into the header.
void NoteOfferedModules(const RuntimeOptions& options, Header& header);

// The function through which scripts get the source of a module, or null for one that is not there.
// Being a call, each load is journaled. Null if there is nothing to import. Throws INVALID_OPTION.
std::shared_ptr<const HostFunction> MakeImporter(const std::map<std::string, std::string>& modules,
                                                 const PackageLoader& packages,
                                                 const ModuleLoader& loader);

// The same function, but for the names in `sources`, a list of [name, source], it gives those.
std::shared_ptr<const HostFunction> WithPinned(const HostFunction& importer, const Value& sources);

}  // namespace runsdk::internal
