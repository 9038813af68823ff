#include "isolate/sandbox/database/connection.h"

#include <array>
#include <limits>
#include <string>
#include <utility>

#include "capabilities/database/sql_words.h"
#include "isolate/sandbox/database/authorizer.h"
#include "isolate/sandbox/database/host_link.h"
#include "isolate/sandbox/database/sql_failure.h"

namespace runsdk::internal::db {
namespace {

constexpr int64_t kNoRowid = std::numeric_limits<int64_t>::min();
// SQLite recurses over an expression, and this depth fits any stack that the program may have.
constexpr int kMaxExpressionDepth = 1000;
constexpr const char* kOneTransaction =
    "each call is one transaction, so BEGIN, COMMIT and ROLLBACK cannot span calls. Leave them "
    "out, and pass the statements that belong together to db.batch([[sql, params], ...])";

Connection& ConnectionOf(sqlite3_context* context) {
  return *static_cast<Connection*>(sqlite3_user_data(context));
}

void Give(sqlite3_context* context, std::optional<int64_t> number, const char* otherwise) {
  if (number) return sqlite3_result_int64(context, *number);
  sqlite3_result_error(context, otherwise, -1);
}

bool SaysReplace(std::string_view sql) {
  SqlWords words(sql);
  for (std::string last, word; !(word = words.Next()).empty(); last = word) {
    if (last == "REPLACE" && word == "INTO") return true;
  }
  return false;
}

}  // namespace

Connection::Connection() {
  sqlite3* database = nullptr;
  const int code =
      sqlite3_open_v2("database", &database,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE, nullptr);
  database_.reset(database);
  Check(code);
  static_assert(kPageBytes == 8192);
  // With secure_delete, deleted rows leave their pages, and free pages take no room in the store.
  RunTrusted(
      "PRAGMA page_size = 8192; PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF; "
      "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON");
  Check(sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr));
  // Otherwise a misspelt "column" would silently be a string.
  Check(sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DML, 0, nullptr));
  Check(sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DDL, 0, nullptr));
  sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_limit(database, SQLITE_LIMIT_EXPR_DEPTH, kMaxExpressionDepth);
  std::array<const char*, 6> modules{"fts5", "fts5vocab", "json_each", "json_tree", "rtree"};
  Check(sqlite3_drop_modules(database, modules.data()));
  ReplaceFunctionsOfConnection();
  sqlite3_set_authorizer(
      database,
      [](void* self, int action, const char* first, const char* second, const char* schema,
         const char*) {
        return static_cast<Connection*>(self)->Judge(action, first, second, schema);
      },
      this);
}

int Connection::Judge(int action, const char* first, const char* second, const char* schema) try {
  // The script's BEGIN and COMMIT do nothing. FollowTransaction checks that they pair up.
  if (action == SQLITE_TRANSACTION) return is_trusted_ ? SQLITE_OK : SQLITE_IGNORE;
  const Ruling ruling = Authorize(action, first, second, schema);
  if (ruling.reason != nullptr) denial_ = ruling.reason;
  if (ruling.foreign_keys) asked_foreign_keys_ = ruling.foreign_keys;
  if (is_preparing_ && call_.header.lists_tables != 0) call_.tables.Add(action, first);
  return ruling.answer;
} catch (const std::bad_alloc&) {
  return SQLITE_DENY;
}

// SQLite's own versions would tell of an earlier call, which may have been another run's.
void Connection::ReplaceFunctionsOfConnection() {
  const auto define = [&](const char* name, void (*body)(sqlite3_context*, int, sqlite3_value**)) {
    Check(sqlite3_create_function(database_.get(), name, 0, SQLITE_UTF8 | SQLITE_INNOCUOUS, this,
                                  body, nullptr, nullptr));
  };
  define("last_insert_rowid", [](sqlite3_context* context, int, sqlite3_value**) {
    const Connection& self = ConnectionOf(context);
    Give(context, self.NewRowid() ? self.NewRowid() : self.call_.rowid,
         "last_insert_rowid() knows only this call, which has inserted nothing. Use the "
         "lastInsertRowid that db.run returned, or RETURNING");
  });
  define("changes", [](sqlite3_context* context, int, sqlite3_value**) {
    Give(context, ConnectionOf(context).call_.changes,
         "changes() knows only the earlier statements of this call. Use the changes that db.run "
         "returned");
  });
}

