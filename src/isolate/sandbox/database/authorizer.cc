#include "isolate/sandbox/database/authorizer.h"

#include <sqlite3.h>

#include <algorithm>
#include <initializer_list>

namespace runsdk::internal::db {
namespace {

constexpr Ruling kAllowed{.answer = SQLITE_OK};

constexpr Ruling Denied(const char* reason) { return {.answer = SQLITE_DENY, .reason = reason}; }

constexpr Ruling kNothingTemporary =
    Denied("nothing can be TEMP; use an ordinary table, or a WITH clause");

bool IsNamed(const char* name, std::initializer_list<const char*> names) {
  return name != nullptr && std::ranges::any_of(names, [&](const char* one) {
           return sqlite3_stricmp(name, one) == 0;
         });
}

Ruling AuthorizePragma(const char* name, const char* argument) {
  // These only read, or set what is in the file or ends with the transaction.
  if (IsNamed(name,
              {"application_id", "defer_foreign_keys", "foreign_key_check", "foreign_key_list",
               "index_info", "index_list", "index_xinfo", "integrity_check", "quick_check",
               "table_info", "table_list", "table_xinfo", "user_version"}))
    return kAllowed;
  // FTS5 and R*Tree read `data_version` and `page_size`.
  if (argument == nullptr && IsNamed(name, {"data_version", "foreign_keys", "freelist_count",
                                            "page_count", "page_size", "schema_version"}))
    return kAllowed;
  // Programs start with these out of habit, and they change no result.
  if (IsNamed(name, {"busy_timeout", "cache_size", "journal_mode", "optimize", "synchronous",
                     "temp_store"}))
    return {.answer = SQLITE_IGNORE};
  if (!IsNamed(name, {"foreign_keys"}))
    return Denied("this PRAGMA is not available, since the connection's settings are fixed");
  if (IsNamed(argument, {"1", "on", "true", "yes"}))
    return {.answer = SQLITE_IGNORE, .foreign_keys = true};
  if (IsNamed(argument, {"0", "off", "false", "no"}))
    return {.answer = SQLITE_IGNORE, .foreign_keys = false};
  return Denied("PRAGMA foreign_keys takes ON or OFF");
}

}  // namespace

Ruling Authorize(int action, const char* first, const char* second, const char* schema) {
  switch (action) {
    case SQLITE_PRAGMA:
      if (IsNamed(schema, {"temp"})) return kNothingTemporary;
      return AuthorizePragma(first, second);
    case SQLITE_ATTACH:
    case SQLITE_DETACH:
      return Denied("ATTACH and DETACH are not available, since there is only this one database");
    case SQLITE_SAVEPOINT:
      return Denied("each call is one transaction, so it cannot have savepoints");
    case SQLITE_FUNCTION:
      if (IsNamed(second, {"load_extension", "fts3_tokenizer", "total_changes"}))
        return Denied("load_extension, fts3_tokenizer and total_changes are not available");
      return kAllowed;
    // ALTER TABLE reads and updates the temporary schema, although it is empty.
    case SQLITE_READ:
    case SQLITE_UPDATE:
      return kAllowed;
    default:
      if (IsNamed(schema, {"temp"})) return kNothingTemporary;
      return kAllowed;
  }
}

}  // namespace runsdk::internal::db
