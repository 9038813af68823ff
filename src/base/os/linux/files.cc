#include "base/os/files.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdint>
#include <filesystem>

#include "base/os/linux/system_calls.h"

namespace runsdk::internal {
namespace {

std::string LinkTo(const Descriptor& file) { return "/proc/self/fd/" + std::to_string(file.get()); }

}  // namespace

const int kIdentifyOnly = O_PATH;

Descriptor OpenBeneath(const Descriptor& root, const std::string& path, int flags) {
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
        syscall(kSysOpenat2, root.get(), path.empty() ? "." : path.c_str(), &how, sizeof how));
    // EAGAIN: something was renamed meanwhile, so the kernel cannot tell where a `..` leads.
    if (file || (errno != EAGAIN && errno != EINTR) || tries == kMaxTries) return file;
  }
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

bool UnmapInForks(void* start, size_t size) { return madvise(start, size, MADV_DONTFORK) == 0; }

}  // namespace runsdk::internal
