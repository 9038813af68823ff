#include "isolate/package_code.h"

#include <string_view>

namespace runsdk::internal {
namespace {

constexpr std::string_view kPackageOpening = R"({"package":")";

std::string_view StartOfPackage(const Value& source) {
  return source.text().substr(0, kPackageOpening.size() + 64);
}

}  // namespace

void PackageCodes::Add(const Value& source, const std::shared_ptr<const PackageCode>& code) {
  const std::scoped_lock lock(mutex_);
  by_start_[std::string(StartOfPackage(source))] = code;
}

std::shared_ptr<const PackageCode> PackageCodes::Find(const Value& source) const {
  if (!source.text().starts_with(kPackageOpening)) return nullptr;
  const std::scoped_lock lock(mutex_);
  const auto found = by_start_.find(StartOfPackage(source));
  return found == by_start_.end() ? nullptr : found->second.lock();
}

}  // namespace runsdk::internal
