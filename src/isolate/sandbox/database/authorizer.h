#pragma once

#include <optional>

namespace runsdk::internal::db {

// What SQLite is told when it asks whether a statement may do something.
struct Ruling {
  // SQLITE_OK, SQLITE_IGNORE or SQLITE_DENY.
  int answer = 0;
  // Why it is denied, and what to do instead.
  const char* reason = nullptr;
  // Set if the statement asks to turn foreign keys on or off.
  std::optional<bool> foreign_keys{};
};

// Denies whatever would leave state in the connection. The next call may get another process, so
// such state would come and go. The parameters are those of sqlite3_set_authorizer's callback.
Ruling Authorize(int action, const char* first, const char* second, const char* schema);

}  // namespace runsdk::internal::db
