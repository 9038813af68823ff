#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "runsdk/value.h"

namespace runsdk::internal {

// The compiled form of one import of an npm package.
struct PackageCode {
  // A frame of the type kPackageFile for each file.
  std::string frames{};
  // What a task that has those frames gets as the result of the import.
  Value without_texts{};
};

// Finds the compiled form that belongs to the result of an import. The journal has only the result,
// so a run whose package has since changed finds none, and its task compiles the texts itself. Any
// thread may use it.
class PackageCodes {
 public:
  // `source` is an object that starts with the member "package", the SHA-256 of the rest. The code
  // can be found as long as the caller keeps it.
  void Add(const Value& source, const std::shared_ptr<const PackageCode>& code);
  std::shared_ptr<const PackageCode> Find(const Value& source) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const PackageCode>, std::less<>> by_start_;
};

}  // namespace runsdk::internal
