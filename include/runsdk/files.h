#pragma once

#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/function.h"
#include "runsdk/rule.h"

namespace runsdk {

struct FilesOptions {
  // The folder for files.list, files.read and files.readBytes. By default, `write`.
  std::string read{};
  // The folder for files.write and files.remove. Without one, those two do not exist.
  std::string write{};
  // Judges writing and removing.
  Rule approval = kAlways;
  // Files that no script may list, read or change even if they lie inside, such as a store's key.
  std::vector<std::string> hidden{};
};

// Host functions for the files in a folder. The kernel keeps every path inside it, whatever `..`
// or a link says. Throws INVALID_OPTION if a folder cannot be opened.
RUNSDK_EXPORT FunctionSet Files(const FilesOptions& options);

}  // namespace runsdk
