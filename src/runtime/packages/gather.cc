#include "runtime/packages/gather.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>
#include <vector>

#include "base/os/descriptor.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "hostfns/node_modules.h"
#include "runsdk/plain_json.h"
#include "runtime/packages/esbuild.h"

namespace runsdk::internal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStandardInput = "<stdin>";
// What esbuild puts before a module that a package's `browser` field has switched off.
constexpr std::string_view kDisabled = "(disabled):";
constexpr char kEmptyFile[] = "(empty)";

class ScratchFolder {
 public:
  ScratchFolder() : path_(fs::temp_directory_path() / "runsdk-packages-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr)
      throw Error(code::kInvalidOption, "cannot make the folder " + path_ + ": " + ErrnoText());
  }
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

// One file in esbuild's list of what it has read.
struct InputFile {
  bool is_module = false;
  // From each specifier to the path of its file.
  std::map<std::string, std::string> imports{};
  // Such as "./locale/**/*.js", for `require('./locale/' + name + '.js')`.
  std::vector<std::string> patterns{};
};

// By their paths, as esbuild gives them.
using InputFiles = std::map<std::string, InputFile>;

// esbuild reads the files that match a pattern, but does not say who imports them.
void LinkPatterns(InputFiles& inputs) {
  for (auto& [importer, file] : inputs) {
    for (const std::string& pattern : file.patterns) {
      const std::string start = pattern.substr(0, pattern.find('*'));
      const std::string end = pattern.substr(pattern.rfind('*') + 1);
      const std::string folder = (fs::path(importer).parent_path() / start).lexically_normal();
      for (auto match = inputs.lower_bound(folder);
           match != inputs.end() && match->first.starts_with(folder); ++match) {
        if (!match->first.ends_with(end)) continue;
        const fs::path specifier = start + match->first.substr(folder.size());
        file.imports[specifier] = match->first;
        file.imports.try_emplace(fs::path(specifier).replace_extension(), match->first);
      }
    }
  }
}

// Both passes must see the same dead code, or a file would import what the first did not follow.
std::vector<std::string> EsbuildArguments(std::initializer_list<std::string> own) {
  std::vector<std::string> arguments = {"--platform=browser", "--tsconfig-raw={}",
                                        R"(--define:process.env.NODE_ENV="production")",
                                        "--define:process.env={}"};
  arguments.insert(arguments.end(), own);
  return arguments;
}

// Gathers one list of imports, all or nothing. Throws EsbuildError.
class Gathering {
 public:
  Gathering(const InstalledPackage& package, const fs::path& esbuild)
      : project_(fs::canonical(package.project)), esbuild_(esbuild) {
    labels_[package.folder] = LabelOf(package);
  }

  void AddTo(PackageTable& table, std::span<const std::string> imports) {
    InputFiles inputs = Follow(imports);
    const InputFile entries = inputs.extract(std::string(kStandardInput)).mapped();
    FindOwners(inputs);
    std::map<std::string, PackageFile> files = Shrink(inputs, table);
    for (const std::string& import : imports) {
      const auto entry = entries.imports.find(import);
      if (entry == entries.imports.end()) throw EsbuildError{.message = "it is a built-in module"};
      table.entries[import] = NameOf(entry->second);
    }
    table.files.merge(files);
  }

 private:
  static std::string LabelOf(const InstalledPackage& package) {
    return package.name + "@" + TextIn(package.manifest, "version");
  }

  fs::path PathOf(const std::string& input) const { return (project_ / input).lexically_normal(); }

  // The bundle is thrown away, since one bundle for each import would give each its own copy of the
  // package's state. Only esbuild's account of what it has read is kept.
  InputFiles Follow(std::span<const std::string> imports) const {
    std::vector<std::string> arguments = EsbuildArguments(
        {"--bundle", "--format=esm", "--main-fields=browser,main,module", "--conditions=worker",
         "--outfile=" + (scratch_ / "all.js"), "--metafile=" + (scratch_ / "all.json")});
    for (const std::string_view name : kNodeModules) {
      arguments.push_back("--external:" + std::string(name));
      arguments.push_back("--external:node:" + std::string(name));
    }
    const auto statement = [](const std::string& name) { return "import " + PlainJson(name); };
    RunEsbuild(esbuild_, project_, std::move(arguments), Join(imports, ";", statement));

    InputFiles inputs;
    const Value account = ParsePlainJson(ReadPackageFile(scratch_ / "all.json"));
    account["inputs"].ForEachMember([&](std::string_view path, const Value& input) {
      if (path.starts_with("<") && path != kStandardInput) return;
      InputFile& file = inputs[std::string(path)];
      file.is_module = TextIn(input, "format") == "esm" && !path.ends_with(".json");
      for (const Value& import : ListIn(input, "imports")) {
        const std::string specifier = TextIn(import, "original");
        if (MemberOf(import, "external") != true && !specifier.empty())
          file.imports[specifier] = TextIn(import, "path");
        else if (TextIn(import, "path").find('*') != std::string::npos)
          file.patterns.push_back(TextIn(import, "path"));
      }
    });
    LinkPatterns(inputs);
    return inputs;
  }

