#include "runtime/packages/catalog.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"
#include "isolate/protocol.h"
#include "runsdk/plain_json.h"
#include "runtime/packages/gather.h"
#include "runtime/packages/prepared.h"
#include "runtime/packages/trial.h"

namespace runsdk::internal {
namespace {

// Scripts choose which subpaths are loaded, and a package can have thousands.
constexpr size_t kMaxSubpathBytes = size_t{64} << 20;

struct NeededFile {
  const std::string& name;
  const PackageFile& file;
  std::string key;
};

std::vector<NeededFile> FilesNeededBy(const PackageTable& table, const std::string& entry) {
  std::vector<NeededFile> needed;
  std::set<std::string_view> seen;
  const auto add = [&](const std::string& name) {
    if (!seen.insert(name).second) return;
    const PackageFile& file = table.files.at(name);
    const std::string digest = Digest({name, file.is_module ? "module" : "", file.text});
    needed.push_back({name, file, ToHex(digest).substr(0, kPackageFileKeyBytes)});
  };
  add(entry);
  for (size_t next = 0; next < needed.size();) {
    for (const auto& [specifier, name] : needed[next++].file.imports) add(name);
  }
  return needed;
}

// The first file is the entry.
Value ResultOfImport(const std::vector<NeededFile>& needed, bool with_texts) {
  ValueWriter out;
  out.BeginArray();
  for (const auto& [name, file, key] : needed) {
    out.BeginObject().Member("name", name).Member("key", key);
    out.Member("is_module", file.is_module).Member("imports", file.imports);
    if (with_texts) out.Member("text", file.text);
    out.EndObject();
  }
  const Value files = out.EndArray().Finish();
  return Value::Object(
      {{"package", ToHex(Sha256(files.text()))}, {"entry", needed[0].name}, {"files", files}});
}

std::string FramesOf(const std::vector<NeededFile>& needed, const std::vector<Bytes>& codes) {
  std::string frames;
  for (size_t i = 0; i < needed.size(); ++i) {
    const std::string& text = needed[i].file.text;
    const std::string_view code = i < codes.size() ? AsChars(codes[i]) : "";
    const bool is_ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
    AppendFrame(frames,
                {.type = Frame::Type::kPackageFile,
                 .index = is_ascii ? 1U : 0U,
                 .number = std::ssize(code)},
                needed[i].key + std::string(code) + text);
  }
  return frames;
}

std::string RefusalOfPackage(const std::string& import, const std::string& reason) {
  return "the package \"" + Excerpt(import, 200) + "\" cannot be offered: " + reason;
}

[[noreturn]] void RefusePackage(const std::string& import, const std::string& reason) {
  throw Error(code::kInvalidOption, RefusalOfPackage(import, reason));
}

}  // namespace

PackageCatalog::PackageCatalog(const RuntimeOptions& options, Origin origin)
    : pool_(options.pool), offered_(options.packages.begin(), options.packages.end()) {
  try {
    const auto from =
        std::filesystem::canonical(options.packages_from.empty() ? "." : options.packages_from);
    for (const std::string& import : offered_) {
      const std::string name(PackageNameIn(import));
      if (name.empty()) RefusePackage(import, "write its name as in lodash or lodash/fp");
      if (options.modules.contains(import)) RefusePackage(import, "`modules` has that name too");
      if (!packages_.contains(name)) packages_[name] = Open(name, from, origin);
      Package& package = packages_[name];
      if (!Has(package, import)) {
        // Some packages have only subpaths.
        if (import == name && (!package.imports.empty() || !package.table.entries.empty()))
          continue;
        RefusePackage(import, name + " has no such module");
      }
      const Loaded& loaded = loaded_[import] = Load(package, import);
      if (!loaded.code) throw Error(code::kInvalidOption, TextIn(loaded.result, "refused"));
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(code::kInvalidOption, "cannot look for packages in " + error.path1().string() +
                                          ": " + error.code().message());
  }
}

PackageCatalog::Package PackageCatalog::Open(const std::string& name,
                                             const std::filesystem::path& from, Origin origin) {
  std::optional<InstalledPackage> installed = FindInstalled(name, from);
  const std::string version = installed ? TextIn(installed->manifest, "version") : "";
  if (auto table = origin == Origin::kOnlyInstalled ? std::nullopt : ReadPrepared(name, from)) {
    if (installed && version != table->version) {
      RefusePackage(name, PreparedPathOf(name).string() + " has version " + table->version +
                              ", but " + version + " is installed; run `runsdk packages " + name +
                              "`");
    }
    return {.table = std::move(*table)};
  }
  if (!installed) {
    RefusePackage(name, "it is not installed in " + from.string() +
                            " or a folder above; run `npm install " + name + "`");
  }
  std::set<std::string> imports = ImportsOf(*installed);
  return {.installed = std::move(installed),
          .imports = std::move(imports),
          .table = {.version = version}};
}

bool PackageCatalog::Has(const Package& package, const std::string& import) {
  return package.imports.contains(import) || package.table.entries.contains(import) ||
         package.table.refused.contains(import);
}

PackageCatalog::Loaded PackageCatalog::Load(Package& package, const std::string& import) {
  PackageTable& table = package.table;
  if (package.installed && !table.entries.contains(import) && !table.refused.contains(import))
    Gather(*package.installed, {&import, 1}, table);
  const auto refusal = [&](const std::string& reason) {
    return Loaded{.result = Value::Object({{"refused", RefusalOfPackage(import, reason)}})};
  };
  if (table.refused.contains(import)) return refusal(table.refused[import]);

  const std::vector<NeededFile> needed = FilesNeededBy(table, table.entries.at(import));
  const Value result = ResultOfImport(needed, true);
  const auto tried = TryPackage(pool_, import, result);
  if (const auto* reason = std::get_if<std::string>(&tried)) return refusal(*reason);
  // Two imports can mean the same file, and then share the code.
  std::shared_ptr<const PackageCode> code = codes_.Find(result);
  if (!code) {
    code = std::make_shared<const PackageCode>(
        FramesOf(needed, std::get<std::vector<Bytes>>(tried)), ResultOfImport(needed, false));
    codes_.Add(result, code);
  }
  return {.result = result, .code = std::move(code)};
}

std::optional<Value> PackageCatalog::Find(const std::string& import) {
  const std::scoped_lock lock(mutex_);
  const auto found = loaded_.find(import);
  return found == loaded_.end() ? std::nullopt : std::optional(found->second.result);
}

std::optional<Value> PackageCatalog::Import(const std::string& import) {
  if (auto result = Find(import)) return result;
  const std::string_view name = PackageNameIn(import);
  if (!offered_.contains(name)) return std::nullopt;
  const std::scoped_lock lock(loading_);
  if (auto result = Find(import)) return result;
  Package& package = packages_.find(name)->second;
  if (!Has(package, import)) return std::nullopt;
  const Loaded loaded = Load(package, import);
  KeepSubpath(import, loaded);
  return loaded.result;
}

void PackageCatalog::KeepSubpath(const std::string& import, const Loaded& loaded) {
  const size_t bytes = loaded.result.text().size() + (loaded.code ? loaded.code->frames.size() : 0);
  const std::scoped_lock lock(mutex_);
  for (; !subpaths_.empty() && subpath_bytes_ + bytes > kMaxSubpathBytes; subpaths_.pop_front()) {
    loaded_.erase(subpaths_.front().first);
    subpath_bytes_ -= subpaths_.front().second;
  }
  loaded_[import] = loaded;
  subpaths_.emplace_back(import, bytes);
  subpath_bytes_ += bytes;
}

std::map<std::string, PackageTable> PackageCatalog::GatherAll() {
  const std::scoped_lock lock(loading_);
  std::map<std::string, PackageTable> tables;
  for (auto& [name, package] : packages_) {
    const std::vector<std::string> imports(package.imports.begin(), package.imports.end());
    if (package.installed) Gather(*package.installed, imports, package.table);
    tables[name] = package.table;
  }
  return tables;
}

}  // namespace runsdk::internal
