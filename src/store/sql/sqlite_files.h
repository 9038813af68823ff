#pragma once

// Operations on the files of a SQLite store. Each takes a connection that was opened with
// LockKeepingVfs and is outside any transaction. Other connections, in any process, may read and
// write meanwhile. The functions block, and throw Failed unless they say otherwise.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

struct sqlite3;

namespace runsdk::internal::sql {

// Applies the settings that Shrink and Scrub rely on. Call it on every connection, once the busy
// handler is set and before any other statement. It changes a file only if the file has no bytes.
void SetUpFile(sqlite3* connection);

// Writes a snapshot of the database to the new private file `path`, and returns the copy's size in
// bytes. The copy appears whole or not at all, and is on disk when the function returns. A copy of
// `key_file` appears first, at `path` + ".key". Throws INVALID_OPTION if `path` cannot be used.
int64_t BackUp(sqlite3* connection, const std::string& path,
               const std::optional<std::string>& key_file = std::nullopt);

// Shrink and Scrub hold the write lock only in short steps, with one exception. A database that was
// made without SetUpFile must be rebuilt once, and writers wait until the rebuild is done.

// Gives free pages back to the file system, unless there are few. If a reader is in the way, the
// files become smaller at a later checkpoint.
void Shrink(sqlite3* connection);

// Removes from the files every byte of the rows that were deleted or replaced before the call. It
// fails if other connections hold up one of its steps for `patience`, and can then be called again.
void Scrub(sqlite3* connection, std::chrono::milliseconds patience = std::chrono::seconds(10));

}  // namespace runsdk::internal::sql
