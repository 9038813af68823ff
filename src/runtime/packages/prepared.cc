#include "runtime/packages/prepared.h"

#include <fstream>
#include <map>

#include "isolate/sandbox_program.h"
#include "runsdk/packages.h"
#include "runsdk/text.h"
#include "runtime/packages/catalog.h"
#include "runtime/packages/installed.h"

namespace runsdk {
namespace internal {

std::filesystem::path PreparedPathOf(std::string_view name) {
  return "runsdk_packages/" + std::string(name) + ".json";
}

std::optional<PackageTable> ReadPrepared(std::string_view name, const std::filesystem::path& from) {
  const auto project = FolderThatHas(from, PreparedPathOf(name));
  if (!project) return std::nullopt;
  const std::filesystem::path path = *project / PreparedPathOf(name);
  const std::string bytes = ReadPackageFile(path);
  try {
    const Value whole = Value::Parse(DecodeText(bytes).value_or(""));
    if (whole["format"] != PackageTable().format) throw ValueMismatch("its format is unknown");
    auto table = whole.As<PackageTable>();
    const auto check = [&](const std::map<std::string, std::string>& links) {
      for (const auto& [specifier, file] : links)
        if (!table.files.contains(file)) throw ValueMismatch("it lacks the file " + file);
    };
    check(table.entries);
    for (const auto& [file_name, file] : table.files) check(file.imports);
    return table;
  } catch (const Error& error) {
    throw Error(code::kInvalidOption, path.string() + " cannot be used (" + error.what() +
                                          "); run `runsdk packages " + std::string(name) + "`");
  }
}

}  // namespace internal

std::vector<PreparedPackage> PreparePackages(const std::vector<std::string>& names,
                                             const std::string& project) {
  namespace fs = std::filesystem;
  internal::PackageCatalog catalog({.packages = names,
                                    .packages_from = project,
                                    .pool = {.worker_path = internal::FindSandboxProgram({})}},
                                   internal::PackageCatalog::Origin::kOnlyInstalled);
  std::vector<PreparedPackage> prepared;
  for (auto& [name, package] : catalog.packages()) {
    const internal::PackageTable table = package.GatherAll();
    const fs::path path = (fs::path(project) / internal::PreparedPathOf(name)).lexically_normal();
    // A runtime that starts meanwhile must not read half a file.
    const fs::path draft = path.string() + ".part";
    std::error_code problem;
    fs::create_directories(path.parent_path(), problem);
    const bool is_written =
        static_cast<bool>((std::ofstream(draft) << Value(table).text() << '\n').flush());
    if (is_written) fs::rename(draft, path, problem);
    if (!is_written || problem) throw Error(code::kInvalidOption, "cannot write " + path.string());
    prepared.push_back({.name = name, .version = table.version, .path = path});
  }
  return prepared;
}

}  // namespace runsdk
