#include "runtime/packages/installed.h"

#include <fcntl.h>

#include <algorithm>
#include <vector>

#include "base/os/descriptor.h"
#include "base/text/identifier.h"
#include "base/text/strings.h"
#include "runsdk/plain_json.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxPackageFileBytes = size_t{256} << 20;

bool IsScriptFile(const fs::path& path) {
  return path.extension() == ".js" || path.extension() == ".cjs" || path.extension() == ".mjs";
}

// The paths are relative to the folder.
std::vector<fs::path> OwnFilesIn(const fs::path& folder) {
  std::vector<fs::path> files;
  for (auto walk = fs::recursive_directory_iterator(folder); walk != fs::end(walk); ++walk) {
    const std::string name = walk->path().filename();
    if (name.starts_with('.') || name == "node_modules") {
      walk.disable_recursion_pending();
    } else if (walk->is_regular_file()) {
      files.push_back(walk->path().lexically_relative(folder));
    }
  }
  return files;
}

// Adds the paths that one member of `exports` leads to, under any condition.
void AddExportTargets(const Value& exported, std::vector<std::string>& targets) {
  if (exported.kind() == Value::Kind::kString) targets.push_back(exported.As<std::string>());
  if (exported.kind() == Value::Kind::kArray)
    exported.ForEachElement([&](const Value& one) { AddExportTargets(one, targets); });
  if (exported.kind() == Value::Kind::kObject)
    exported.ForEachMember([&](auto, const Value& one) { AddExportTargets(one, targets); });
}

// Gives what the `*` of the pattern stands for in the text, or an empty text if it does not match.
std::string_view StarIn(std::string_view pattern, std::string_view text) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos || text.size() < pattern.size() ||
      !text.starts_with(pattern.substr(0, star)) || !text.ends_with(pattern.substr(star + 1))) {
    return {};
  }
  return text.substr(star, text.size() - pattern.size() + 1);
}

std::set<std::string> ExportedBy(const InstalledPackage& package, const Value& exports) {
  std::set<std::string> imports;
  std::optional<std::vector<fs::path>> files;
  exports.ForEachMember([&](std::string_view key, const Value& exported) {
    // Such a key is a condition, and the package has no subpaths.
    if (!key.starts_with('.')) return void(imports.insert(package.name));
    const std::string name = package.name + std::string(key.substr(1));
    std::vector<std::string> targets;
    AddExportTargets(exported, targets);
    const size_t star = name.find('*');
    if (star == std::string::npos) {
      if (!targets.empty()) imports.insert(name);
      return;
    }
    if (!files) files = OwnFilesIn(package.folder);
    for (const fs::path& file : *files) {
      if (!IsScriptFile(file) && file.extension() != ".json") continue;
      const std::string path = "./" + file.string();
      for (const std::string& target : targets) {
        if (const std::string_view part = StarIn(target, path); !part.empty())
          imports.insert(std::string(name).replace(star, 1, part));
      }
    }
  });
  return imports;
}

}  // namespace

std::string_view PackageNameIn(std::string_view specifier) {
  const size_t scope_end = specifier.starts_with('@') ? specifier.find('/') : 0;
  if (scope_end == std::string_view::npos) return {};
  const std::string_view name = specifier.substr(0, specifier.find('/', scope_end + 1));
  const auto is_step = [](std::string_view step) {
    return !step.empty() && step[0] != '.' && std::ranges::all_of(step, [](char c) {
      return IsIdentifierPart(c) || c == '-' || c == '.' || c == '~';
    });
  };
  return std::ranges::all_of(Split(name.substr(scope_end > 0 ? 1 : 0), '/'), is_step) ? name : "";
}

std::optional<fs::path> FolderThatHas(fs::path from, const fs::path& file) {
  for (std::error_code ignored;; from = from.parent_path()) {
    if (fs::is_regular_file(from / file, ignored)) return from;
    if (from == from.parent_path()) return std::nullopt;
  }
}

std::string ReadPackageFile(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  if (!file || !ReadAll(file.get(), kMaxPackageFileBytes, bytes))
    throw Error(code::kInvalidOption, "cannot read " + path.string() + ": " + ErrnoText());
  if (bytes.size() > kMaxPackageFileBytes)
    throw Error(code::kInvalidOption, path.string() + " is larger than 256 MiB");
  return bytes;
}

Value ReadManifest(const fs::path& folder) {
  const fs::path path = folder / "package.json";
  const std::string bytes = ReadPackageFile(path);
  try {
    return ParsePlainJson(DecodeText(bytes).value_or(bytes));
  } catch (const Error& error) {
    throw Error(code::kInvalidOption, path.string() + ": " + error.what());
  }
}

std::optional<InstalledPackage> FindInstalled(std::string_view name, const fs::path& from) {
  const fs::path inside = fs::path("node_modules") / name;
  const auto project = FolderThatHas(from, inside / "package.json");
  if (!project) return std::nullopt;
  const fs::path folder = fs::canonical(*project / inside);
  return InstalledPackage{.name = std::string(name),
                          .project = *project,
                          .folder = folder,
                          .manifest = ReadManifest(folder)};
}

bool IsLinked(const InstalledPackage& package) {
  return std::ranges::count(package.folder, "node_modules") == 0;
}

std::set<std::string> ImportsOf(const InstalledPackage& package) {
  const Value exports = MemberOf(package.manifest, "exports");
  if (exports.kind() == Value::Kind::kObject) return ExportedBy(package, exports);
  std::set<std::string> imports{package.name};
  if (exports.kind() > Value::Kind::kNull) return imports;
  // A folder that is only linked into node_modules may hold data that was never meant for scripts.
  const bool is_published = !IsLinked(package);
  for (const fs::path& file : OwnFilesIn(package.folder)) {
    if (!IsScriptFile(file) && (file.extension() != ".json" || !is_published)) continue;
    const fs::path path = package.name / file;
    imports.insert(path);
    imports.insert(fs::path(path).replace_extension());
    if (file.filename() == "index.js" || file.filename() == "package.json")
      imports.insert(path.parent_path());
  }
  return imports;
}

}  // namespace runsdk::internal
