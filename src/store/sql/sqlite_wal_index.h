#pragma once

#include <memory>
#include <string>
#include <vector>

#include "store/sql/sqlite_lockable_file.h"

namespace runsdk::internal::sql {

// The -shm file, as one connection uses it. Its locks are on the bytes that every SQLite library
// uses: https://sqlite.org/walformat.html. Arguments and results are those of xShmMap and xShmLock.
class WalIndex {
 public:
  // Makes the file if it is missing, for those who may use `database`. Gives null if it cannot.
  static std::unique_ptr<WalIndex> Open(const std::string& path, const LockableFile& database);
  explicit WalIndex(std::unique_ptr<LockableFile> file) : file_(std::move(file)) {}

  FileId id() const { return file_->id(); }

  int Map(int region, int region_bytes, bool may_extend, void volatile** memory);
  int Lock(int first, int count, int flags) const;

 private:
  int Join();

  std::unique_ptr<LockableFile> file_;
  // Null for a region that has not been mapped.
  std::vector<void*> regions_;
  bool joined_ = false;
};

}  // namespace runsdk::internal::sql
