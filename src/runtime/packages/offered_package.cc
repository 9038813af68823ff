#include "runtime/packages/offered_package.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text/utf8.h"
#include "hostfns/node_modules.h"
#include "runsdk/plain_json.h"
#include "runtime/packages/esbuild.h"
#include "runtime/packages/gather.h"
#include "runtime/packages/prepared.h"

namespace runsdk::internal {
namespace {

// Scripts choose the subpaths, and a package can have thousands. After this many, one run of
// esbuild takes all the rest, which bounds the work that scripts can cause.
constexpr size_t kMaxGatheredSingly = 16;

}  // namespace

PackageRefusal::PackageRefusal(const std::string& import, const std::string& reason)
    : Error(code::kInvalidOption,
            "the package \"" + Excerpt(import, 200) + "\" cannot be offered: " + reason) {}

OfferedPackage::OfferedPackage(const std::string& name, const std::filesystem::path& from,
                               Origin origin) {
  std::optional<InstalledPackage> installed = FindInstalled(name, from);
  const std::string version = installed ? TextIn(installed->manifest, "version") : "";
  // A linked package changes without a new version, so nothing could tell that its copy is stale.
  const bool needs_installed =
      origin == Origin::kOnlyInstalled || (installed && IsLinked(*installed));
  if (auto table = needs_installed ? std::nullopt : ReadPrepared(name, from)) {
    if (installed && version != table->version) {
      throw PackageRefusal(name, PreparedPathOf(name).string() + " has version " + table->version +
                                     ", but " + version + " is installed; run `runsdk packages " +
                                     name + "`");
    }
    table_ = std::move(*table);
    for (const auto& [import, file] : table_.entries) imports_.insert(import);
    for (const auto& [import, reason] : table_.refused) imports_.insert(import);
    return;
  }
  if (!installed) {
    if (std::ranges::count(kNodeModules, name) > 0)
      throw PackageRefusal(name, "it is built in, so scripts have it anyway");
    if (std::ranges::count(kAbsentNodeModules, name) > 0)
      throw PackageRefusal(name, "it is a module of Node that the sandbox lacks");
    throw PackageRefusal(name, "it is not installed in " + from.string() +
                                   " or a folder above; run `npm install " + name + "`");
  }
  esbuild_ = FindEsbuild(installed->project);
  imports_ = ImportsOf(*installed);
  table_.version = version;
  installed_ = std::move(installed);
}

bool OfferedPackage::IsGathered(const std::string& import) const {
  return table_.entries.contains(import) || table_.refused.contains(import);
}

NeededFiles OfferedPackage::FilesOf(const std::string& import) {
  const std::scoped_lock lock(mutex_);
  if (installed_ && !IsGathered(import)) {
    // Files of two versions must not be mixed.
    const auto now = FindInstalled(installed_->name, installed_->project);
    if (!now || now->folder != installed_->folder || now->manifest != installed_->manifest)
      throw PackageRefusal(import, "it has changed since the application started");
    if (table_.entries.size() + table_.refused.size() < kMaxGatheredSingly) {
      Gather(*installed_, esbuild_, {&import, 1}, table_);
    } else {
      GatherTheRest();
    }
  }
  if (const auto found = table_.refused.find(import); found != table_.refused.end())
    throw PackageRefusal(import, found->second + OnSubpathsOf(import));
  return FilesNeededBy(table_, table_.entries.at(import));
}

std::string OfferedPackage::OnSubpathsOf(const std::string& import) const {
  const bool has_own_list =
      installed_ && MemberOf(installed_->manifest, "exports").kind() == Value::Kind::kObject;
  std::string names;
  for (const std::string& other : imports_) {
    if (has_own_list && other.starts_with(import + "/") && !other.ends_with(".json"))
      names += (names.empty() ? ". One of its subpaths may work: " : ", ") + other;
  }
  return Excerpt(names, 300);
}

void OfferedPackage::GatherTheRest() {
  std::vector<std::string> rest;
  for (const std::string& import : imports_) {
    if (!IsGathered(import)) rest.push_back(import);
  }
  if (installed_) Gather(*installed_, esbuild_, rest, table_);
}

PackageTable OfferedPackage::GatherAll() {
  const std::scoped_lock lock(mutex_);
  GatherTheRest();
  return table_;
}

}  // namespace runsdk::internal
