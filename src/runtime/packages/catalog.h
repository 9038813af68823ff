#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "isolate/package_code.h"
#include "runsdk/options.h"
#include "runtime/packages/offered_package.h"

namespace runsdk::internal {

// The npm packages that a runtime offers. The imports that the application has named are compiled
// at once, and any other subpath when a script first imports it. Any thread may use it.
class PackageCatalog {
 public:
  using Origin = OfferedPackage::Origin;

  // Throws INVALID_OPTION with the reason if a package cannot be offered.
  explicit PackageCatalog(const RuntimeOptions& options,
                          Origin origin = Origin::kPreparedOrInstalled);

  // Gives the result of the import, or nothing if no package has that name. The first call for a
  // subpath blocks.
  std::optional<Value> Import(const std::string& import);

  std::map<std::string, OfferedPackage, std::less<>>& packages() { return packages_; }
  const PackageCodes& codes() const { return codes_; }

 private:
  // Gives the reason if the import fails as it loads.
  std::optional<std::string> Compile(const std::string& import, const NeededFiles& needed);
  // Whether scripts have yet to use up what may be compiled for them.
  bool MayCompileSubpath();

  PoolOptions pool_;
  std::set<std::string, std::less<>> offered_;
  std::map<std::string, OfferedPackage, std::less<>> packages_;
  PackageCodes codes_;

  std::mutex mutex_;
  // The result of each import that Compile has tried.
  std::map<std::string, Value> tried_;
  int subpath_trials_ = 0;
  size_t kept_bytes_ = 0;
};

}  // namespace runsdk::internal
