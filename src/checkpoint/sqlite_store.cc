#include <sys/stat.h>

#include <chrono>
#include <thread>

#include "base/descriptor.h"
#include "checkpoint/sqlite.h"
#include "checkpoint/store.h"

namespace runsdk::internal {
namespace {

using sqlite::Blob;

// "runs", in the file's header.
constexpr int64_t kApplicationId = 0x72756E73;
constexpr int64_t kVersion = 1;
constexpr int kBusyTimeoutMs = 10'000;

constexpr char kSchema[] = R"sql(
CREATE TABLE runs (
  id TEXT PRIMARY KEY,
  application TEXT NOT NULL,
  scope TEXT NOT NULL,
  idempotency_key TEXT NOT NULL,
  status TEXT NOT NULL,
  wake_at INTEGER,
  pieces INTEGER NOT NULL,
  fence INTEGER NOT NULL,
  lease_until INTEGER NOT NULL,
  cancel_requested INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  journal_bytes INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX runs_by_key ON runs (application, scope, idempotency_key)
  WHERE idempotency_key != '';

CREATE TABLE journal (
  run_id TEXT NOT NULL,
  number INTEGER NOT NULL,
  sealed BLOB NOT NULL,
  UNIQUE (run_id, number)
) STRICT;

CREATE TABLE requests (
  place INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  run_id TEXT NOT NULL,
  scope TEXT NOT NULL,
  open INTEGER NOT NULL,
  decided INTEGER NOT NULL,
  expires_at INTEGER,
  sealed_decision BLOB NOT NULL,
  sealed_request BLOB NOT NULL
) STRICT;
CREATE INDEX requests_decided ON requests (run_id) WHERE open AND decided;
CREATE INDEX requests_pending ON requests (place) WHERE open AND NOT decided;
CREATE INDEX requests_pending_by_scope ON requests (scope) WHERE open AND NOT decided;
)sql";

#define RUNSDK_SELECT_REQUESTS                                                                 \
  "SELECT id, run_id, scope, open, expires_at, sealed_request, sealed_decision FROM requests " \
  "WHERE "
#define RUNSDK_IS_PENDING                                                        \
  "open AND NOT decided AND (expires_at IS NULL OR expires_at > ?) AND place > " \
  "coalesce((SELECT place FROM requests WHERE id = ?), 0) ORDER BY place LIMIT ?"

std::vector<RequestRow> ReadRequests(sqlite::Query rows) {
  std::vector<RequestRow> requests;
  while (rows.Step()) {
    requests.push_back({.id = rows.Bytes(0),
                        .run_id = rows.Bytes(1),
                        .scope = rows.Bytes(2),
                        .open = rows.Integer(3) != 0,
                        .expires_at = rows.OptionalInteger(4),
                        .sealed_request = rows.Bytes(5),
                        .sealed_decision = rows.Bytes(6)});
  }
  return requests;
}

class SqliteStore : public Store {
 public:
  SqliteStore(const std::string& path, bool may_be_empty)
      : path_(path), database_(path, kBusyTimeoutMs) {
    bool is_new = false;
    InTransaction("BEGIN", [&] { is_new = IsNew(may_be_empty); });
    if (is_new) {
      InTransaction("BEGIN IMMEDIATE", [&] {
        if (!IsNew(true)) return;
        database_.Execute(kSchema + ("PRAGMA application_id = " + std::to_string(kApplicationId)) +
                          "; PRAGMA user_version = " + std::to_string(kVersion));
      });
    }
    EnterWal();
  }

  void Transact(Mode mode, const std::function<void()>& work) override {
    try {
      if (mode != Mode::kRead && mode != write_mode_) {
        database_.Execute(mode == Mode::kWrite ? "PRAGMA synchronous = NORMAL"
                                               : "PRAGMA synchronous = FULL");
        write_mode_ = mode;
      }
      InTransaction(mode == Mode::kRead ? "BEGIN" : "BEGIN IMMEDIATE", work);
    } catch (const sqlite::Failed& error) {
      throw Error(code::kStoreFailed, "the store " + path_ + " failed: " + error.what());
    }
  }

  bool HasRuns() override { return database_.Scalar("SELECT EXISTS (SELECT 1 FROM runs)") != 0; }

  std::optional<RunRow> FindRun(const std::string& id) override {
    sqlite::Query row = database_.Select(
        "SELECT application, scope, idempotency_key, status, wake_at, pieces, fence, lease_until, "
        "cancel_requested, updated_at, journal_bytes FROM runs WHERE id = ?",
        id);
    if (!row.Step()) return std::nullopt;
    return RunRow{.id = id,
                  .application = row.Bytes(0),
                  .scope = row.Bytes(1),
                  .idempotency_key = row.Bytes(2),
                  .status = Value(row.Bytes(3)).As<Status>(),
                  .wake_at = row.OptionalInteger(4),
                  .pieces = row.Integer(5),
                  .journal_bytes = row.Integer(10),
                  .fence = row.Integer(6),
                  .lease_until = row.Integer(7),
                  .cancel_requested = row.Integer(8) != 0,
                  .updated_at = row.Integer(9)};
  }

