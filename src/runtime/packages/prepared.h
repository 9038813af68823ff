#pragma once

// The folder runsdk_packages, which stands in for node_modules where there is no npm or esbuild.

#include <filesystem>
#include <optional>
#include <string_view>

#include "runtime/packages/table.h"

namespace runsdk::internal {

// The package's file, relative to the project.
std::filesystem::path PreparedPathOf(std::string_view name);

// Looks in `from`, and in each folder above it. Throws INVALID_OPTION.
std::optional<PackageTable> ReadPrepared(std::string_view name, const std::filesystem::path& from);

}  // namespace runsdk::internal
