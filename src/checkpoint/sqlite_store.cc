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
  settled INTEGER NOT NULL,
  expires_at INTEGER,
  decisions INTEGER NOT NULL,
  heard INTEGER NOT NULL,
  sealed_decisions BLOB NOT NULL,
  sealed_request BLOB NOT NULL
) STRICT;
CREATE INDEX requests_decided ON requests (run_id) WHERE open AND heard < decisions;
CREATE INDEX requests_pending ON requests (place) WHERE open AND NOT settled;
CREATE INDEX requests_pending_by_scope ON requests (scope) WHERE open AND NOT settled;

CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE receipts (
  number INTEGER PRIMARY KEY,
  run_id TEXT NOT NULL,
  text TEXT NOT NULL,
  signature TEXT NOT NULL,
  sealed_details BLOB NOT NULL
) STRICT;
CREATE INDEX receipts_by_run ON receipts (run_id);

CREATE TABLE grants (
  place INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  holder TEXT NOT NULL,
  used INTEGER NOT NULL,
  live INTEGER NOT NULL,
  expires_at INTEGER,
  sealed BLOB NOT NULL
) STRICT;
CREATE INDEX grants_live ON grants (holder) WHERE live;

CREATE TABLE revocations (
  place INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  target TEXT NOT NULL,
  sealed BLOB NOT NULL
) STRICT;
CREATE INDEX revocations_by_target ON revocations (target);

CREATE TABLE totals (
  account TEXT NOT NULL,
  time INTEGER NOT NULL,
  total BLOB NOT NULL,
  PRIMARY KEY (account, time)
) STRICT, WITHOUT ROWID;
)sql";

#define RUNSDK_SELECT_REQUESTS                                                                \
  "SELECT id, run_id, scope, open, expires_at, sealed_request, sealed_decisions, decisions, " \
  "heard, settled FROM requests WHERE "
#define RUNSDK_IS_PENDING                                                        \
  "open AND NOT settled AND (expires_at IS NULL OR expires_at > ?) AND place > " \
  "coalesce((SELECT place FROM requests WHERE id = ?), 0) ORDER BY place LIMIT ?"
#define RUNSDK_SELECT_GRANTS "SELECT id, holder, used, live, expires_at, sealed FROM grants WHERE "
#define RUNSDK_IS_LIVE "live AND (expires_at IS NULL OR expires_at > ?) ORDER BY place"
#define RUNSDK_SELECT_REVOCATIONS "SELECT id, target, sealed FROM revocations "

void Read(const sqlite::Query& row, RequestRow& request) {
  request = {.id = row.Bytes(0),
             .run_id = row.Bytes(1),
             .scope = row.Bytes(2),
             .open = row.Integer(3) != 0,
             .expires_at = row.OptionalInteger(4),
             .sealed_request = row.Bytes(5),
             .sealed_decisions = row.Bytes(6),
             .decisions = row.Integer(7),
             .heard = row.Integer(8),
             .settled = row.Integer(9) != 0};
}

void Read(const sqlite::Query& row, ReceiptRow& receipt) {
  receipt = {.number = row.Integer(0),
             .run_id = row.Bytes(1),
             .text = row.Bytes(2),
             .signature = row.Bytes(3),
             .sealed_details = row.Bytes(4)};
}

void Read(const sqlite::Query& row, GrantRow& grant) {
  grant = {.id = row.Bytes(0),
           .holder = row.Bytes(1),
           .used = row.Integer(2),
           .live = row.Integer(3) != 0,
           .expires_at = row.OptionalInteger(4),
           .sealed = row.Bytes(5)};
}

void Read(const sqlite::Query& row, RevocationRow& revocation) {
  revocation = {.id = row.Bytes(0), .target = row.Bytes(1), .sealed = row.Bytes(2)};
}

void Read(const sqlite::Query& row, TotalRow& total) {
  total = {.time = row.Integer(0), .total = row.Bytes(1)};
}

void Read(const sqlite::Query& row, std::string& bytes) { bytes = row.Bytes(0); }

template <class Row>
std::vector<Row> All(sqlite::Query rows) {
  std::vector<Row> all;
  while (rows.Step()) Read(rows, all.emplace_back());
  return all;
}

