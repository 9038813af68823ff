#include "capabilities/files/linux_folder.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/utf8.h"
#include "runsdk/errors.h"

namespace runsdk::internal {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxPathBytes = 4095;

[[noreturn]] void Refuse(const char* code, const std::string& path, const std::string& problem) {
  throw ScriptError(code, "\"" + Excerpt(path, 200) + "\" " + problem);
}

[[noreturn]] void Fail(const std::string& path, int error = errno) {
  if (error == EXDEV)
    Refuse("PATH_DENIED", path, "is outside the folder; use a path relative to it");
  if (error == ENOENT) Refuse("NOT_FOUND", path, "does not exist; files.list() shows what does");
  if (error == EISDIR)
    Refuse("FILE_ERROR", path, "is a folder; files.list(path) shows what is in it");
  Refuse("FILE_ERROR", path, "cannot be used: " + ErrnoText(error));
}

[[noreturn]] void RefuseHidden(const std::string& path) {
  Refuse("PATH_DENIED", path, "is private to the application");
}

void CheckPath(const std::string& path) {
  if (path.size() > kMaxPathBytes) Fail(path, ENAMETOOLONG);
  if (path.find('\0') != std::string::npos) Refuse("PATH_DENIED", path, "has a NUL in it");
  if (path.starts_with('/')) Fail(path, EXDEV);
}

bool IsSame(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

}  // namespace

Folder::Folder(const std::string& root, const std::vector<std::string>& hidden)
    : root_(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
  if (!root_ || !OpenBeneath(".", O_PATH)) {
    throw Error(code::kInvalidOption, "cannot open the folder " + root + ": " + ErrnoText());
  }
  for (const std::string& path : hidden)
    hidden_.push_back(fs::weakly_canonical(fs::absolute(path)));
}

Descriptor Folder::OpenBeneath(const std::string& path, int flags) const {
  // Newer than the C library that we build against.
  static constexpr long kSysOpenat2 = 437;
  static constexpr uint64_t kNoMagicLinks = 0x02;
  static constexpr uint64_t kBeneath = 0x08;
  static constexpr int kMaxTries = 64;
  const struct {
    uint64_t flags, mode, resolve;
  } how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC),
        .mode = 0,
        .resolve = kBeneath | kNoMagicLinks};

  for (int tries = 1;; ++tries) {
    Descriptor file(
        syscall(kSysOpenat2, root_.get(), path.empty() ? "." : path.c_str(), &how, sizeof how));
    // EAGAIN: something was renamed meanwhile, so the kernel cannot vouch for a `..`.
    if (file || (errno != EAGAIN && errno != EINTR) || tries == kMaxTries) return file;
  }
}

bool Folder::IsHidden(const struct stat& file) const {
  return std::ranges::any_of(hidden_, [&](const fs::path& path) {
    struct stat hidden{};
    return stat(path.c_str(), &hidden) == 0 && IsSame(hidden, file);
  });
}

// By name, since a file that does not exist now must not be planted either.
bool Folder::IsHiddenName(const Entry& entry) const {
  return std::ranges::any_of(hidden_, [&](const fs::path& path) {
    struct stat parent{};
    struct stat hidden_parent{};
    return path.filename() == entry.name && fstat(entry.parent.get(), &parent) == 0 &&
           stat(path.parent_path().c_str(), &hidden_parent) == 0 && IsSame(parent, hidden_parent);
  });
}

std::vector<std::string> Folder::List(const std::string& path) const {
  CheckPath(path);
  Entry entry{.parent = OpenBeneath(path, O_RDONLY | O_DIRECTORY), .name = ""};
  if (!entry.parent) Fail(path);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(
      fdopendir(fcntl(entry.parent.get(), F_DUPFD_CLOEXEC, 0)), closedir);
  if (!listing) Fail(path);

  std::vector<std::string> names;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe for a stream that one thread owns.
  while (const dirent* found = readdir(listing.get())) {
    entry.name = found->d_name;
    // A script could not spell a name that is not UTF-8.
    if (entry.name == "." || entry.name == ".." || !IsUtf8(entry.name) || IsHiddenName(entry))
      continue;
    const bool unsure = found->d_type == DT_LNK || found->d_type == DT_UNKNOWN;
    const bool is_folder =
        found->d_type == DT_DIR ||
        (unsure && OpenBeneath(fs::path(path) / entry.name, O_PATH | O_DIRECTORY));
    names.push_back(is_folder ? entry.name + "/" : entry.name);
  }
  std::ranges::sort(names);
  return names;
}