  // A package that is linked into node_modules, as in a workspace, is known only by its import.
  void FindOwners(const InputFiles& inputs) {
    for (const auto& [path, file] : inputs) {
      for (const auto& [specifier, target] : file.imports) {
        const std::string_view name = PackageNameIn(specifier);
        if (name.empty() || OwnerOf(PathOf(target)) != nullptr) continue;
        if (const auto found = FindInstalled(name, PathOf(path).parent_path()))
          labels_[found->folder] = LabelOf(*found);
      }
    }
  }

  // Gives the folder and the label of the package that has this file, or null.
  const std::pair<const fs::path, std::string>* OwnerOf(const fs::path& file) {
    for (fs::path folder = file; folder != folder.root_path(); folder = folder.parent_path()) {
      if (const auto found = labels_.find(folder); found != labels_.end()) return &*found;
      if (folder.parent_path().filename() != "node_modules") continue;
      const fs::path inside = file.lexically_relative(folder.parent_path());
      const auto found = FindInstalled(PackageNameIn(inside.native()), folder.parent_path());
      if (!found || std::ranges::mismatch(found->folder, file).in1 != found->folder.end()) break;
      return &*labels_.emplace(found->folder, LabelOf(*found)).first;
    }
    return nullptr;
  }

  // By a relative path or a link, a package could name any file of the application.
  std::string NameOf(const std::string& input) {
    if (input.starts_with(kDisabled)) return kEmptyFile;
    const fs::path path = PathOf(input);
    const auto* owner = OwnerOf(path);
    if (owner == nullptr)
      throw EsbuildError{.message = "it imports a file that belongs to no package"};
    return owner->second + "/" + path.lexically_relative(owner->first).string();
  }

  // Gives the files that the table lacks, without comments and types. They are minified no further,
  // since code can read the names of its functions and classes.
  std::map<std::string, PackageFile> Shrink(const InputFiles& inputs, const PackageTable& table) {
    std::map<std::string, PackageFile> files;
    std::vector<PackageFile*> numbered;
    std::vector<std::string> arguments = EsbuildArguments(
        {"--minify-whitespace", "--legal-comments=none", "--outdir=" + (scratch_ / "files")});
    for (const auto& [path, input] : inputs) {
      const std::string name = NameOf(path);
      if (table.files.contains(name) || files.contains(name)) continue;
      PackageFile& file = files[name];
      if (name == kEmptyFile) continue;
      if (path.ends_with(".css")) throw EsbuildError{.message = "it imports CSS", .file = path};
      file.is_module = input.is_module;
      for (const auto& [specifier, target] : input.imports)
        file.imports[specifier] = NameOf(target);
      arguments.push_back(std::to_string(numbered.size()) + "=" + PathOf(path).string());
      numbered.push_back(&file);
    }
    if (!numbered.empty()) RunEsbuild(esbuild_, project_, std::move(arguments));
    for (size_t i = 0; i < numbered.size(); ++i)
      numbered[i]->text = ReadPackageFile(scratch_ / ("files/" + std::to_string(i) + ".js"));
    return files;
  }

  fs::path project_;
  const fs::path& esbuild_;
  ScratchFolder scratch_;
  // A label such as "lodash@4.17.21" for the folder of each package.
  std::map<fs::path, std::string> labels_;
};

std::string ReasonOf(const EsbuildError& error) {
  static constexpr std::string_view kUnresolved = "Could not resolve ";
  static constexpr std::string_view kFolder = "node_modules/";
  const size_t inside = error.file.rfind(kFolder);
  const std::string file = inside == std::string::npos ? fs::path(error.file).filename().string()
                                                       : error.file.substr(inside + kFolder.size());
  if (file == kStandardInput) return "the package has no such module for the sandbox";
  if (error.message.starts_with(kUnresolved)) {
    const std::string quoted = error.message.substr(kUnresolved.size());
    const auto is_named = [&](std::string_view name) { return quoted == PlainJson(name); };
    const bool is_of_node =
        quoted.starts_with("\"node:") || std::ranges::any_of(kAbsentNodeModules, is_named);
    return file + " needs " + quoted +
           (is_of_node ? ", a module of Node that the sandbox lacks" : ", which is not installed");
  }
  if (error.message.starts_with("No loader"))
    return file + " needs a file that is not JavaScript, such as native code or WebAssembly";
  return file.empty() ? error.message : error.message + ", in " + file;
}

}  // namespace

// One bad import stops esbuild, so the list is halved until each of those is alone.
void Gather(const InstalledPackage& package, const fs::path& esbuild,
            std::span<const std::string> imports, PackageTable& table) {
  if (imports.empty()) return;
  try {
    Gathering(package, esbuild).AddTo(table, imports);
  } catch (const EsbuildError& error) {
    if (imports.size() == 1) return void(table.refused[imports[0]] = ReasonOf(error));
    Gather(package, esbuild, imports.first(imports.size() / 2), table);
    Gather(package, esbuild, imports.subspan(imports.size() / 2), table);
  }
}

}  // namespace runsdk::internal
