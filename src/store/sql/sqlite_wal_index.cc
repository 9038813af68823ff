#include "store/sql/sqlite_wal_index.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tuple>

namespace runsdk::internal::sql {
namespace {

constexpr off_t kFirstLockByte = 120;
// Each connection holds a shared lock here for as long as it uses the index.
constexpr ByteRange kInUse{.start = kFirstLockByte + SQLITE_SHM_NLOCK, .length = 1};

}  // namespace

std::unique_ptr<WalIndex> WalIndex::Open(const std::string& path, const LockableFile& database) {
  struct stat like{};
  if (fstat(database.descriptor(), &like) != 0) return nullptr;
  const mode_t mode = like.st_mode & 0777;
  auto file = LockableFile::Open(path, O_RDWR | O_CREAT | O_NOFOLLOW, mode);
  if (!file) file = LockableFile::Open(path, O_RDONLY | O_NOFOLLOW);
  if (!file) return nullptr;
  // Neither the umask nor a visit by root may lock out the database's users.
  struct stat made{};
  if (fstat(file->descriptor(), &made) == 0 && made.st_size == 0) fchmod(file->descriptor(), mode);
  if (geteuid() == 0) std::ignore = fchown(file->descriptor(), like.st_uid, like.st_gid);
  return std::make_unique<WalIndex>(std::move(file));
}

// An index that nobody uses may be left from a crash, so the first to come empties it. SQLite then
// builds it again from the log.
int WalIndex::Join() {
  const RangeLock others = file_->OthersLock(kInUse);
  if (others == RangeLock::kExclusive) return SQLITE_BUSY;
  if (others == RangeLock::kNone) {
    if (!file_->is_writable()) return SQLITE_READONLY_CANTINIT;
    if (const int status = file_->SetLock(kInUse, RangeLock::kExclusive); status != SQLITE_OK)
      return status;
    if (ftruncate(file_->descriptor(), 0) != 0) {
      file_->SetLock(kInUse, RangeLock::kNone);
      return SQLITE_IOERR_SHMOPEN;
    }
  }
  const int status = file_->SetLock(kInUse, RangeLock::kShared);
  joined_ = status == SQLITE_OK;
  return status;
}

int WalIndex::Map(int region, int region_bytes, bool may_extend, void volatile** memory) {
  *memory = nullptr;
  if (const int status = joined_ ? SQLITE_OK : Join(); status != SQLITE_OK) return status;
  const int done = file_->is_writable() ? SQLITE_OK : SQLITE_READONLY;
  const auto place = static_cast<size_t>(region);
  if (place >= regions_.size()) regions_.resize(place + 1);
  if (regions_[place] == nullptr) {
    const ByteRange range{.start = off_t{region} * region_bytes, .length = region_bytes};
    struct stat status{};
    if (fstat(file_->descriptor(), &status) != 0) return SQLITE_IOERR_SHMSIZE;
    if (const off_t missing = range.start + range.length - status.st_size; missing > 0) {
      if (!may_extend) return done;
      // With a hole in the file, a full disk would be a SIGBUS later and not an error now.
      if (posix_fallocate(file_->descriptor(), status.st_size, missing) != 0)
        return SQLITE_IOERR_SHMSIZE;
    }
    regions_[place] = file_->Map(range);
  }
  *memory = regions_[place];
  return *memory == nullptr ? SQLITE_IOERR_SHMMAP : done;
}

int WalIndex::Lock(int first, int count, int flags) const {
  const ByteRange range{.start = kFirstLockByte + first, .length = count};
  if ((flags & SQLITE_SHM_UNLOCK) != 0) return file_->SetLock(range, RangeLock::kNone);
  const bool shared = (flags & SQLITE_SHM_SHARED) != 0;
  return file_->SetLock(range, shared ? RangeLock::kShared : RangeLock::kExclusive);
}

}  // namespace runsdk::internal::sql