std::optional<int64_t> Connection::NewRowid() const {
  const int64_t rowid = sqlite3_last_insert_rowid(database_.get());
  return rowid == kNoRowid ? std::nullopt : std::optional(rowid);
}

void Connection::Check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE) return;
  if (denial_ != nullptr) throw SqlFailure(denial_);
  throw SqlFailure(sqlite3_errmsg(database_.get()), code);
}

void Connection::RunTrusted(const char* sql) {
  is_trusted_ = true;
  Check(sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr));
  is_trusted_ = false;
}

std::optional<std::string> Connection::AskTrusted(const char* sql) {
  sqlite3_stmt* statement = nullptr;
  Check(sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr));
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owned(statement,
                                                                         sqlite3_finalize);
  if (const int code = sqlite3_step(statement); code != SQLITE_ROW) {
    Check(code);
    return std::nullopt;
  }
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, 0));
  return text == nullptr ? "" : text;
}

// The pragma would do nothing inside a transaction.
void Connection::SetForeignKeys(bool are_on) {
  if (std::exchange(call_.has_foreign_keys, are_on) == are_on) return;
  call_.has_turned_keys_off = true;
  Check(sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_ENABLE_FKEY, are_on ? 1 : 0, nullptr));
}

void Connection::RestoreForeignKeys() {
  if (!call_.has_turned_keys_off) return;
  // The script would go on to drop a table in its next call, and that would cascade.
  if (!call_.has_written_without_keys) {
    throw SqlFailure(
        "PRAGMA foreign_keys = OFF lasts only for its own call. Put it and the statements that "
        "need it in one db.exec or db.batch");
  }
  SetForeignKeys(true);
  if (const auto table = AskTrusted("PRAGMA foreign_key_check")) {
    throw SqlFailure("FOREIGN KEY constraint failed: at the end of the call, a row of " + *table +
                         " refers to a row that does not exist",
                     SQLITE_CONSTRAINT_FOREIGNKEY);
  }
}

void Connection::SendTables() {
  const bool inserts_replace =
      call_.tables.has_inserts() &&
      (call_.says_replace ||
       AskTrusted("SELECT 1 FROM sqlite_schema WHERE sql LIKE '%conflict%replace%' OR "
                  "(type = 'trigger' AND sql LIKE '%replace%into%')"));
  MessageWriter tables = call_.tables.List(inserts_replace);
  SendToHost(tables);
}

MessageWriter Connection::Run(const RunHeader& header, MessageReader& in) {
  call_ = {.header = header};
  RunTrusted("BEGIN");
  for (call_.index = 0; std::cmp_less(call_.index, header.statements); ++call_.index) {
    const std::string sql(in.TakeText());
    RunText(sql, Parameters(in));
  }
  call_.index = -1;
  if (call_.has_begun) throw SqlFailure(kOneTransaction);
  RestoreForeignKeys();
  if (header.lists_tables != 0) SendTables();
  call_.has_written_temp = sqlite3_txn_state(database_.get(), "temp") == SQLITE_TXN_WRITE;
  RunTrusted("COMMIT");
  return std::move(call_.out);
}

bool Connection::FollowTransaction(std::string_view verb) {
  if (verb == "VACUUM") throw SqlFailure("VACUUM is not needed, since free pages take no room");
  if (!IsOneOf(verb, {"BEGIN", "COMMIT", "END", "ROLLBACK"})) return false;
  if (verb == "ROLLBACK" || call_.has_begun == (verb == "BEGIN")) throw SqlFailure(kOneTransaction);
  call_.has_begun = verb == "BEGIN";
  return true;
}

