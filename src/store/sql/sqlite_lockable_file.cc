#include "store/sql/sqlite_lockable_file.h"

#include <pthread.h>
#include <sqlite3.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <list>
#include <mutex>

#include "base/os/files.h"

namespace runsdk::internal::sql {
namespace {

struct flock FlockOf(ByteRange range, RangeLock lock) {
  static constexpr std::array<int16_t, 3> kTypes{F_UNLCK, F_RDLCK, F_WRLCK};
  return {.l_type = kTypes.at(static_cast<size_t>(lock)),
          .l_whence = SEEK_SET,
          .l_start = range.start,
          .l_len = range.length};
}

// Nothing if the system does not say.
std::optional<RangeLock> LockOfOthers(const Descriptor& file, ByteRange range) {
  struct flock found = FlockOf(range, RangeLock::kExclusive);
  if (!GetFileLock(file, found)) return std::nullopt;
  if (found.l_type == F_UNLCK) return RangeLock::kNone;
  return found.l_type == F_RDLCK ? RangeLock::kShared : RangeLock::kExclusive;
}

// For a file on which we hold no lock, and that is closed at once if nobody else holds one.
bool MayBeLockedByOthers(const Descriptor& file) {
  if (LockOfOthers(file, {}).value_or(RangeLock::kNone) != RangeLock::kNone) return true;
  return file && !CanFindProcessLocks() && !SetFileLock(file, FlockOf({}, RangeLock::kExclusive));
}

}  // namespace

std::optional<FileId> FileId::At(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileId{.device = status.st_dev, .inode = status.st_ino};
}

struct LockableFile::Entry {
  Descriptor file;
  FileId id;
  int flags = 0;
  bool in_use = true;
};

// The descriptors of all lockable files. There is one registry for the process, because forks and
// POSIX locks concern the whole process.
//
// To close a descriptor would take away the POSIX locks of the application's own SQLite library. So
// a descriptor stays open while anyone has a lock on its file, and is used again meanwhile.
class LockableFile::Registry {
 public:
  // It is never destroyed, since a store may be closed while the process exits.
  static Registry& Get() {
    static Registry& registry = *new Registry;
    return registry;
  }

  Entry* Acquire(const std::string& path, int flags, mode_t mode) {
    const std::scoped_lock lock(mutex_);
    const std::optional<FileId> id = FileId::At(path);
    for (Entry& entry : entries_) {
      if (entry.in_use || !entry.file || entry.id != id || entry.flags != flags) continue;
      entry.in_use = true;
      return &entry;
    }
    Descriptor file(Uninterrupted([&] { return open(path.c_str(), flags | O_CLOEXEC, mode); }));
    // If a standard stream is closed, what is printed to it must not land in the file.
    if (file && file.get() <= STDERR_FILENO)
      file = Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0 || !LockOfOthers(file, {})) return nullptr;
    entries_.push_back({.file = std::move(file),
                        .id = {.device = status.st_dev, .inode = status.st_ino},
                        .flags = flags});
    return &entries_.back();
  }

  void Release(Entry& released) {
    const std::scoped_lock lock(mutex_);
    released.in_use = false;
    entries_.remove_if(
        [](const Entry& entry) { return !entry.in_use && !MayBeLockedByOthers(entry.file); });
  }

  // No fork happens while it is held.
  std::mutex& mutex() { return mutex_; }

 private:
  Registry() {
    pthread_atfork([] { Get().mutex_.lock(); }, [] { Get().mutex_.unlock(); },
                   [] {
                     for (Entry& entry : Get().entries_) entry.file = Descriptor();
                     Get().mutex_.unlock();
                   });
  }

  std::mutex mutex_;
  std::list<Entry> entries_;
};

std::unique_ptr<LockableFile> LockableFile::Open(const std::string& path, int flags, mode_t mode) {
  Entry* entry = Registry::Get().Acquire(path, flags, mode);
  return std::unique_ptr<LockableFile>(entry == nullptr ? nullptr : new LockableFile(*entry));
}

LockableFile::~LockableFile() {
  if (entry_.file) {
    for (const auto& [start, size] : mappings_) munmap(start, size);
    SetLock({}, RangeLock::kNone);
  }
  Registry::Get().Release(entry_);
}

int LockableFile::descriptor() const { return entry_.file.get(); }

FileId LockableFile::id() const { return entry_.id; }

bool LockableFile::is_writable() const { return (entry_.flags & O_ACCMODE) == O_RDWR; }

int LockableFile::SetLock(ByteRange range, RangeLock lock) const {
  if (SetFileLock(entry_.file, FlockOf(range, lock))) return SQLITE_OK;
  return errno == EAGAIN || errno == EACCES ? SQLITE_BUSY : SQLITE_IOERR_LOCK;
}

RangeLock LockableFile::OthersLock(ByteRange range) const {
  return LockOfOthers(entry_.file, range).value_or(RangeLock::kExclusive);
}

void* LockableFile::Map(ByteRange range) {
  const off_t into_page = range.start % getpagesize();
  const auto size = static_cast<size_t>(into_page + range.length);
  const std::scoped_lock lock(Registry::Get().mutex());
  void* start = mmap(nullptr, size, is_writable() ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED,
                     descriptor(), range.start - into_page);
  if (start == MAP_FAILED) return nullptr;
  mappings_.emplace_back(start, size);
  // A mapping keeps the locks alive as a descriptor does.
  if (!UnmapInForks(start, size)) return nullptr;
  return static_cast<char*>(start) + into_page;
}

}  // namespace runsdk::internal::sql
