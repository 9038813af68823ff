#pragma once

// What the host gives a task that imports from an npm package.

#include <string>
#include <vector>

#include "runtime/packages/table.h"

namespace runsdk::internal {

// It refers into a PackageTable.
struct NeededFile {
  const std::string& name;
  const PackageFile& file;
  // A digest of the name and the text.
  std::string key;
};

// The file that was imported comes first.
using NeededFiles = std::vector<NeededFile>;

NeededFiles FilesNeededBy(const PackageTable& table, const std::string& entry);

// docs/formats.md describes the result.
Value ResultOfImport(const NeededFiles& needed, bool with_texts);

// See PackageCode::frames. `codes` has the compiled form of each file.
std::string FramesOf(const NeededFiles& needed, const std::vector<Bytes>& codes);

}  // namespace runsdk::internal
