#pragma once

#include <cstdint>

struct sqlite3_file;

namespace runsdk::internal::sql {

// Overwrites with zeros the bytes that hold no row in the b-tree pages from `first` to `last` of a
// database file. Pages count from 1, and the first page, which holds only the schema, is skipped.
//
// The caller must hold the write lock, and the log must be empty, so that the file has the current
// version of every page and no checkpoint can write to it. SQLite gives no meaning to the bytes
// that change, so neither a reader nor a crash can see a difference.
//
// Throws Failed if the database has no auto_vacuum, or if a page is malformed.
void ZeroUnusedBytes(sqlite3_file& file, int64_t first, int64_t last);

}  // namespace runsdk::internal::sql
