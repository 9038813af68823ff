#include "checkpoint/sqlite.h"

#include <sqlite3.h>

namespace runsdk::internal::sqlite {

Failed::Failed(sqlite3* database)
    : std::runtime_error(sqlite3_errmsg(database)),
      busy_(sqlite3_errcode(database) == SQLITE_BUSY) {}

void Query::Reset::operator()(sqlite3_stmt* statement) const { sqlite3_reset(statement); }

void Query::Require(int status) const {
  if (status != SQLITE_OK) throw Failed(sqlite3_db_handle(statement_.get()));
}

void Query::Bind(int64_t number) {
  Require(sqlite3_bind_int64(statement_.get(), ++bound_, number));
}

void Query::Bind(const std::optional<int64_t>& number) {
  number ? Bind(*number) : Require(sqlite3_bind_null(statement_.get(), ++bound_));
}

void Query::Bind(std::string_view text) {
  Require(sqlite3_bind_text64(statement_.get(), ++bound_, text.empty() ? "" : text.data(),
                              text.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void Query::Bind(Blob blob) {
  Require(sqlite3_bind_blob64(statement_.get(), ++bound_,
                              blob.bytes.empty() ? "" : blob.bytes.data(), blob.bytes.size(),
                              SQLITE_STATIC));
}

bool Query::Step() {
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) Require(status);
  return status == SQLITE_ROW;
}

int64_t Query::Integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::optional<int64_t> Query::OptionalInteger(int column) const {
  if (sqlite3_column_type(statement_.get(), column) == SQLITE_NULL) return std::nullopt;
  return Integer(column);
}

std::string Query::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  if (bytes == nullptr) return "";
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Database::Close::operator()(sqlite3* database) const { sqlite3_close_v2(database); }

void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const std::string& path, int busy_timeout_ms) {
  sqlite3* database = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &database,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(database);
  if (status != SQLITE_OK) throw Failed(database);
  sqlite3_busy_timeout(database, busy_timeout_ms);
}

sqlite3_stmt* Database::Compile(const char* sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* compiled = nullptr;
    if (sqlite3_prepare_v2(database_.get(), sql, -1, &compiled, nullptr) != SQLITE_OK) {
      throw Failed(database_.get());
    }
    statement.reset(compiled);
  }
  return statement.get();
}

int64_t Database::Scalar(const char* sql) {
  Query query = Select(sql);
  return query.Step() ? query.Integer(0) : 0;
}

void Database::Execute(const std::string& sql) {
  if (sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw Failed(database_.get());
  }
}

void Database::RollBack() noexcept {
  if (sqlite3_get_autocommit(database_.get()) == 0) {
    sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

}  // namespace runsdk::internal::sqlite
