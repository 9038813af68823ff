#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "runtime/packages/import_result.h"
#include "runtime/packages/installed.h"
#include "runtime/packages/table.h"

namespace runsdk::internal {

// Says that a package, or one import of it, cannot be offered.
class PackageRefusal : public Error {
 public:
  PackageRefusal(const std::string& import, const std::string& reason);
};

// The files of one npm package, which are read from node_modules as they are needed, or were
// prepared. Any thread may use it.
class OfferedPackage {
 public:
  enum class Origin : uint8_t { kPreparedOrInstalled, kOnlyInstalled };

  // Throws INVALID_OPTION if the package is not to be found from that folder.
  OfferedPackage(const std::string& name, const std::filesystem::path& from, Origin origin);

  // The package's name, unless it has only subpaths, and its subpaths.
  const std::set<std::string>& imports() const { return imports_; }

  // Gives the files that one of `imports` needs. Throws PackageRefusal if it cannot
  // work in the sandbox.
  NeededFiles FilesOf(const std::string& import);

  // Gives the files of all `imports`.
  PackageTable GatherAll();

 private:
  bool IsGathered(const std::string& import) const;
  std::string OnSubpathsOf(const std::string& import) const;
  void GatherTheRest();

  // It is not set if the table was prepared, and so is complete.
  std::optional<InstalledPackage> installed_;
  std::filesystem::path esbuild_;
  std::set<std::string> imports_;

  std::mutex mutex_;
  // Its files are never changed or removed.
  PackageTable table_;
};

}  // namespace runsdk::internal
