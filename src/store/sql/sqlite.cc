#include <sqlite3.h>
#include <sys/stat.h>

#include <chrono>
#include <thread>
#include <unordered_map>
#include <utility>

#include "base/os/descriptor.h"
#include "base/text/utf8.h"
#include "runsdk/convert.h"
#include "runsdk/errors.h"
#include "store/sql/database.h"
#include "store/sql/sqlite_files.h"
#include "store/sql/sqlite_vfs.h"

namespace runsdk::internal::sql {
namespace {

// "runs", in the file's header.
constexpr int64_t kApplicationId = 0x72756E73;
constexpr int kBusyTimeoutMs = 10'000;

struct SqliteCloser {
  void operator()(sqlite3* database) const { sqlite3_close_v2(database); }
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};

// One use of a statement.
class SqliteRow final : public Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}
  ~SqliteRow() override { sqlite3_reset(statement_); }
  SqliteRow(const SqliteRow&) = delete;
  SqliteRow& operator=(const SqliteRow&) = delete;

  int Bind(int place, const Parameter& parameter) {
    // A null pointer would stand for NULL.
    const auto start = [](std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); };
    if (const auto* number = std::get_if<int64_t>(&parameter))
      return sqlite3_bind_int64(statement_, place, *number);
    if (const auto* texts = std::get_if<Texts>(&parameter)) {
      // Text that is not UTF-8 is never stored, so it is left out.
      Texts valid = *texts;
      std::erase_if(valid, std::not_fn(IsUtf8));
      return BindJson(place, Value(valid));
    }
    if (const auto* numbers = std::get_if<Numbers>(&parameter))
      return BindJson(place, Value(*numbers));
    if (const auto* text = std::get_if<std::string>(&parameter))
      return sqlite3_bind_text64(statement_, place, start(*text), text->size(), SQLITE_STATIC,
                                 SQLITE_UTF8);
    if (const auto* blob = std::get_if<Blob>(&parameter))
      return sqlite3_bind_blob64(statement_, place, start(blob->bytes), blob->bytes.size(),
                                 SQLITE_STATIC);
    return sqlite3_bind_null(statement_, place);
  }

  int Step() { return sqlite3_step(statement_); }

  std::optional<int64_t> Integer(int column) const override {
    if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
    return sqlite3_column_int64(statement_, column);
  }

  std::string Bytes(int column) const override {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    if (bytes == nullptr) return "";
    return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  int BindJson(int place, const Value& json) {
    return sqlite3_bind_text64(statement_, place, json.text().data(), json.text().size(),
                               SQLITE_TRANSIENT, SQLITE_UTF8);
  }

  sqlite3_stmt* statement_;
};

