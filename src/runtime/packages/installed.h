#pragma once

// Reads what npm, pnpm or Yarn has put in node_modules.

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "runsdk/value.h"

namespace runsdk::internal {

struct InstalledPackage {
  std::string name{};
  // The folder whose node_modules has the package.
  std::filesystem::path project{};
  // The package's own folder, with links resolved.
  std::filesystem::path folder{};
  // Its package.json.
  Value manifest{};
};

// Gives "lodash" for "lodash/fp", and "@scope/name" for "@scope/name/a". Gives an empty text for
// what cannot name a package.
std::string_view PackageNameIn(std::string_view specifier);

// Gives the nearest of `from` and the folders above it that has this file.
std::optional<std::filesystem::path> FolderThatHas(std::filesystem::path from,
                                                   const std::filesystem::path& file);

// The next three functions throw INVALID_OPTION for a file that cannot be read.

std::string ReadPackageFile(const std::filesystem::path& path);
Value ReadManifest(const std::filesystem::path& folder);
// Looks in the node_modules of `from`, and of each folder above it.
std::optional<InstalledPackage> FindInstalled(std::string_view name,
                                              const std::filesystem::path& from);

// Whether the package is a folder of the application's own, as in a workspace.
bool IsLinked(const InstalledPackage& package);

// The imports that lead into the package, such as "lodash/fp" and "lodash/fp.js". The package's own
// name is among them, unless its `exports` leave it out.
std::set<std::string> ImportsOf(const InstalledPackage& package);

}  // namespace runsdk::internal
