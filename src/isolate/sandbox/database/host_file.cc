#include "isolate/sandbox/database/host_file.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <new>
#include <random>

#include "isolate/sandbox/database/host_link.h"

namespace runsdk::internal::db {
namespace {

constexpr auto kPageSize = static_cast<int64_t>(kPageBytes);

struct OpenFile {
  sqlite3_file base;
  HostFile* host;
};

HostFile& HostOf(sqlite3_file* file) { return *reinterpret_cast<OpenFile*>(file)->host; }

// No other connection sees the pages, so locks and syncs have nothing to do.
constexpr sqlite3_io_methods kMethods{
    .iVersion = 1,
    .xClose = [](sqlite3_file*) { return SQLITE_OK; },
    .xRead =
        [](sqlite3_file* file, void* bytes, int size, sqlite3_int64 offset) {
          return HostOf(file).Read(static_cast<char*>(bytes), size, offset);
        },
    .xWrite =
        [](sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
          return HostOf(file).Write(static_cast<const char*>(bytes), size, offset);
        },
    // Only VACUUM and a rollback would shrink the file.
    .xTruncate = [](sqlite3_file*, sqlite3_int64) { return SQLITE_IOERR_TRUNCATE; },
    .xSync = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xFileSize =
        [](sqlite3_file* file, sqlite3_int64* size) {
          *size = HostOf(file).size();
          return SQLITE_OK;
        },
    .xLock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xCheckReservedLock =
        [](sqlite3_file*, int* is_reserved) {
          *is_reserved = 0;
          return SQLITE_OK;
        },
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return static_cast<int>(kPageBytes); },
    .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
};

int Open(sqlite3_vfs* vfs, sqlite3_filename, sqlite3_file* file, int flags, int* used_flags) {
  file->pMethods = nullptr;
  if ((flags & SQLITE_OPEN_MAIN_DB) == 0) return SQLITE_CANTOPEN;
  file->pMethods = &kMethods;
  reinterpret_cast<OpenFile*>(file)->host = static_cast<HostFile*>(vfs->pAppData);
  if (used_flags != nullptr) *used_flags = flags;
  return SQLITE_OK;
}

int JulianMillis(sqlite3_vfs*, sqlite3_int64* now) {
  static constexpr int64_t kStartOf1970 = 210'866'760'000'000;
  const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
  *now = kStartOf1970 + std::chrono::floor<std::chrono::milliseconds>(since_1970).count();
  return SQLITE_OK;
}

}  // namespace

HostFile::HostFile() {
  static constexpr int kMaxPathBytes = 64;
  std::random_device source("/dev/urandom");
  seed_.resize(64);
  for (char& byte : seed_) byte = static_cast<char>(source());
  vfs_.iVersion = 2;
  vfs_.szOsFile = sizeof(OpenFile);
  vfs_.mxPathname = kMaxPathBytes;
  vfs_.zName = "host";
  vfs_.pAppData = this;
  vfs_.xOpen = Open;
  vfs_.xDelete = [](sqlite3_vfs*, const char*, int) { return SQLITE_OK; };
  vfs_.xAccess = [](sqlite3_vfs*, const char*, int, int* exists) {
    *exists = 0;
    return SQLITE_OK;
  };
  vfs_.xFullPathname = [](sqlite3_vfs*, const char* name, int size, char* full) {
    sqlite3_snprintf(size, full, "%s", name);
    return SQLITE_OK;
  };
  vfs_.xRandomness = [](sqlite3_vfs* vfs, int size, char* bytes) {
    const std::string& seed = static_cast<HostFile*>(vfs->pAppData)->seed();
    return static_cast<int>(seed.copy(bytes, static_cast<size_t>(size)));
  };
  vfs_.xSleep = [](sqlite3_vfs*, int) { return 0; };
  vfs_.xCurrentTimeInt64 = JulianMillis;
  sqlite3_vfs_register(&vfs_, /*makeDflt=*/1);
}

void HostFile::Connect(uint32_t page_count) {
  page_count_ = page_count;
  is_connected_ = true;
}

int64_t HostFile::size() const { return page_count_ * kPageSize; }

int HostFile::Read(char* bytes, int64_t size, int64_t offset) try {
  if (!is_connected_ || (offset % kPageSize) + size > kPageSize) return SQLITE_IOERR_READ;
  if (offset >= this->size()) {
    std::fill_n(bytes, size, '\0');
    return SQLITE_IOERR_SHORT_READ;
  }
  SendToHost(MessageWriter(Message::kReadPage).Put(static_cast<uint32_t>(offset / kPageSize)));
  if (ReceiveFromHost(page_) != Message::kPage) return SQLITE_IOERR_READ;
  page_.copy(bytes, static_cast<size_t>(size), static_cast<size_t>(offset % kPageSize));
  return SQLITE_OK;
} catch (const std::bad_alloc&) {
  return SQLITE_IOERR_NOMEM;
}

int HostFile::Write(const char* bytes, int64_t size, int64_t offset) try {
  if (!is_connected_ || size != kPageSize || offset % kPageSize != 0) return SQLITE_IOERR_WRITE;
  const auto page = static_cast<uint32_t>(offset / kPageSize);
  page_.assign(bytes, kPageBytes);
  if (page == 0) {
    // The file's two change counters tell other connections to drop their caches. There are no
    // others, and with constant counters most writes leave the first page as it is.
    for (const size_t counter : {size_t{24}, size_t{92}}) page_.replace(counter, 4, "\0\0\0\1", 4);
  }
  SendToHost(MessageWriter(Message::kWritePage).Put(page).PutRaw(page_));
  page_count_ = std::max(page_count_, page + 1);
  return SQLITE_OK;
} catch (const std::bad_alloc&) {
  return SQLITE_IOERR_NOMEM;
}

}  // namespace runsdk::internal::db