class Sqlite final : public Database {
 public:
  Sqlite(const std::string& path, bool may_be_empty) : path_(path), may_be_empty_(may_be_empty) {
    sqlite3* database = nullptr;
    const int status = sqlite3_open_v2(
        path.c_str(), &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, LockKeepingVfs());
    database_.reset(database);
    if (status != SQLITE_OK) {
      const int cause = sqlite3_system_errno(database);
      std::string why = cause != 0 ? ErrnoText(cause) : sqlite3_errmsg(database);
      if (cause == EINVAL) {
        why +=
            ". A SQLite store needs open file description locks, which old versions of gVisor "
            "lack. Use a newer one, or PostgreSQL";
      }
      throw Error(code::kInvalidStore, "cannot open and lock " + path + ": " + why);
    }
    // Or else a statement with a limit would be compiled again for each value of it.
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_QPSG, 1, nullptr);
    sqlite3_busy_handler(database, WaitForLock, &waiting_since_);
    SetUpFile(database);
  }

  const std::string& name() const override { return path_; }
  TypeNames types() const override {
    return {.place = "INTEGER PRIMARY KEY AUTOINCREMENT",
            .integer = "INTEGER",
            .text = "TEXT",
            .bytes = "BLOB",
            .strict = "STRICT"};
  }

  void Begin(Mode mode) override {
    RequireFiles();
    if (mode != Mode::kRead && mode != write_mode_) {
      Check(Execute(mode == Mode::kWrite ? "PRAGMA synchronous = NORMAL"
                                         : "PRAGMA synchronous = FULL"));
      write_mode_ = mode;
    }
    announced_ = false;
    required_ = true;
    if (mode != Mode::kMigration) return Run(mode == Mode::kRead ? "BEGIN" : "BEGIN IMMEDIATE", {});
    // Another process may be migrating a large store.
    int status = SQLITE_BUSY;
    while (status == SQLITE_BUSY) status = Execute("BEGIN IMMEDIATE");
    Check(status);
  }

  bool Commit() override {
    Run(required_ ? "COMMIT" : "ROLLBACK", {});
    RequireFiles();
    if (announced_ && listener_) listener_();
    return required_;
  }

  void RollBack() noexcept override {
    if (sqlite3_get_autocommit(database_.get()) == 0) Execute("ROLLBACK");
  }

  void Ask(const std::string& sql, const Parameters& parameters, RowReader read) override {
    SqliteRow row(Compile(sql));
    int place = 0;
    for (const Parameter& parameter : parameters) Check(row.Bind(++place, parameter));
    int status = SQLITE_OK;
    while ((status = row.Step()) == SQLITE_ROW) {
      if (read) read(row);
    }
    if (status != SQLITE_DONE) Check(status);
  }

  void Flush() override {}

  void Insert(const std::string& into, const std::vector<Parameters>& rows,
              const std::string& rest) override {
    if (rows.empty() || !required_) return;
    std::string sql = into + " VALUES (?";
    for (size_t column = 1; column < rows.front().size(); ++column) sql += ", ?";
    sql.append(") ").append(rest);
    for (const Parameters& row : rows) Run(sql, row);
  }

  void Lock(const Numbers& /*locks*/, bool /*shared*/) override {}
  void TryLock(const Numbers& /*locks*/, RowReader /*missed*/) override {}
  // Commit rolls back if the condition is false, so {REQUIRED} can be true regardless.
  void Require(const std::string& condition, const Parameters& parameters) override {
    required_ = Scalar("SELECT " + condition, parameters) != 0;
  }

  bool IsEmpty() override {
    if (Scalar("PRAGMA application_id") == kApplicationId) return false;
    if (may_be_empty_ && Scalar("SELECT count(*) FROM sqlite_schema") == 0) return true;
    throw Error(code::kInvalidStore, path_ + " is not a runsdk store, and was left as it is");
  }

  void Adopt() override {
    Check(Execute(("PRAGMA application_id = " + std::to_string(kApplicationId)).c_str()));
  }
  int64_t Version() override { return Scalar("PRAGMA user_version"); }
  void SetVersion(int64_t version) override {
    Check(Execute(("PRAGMA user_version = " + std::to_string(version)).c_str()));
  }

  void Announce() override { announced_ = true; }
  void Listen(std::function<void()> listener) override { listener_ = std::move(listener); }

  // SQLite does not wait for the lock that this needs.
  void Tune() override {
    for (int tries = 0;; ++tries) {
      const int status = Execute("PRAGMA journal_mode = WAL");
      if (status != SQLITE_BUSY || WaitForLock(&waiting_since_, tries) == 0) return Check(status);
    }
  }

  void Reclaim(bool scrub) override {
    if (scrub) return Scrub(database_.get());
    Shrink(database_.get());
  }
  int64_t BackUp(const std::string& path, const std::string& key_file) override {
    return sql::BackUp(database_.get(), path,
                       key_file.empty() ? std::nullopt : std::optional(key_file));
  }

 private:
  using Clock = std::chrono::steady_clock;

  // SQLite's own waits grow to 100 ms, so a busy process would starve the others of their leases.
  static int WaitForLock(void* since, int tries) {
    Clock::time_point& start = *static_cast<Clock::time_point*>(since);
    if (tries == 0) start = Clock::now();
    std::this_thread::sleep_for(std::chrono::microseconds(std::min(tries + 1, 10) * 100));
    return Clock::now() - start < std::chrono::milliseconds(kBusyTimeoutMs) ? 1 : 0;
  }

  void Check(int status) const {
    if (status != SQLITE_OK) throw Failed(sqlite3_errmsg(database_.get()));
  }

  // No other process would see what is committed to a file that is gone, and a crash would lose it.
  // For outside a transaction.
  void RequireFiles() {
    if (lost_path_.empty()) {
      const std::optional<LostFile> lost = FindLostFile(database_.get());
      if (!lost) return;
      lost_path_ = lost->path;
      // Saves the earlier commits, which may be only in a log that has been removed.
      if (lost->may_checkpoint) sqlite3_wal_checkpoint(database_.get(), "main");
    }
    throw Failed(lost_path_ +
                 " was removed, moved or replaced while it was in use; close every runtime that "
                 "uses the store, and then open it again");
  }

  int Execute(const char* sql) noexcept {
    return sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr);
  }

  sqlite3_stmt* Compile(const std::string& sql) {
    auto& statement = statements_[sql];
    if (!statement) {
      sqlite3_stmt* compiled = nullptr;
      const std::string expanded =
          Expand(sql, {{"{IN}", "IN (SELECT value FROM json_each(?))"},
                       {"{FOR UPDATE}", ""},
                       {"{SKIP LOCKED}", ""},
                       {"{REQUIRED}", "1"},
                       {"{VERSION}", "(SELECT user_version FROM pragma_user_version)"}});
      Check(sqlite3_prepare_v2(database_.get(), expanded.c_str(), -1, &compiled, nullptr));
      statement.reset(compiled);
    }
    return statement.get();
  }

  std::string path_;
  bool may_be_empty_;
  // Once a file is lost, the connection does no more work.
  std::string lost_path_;
  Clock::time_point waiting_since_;
  std::unique_ptr<sqlite3, SqliteCloser> database_;
  std::unordered_map<std::string, std::unique_ptr<sqlite3_stmt, SqliteCloser>> statements_;
  Mode write_mode_ = Mode::kRead;
  bool required_ = true;
  bool announced_ = false;
  std::function<void()> listener_;
};

}  // namespace

std::unique_ptr<Database> OpenSqlite(const std::string& path) {
  if (path == kInMemory) return std::make_unique<Sqlite>(path, true);
  // Made here so that it is private. Opening it would risk the POSIX locks of other code in this
  // process, since closing any descriptor of a file drops them all.
  struct stat file{};
  if ((mknod(path.c_str(), S_IFREG | 0600, 0) != 0 && errno != EEXIST) ||
      stat(path.c_str(), &file) != 0) {
    throw Error(code::kInvalidStore, "cannot make the store " + path + ": " + ErrnoText());
  }
  if (!S_ISREG(file.st_mode))
    throw Error(code::kInvalidStore, "the store " + path + " is not a file");
  // SQLite takes a file of one byte for an empty database.
  return std::make_unique<Sqlite>(path, file.st_size != 1);
}

}  // namespace runsdk::internal::sql
