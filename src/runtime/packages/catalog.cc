#include "runtime/packages/catalog.h"

#include <utility>
#include <vector>

#include "runtime/packages/trial.h"

namespace runsdk::internal {
namespace {

// Scripts choose which subpaths are loaded, and no run pays for compiling them here. Past these
// bounds, each run compiles a further subpath for itself.
constexpr int kMaxSubpathTrials = 128;
constexpr size_t kMaxKeptBytes = size_t{64} << 20;

}  // namespace

PackageCatalog::PackageCatalog(const RuntimeOptions& options, Origin origin)
    : pool_(options.pool), offered_(options.packages.begin(), options.packages.end()) {
  try {
    const auto from =
        std::filesystem::canonical(options.packages_from.empty() ? "." : options.packages_from);
    for (const std::string& import : offered_) {
      const std::string name(PackageNameIn(import));
      if (name.empty()) throw PackageRefusal(import, "write its name as in lodash or lodash/fp");
      if (options.modules.contains(import))
        throw PackageRefusal(import, "`modules` has that name too");
      OfferedPackage& package = packages_.try_emplace(name, name, from, origin).first->second;
      if (package.imports().contains(import)) {
        if (const auto reason = Compile(import, package.FilesOf(import)))
          throw PackageRefusal(import, *reason);
      } else if (import != name || package.imports().empty()) {
        throw PackageRefusal(import, name + " has no such module");
      }
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(code::kInvalidOption, "cannot look for packages in " + error.path1().string() +
                                          ": " + error.code().message());
  }
}

std::optional<std::string> PackageCatalog::Compile(const std::string& import,
                                                   const NeededFiles& needed) {
  const Value result = ResultOfImport(needed, true);
  const auto tried = TryPackage(pool_, import, result);
  const auto* codes = std::get_if<std::vector<Bytes>>(&tried);
  std::string frames = codes != nullptr ? FramesOf(needed, *codes) : "";
  const std::scoped_lock lock(mutex_);
  tried_[import] = result;
  kept_bytes_ += result.text().size() + frames.size();
  if (codes == nullptr) return std::get<std::string>(tried);
  codes_.Add({.source = result,
              .frames = std::move(frames),
              .without_texts = ResultOfImport(needed, false)});
  return std::nullopt;
}

bool PackageCatalog::MayCompileSubpath() {
  const std::scoped_lock lock(mutex_);
  if (subpath_trials_ == kMaxSubpathTrials || kept_bytes_ > kMaxKeptBytes) return false;
  ++subpath_trials_;
  return true;
}

std::optional<Value> PackageCatalog::Import(const std::string& import) {
  if (const std::scoped_lock lock(mutex_); tried_.contains(import)) return tried_[import];
  const std::string_view name = PackageNameIn(import);
  if (!offered_.contains(name)) return std::nullopt;
  OfferedPackage& package = packages_.find(name)->second;
  if (!package.imports().contains(import)) return std::nullopt;
  try {
    const NeededFiles needed = package.FilesOf(import);
    // A subpath that fails by itself, such as a plugin, may still load after its package has.
    if (MayCompileSubpath()) Compile(import, needed);
    return ResultOfImport(needed, true);
  } catch (const PackageRefusal& refusal) {
    return Value::Object({{"refused", refusal.what()}});
  }
}

}  // namespace runsdk::internal
