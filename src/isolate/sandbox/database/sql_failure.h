#pragma once

#include <sqlite3.h>

#include <stdexcept>
#include <string>

namespace runsdk::internal::db {

// Ends a transaction. The script gets the message.
class SqlFailure : public std::runtime_error {
 public:
  explicit SqlFailure(const std::string& message, int sqlite_code = SQLITE_ERROR)
      : std::runtime_error(message), sqlite_code_(sqlite_code) {}

  int sqlite_code() const { return sqlite_code_; }

 private:
  int sqlite_code_;
};

}  // namespace runsdk::internal::db
