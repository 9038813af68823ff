#include "store/sql/sqlite_vfs.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "base/os/crypto.h"
#include "base/os/descriptor.h"
#include "base/text/encoding.h"
#include "store/sql/sqlite_lockable_file.h"
#include "store/sql/sqlite_wal_index.h"

namespace runsdk::internal::sql {
namespace {

// The bytes that every SQLite library locks: https://sqlite.org/lockingv3.html.
constexpr ByteRange kPendingByte{.start = 0x40000000, .length = 1};
constexpr ByteRange kReservedByte{.start = kPendingByte.start + 1, .length = 1};
constexpr ByteRange kSharedBytes{.start = kPendingByte.start + 2, .length = 510};

// The database file of one connection. Its methods are those of sqlite3_io_methods.
class DatabaseFile {
 public:
  DatabaseFile(std::string path, std::unique_ptr<LockableFile> file)
      : path_(std::move(path)),
        log_path_(path_ + "-wal"),
        index_path_(path_ + "-shm"),
        file_(std::move(file)) {}

  int Read(void* into, int size, sqlite3_int64 offset) {
    char* const start = static_cast<char*>(into);
    for (ssize_t done = 0, count = 0; done < size; done += count) {
      count = Uninterrupted([&] {
        return pread(file_->descriptor(), start + done, static_cast<size_t>(size - done),
                     offset + done);
      });
      if (count < 0) return SQLITE_IOERR_READ;
      if (count > 0) continue;
      std::fill(start + done, start + size, 0);
      return SQLITE_IOERR_SHORT_READ;
    }
    return SQLITE_OK;
  }

  int Write(const void* from, int size, sqlite3_int64 offset) {
    for (ssize_t done = 0, count = 0; done < size; done += count) {
      count = Uninterrupted([&] {
        return pwrite(file_->descriptor(), static_cast<const char*>(from) + done,
                      static_cast<size_t>(size - done), offset + done);
      });
      if (count <= 0) return count == 0 || errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
    }
    return SQLITE_OK;
  }

  int Truncate(sqlite3_int64 size) {
    const int status = Uninterrupted([&] { return ftruncate(file_->descriptor(), size); });
    return status == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
  }

  int Sync(int /*flags*/) {
    return fsync(file_->descriptor()) == 0 ? SQLITE_OK : SQLITE_IOERR_FSYNC;
  }

  int Size(sqlite3_int64* size) {
    struct stat status{};
    if (fstat(file_->descriptor(), &status) != 0) return SQLITE_IOERR_FSTAT;
    *size = status.st_size;
    return SQLITE_OK;
  }

  int Lock(int level) {
    if (level <= level_) return SQLITE_OK;
    if (level == SQLITE_LOCK_RESERVED) return Reach(level, kReservedByte, RangeLock::kExclusive);
    if (level == SQLITE_LOCK_SHARED) {
      // A writer that waits for readers to leave holds the pending byte, to keep new ones out.
      int status = file_->SetLock(kPendingByte, RangeLock::kShared);
      if (status == SQLITE_OK) status = Reach(level, kSharedBytes, RangeLock::kShared);
      file_->SetLock(kPendingByte, RangeLock::kNone);
      return status;
    }
    if (level_ == SQLITE_LOCK_RESERVED) {
      const int status = Reach(SQLITE_LOCK_PENDING, kPendingByte, RangeLock::kExclusive);
      if (status != SQLITE_OK) return status;
    }
    return Reach(level, kSharedBytes, RangeLock::kExclusive);
  }

  int Unlock(int level) {
    if (level >= level_) return SQLITE_OK;
    if (level == SQLITE_LOCK_NONE) return Reach(level, {}, RangeLock::kNone);
    const int status = file_->SetLock(kSharedBytes, RangeLock::kShared);
    if (status != SQLITE_OK) return status;
    return Reach(level, {.start = kPendingByte.start, .length = 2}, RangeLock::kNone);
  }

  int IsReserved(int* reserved) {
    *reserved = level_ > SQLITE_LOCK_SHARED || file_->OthersLock(kReservedByte) != RangeLock::kNone;
    return SQLITE_OK;
  }

  // If the file has moved, SQLite's close neither makes a checkpoint nor deletes the log.
  int Control(int operation, void* argument) {
    if (operation != SQLITE_FCNTL_HAS_MOVED) return SQLITE_NOTFOUND;
    const std::optional<LostFile> lost = FindLost();
    *static_cast<int*>(argument) = lost && !lost->may_checkpoint;
    return SQLITE_OK;
  }

  int MapIndex(int region, int region_bytes, int may_extend, void volatile** memory) {
    if (!index_) index_ = WalIndex::Open(index_path_, *file_);
    return index_ ? index_->Map(region, region_bytes, may_extend != 0, memory) : SQLITE_CANTOPEN;
  }

  int LockIndex(int first, int count, int flags) {
    return index_ ? index_->Lock(first, count, flags) : SQLITE_IOERR_SHMLOCK;
  }

  int CloseIndex(int remove) {
    if (index_ && remove != 0) unlink(index_path_.c_str());
    index_.reset();
    return SQLITE_OK;
  }

  void OnLogOpened() { log_id_ = FileId::At(log_path_); }

  std::optional<LostFile> FindLost() const {
    if (FileId::At(path_) != file_->id()) return LostFile{.path = path_};
    if (!index_) return std::nullopt;
    const std::optional<FileId> log = FileId::At(log_path_);
    const std::optional<FileId> index = FileId::At(index_path_);
    const bool has_log = log && log == log_id_;
    const bool has_index = index == index_->id();
    if (has_log && has_index) return std::nullopt;
    return LostFile{.path = has_log ? index_path_ : log_path_,
                    .may_checkpoint = (has_log || !log) && (has_index || !index)};
  }