std::string Folder::Read(const std::string& path, size_t max_bytes) const {
  CheckPath(path);
  // Look before opening: that alone can block, drive a device, or drop this process's file locks.
  const Descriptor found = OpenBeneath(path, O_PATH);
  struct stat expected{};
  if (!found || fstat(found.get(), &expected) != 0) Fail(path);
  if (S_ISDIR(expected.st_mode)) Fail(path, EISDIR);
  if (!S_ISREG(expected.st_mode)) Refuse("FILE_ERROR", path, "is not a regular file");
  if (IsHidden(expected)) RefuseHidden(path);

  const Descriptor file(
      open(("/proc/self/fd/" + std::to_string(found.get())).c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  const bool fits = static_cast<size_t>(expected.st_size) <= max_bytes;
  if (!file || (fits && !ReadAll(file.get(), max_bytes, bytes))) Fail(path);
  if (!fits || bytes.size() > max_bytes) {
    Refuse(code::kSizeLimit, path,
           "is too large: the limit value_bytes is " + std::to_string(max_bytes));
  }
  return bytes;
}

Folder::Entry Folder::Locate(const std::string& path, bool make_folders) const {
  CheckPath(path);
  const fs::path whole(path);
  Entry entry{.parent = OpenBeneath(whole.parent_path(), O_RDONLY | O_DIRECTORY),
              .name = whole.filename()};
  const int error = errno;
  if (entry.name.empty() || entry.name == "." || entry.name == "..")
    Refuse("FILE_ERROR", path, "does not name a file");
  if (!entry.parent && error == ENOENT && make_folders) {
    if (std::ranges::find(whole, "..") != whole.end())
      Refuse("PATH_DENIED", path, "has `..` and a folder that does not exist");
    fs::path made;
    entry.parent = OpenBeneath(made, O_RDONLY | O_DIRECTORY);
    for (const fs::path& step : whole.parent_path()) {
      if (mkdirat(entry.parent.get(), step.c_str(), 0777) == 0)
        fsync(entry.parent.get());
      else if (errno != EEXIST)
        Fail(path);
      entry.parent = OpenBeneath(made /= step, O_RDONLY | O_DIRECTORY);
      if (!entry.parent) Fail(path);
    }
  }
  if (!entry.parent) Fail(path, error);
  if (IsHiddenName(entry)) RefuseHidden(path);
  return entry;
}

void Folder::Write(const std::string& path, std::string_view bytes) const {
  const Entry entry = Locate(path, true);
  const int parent = entry.parent.get();
  struct stat old{};
  const bool replaces = fstatat(parent, entry.name.c_str(), &old, AT_SYMLINK_NOFOLLOW) == 0;
  if (replaces && S_ISDIR(old.st_mode)) Fail(path, EISDIR);
  // Whoever approved this path may not know where a link leads.
  if (replaces && !S_ISREG(old.st_mode)) Refuse("PATH_DENIED", path, "is a link or a special file");

  const std::string draft = ".runsdk-" + ToHex(RandomBytes(8));
  const mode_t mode = replaces ? old.st_mode & 0777 : 0666;
  const Descriptor file(
      openat(parent, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) Fail(path);
  if ((replaces && fchmod(file.get(), mode) != 0) || !WriteAll(file.get(), bytes) ||
      fsync(file.get()) != 0 || renameat(parent, draft.c_str(), parent, entry.name.c_str()) != 0) {
    const int error = errno;
    unlinkat(parent, draft.c_str(), 0);
    Fail(path, error);
  }
  fsync(parent);
}

void Folder::Remove(const std::string& path) const {
  const Entry entry = Locate(path.ends_with('/') ? path.substr(0, path.size() - 1) : path, false);
  const int parent = entry.parent.get();
  if (unlinkat(parent, entry.name.c_str(), 0) != 0 &&
      (errno != EISDIR || unlinkat(parent, entry.name.c_str(), AT_REMOVEDIR) != 0)) {
    Fail(path);
  }
  fsync(parent);
}

}  // namespace runsdk::internal
