#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runsdk/audit.h"
#include "runsdk/options.h"
#include "store/rows.h"
#include "store/sql/database.h"
#include "store/sql/row_mapping.h"
#include "store/sql/schema.h"

namespace runsdk::internal {

// Opens the path of a SQLite file, or the URL of a PostgreSQL database. Throws INVALID_STORE.
std::unique_ptr<sql::Database> OpenDatabase(const std::string& location, bool may_create = true);

// Reads and writes rows in transactions, and nothing more: leases, decisions and sealing are built
// on top. Its methods block and throw STORE_FAILED. Use it from one thread.
class Store {
 public:
  using Mode = sql::Mode;

  // Creates or migrates the tables. Without `may_migrate`, it accepts only a store whose tables are
  // already current. Throws INVALID_STORE or UNSUPPORTED_FORMAT, and then has changed nothing.
  explicit Store(std::unique_ptr<sql::Database> database, bool may_migrate = true,
                 Migrations migrations = StoreMigrations());

  // Runs `work` in a transaction, and rolls back if it throws. Call every other method except
  // Listen inside `work`. Write transactions behave as if they ran one after another. A nested
  // transaction can be rolled back alone, but commits only with the outer one.
  void Transact(Mode mode, const std::function<void()>& work);
  // Runs a transaction whose work has a result.
  template <class Work, class T = std::invoke_result_t<Work>>
    requires(!std::is_void_v<T>)
  T Transact(Mode mode, const Work& work) {
    std::optional<T> result;
    Transact(mode, [&] { result.emplace(work()); });
    return std::move(result).value();
  }

  // These forward to sql::Database.
  const std::string& name() const { return database_->name(); }
  void Announce() { database_->Announce(); }
  void Listen(std::function<void()> listener) { database_->Listen(std::move(listener)); }

  // Whether the store holds anything that was sealed with a key.
  bool IsInUse();
  std::optional<std::string> FindSetting(const std::string& name);
  std::vector<std::string> SettingNames();
  void PutSetting(const std::string& name, const std::string& bytes);
  void DeleteSetting(const std::string& name);

  // The first `limit` different values in an indexed column of ids that start with `prefix`.
  std::vector<std::string> IdsStartingWith(const char* table, const char* column,
                                           const std::string& prefix, int64_t limit);
  // The numbers of the receipts that belong to no run, such as the receipts of revocations.
  std::vector<int64_t> ReceiptsWithoutRun();

  std::optional<RunRow> FindRun(const std::string& id) { return Find<RunRow>(id); }
  // The run with the application, scope and idempotency key of `like`.
  std::optional<RunRow> FindByIdempotencyKey(const RunRow& like);
  void PutRun(const RunRow& run) { sql::Put(*database_, run); }
  // Lists runs in the order in which they started.
  std::vector<RunRow> Runs(const RunQuery& query);
  // Lists the runs that have a due time and at most `max_strikes`, earliest first.
  std::vector<RunRow> DueRuns(const std::string& application, int64_t max_strikes,
                              const std::vector<std::string>& but_scopes, int64_t limit);
  // Lists the ids of runs that ended by `time`. With `only_told`, it skips runs whose outcome has
  // yet to reach a handler.
  std::vector<std::string> EndedRuns(const std::optional<std::string>& application, Millis time,
                                     bool only_told, int64_t limit);
  // Deletes the run with its journal, requests, grants and notice. Its receipts are kept.
  void DeleteRun(const std::string& id);

  void AppendPiece(const std::string& run_id, int64_t number, const std::string& sealed);
  std::vector<std::string> ReadPieces(const std::string& run_id, int64_t first);
  // Returns the journal piece that starts with the header, or nullopt if the run is gone.
  std::optional<std::string> FirstPiece(const std::string& run_id);

  std::optional<RequestRow> FindRequest(const std::string& id) { return Find<RequestRow>(id); }
  // Updating a request does not change its position in listings.
  void PutRequest(const RequestRow& request) { sql::Put(*database_, request); }
  void CloseRequests(const std::string& run_id);
  // Lists the run's open requests that have decisions it has not acted on, oldest first.
  std::vector<RequestRow> DecidedRequests(const std::string& run_id);
  // Lists the requests that are open, not settled and not expired, oldest first.
  std::vector<RequestRow> PendingRequests(const PendingQuery& query, Millis now);
  PendingCount CountPending(const Access& access, Millis now);
  // Lists the pending requests of `run_id`, or of `caller` if `run_id` is empty.
  std::vector<RequestRow> PendingRequestsOf(const std::string& run_id, const std::string& caller,
                                            Millis now);

