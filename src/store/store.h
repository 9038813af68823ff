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
#include "store/sql/schema.h"

namespace runsdk::internal {

// The path of a SQLite file, or the URL of a PostgreSQL database. Throws INVALID_STORE.
std::unique_ptr<sql::Database> OpenDatabase(const std::string& location, bool may_create = true);

// Rows in transactions, and nothing more: leases, decisions and sealing are built on top. Calls
// block, come from one thread, and throw STORE_FAILED.
class Store {
 public:
  using Mode = sql::Mode;

  // Makes the tables, or brings them up to date. Throws INVALID_STORE or UNSUPPORTED_FORMAT, and
  // then has changed nothing. Without `may_migrate`, it only takes a store that has
  // today's tables.
  explicit Store(std::unique_ptr<sql::Database> database, bool may_migrate = true,
                 Migrations migrations = StoreMigrations());

  // Every other call but Listen is made inside `work`. If that throws, nothing was changed.
  // Transactions that write behave as if they ran one after another. One inside another is undone
  // by itself, and kept only with that.
  void Transact(Mode mode, const std::function<void()>& work);

  // As those of a Database.
  const std::string& name() const { return database_->name(); }
  void Announce() { database_->Announce(); }
  void Listen(std::function<void()> listener) { database_->Listen(std::move(listener)); }

  // Whether it holds anything that was sealed with a key.
  bool IsInUse();
  std::optional<std::string> FindSetting(const std::string& name);
  std::vector<std::string> SettingNames();
  void PutSetting(const std::string& name, const std::string& bytes);
  void DeleteSetting(const std::string& name);

  std::optional<RunRow> FindRun(const std::string& id);
  // The run with the application, scope and idempotency key of `like`.
  std::optional<RunRow> FindTwin(const RunRow& like);
  void PutRun(const RunRow& run);
  // In the order of their starts.
  std::vector<RunRow> Runs(const RunQuery& query);
  // Those that are or will be due and have at most `max_strikes`, the earliest first.
  std::vector<RunRow> DueRuns(const std::string& application, int64_t max_strikes,
                              const std::vector<std::string>& but_scopes, int64_t limit);
  // The ids of some that ended by `time`. With `only_told`, they have no notice of that left.
  std::vector<std::string> EndedRuns(const std::optional<std::string>& application, Millis time,
                                     bool only_told, int64_t limit);
  // With all that is its own, but for its receipts.
  void DeleteRun(const std::string& id);

  void AppendPiece(const std::string& run_id, int64_t number, const std::string& sealed);
  std::vector<std::string> ReadPieces(const std::string& run_id, int64_t first);
  // The piece that starts with the header, unless the run is gone.
  std::optional<std::string> FirstPiece(const std::string& run_id);

  std::optional<RequestRow> FindRequest(const std::string& id);
  // A request keeps the place in the order that it got when it was first put.
  void PutRequest(const RequestRow& request);
  void CloseRequests(const std::string& run_id);
  // Open, with decisions that the run has not acted on, in order.
  std::vector<RequestRow> DecidedRequests(const std::string& run_id);
  // Open, not settled and not expired, in order.
  std::vector<RequestRow> PendingRequests(const PendingQuery& query, Millis now);
  PendingCount CountPending(const Access& access, Millis now);
  // The same, of one run if that is named, and otherwise of one caller.
  std::vector<RequestRow> PendingRequestsOf(const std::string& run_id, const std::string& caller,
                                            Millis now);

  std::optional<NoticeRow> FindNotice(const std::string& id);
  void PutNotice(const NoticeRow& notice);
  void DeleteNotice(const std::string& id);
  // The earliest first.
  std::vector<NoticeRow> Notices(const std::string& application, bool of_requests, int64_t limit);

  const std::optional<ReceiptRow>& LastReceipt();
  void AppendReceipt(const ReceiptRow& receipt);
  std::vector<ReceiptRow> ReadReceipts(const ReceiptQuery& query);

  std::optional<GrantRow> FindGrant(const std::string& id);
  void PutGrant(const GrantRow& grant);
  // Live and not expired, in order: those of one holder, or all.
  std::vector<GrantRow> LiveGrants(const std::optional<std::string>& holder, Millis now);

  std::optional<RevocationRow> FindRevocation(const std::string& id);
  void PutRevocation(const RevocationRow& revocation);
  void DeleteRevocation(const std::string& id);
  // In order: those of one target, or all.
  std::vector<RevocationRow> Revocations(const std::optional<std::string>& target);

  std::optional<SecretRow> FindSecret(const std::string& id);
  void PutSecret(const SecretRow& secret);
  void DeleteSecret(const std::string& id);

  std::optional<ItemRow> FindItem(const std::string& id);
  // Those that have not expired, in the order of their keys. `query` names no single key.
  std::vector<ItemRow> Items(const std::string& space, const ItemQuery& query, Millis now);
  void PutItem(const ItemRow& item);
  void DeleteItem(const std::string& id);
  // Removes the items that have expired, and gives what is left.
  SpaceRow SweepSpace(const std::string& id, Millis now);
  void PutSpace(const SpaceRow& space);
  // Some that have items which have expired.
  std::vector<std::string> SpacesToSweep(Millis now, int64_t limit);

  // The last that is not later than `until`.
  std::optional<TotalRow> FindTotal(const std::string& account, Millis until);
  void PutTotal(const std::string& account, const TotalRow& total);

  // In the order of their places, each cut to its first `max_bytes`.
  std::vector<SealedCell> SealedCells(Sealed column, int64_t after, int64_t limit,
                                      int64_t max_bytes);
  void PutSealedCell(Sealed column, const SealedCell& cell);

 private:
  // What a transaction has read and would else read again and again, each time over a network.
  struct Known {
    std::optional<std::optional<ReceiptRow>> last_receipt{};
    std::optional<bool> has_revocations{};
  };

  void Outermost(Mode mode, const std::function<void()>& work);
  void Nested(const std::function<void()>& work);
  std::vector<std::string> Texts(const std::string& sql, const sql::Parameters& parameters = {});

  std::unique_ptr<sql::Database> database_;
  int64_t version_;
  // That of the transaction under way.
  std::optional<Mode> mode_;
  // The database failed in a transaction inside it.
  std::exception_ptr failure_;
  Known known_;
};

}  // namespace runsdk::internal
