#include "capabilities/files/tree.h"

#include <algorithm>
#include <climits>
#include <filesystem>
#include <set>

#include "base/model/labels.h"
#include "capabilities/files/folder.h"
#include "capabilities/files/overlay.h"
#include "capabilities/files/quota.h"
#include "capabilities/files/refusals.h"

namespace runsdk {

void FileBackend::Write(Call&, const std::string& path, std::string_view) {
  throw internal::FileError(code::kPathDenied, path, "cannot be written");
}

void FileBackend::Remove(Call&, const std::string& path) {
  throw internal::FileError(code::kPathDenied, path, "cannot be removed");
}

namespace internal {
namespace {

bool HasAnyRole(const CallInfo& call, const std::vector<std::string>& roles) {
  return roles.empty() ||
         std::ranges::any_of(roles, [&](const auto& role) { return call.HasRole(role); });
}

template <class Use>
auto NamingPath(const std::string& path, const Use& use) {
  try {
    return use();
  } catch (const FileError& error) {
    throw error.At(path);
  }
}

}  // namespace

Tree::Tree(const FilesOptions& options) {
  if (options.staged && options.write.empty())
    throw Error(code::kInvalidOption, "`staged` is for the folder of `write`; a mount has its own");
  if (!options.read.empty() || !options.write.empty()) {
    Add({.name = ".",
         .path = options.read.empty() ? options.write : options.read,
         .writable = !options.write.empty(),
         .staged = options.staged},
        options.write, options);
  }
  for (const Mount& mount : options.mounts) Add(mount, mount.path, options);
  if (mounts_.empty())
    throw Error(code::kInvalidOption, "files need a folder to read or to write, or `mounts`");
}

void Tree::Add(Mount mount, const std::string& written, const FilesOptions& options) {
  const std::string shown = Excerpt(mount.name, 100);
  const auto refuse = [&](const char* problem) {
    throw Error(code::kInvalidOption, "the mount \"" + shown + "\" " + problem);
  };
  if (mount.name.empty() || mount.name == ".." || !IsUtf8(mount.name) ||
      mount.name.find_first_of(std::string("/\0", 2)) != std::string::npos)
    refuse(R"(needs a name that is one step of a path, or ".")");
  if (mount.name == ".") mount.name.clear();
  if (mounts_.contains(mount.name)) refuse("is there twice");
  if (mount.path.empty() == (mount.backend == nullptr))
    refuse("needs a `path` or a `backend`, and not both");
  mount.writable |= mount.staged;
  if (!mount.writable && (!mount.write_roles.empty() || mount.max_bytes || mount.max_files))
    refuse("has `write_roles` or a quota, but is neither `writable` nor `staged`");
  if (mount.max_bytes.value_or(0) < 0 || mount.max_files.value_or(0) < 0)
    refuse("has a negative quota");
  std::ranges::for_each(mount.labels, CheckLabel);

  std::vector<std::string> hide{".env", ".env.*", ".git"};
  hide.insert(hide.end(), options.hide.begin(), options.hide.end());
  hide.insert(hide.end(), mount.hide.begin(), mount.hide.end());
  Mounted mounted{.options = mount, .patterns = HidePatterns(hide)};
  std::vector<std::string> others;
  for (const Mount& other : options.mounts) {
    if (!other.path.empty()) others.push_back(other.path);
  }
  const auto open = [&](const std::string& path) -> std::shared_ptr<FileBackend> {
    return mount.backend ? mount.backend
                         : std::make_shared<Folder>(path, mounted.patterns, options.hidden, others);
  };
  mounted.reader = open(mount.path);
  if (mount.writable) {
    const bool is_same = mount.backend || std::filesystem::weakly_canonical(written) ==
                                              std::filesystem::weakly_canonical(mount.path);
    mounted.writer = mounted.target = is_same ? mounted.reader : open(written);
  }
  if (mount.staged)
    mounted.reader = mounted.writer =
        std::make_shared<Overlay>(mount.name, mounted.reader, mounted.target);
  mounts_.emplace(mount.name, std::move(mounted));
}

std::string Tree::Normalize(const std::string& path) {
  if (path.size() >= PATH_MAX) throw FileError(code::kFileError, path, "is too long");
  if (path.find('\0') != std::string::npos)
    throw FileError(code::kPathDenied, path, "has a NUL in it");
  std::string normal = std::filesystem::path(path).lexically_normal();
  if (normal.starts_with('/') || (normal + "/").starts_with("../")) throw Outside(path);
  if (normal.ends_with('/')) normal.pop_back();
  return normal == "." ? "" : normal;
}

const Tree::Mounted* Tree::MountOf(const std::string& path) const {
  auto found = mounts_.find(path.substr(0, path.find('/')));
  if (found == mounts_.end()) found = mounts_.find("");
  return found == mounts_.end() ? nullptr : &found->second;
}

bool Tree::IsStaged(const std::string& path) const {
  const Mounted* mount = MountOf(path);
  return mount != nullptr && mount->options.staged;
}

Tree::Place Tree::ToRead(const CallInfo& call, const std::string& path) const {
  const Mounted* mount = MountOf(path);
  if (mount == nullptr)
    throw FileError(code::kNotFound, path, "is in no mount; files.list() shows them");
  const std::string& name = mount->options.name;
  Place place{.mount = *mount,
              .inner = name.empty() ? path : path.substr(std::min(name.size() + 1, path.size()))};
  if (!HasAnyRole(call, mount->options.read_roles))
    throw FileError(code::kPathDenied, path, "is for a role that this run does not have");
  if (mount->patterns.Hide(place.inner)) throw Hidden(path);
  return place;
}

Tree::Place Tree::ToWrite(const CallInfo& call, const std::string& path) const {
  Place place = ToRead(call, path);
  if (!place.mount.writer || !HasAnyRole(call, place.mount.options.write_roles))
    throw FileError(code::kPathDenied, path, "is read-only");
  if (place.inner.empty()) throw FileError(code::kFileError, path, "does not name a file");
  return place;
}

template <class Use>
auto Tree::Reading(Call& call, const std::string& path, const Use& use) const {
  const Place place = ToRead(call, path);
  for (const std::string& label : place.mount.options.labels) call.AddLabel(label);
  return NamingPath(path, [&] { return use(*place.mount.reader, place); });
}

std::optional<FileInfo> Tree::Stat(Call& call, const std::string& path) const {
  if (path.empty()) return FileInfo{.type = FileInfo::Type::kFolder};
  if (MountOf(path) == nullptr) return std::nullopt;
  return Reading(call, path, [&](FileBackend& backend, const Place& place) {
    return place.inner.empty() ? FileInfo{.type = FileInfo::Type::kFolder}
                               : backend.Stat(call, place.inner);
  });
}

std::vector<std::string> Tree::List(Call& call, const std::string& folder) const {
  std::set<std::string> names;
  const auto add = [&](FileBackend& backend, const Place& place) {
    for (const std::string& name : backend.List(call, place.inner)) {
      const std::string bare = name.substr(0, name.find('/'));
      const bool is_name =
          !bare.empty() && bare != "." && bare != ".." && name.size() <= bare.size() + 1;
      if (is_name && !place.mount.patterns.Hide(JoinPath(place.inner, bare)) &&
          !(folder.empty() && mounts_.contains(bare)))
        names.insert(name);
    }
  };
  if (!folder.empty()) Reading(call, folder, add);
  for (const auto& [name, mount] : mounts_) {
    if (!folder.empty() || !HasAnyRole(call, mount.options.read_roles)) continue;
    name.empty() ? Reading(call, folder, add) : static_cast<void>(names.insert(name + "/"));
  }
  return {names.begin(), names.end()};
}

std::string Tree::Read(Call& call, const std::string& path, int64_t offset, int64_t length) const {
  return Reading(call, path, [&](FileBackend& backend, const Place& place) {
    return backend.Read(call, place.inner, offset, length);
  });
}

bool Tree::IsLink(Call& call, const std::string& path) const {
  const Place place = ToRead(call, path);
  return !place.inner.empty() && place.mount.reader->IsLink(call, place.inner);
}

std::string Tree::HeadOfReplaced(Call& call, const std::string& path, int64_t length) const {
  const Place place = ToWrite(call, path);
  for (const std::string& label : place.mount.options.labels) call.AddLabel(label);
  FileBackend& backend = *place.mount.writer;
  return NamingPath(path, [&]() -> std::string {
    if (backend.IsLink(call, place.inner)) return "";
    const std::optional<FileInfo> info = backend.Stat(call, place.inner);
    if (!info || info->type != FileInfo::Type::kFile || info->size == 0) return "";
    // An overlay would take a read past the end for the script's having seen the file.
    return backend.Read(call, place.inner, 0, std::min(length, info->size));
  });
}

void Tree::Change(Call& call, const std::string& path, const std::optional<std::string>& content,
                  const std::string& encoding) const {
  const Place place = ToWrite(call, path);
  // Its error, or its diff, tells what is there.
  for (const std::string& label : place.mount.options.labels) call.AddLabel(label);
  FileBackend& backend = *place.mount.writer;
  NamingPath(path, [&] {
    ChargeQuota(call, place, content);
    if (!content) return backend.Remove(call, place.inner);
    if (!place.mount.options.staged) return backend.Write(call, place.inner, *content);
    static_cast<Overlay&>(backend).WriteEncoded(call, place.inner, *content, encoding);
  });
}

}  // namespace internal
}  // namespace runsdk
