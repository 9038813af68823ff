#pragma once

#include <map>
#include <mutex>
#include <string>

#include "runsdk/value.h"

namespace runsdk::internal {

// The compiled form of one import of an npm package.
struct PackageCode {
  // The result of the import. It is an object that starts with the member "package", a SHA-256.
  Value source{};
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
  void Add(PackageCode code);
  // Gives null unless the value is exactly the `source` of a code. The code lasts as long as this
  // object.
  const PackageCode* Find(const Value& value) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, PackageCode, std::less<>> by_start_;
};

}  // namespace runsdk::internal
