#pragma once

// The code of an npm package, as esbuild has gathered it. `runsdk packages` stores it in this form.

#include <map>
#include <string>

#include "runsdk/convert.h"
#include "runsdk/reflect.h"

namespace runsdk::internal {

struct PackageFile {
  // An ES module. Any other file is a CommonJS module.
  bool is_module = false;
  // The name of the file that each specifier means. Built-in modules are not listed.
  std::map<std::string, std::string> imports{};
  std::string text{};
};
RUNSDK_STRUCT(PackageFile, is_module, imports, text)

struct PackageTable {
  int format = 1;
  std::string version{};
  // The name of the file that each import means, as in "dayjs/locale/de".
  std::map<std::string, std::string> entries{};
  // For each import that cannot work in the sandbox, the reason.
  std::map<std::string, std::string> refused{};
  // By names such as "dayjs@1.11.0/locale/de.js". The files of dependencies are among them.
  std::map<std::string, PackageFile> files{};
};
RUNSDK_STRUCT(PackageTable, format, version, entries, refused, files)

}  // namespace runsdk::internal
