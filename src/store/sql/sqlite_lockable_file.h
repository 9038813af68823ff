#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace runsdk::internal::sql {

struct FileId {
  // Nothing if there is no file at `path`.
  static std::optional<FileId> At(const std::string& path);
  bool operator==(const FileId&) const = default;

  dev_t device = 0;
  ino_t inode = 0;
};

struct ByteRange {
  off_t start = 0;
  // 0 reaches past the end of the file.
  off_t length = 0;
};

enum class RangeLock : uint8_t { kNone, kShared, kExclusive };

// An open file whose locks belong to this object: they are open file description locks. A POSIX
// lock, as SQLite takes them, belongs to the process, and is lost when any code in the process
// closes any descriptor of the file. The two kinds exclude each other, also within one process.
//
// In a forked child the file is closed and unmapped. The child would otherwise share the locks, and
// keep them after its parent had died.
class LockableFile {
 public:
  // `flags` and `mode` are those of open(2). Gives null and sets errno if the file cannot be opened
  // or takes no such locks.
  static std::unique_ptr<LockableFile> Open(const std::string& path, int flags, mode_t mode = 0);
  ~LockableFile();
  LockableFile(const LockableFile&) = delete;
  LockableFile& operator=(const LockableFile&) = delete;

  int descriptor() const;
  FileId id() const;
  bool is_writable() const;

  // Sets our lock on `range` without waiting. Gives SQLITE_OK, SQLITE_BUSY or SQLITE_IOERR_LOCK.
  int SetLock(ByteRange range, RangeLock lock) const;
  // One of the locks that others hold on `range`. If that is not known, kExclusive.
  RangeLock OthersLock(ByteRange range) const;

  // Maps `range` for as long as this object lasts. Gives null if it cannot.
  void* Map(ByteRange range);

 private:
  struct Entry;
  class Registry;

  explicit LockableFile(Entry& entry) : entry_(entry) {}

  Entry& entry_;
  std::vector<std::pair<void*, size_t>> mappings_;
};

}  // namespace runsdk::internal::sql