  std::optional<std::string> FindTwin(const RunRow& like) override {
    sqlite::Query row = database_.Select(
        "SELECT id FROM runs WHERE application = ? AND scope = ? AND idempotency_key = ? "
        "AND idempotency_key != ''",
        like.application, like.scope, like.idempotency_key);
    return row.Step() ? std::optional(row.Bytes(0)) : std::nullopt;
  }

  void PutRun(const RunRow& run) override {
    database_.Run(
        "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) ON CONFLICT "
        "(id) DO "
        "UPDATE SET status = ?5, wake_at = ?6, pieces = ?7, fence = ?8, lease_until = ?9, "
        "cancel_requested = ?10, updated_at = ?11, journal_bytes = ?12",
        run.id, run.application, run.scope, run.idempotency_key, NameOf(run.status), run.wake_at,
        run.pieces, run.fence, run.lease_until, int64_t{run.cancel_requested}, run.updated_at,
        run.journal_bytes);
  }

  void AppendPiece(const std::string& run_id, int64_t number, const std::string& sealed) override {
    database_.Run("INSERT INTO journal VALUES (?, ?, ?)", run_id, number, Blob{sealed});
  }

  std::vector<std::string> ReadPieces(const std::string& run_id) override {
    sqlite::Query rows =
        database_.Select("SELECT sealed FROM journal WHERE run_id = ? ORDER BY number", run_id);
    std::vector<std::string> pieces;
    while (rows.Step()) pieces.push_back(rows.Bytes(0));
    return pieces;
  }

  std::optional<RequestRow> FindRequest(const std::string& id) override {
    auto rows = ReadRequests(database_.Select(RUNSDK_SELECT_REQUESTS "id = ?", id));
    return rows.empty() ? std::nullopt : std::optional(std::move(rows[0]));
  }

  void PutRequest(const RequestRow& request) override {
    database_.Run(
        "INSERT INTO requests VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (id) DO "
        "UPDATE SET open = ?4, decided = ?5, sealed_decision = ?7",
        request.id, request.run_id, request.scope, int64_t{request.open},
        int64_t{!request.sealed_decision.empty()}, request.expires_at,
        Blob{request.sealed_decision}, Blob{request.sealed_request});
  }

  std::vector<RequestRow> DecidedRequests(const std::string& run_id) override {
    return ReadRequests(database_.Select(
        RUNSDK_SELECT_REQUESTS "run_id = ? AND open AND decided ORDER BY place", run_id));
  }

  std::vector<RequestRow> PendingRequests(const PendingQuery& query, Millis now) override {
    const int64_t limit = query.limit.value_or(-1);
    return ReadRequests(
        query.scope
            ? database_.Select(RUNSDK_SELECT_REQUESTS "scope = ? AND " RUNSDK_IS_PENDING,
                               *query.scope, now, query.after, limit)
            : database_.Select(RUNSDK_SELECT_REQUESTS RUNSDK_IS_PENDING, now, query.after, limit));
  }

 private:
  void InTransaction(const char* begin, const std::function<void()>& work) {
    try {
      database_.Run(begin);
      work();
      database_.Run("COMMIT");
    } catch (...) {
      database_.RollBack();
      throw;
    }
  }

  // Whether the file has nothing in it yet. Throws if it has anything but a store that we know.
  bool IsNew(bool may_be_empty) {
    if (database_.Scalar("PRAGMA application_id") == kApplicationId) {
      if (database_.Scalar("PRAGMA user_version") == kVersion) return false;
      throw Error(code::kUnsupportedFormat,
                  "the store " + path_ + " is from a later version of runsdk");
    }
    // SQLite takes a file of one byte for an empty database.
    if (may_be_empty && database_.Scalar("SELECT count(*) FROM sqlite_schema") == 0) return true;
    throw Error(code::kInvalidStore, path_ + " is not a runsdk store, and was left as it is");
  }

  // SQLite does not wait for the lock that this needs.
  void EnterWal() {
    static constexpr int kPauseMs = 10;
    for (int waited = 0;; waited += kPauseMs) {
      try {
        return database_.Execute("PRAGMA journal_mode = WAL");
      } catch (const sqlite::Failed& error) {
        if (!error.busy() || waited >= kBusyTimeoutMs) throw;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(kPauseMs));
    }
  }

  std::string path_;
  sqlite::Database database_;
  Mode write_mode_ = Mode::kRead;
};

}  // namespace

std::unique_ptr<Store> OpenSqliteStore(const std::string& path) {
  // Made here so that it is private. Opening it would risk the locks of another runtime in this
  // process, since closing any descriptor of a file drops them all.
  struct stat file{};
  if ((mknod(path.c_str(), S_IFREG | 0600, 0) != 0 && errno != EEXIST) ||
      stat(path.c_str(), &file) != 0) {
    throw Error(code::kInvalidStore, "cannot make the store " + path + ": " + ErrnoText());
  }
  if (!S_ISREG(file.st_mode))
    throw Error(code::kInvalidStore, "the store " + path + " is not a file");
  try {
    return std::make_unique<SqliteStore>(path, file.st_size != 1);
  } catch (const sqlite::Failed& error) {
    throw Error(code::kInvalidStore, "cannot open " + path + " as a runsdk store: " + error.what());
  }
}

}  // namespace runsdk::internal