  std::optional<NoticeRow> FindNotice(const std::string& id) { return Find<NoticeRow>(id); }
  void PutNotice(const NoticeRow& notice) { sql::Put(*database_, notice); }
  void DeleteNotice(const std::string& id) { Delete<NoticeRow>(id); }
  // Lists notices, earliest due first.
  std::vector<NoticeRow> Notices(const std::string& application, bool of_requests, int64_t limit);

  const std::optional<ReceiptRow>& LastReceipt();
  void AppendReceipt(const ReceiptRow& receipt);
  std::vector<ReceiptRow> ReadReceipts(const ReceiptQuery& query);

  std::optional<GrantRow> FindGrant(const std::string& id) { return Find<GrantRow>(id); }
  void PutGrant(const GrantRow& grant) { sql::Put(*database_, grant); }
  // Lists the live, unexpired grants of one holder, or of all holders, oldest first.
  std::vector<GrantRow> LiveGrants(const std::optional<std::string>& holder, Millis now);

  std::optional<RevocationRow> FindRevocation(const std::string& id) {
    return Find<RevocationRow>(id);
  }
  void PutRevocation(const RevocationRow& revocation);
  void DeleteRevocation(const std::string& id) { Delete<RevocationRow>(id); }
  // Lists the revocations of one target, or of all targets, oldest first.
  std::vector<RevocationRow> Revocations(const std::optional<std::string>& target);

  std::optional<SecretRow> FindSecret(const std::string& id) { return Find<SecretRow>(id); }
  void PutSecret(const SecretRow& secret) { sql::Put(*database_, secret); }
  void DeleteSecret(const std::string& id) { Delete<SecretRow>(id); }

  std::optional<ItemRow> FindItem(const std::string& id) { return Find<ItemRow>(id); }
  // Lists the unexpired items that match `query`, in key order. `query.key` is ignored.
  std::vector<ItemRow> Items(const std::string& space, const ItemQuery& query, Millis now);
  void PutItem(const ItemRow& item) { sql::Put(*database_, item); }
  void DeleteItem(const std::string& id) { Delete<ItemRow>(id); }
  // Removes the space's expired items, and returns its new totals.
  SpaceRow SweepSpace(const std::string& id, Millis now);
  void PutSpace(const SpaceRow& space);
  // Lists up to `limit` spaces that have expired items.
  std::vector<std::string> SpacesToSweep(Millis now, int64_t limit);

  // Returns the account's last total at or before `until`.
  std::optional<TotalRow> FindTotal(const std::string& account, Millis until);
  void PutTotal(const std::string& account, const TotalRow& total);

  // Lists the cells of a sealed column in `place` order, each cut to its first `max_bytes`.
  std::vector<SealedCell> SealedCells(Sealed column, int64_t after, int64_t limit,
                                      int64_t max_bytes);
  void PutSealedCell(Sealed column, const SealedCell& cell);

 private:
  // Caches what a transaction would otherwise read repeatedly, each time over the network.
  struct Known {
    std::optional<std::optional<ReceiptRow>> last_receipt{};
    std::optional<bool> has_revocations{};
  };

  template <class Row>
  std::optional<Row> Find(const std::string& id) {
    return sql::SelectOne<Row>(*database_, "WHERE id = ?", {id});
  }
  template <class Row>
  void Delete(const std::string& id) {
    database_->Run(std::string("DELETE FROM ") + Row::kTable + " WHERE id = ?", {id});
  }

  void Outermost(Mode mode, const std::function<void()>& work);
  void Nested(const std::function<void()>& work);
  std::vector<std::string> Texts(const std::string& sql, const sql::Parameters& parameters = {});

  std::unique_ptr<sql::Database> database_;
  int64_t version_;
  // The mode of the transaction under way.
  std::optional<Mode> mode_;
  // A database error from a nested transaction. It makes the outer transaction fail too.
  std::exception_ptr failure_;
  Known known_;
};

}  // namespace runsdk::internal