 private:
  int Reach(int level, ByteRange range, RangeLock lock) {
    const int status = file_->SetLock(range, lock);
    if (status == SQLITE_OK) level_ = level;
    return status;
  }

  std::string path_;
  std::string log_path_;
  std::string index_path_;
  std::unique_ptr<LockableFile> file_;
  std::optional<FileId> log_id_;
  std::unique_ptr<WalIndex> index_;
  int level_ = SQLITE_LOCK_NONE;
};

// What lies in the memory that SQLite sets aside for a file.
struct FileHandle {
  sqlite3_file base;
  DatabaseFile* file;
};

FileHandle& HandleOf(sqlite3_file* base) { return *reinterpret_cast<FileHandle*>(base); }

// A method as SQLite calls it. No exception may pass through C.
template <auto Method, class... Arguments>
int CallMethod(sqlite3_file* base, Arguments... arguments) {
  try {
    return (HandleOf(base).file->*Method)(arguments...);
  } catch (const std::bad_alloc&) {
    return SQLITE_IOERR_NOMEM;
  }
}

int CloseDatabaseFile(sqlite3_file* base) {
  delete HandleOf(base).file;
  return SQLITE_OK;
}

constexpr sqlite3_io_methods kFileMethods{
    .iVersion = 2,
    .xClose = CloseDatabaseFile,
    .xRead = CallMethod<&DatabaseFile::Read>,
    .xWrite = CallMethod<&DatabaseFile::Write>,
    .xTruncate = CallMethod<&DatabaseFile::Truncate>,
    .xSync = CallMethod<&DatabaseFile::Sync>,
    .xFileSize = CallMethod<&DatabaseFile::Size>,
    .xLock = CallMethod<&DatabaseFile::Lock>,
    .xUnlock = CallMethod<&DatabaseFile::Unlock>,
    .xCheckReservedLock = CallMethod<&DatabaseFile::IsReserved>,
    .xFileControl = CallMethod<&DatabaseFile::Control>,
    // These two are what SQLite itself assumes on Linux.
    .xSectorSize = [](sqlite3_file*) { return 4096; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
    .xShmMap = CallMethod<&DatabaseFile::MapIndex>,
    .xShmLock = CallMethod<&DatabaseFile::LockIndex>,
    .xShmBarrier = [](sqlite3_file*) { __sync_synchronize(); },
    .xShmUnmap = CallMethod<&DatabaseFile::CloseIndex>};

int OpenDatabaseFile(const char* path, sqlite3_file* base, int flags, int* granted) {
  base->pMethods = nullptr;
  auto file = LockableFile::Open(path, O_RDWR);
  if (!file) {
    file = LockableFile::Open(path, O_RDONLY);
    flags = (flags & ~SQLITE_OPEN_READWRITE) | SQLITE_OPEN_READONLY;
  }
  if (!file) return SQLITE_CANTOPEN;
  HandleOf(base) = {.base = {&kFileMethods}, .file = new DatabaseFile(path, std::move(file))};
  if (granted != nullptr) *granted = flags;
  return SQLITE_OK;
}

sqlite3_vfs* UsualVfs() { return sqlite3_vfs_find("unix"); }

// Null leaves the name of a temporary file to SQLite.
thread_local sqlite3_filename temporary_file_name = nullptr;

// Logs, journals and temporary files take no locks, so they are left to SQLite.
int OpenAnyFile(sqlite3_vfs* /*vfs*/, sqlite3_filename path, sqlite3_file* base, int flags,
                int* granted) {
  try {
    if ((flags & SQLITE_OPEN_MAIN_DB) != 0) return OpenDatabaseFile(path, base, flags, granted);
  } catch (const std::bad_alloc&) {
    return SQLITE_NOMEM;
  }
  sqlite3_vfs* usual = UsualVfs();
  const int status =
      usual->xOpen(usual, path != nullptr ? path : temporary_file_name, base, flags, granted);
  if (status == SQLITE_OK && (flags & SQLITE_OPEN_WAL) != 0)
    HandleOf(sqlite3_database_file_object(path)).file->OnLogOpened();
  return status;
}

}  // namespace

const char* LockKeepingVfs() {
  static const char* const name = [] {
    static sqlite3_vfs vfs = *UsualVfs();
    vfs.zName = "runsdk";
    vfs.szOsFile = std::max<int>(vfs.szOsFile, sizeof(FileHandle));
    vfs.xOpen = OpenAnyFile;
    sqlite3_vfs_register(&vfs, 0);
    return vfs.zName;
  }();
  return name;
}

TemporaryFilesBeside::TemporaryFilesBeside(const std::string& path) {
  const std::string name = path.substr(0, path.rfind('/')) + "/.runsdk-" + ToHex(RandomBytes(8));
  name_ = sqlite3_create_filename(name.c_str(), "", "", 0, nullptr);
  if (name_ == nullptr) throw std::bad_alloc();
  temporary_file_name = name_;
}

TemporaryFilesBeside::~TemporaryFilesBeside() {
  temporary_file_name = nullptr;
  sqlite3_free_filename(name_);
}

std::optional<LostFile> FindLostFile(sqlite3* connection) {
  sqlite3_file* base = nullptr;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&base));
  // A database in memory has no file.
  if (base == nullptr || base->pMethods != &kFileMethods) return std::nullopt;
  return HandleOf(base).file->FindLost();
}

}  // namespace runsdk::internal::sql