// `sql` is followed by a NUL. Told so, SQLite does not copy the rest for each statement.
void Connection::RunText(std::string_view sql, const Parameters& parameters) {
  int64_t changes = 0;
  std::optional<int64_t> rowid;
  bool has_rows = false;
  for (std::string verb; !(verb = SqlWords(sql).NextVerb()).empty();) {
    sqlite3_stmt* statement = nullptr;
    const char* tail = nullptr;
    denial_ = nullptr;
    asked_foreign_keys_.reset();
    is_preparing_ = true;
    Check(sqlite3_prepare_v2(database_.get(), sql.data(), static_cast<int>(sql.size() + 1),
                             &statement, &tail));
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owned(statement,
                                                                           sqlite3_finalize);
    is_preparing_ = false;
    if (call_.header.lists_tables != 0 &&
        SaysReplace(sql.substr(0, static_cast<size_t>(tail - sql.data()))))
      call_.says_replace = true;
    sql = {tail, sql.end()};
    if (!parameters.empty() && !SqlWords(sql).NextVerb().empty())
      throw SqlFailure("SQL with parameters must be one statement; pass several to db.batch");
    if (statement == nullptr || FollowTransaction(verb)) continue;
    const bool writes = sqlite3_stmt_readonly(statement) == 0;
    if (writes && call_.header.may_write == 0)
      throw SqlFailure("the call was judged as a read, so its SQL cannot change the database");
    if (sqlite3_column_count(statement) > 0 && std::exchange(has_rows, true))
      throw SqlFailure("two statements of the SQL give rows; pass them to db.batch");
    parameters.BindTo(statement);
    sqlite3_set_last_insert_rowid(database_.get(), kNoRowid);
    Step(statement);
    if (writes && !call_.has_foreign_keys) call_.has_written_without_keys = true;
    if (asked_foreign_keys_) SetForeignKeys(*asked_foreign_keys_);
    if (!writes || !IsOneOf(verb, {"INSERT", "REPLACE", "UPDATE", "DELETE", "WITH"})) continue;
    changes += call_.changes.emplace(sqlite3_changes64(database_.get()));
    if (NewRowid()) call_.rowid = rowid = NewRowid();
  }
  call_.out.Put(Part::kEnd).Put(Cell::kInteger).Put(changes);
  call_.out.Put(rowid ? Cell::kInteger : Cell::kNull);
  if (rowid) call_.out.Put(*rowid);
}

void Connection::Step(sqlite3_stmt* statement) {
  const int columns = sqlite3_column_count(statement);
  if (columns > 0) call_.out.Put(Part::kColumns).Put(static_cast<uint32_t>(columns));
  for (int column = 0; column < columns; ++column) {
    const char* name = sqlite3_column_name(statement, column);
    if (name == nullptr) throw std::bad_alloc();
    call_.out.PutText(name);
  }
  int code = SQLITE_OK;
  for (int64_t rows = 0; (code = sqlite3_step(statement)) == SQLITE_ROW; ++rows) {
    const bool first_only = call_.header.first_row_only != 0;
    if (columns == 0 || (first_only && rows > 0)) continue;
    call_.out.Put(Part::kRow);
    for (int column = 0; column < columns; ++column) PutCell(statement, column);
    if (first_only && sqlite3_stmt_readonly(statement) != 0) return;
  }
  Check(code);
}

void Connection::PutCell(sqlite3_stmt* statement, int column) {
  MessageWriter& out = call_.out;
  const int type = sqlite3_column_type(statement, column);
  std::string_view bytes;
  if (type == SQLITE_TEXT || type == SQLITE_BLOB) {
    const auto* start = static_cast<const char*>(sqlite3_column_blob(statement, column));
    if (sqlite3_errcode(database_.get()) == SQLITE_NOMEM) throw std::bad_alloc();
    bytes = {start, static_cast<size_t>(sqlite3_column_bytes(statement, column))};
  }
  if (out.size() + bytes.size() > call_.header.max_result_bytes) {
    throw SqlFailure("the result is larger than " + std::to_string(call_.header.max_result_bytes) +
                         " bytes; select fewer rows or columns",
                     SQLITE_TOOBIG);
  }
  if (type == SQLITE_INTEGER) {
    out.Put(Cell::kInteger).Put(int64_t{sqlite3_column_int64(statement, column)});
  } else if (type == SQLITE_FLOAT) {
    out.Put(Cell::kReal).Put(sqlite3_column_double(statement, column));
  } else if (type == SQLITE_NULL) {
    out.Put(Cell::kNull);
  } else {
    out.Put(type == SQLITE_TEXT ? Cell::kText : Cell::kBlob).PutText(bytes);
  }
}

}  // namespace runsdk::internal::db
