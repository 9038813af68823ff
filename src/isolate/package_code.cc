#include "isolate/package_code.h"

#include <string_view>
#include <utility>

namespace runsdk::internal {
namespace {

constexpr std::string_view kPackageOpening = R"({"package":")";

std::string_view StartOfPackage(const Value& source) {
  return source.text().substr(0, kPackageOpening.size() + 64);
}

}  // namespace

void PackageCodes::Add(PackageCode code) {
  const std::string start(StartOfPackage(code.source));
  const std::scoped_lock lock(mutex_);
  by_start_.emplace(start, std::move(code));
}

const PackageCode* PackageCodes::Find(const Value& value) const {
  if (!value.text().starts_with(kPackageOpening)) return nullptr;
  const std::scoped_lock lock(mutex_);
  const auto found = by_start_.find(StartOfPackage(value));
  return found != by_start_.end() && found->second.source == value ? &found->second : nullptr;
}

}  // namespace runsdk::internal
