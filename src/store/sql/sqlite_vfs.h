#pragma once

// SQLite's usual access to files, but the database and its -shm file are LockableFiles. So their
// locks hold whatever else the application does with these files.

#include <optional>
#include <string>

struct sqlite3;

namespace runsdk::internal::sql {

// The name to give sqlite3_open_v2. It opens only a database that exists.
const char* LockKeepingVfs();

// While this object lasts, the temporary files that SQLite makes on this thread lie in the folder
// of the database `path`. They are private, and are unlinked as soon as they are open. They must be
// closed before this object is destroyed. A thread has at most one such object at a time.
class TemporaryFilesBeside {
 public:
  explicit TemporaryFilesBeside(const std::string& path);
  ~TemporaryFilesBeside();
  TemporaryFilesBeside(const TemporaryFilesBeside&) = delete;
  TemporaryFilesBeside& operator=(const TemporaryFilesBeside&) = delete;

 private:
  const char* name_;
};

struct LostFile {
  std::string path;
  // The database is in place, and nobody has begun another log or index for it. So what the open
  // log holds can still be copied into the database.
  bool may_checkpoint = false;
};

// One of the connection's three files that is no longer at its path, if there is one.
std::optional<LostFile> FindLostFile(sqlite3* connection);

}  // namespace runsdk::internal::sql
