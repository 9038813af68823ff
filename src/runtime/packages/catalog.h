#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "isolate/package_code.h"
#include "runsdk/options.h"
#include "runtime/packages/installed.h"
#include "runtime/packages/table.h"

namespace runsdk::internal {

// The npm packages that a runtime offers. The imports that the application has named are gathered
// and compiled at once, and any other subpath when a script first imports it. Any thread may use
// it.
class PackageCatalog {
 public:
  enum class Origin : uint8_t { kPreparedOrInstalled, kOnlyInstalled };

  // Throws INVALID_OPTION with the reason if a package cannot be offered.
  explicit PackageCatalog(const RuntimeOptions& options,
                          Origin origin = Origin::kPreparedOrInstalled);

  // Gives the result of the import, or nothing if no package has that name. docs/formats.md
  // describes the result. The first call for a subpath blocks.
  std::optional<Value> Import(const std::string& import);

  // Gives each package with all its subpaths, by its name.
  std::map<std::string, PackageTable> GatherAll();

  const PackageCodes& codes() const { return codes_; }

 private:
  struct Package {
    // It is not set if the table was prepared, and so is complete.
    std::optional<InstalledPackage> installed{};
    // What can be imported of an installed package.
    std::set<std::string> imports{};
    PackageTable table{};
  };

  struct Loaded {
    Value result{};
    // Null if the import is refused.
    std::shared_ptr<const PackageCode> code{};
  };

  static Package Open(const std::string& name, const std::filesystem::path& from, Origin origin);
  static bool Has(const Package& package, const std::string& import);
  std::optional<Value> Find(const std::string& import);
  Loaded Load(Package& package, const std::string& import);
  void KeepSubpath(const std::string& import, const Loaded& loaded);

  PoolOptions pool_;
  std::set<std::string, std::less<>> offered_;
  PackageCodes codes_;

  // Held while an import is gathered and compiled.
  std::mutex loading_;
  std::map<std::string, Package, std::less<>> packages_;

  std::mutex mutex_;
  std::map<std::string, Loaded> loaded_;
  // The imports in `loaded_` that the application did not name, oldest first, with their sizes.
  std::deque<std::pair<std::string, size_t>> subpaths_;
  size_t subpath_bytes_ = 0;
};

}  // namespace runsdk::internal