template <class Row>
std::optional<Row> First(sqlite::Query rows) {
  std::optional<Row> first;
  if (rows.Step()) Read(rows, first.emplace());
  return first;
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

  bool IsInUse() override {
    return database_.Scalar(
               "SELECT EXISTS (SELECT 1 FROM runs) OR EXISTS (SELECT 1 FROM settings)") != 0;
  }

  std::optional<std::string> FindSetting(const std::string& name) override {
    return First<std::string>(database_.Select("SELECT value FROM settings WHERE name = ?", name));
  }

  void PutSetting(const std::string& name, const std::string& bytes) override {
    database_.Run("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, Blob{bytes});
  }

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
    return All<std::string>(
        database_.Select("SELECT sealed FROM journal WHERE run_id = ? ORDER BY number", run_id));
  }

  std::optional<RequestRow> FindRequest(const std::string& id) override {
    return First<RequestRow>(database_.Select(RUNSDK_SELECT_REQUESTS "id = ?", id));
  }

  void PutRequest(const RequestRow& request) override {
    database_.Run(
        "INSERT INTO requests VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT "
        "(id) "
        "DO UPDATE SET open = ?4, settled = ?5, decisions = ?7, heard = ?8, sealed_decisions = ?9",
        request.id, request.run_id, request.scope, int64_t{request.open}, int64_t{request.settled},
        request.expires_at, request.decisions, request.heard, Blob{request.sealed_decisions},
        Blob{request.sealed_request});
  }

  std::vector<RequestRow> DecidedRequests(const std::string& run_id) override {
    return All<RequestRow>(database_.Select(
        RUNSDK_SELECT_REQUESTS "run_id = ? AND open AND heard < decisions ORDER BY place", run_id));
  }

  std::vector<RequestRow> PendingRequests(const PendingQuery& query, Millis now) override {
    const int64_t limit = query.limit.value_or(-1);
    return All<RequestRow>(
        query.scope
            ? database_.Select(RUNSDK_SELECT_REQUESTS "scope = ? AND " RUNSDK_IS_PENDING,
                               *query.scope, now, query.after, limit)
            : database_.Select(RUNSDK_SELECT_REQUESTS RUNSDK_IS_PENDING, now, query.after, limit));
  }

  std::optional<ReceiptRow> LastReceipt() override {
    return First<ReceiptRow>(
        database_.Select("SELECT * FROM receipts ORDER BY number DESC LIMIT 1"));
  }

  void AppendReceipt(const ReceiptRow& receipt) override {
    database_.Run("INSERT INTO receipts VALUES (?, ?, ?, ?, ?)", receipt.number, receipt.run_id,
                  receipt.text, receipt.signature, Blob{receipt.sealed_details});
  }

  std::vector<ReceiptRow> ReadReceipts(const ReceiptQuery& query) override {
    const int64_t limit = query.limit.value_or(-1);
    return All<ReceiptRow>(
        query.run_id.empty()
            ? database_.Select("SELECT * FROM receipts WHERE number > ? ORDER BY number LIMIT ?",
                               query.after, limit)
            : database_.Select(
                  "SELECT * FROM receipts WHERE run_id = ? AND number > ? ORDER BY number LIMIT ?",
                  query.run_id, query.after, limit));
  }

  std::optional<GrantRow> FindGrant(const std::string& id) override {
    return First<GrantRow>(database_.Select(RUNSDK_SELECT_GRANTS "id = ?", id));
  }

  void PutGrant(const GrantRow& grant) override {
    database_.Run(
        "INSERT INTO grants VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (id) DO UPDATE SET "
        "holder = ?2, used = ?3, live = ?4, expires_at = ?5, sealed = ?6",
        grant.id, grant.holder, grant.used, int64_t{grant.live}, grant.expires_at,
        Blob{grant.sealed});
  }

  std::vector<GrantRow> LiveGrants(const std::optional<std::string>& holder, Millis now) override {
    return All<GrantRow>(
        holder
            ? database_.Select(RUNSDK_SELECT_GRANTS "holder = ? AND " RUNSDK_IS_LIVE, *holder, now)
            : database_.Select(RUNSDK_SELECT_GRANTS RUNSDK_IS_LIVE, now));
  }

  std::optional<RevocationRow> FindRevocation(const std::string& id) override {
    return First<RevocationRow>(database_.Select(RUNSDK_SELECT_REVOCATIONS "WHERE id = ?", id));
  }

  void PutRevocation(const RevocationRow& revocation) override {
    database_.Run("INSERT INTO revocations VALUES (NULL, ?, ?, ?)", revocation.id,
                  revocation.target, Blob{revocation.sealed});
  }

  void DeleteRevocation(const std::string& id) override {
    database_.Run("DELETE FROM revocations WHERE id = ?", id);
  }

  std::vector<RevocationRow> Revocations(const std::optional<std::string>& target) override {
    return All<RevocationRow>(
        target
            ? database_.Select(RUNSDK_SELECT_REVOCATIONS "WHERE target = ? ORDER BY place", *target)
            : database_.Select(RUNSDK_SELECT_REVOCATIONS "ORDER BY place"));
  }

  std::optional<TotalRow> FindTotal(const std::string& account, Millis until) override {
    return First<TotalRow>(database_.Select(
        "SELECT time, total FROM totals WHERE account = ? AND time <= ? ORDER BY time DESC LIMIT 1",
        account, until));
  }

  void PutTotal(const std::string& account, const TotalRow& total) override {
    database_.Run("INSERT OR REPLACE INTO totals VALUES (?, ?, ?)", account, total.time,
                  Blob{total.total});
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
