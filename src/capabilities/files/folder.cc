#include "capabilities/files/folder.h"

#include <dirent.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "base/os/crypto.h"
#include "base/os/files.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"
#include "capabilities/files/refusals.h"

namespace runsdk::internal {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void Fail(const std::string& path, int error = errno) {
  if (error == EXDEV) throw Outside(path);
  if (error == ENOENT) throw Missing(path);
  if (error == EISDIR) throw IsFolder(path);
  throw FileError(code::kFileError, path, "cannot be used: " + ErrnoText(error));
}

bool IsSame(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

}  // namespace

Folder::Folder(const std::string& root, HidePatterns patterns,
               const std::vector<std::string>& hidden, const std::vector<std::string>& others)
    : root_(open(root.c_str(), kIdentifyOnly | O_DIRECTORY | O_CLOEXEC)),
      patterns_(std::move(patterns)) {
  if (!root_ || !OpenBeneath(root_, ".", kIdentifyOnly)) {
    throw Error(code::kInvalidOption, "cannot open the folder " + root + ": " + ErrnoText());
  }
  for (const std::string& path : hidden)
    hidden_.push_back(fs::weakly_canonical(fs::absolute(path)));
  for (const std::string& other : others) {
    const fs::path way =
        fs::weakly_canonical(fs::absolute(other)).lexically_relative(fs::canonical(root));
    if (way != "." && *way.begin() != "..") fenced_.push_back(way / "");
  }
}

std::string Folder::WayTo(const Descriptor& file, const std::string& path) const {
  const std::optional<std::string> root = PathOf(root_);
  const std::optional<std::string> real = root ? PathOf(file) : std::nullopt;
  if (!root || !real) Fail(path);
  const std::string top = fs::path(*root) / "";
  if (!(*real + "/").starts_with(top)) throw Outside(path);
  return real->substr(std::min(top.size(), real->size()));
}

bool Folder::IsHiddenWay(const std::string& way) const {
  return patterns_.Hide(way) || std::ranges::any_of(fenced_, [&](const std::string& other) {
           return (way + "/").starts_with(other);
         });
}

std::vector<std::string> Folder::HiddenFrom(const Call& call) const {
  std::vector<std::string> hidden = call.PrivateFiles();
  hidden.insert(hidden.end(), hidden_.begin(), hidden_.end());
  return hidden;
}

bool Folder::IsHidden(const Call& call, const Descriptor& file, const struct stat& status,
                      const std::string& path) const {
  return IsHiddenWay(WayTo(file, path)) ||
         std::ranges::any_of(HiddenFrom(call), [&](const fs::path& one) {
           struct stat hidden{};
           return stat(one.c_str(), &hidden) == 0 && IsSame(hidden, status);
         });
}

// By name, since a file that does not exist now must not be planted either.
bool Folder::IsHiddenName(const std::vector<std::string>& hidden, const Entry& entry) {
  return std::ranges::any_of(hidden, [&](const fs::path& path) {
    struct stat parent{};
    struct stat hidden_parent{};
    return path.filename() == entry.name && fstat(entry.parent.get(), &parent) == 0 &&
           stat(path.parent_path().c_str(), &hidden_parent) == 0 && IsSame(parent, hidden_parent);
  });
}

std::optional<FileInfo> Folder::Stat(Call& call, const std::string& path) {
  const Descriptor found = OpenBeneath(root_, path, kIdentifyOnly);
  if (!found && (errno == ENOENT || errno == ENOTDIR)) {
    // Or else a script could tell which files are there, and stage one that it may not write.
    fs::path above = fs::path(path).parent_path();
    Descriptor parent;
    while (!(parent = OpenBeneath(root_, above, kIdentifyOnly)) && !above.empty())
      above = above.parent_path();
    const std::string rest = path.substr(above.empty() ? 0 : above.string().size() + 1);
    if (parent && (IsHiddenWay(JoinPath(WayTo(parent, path), rest)) ||
                   IsHiddenName(HiddenFrom(call), {.parent = std::move(parent), .name = rest})))
      throw Hidden(path);
    return std::nullopt;
  }
  struct stat status{};
  if (!found || fstat(found.get(), &status) != 0) Fail(path);
  if (IsHidden(call, found, status, path)) throw Hidden(path);
  const Time modified(std::chrono::milliseconds((status.st_mtim.tv_sec * 1000) +
                                                (status.st_mtim.tv_nsec / 1'000'000)));
  if (S_ISREG(status.st_mode))
    return FileInfo{
        .size = status.st_size, .modified = modified, .permissions = status.st_mode & 0777};
  return FileInfo{
      .type = S_ISDIR(status.st_mode) ? FileInfo::Type::kFolder : FileInfo::Type::kOther,
      .modified = modified};
}

bool Folder::IsLink(Call&, const std::string& path) {
  const Descriptor found = OpenBeneath(root_, path, kIdentifyOnly | O_NOFOLLOW);
  struct stat status{};
  return found && fstat(found.get(), &status) == 0 && S_ISLNK(status.st_mode);
}

std::vector<std::string> Folder::List(Call& call, const std::string& path) {
  Entry entry{.parent = OpenBeneath(root_, path, O_RDONLY | O_DIRECTORY), .name = ""};
  if (!entry.parent) Fail(path);
  const std::string way = WayTo(entry.parent, path);
  if (IsHiddenWay(way)) throw Hidden(path);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(
      fdopendir(fcntl(entry.parent.get(), F_DUPFD_CLOEXEC, 0)), closedir);
  if (!listing) Fail(path);

  const std::vector<std::string> hidden = HiddenFrom(call);
  std::vector<std::string> names;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe for a stream that one thread owns.
  while (const dirent* found = readdir(listing.get())) {
    entry.name = found->d_name;
    // A script could not spell a name that is not UTF-8.
    if (entry.name == "." || entry.name == ".." || !IsUtf8(entry.name) ||
        IsHiddenName(hidden, entry) || IsHiddenWay(JoinPath(way, entry.name)))
      continue;
    const bool unsure = found->d_type == DT_LNK || found->d_type == DT_UNKNOWN;
    const bool is_folder =
        found->d_type == DT_DIR ||
        (unsure && OpenBeneath(root_, fs::path(path) / entry.name, kIdentifyOnly | O_DIRECTORY));
    names.push_back(is_folder ? entry.name + "/" : entry.name);
  }
  return names;
}

std::string Folder::Read(Call& call, const std::string& path, int64_t offset, int64_t length) {
  // Only a regular file that is not hidden is really opened.
  const Descriptor found = OpenBeneath(root_, path, kIdentifyOnly);
  struct stat expected{};
  if (!found || fstat(found.get(), &expected) != 0) Fail(path);
  if (!S_ISREG(expected.st_mode)) throw NotRegular(path);
  if (IsHidden(call, found, expected, path)) throw Hidden(path);

  const Descriptor file = Reopen(found, O_RDONLY);
  std::string bytes;
  if (!file || lseek(file.get(), offset, SEEK_SET) < 0 ||
      (length > 0 && !ReadAll(file.get(), static_cast<size_t>(length - 1), bytes)))
    Fail(path);
  return bytes;
}

Folder::Entry Folder::Locate(const Call& call, const std::string& path, bool make_folders) const {
  const fs::path whole(path);
  Entry entry{.parent = OpenBeneath(root_, whole.parent_path(), O_RDONLY | O_DIRECTORY),
              .name = whole.filename()};
  const int error = errno;
  if (!entry.parent && error == ENOENT && make_folders) {
    fs::path made;
    entry.parent = OpenBeneath(root_, made, O_RDONLY | O_DIRECTORY);
    for (const fs::path& step : whole.parent_path()) {
      if (IsHiddenWay(JoinPath(WayTo(entry.parent, path), step))) throw Hidden(path);
      if (mkdirat(entry.parent.get(), step.c_str(), 0777) == 0)
        fsync(entry.parent.get());
      else if (errno != EEXIST)
        Fail(path);
      entry.parent = OpenBeneath(root_, made /= step, O_RDONLY | O_DIRECTORY);
      if (!entry.parent) Fail(path);
    }
  }
  if (!entry.parent) Fail(path, error);
  if (IsHiddenName(HiddenFrom(call), entry) ||
      IsHiddenWay(JoinPath(WayTo(entry.parent, path), entry.name)))
    throw Hidden(path);
  return entry;
}

void Folder::Write(Call& call, const std::string& path, std::string_view bytes) {
  Restore(call, path, bytes, {});
}

void Folder::Restore(Call& call, const std::string& path, std::string_view bytes,
                     const FileInfo& was) {
  const Entry entry = Locate(call, path, true);
  const int parent = entry.parent.get();
  struct stat old{};
  const bool replaces = fstatat(parent, entry.name.c_str(), &old, AT_SYMLINK_NOFOLLOW) == 0;
  if (replaces && S_ISDIR(old.st_mode)) Fail(path, EISDIR);
  // Whoever approved this path may not know where a link leads.
  if (replaces && !S_ISREG(old.st_mode))
    throw FileError(code::kPathDenied, path, "is a link or a special file");

  const std::string draft = ".runsdk-" + ToHex(RandomBytes(8));
  const mode_t mode = replaces ? old.st_mode & 0777 : was.permissions.value_or(0666);
  const Descriptor file(
      openat(parent, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) Fail(path);
  if (((replaces || was.permissions) && fchmod(file.get(), mode) != 0) ||
      !WriteAll(file.get(), bytes) || fsync(file.get()) != 0 ||
      renameat(parent, draft.c_str(), parent, entry.name.c_str()) != 0) {
    const int error = errno;
    unlinkat(parent, draft.c_str(), 0);
    Fail(path, error);
  }
  fsync(parent);
}

void Folder::Remove(Call& call, const std::string& path) {
  const Entry entry = Locate(call, path, false);
  const int parent = entry.parent.get();
  if (unlinkat(parent, entry.name.c_str(), 0) != 0 &&
      (errno != EISDIR || unlinkat(parent, entry.name.c_str(), AT_REMOVEDIR) != 0)) {
    Fail(path);
  }
  fsync(parent);
}

}  // namespace runsdk::internal
