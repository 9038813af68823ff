#pragma once

// Turns the last message of a transaction into what the script gets. The message is not trusted.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "runsdk/value.h"

namespace runsdk::internal::db {

// What a function of `db` returns.
enum class Shape : uint8_t {
  kRows,
  kFirstRow,
  // { changes, lastInsertRowid, rows }
  kSummary,
  // A summary for each statement.
  kSummaries,
};

// Reads the body of kResults. Throws BadMessage, SQL_ERROR, or SQL_LIMIT if the value would be
// larger than `max_bytes`.
Value ReadResults(std::string_view body, Shape shape, size_t statements, int64_t max_bytes);

// Throws the error that the body of kFailure describes, or BadMessage.
[[noreturn]] void ThrowFailure(std::string_view body, Shape shape, int64_t memory_bytes);

}  // namespace runsdk::internal::db
