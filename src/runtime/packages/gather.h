#pragma once

#include <span>
#include <string>

#include "runtime/packages/installed.h"
#include "runtime/packages/table.h"

namespace runsdk::internal {

// Adds these imports of the package to the table, each to `entries` with the files that it needs,
// or to `refused`. No reason names a folder of this machine. Throws INVALID_OPTION if esbuild
// cannot be run.
void Gather(const InstalledPackage& package, const std::filesystem::path& esbuild,
            std::span<const std::string> imports, PackageTable& table);

}  // namespace runsdk::internal
