#pragma once

#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/reflect.h"

namespace runsdk {

struct PreparedPackage {
  std::string name{};
  std::string version{};
  // The file that was written.
  std::string path{};
};
RUNSDK_STRUCT(PreparedPackage, name, version, path)

// Writes these installed npm packages, with all their subpaths, to the folder runsdk_packages in
// `project`. RuntimeOptions::packages then needs neither node_modules nor esbuild. This is the
// command `runsdk packages`. Throws INVALID_OPTION, and writes nothing, if a package is refused.
RUNSDK_EXPORT std::vector<PreparedPackage> PreparePackages(const std::vector<std::string>& names,
                                                           const std::string& project = ".");

}  // namespace runsdk
