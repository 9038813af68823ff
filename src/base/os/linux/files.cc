#include "base/os/files.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <ranges>
#include <vector>

namespace runsdk::internal {
namespace {

std::string LinkTo(const Descriptor& file) { return "/proc/self/fd/" + std::to_string(file.get()); }

// Follows a path one name at a time, as openat2 does with RESOLVE_BENEATH, which gVisor lacks. The
// kernel is never asked to follow a link or `..`, so whatever is renamed meanwhile, each step leads
// from a folder to an entry of that folder.
class Walk {
 public:
  explicit Walk(const Descriptor& root) : root_(root) {}

  Descriptor Open(const std::string& path, int flags) {
    if (!Prepend(path)) return {};
    for (int steps = 0; !ahead_.empty(); ++steps) {
      if (steps == kMaxSteps) return Fail(ELOOP);
      const std::string name = std::move(ahead_.back());
      ahead_.pop_back();
      if (name.empty() || name == ".") continue;
      if (name == "..") {
        if (!GoUp()) return Fail(EXDEV);
        continue;
      }
      Descriptor entry = OpenHere(name, O_PATH | O_CLOEXEC);
      struct stat status{};
      if (!entry || fstat(entry.get(), &status) != 0) return {};
      if (S_ISLNK(status.st_mode) && (!ahead_.empty() || (flags & O_NOFOLLOW) == 0)) {
        if (!Follow(entry)) return {};
      } else if (ahead_.empty()) {
        // Not by its name, which may be a link's by now: gVisor ignores O_NOFOLLOW beside
        // O_DIRECTORY.
        if ((flags & (O_PATH | O_DIRECTORY)) == O_PATH) return entry;
        return Reopen(entry, flags & ~O_NOFOLLOW);
      } else if (S_ISDIR(status.st_mode)) {
        folder_ = std::move(entry);
        behind_.push_back(name);
      } else {
        return Fail(ENOTDIR);
      }
    }
    return OpenHere(".", flags);
  }

 private:
  // The kernel's own limit.
  static constexpr int kMaxLinks = 40;
  // Each `..` repeats the steps before it, so a path of many could keep a thread busy for long.
  static constexpr int kMaxSteps = 4 * PATH_MAX;

  static Descriptor Fail(int error) {
    errno = error;
    return {};
  }

  Descriptor OpenHere(const std::string& name, int flags) const {
    const int folder = (folder_ ? folder_ : root_).get();
    return Descriptor(
        Uninterrupted([&] { return openat(folder, name.c_str(), flags | O_NOFOLLOW); }));
  }

  bool Prepend(std::string_view path) {
    // The kernel would read such a name only up to that byte, where it could be "..".
    if (path.find('\0') != std::string_view::npos) {
      errno = EINVAL;
      return false;
    }
    if (path.size() >= PATH_MAX || path.starts_with('/')) {
      errno = path.size() >= PATH_MAX ? ENAMETOOLONG : EXDEV;
      return false;
    }
    const auto before = std::ssize(ahead_);
    for (const auto name : path | std::views::split('/'))
      ahead_.emplace_back(name.begin(), name.end());
    std::reverse(ahead_.begin() + before, ahead_.end());
    return true;
  }

  bool Follow(const Descriptor& link) {
    if (++links_ > kMaxLinks) {
      errno = ELOOP;
      return false;
    }
    std::string target(PATH_MAX, '\0');
    const ssize_t size = readlinkat(link.get(), "", target.data(), target.size());
    return size >= 0 && Prepend({target.data(), static_cast<size_t>(size)});
  }

  // Starts again from the root, since the folder's real parent may be outside it by now.
  bool GoUp() {
    if (behind_.empty()) return false;
    ahead_.insert(ahead_.end(), behind_.rbegin() + 1, behind_.rend());
    behind_.clear();
    folder_ = {};
    return true;
  }

  const Descriptor& root_;
  // Where the walk stands, unless that is the root, and the names that led there.
  Descriptor folder_;
  std::vector<std::string> behind_;
  // The next name is the last.
  std::vector<std::string> ahead_;
  int links_ = 0;
};

}  // namespace

const int kIdentifyOnly = O_PATH;

Descriptor OpenBeneath(const Descriptor& root, const std::string& path, int flags) {
  return Walk(root).Open(path, flags | O_CLOEXEC);
}

Descriptor Reopen(const Descriptor& file, int flags) {
  return Descriptor(open(LinkTo(file).c_str(), flags | O_CLOEXEC));
}

std::optional<std::string> PathOf(const Descriptor& file) {
  static constexpr std::string_view kGone = " (deleted)";
  std::error_code error;
  std::string path = std::filesystem::read_symlink(LinkTo(file), error);
  errno = error.value();
  if (error) return std::nullopt;
  // The kernel adds these words to the path of a removed file, but a real name can have them too.
  struct stat opened{};
  struct stat named{};
  if (path.ends_with(kGone) &&
      (fstat(file.get(), &opened) != 0 || lstat(path.c_str(), &named) != 0 ||
       opened.st_dev != named.st_dev || opened.st_ino != named.st_ino))
    path.resize(path.size() - kGone.size());
  return path;
}

bool SetFileLock(const Descriptor& file, struct flock lock) {
  return Uninterrupted([&] { return fcntl(file.get(), F_OFD_SETLK, &lock); }) == 0;
}

bool GetFileLock(const Descriptor& file, struct flock& lock) {
  return fcntl(file.get(), F_OFD_GETLK, &lock) == 0;
}

bool CanFindProcessLocks() {
  static const bool kCanFind = [] {
    const Descriptor file(memfd_create("runsdk", MFD_CLOEXEC));
    // gVisor finds a lock for writing, but not one for reading.
    struct flock held{.l_type = F_RDLCK, .l_whence = SEEK_SET};
    struct flock found{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(file.get(), F_SETLK, &held) == 0 && GetFileLock(file, found) &&
           found.l_type != F_UNLCK;
  }();
  return kCanFind;
}

bool UnmapInForks(void* start, size_t size) { return madvise(start, size, MADV_DONTFORK) == 0; }

}  // namespace runsdk::internal
