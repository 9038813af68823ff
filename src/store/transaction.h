#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "store/controls.h"
#include "store/rows.h"
#include "store/sql/row_mapping.h"

namespace runsdk::internal {

class Vault;

// The locks that have names, because there may be no row to lock. They are taken in this order.
enum class LockKind : uint8_t {
  kIdempotencyKey = 1,
  kAccount,
  kSpace,
  kSecret,
  kSession,
  // Signing receipts, and changing the store's own keys.
  kChain,
  kContents,
  kControls,
};

// Returns the number for Database::Lock. The kind is its top byte, so that locks sort by kind.
int64_t LockNumber(LockKind kind, std::string_view name);

// How a transaction gets its rows.
enum class Locking : uint8_t {
  // It takes its runs to be as they were last seen, and changes nothing if they are not.
  kAssume,
  // It locks them, and leaves out those that others have locked.
  kSkip,
  // It locks them, and waits if it must.
  kWait,
};

// Thrown for a row or a lock that a transaction with Locking::kSkip did not get.
struct Skipped : std::exception {};

// A transaction in two round trips, however many rows it has. First say what is wanted, and call
// Fetch, which locks and reads. Then read and change the rows in memory. The changes are sent with
// the commit.
//
// All locks are taken in one order, so that no two transactions wait for each other: runs, then
// grants, then the named locks, each kind in the order of its ids. A run's lock also covers its
// journal, requests and late results, and a space's lock covers its items. docs/architecture.md
// says which lock keeps each rule.
class Transaction {
 public:
  // What a commit leaves for the store's upkeep to do.
  struct Leftovers {
    bool unsigned_receipts = false;
    bool unused_contents = false;
  };

  // With `holds_controls`, no revocation can commit between Fetch and the commit. Without it, such
  // a revocation makes the commit return false.
  Transaction(Vault& vault, sql::Database& database, sql::Mode mode, Locking locking,
              bool holds_controls);

  // The time at which the transaction began. Queries use it, so that they are the same each time.
  Millis began() const { return began_; }
  // For statements that must run at once. Rows that they change are not changed in memory.
  sql::Database& database();

  // Call these before Fetch. In a write transaction, wanting a run, a grant, an account, a space,
  // a secret or a session by its id locks it.
  template <class Row>
  void Want(const std::string& id) {
    if constexpr (kLockOf<Row>.has_value()) Lock(*kLockOf<Row>, id);
    TableOf<Row>().wanted.insert(id);
  }
  template <class Row>
  void Want(const sql::Query& query) {
    if (TableOf<Row>().selected.try_emplace(query).second) TableOf<Row>().queries.push_back(query);
  }
  void Lock(LockKind kind, std::string_view name);
  // Call it after Fetch, before relying on a lock that Lock asked for. Throws Skipped.
  void RequireLock(LockKind kind, std::string_view name) const;
  // With Locking::kAssume, call this instead of wanting the run. The run has no news.
  void Assume(const RunRow& run);
  // Throws UNSUPPORTED_FORMAT if a later version of runsdk has migrated the store.
  void Fetch();

  // Get and Select return what Fetch read. What was not wanted costs another round trip, and must
  // not need a lock. Get sees the changes of this transaction, and Select does not.
  template <class Row>
  const std::optional<Row>& Get(const std::string& id);
  template <class Row>
  const std::vector<Row>& Select(const sql::Query& query);
  // Returns the rows that this transaction has put, in the order of their first changes.
  template <class Row>
  std::vector<const Row*> Changed();
  // Returns the current revocations, and makes the commit depend on them.
  const std::multimap<std::string, RevocationRow>& revocations();
  const Controls& controls() const { return *controls_; }

  template <class Row>
  void Put(Row row) {
    const std::string key = KeyOf(row);
    Set<Row>(key, std::move(row));
  }
  template <class Row>
  void Delete(const std::string& id) {
    Set<Row>(id, std::nullopt);
  }
  // Inserts a row that has no key.
  template <class Row>
  void Add(Row row);
  // Runs a statement just before the rows are sent. It must end with its WHERE clause.
  void Change(sql::Query statement);
  void Later(std::function<void(sql::Database&)> work);
  // Takes a lock in the last round trip, so that it is never held while the server waits for us.
  void LockLast(LockKind kind, std::string_view name, bool shared);
  // Tells every process that the revocations or the signing key have changed.
  void ChangeControls();
  void Announce() { database().Announce(); }
  Leftovers& leftovers() { return leftovers_; }

  // Runs `work`, and undoes its changes in memory if it throws.
  void Atomically(const std::function<void()>& work);

  // Vault calls these. Send passes the changes to the database. Detach ends a read, whose results
  // are used after its connection has gone back to the pool.
  void Send();
  void Detach();

 private:
  template <class Row>
  static constexpr std::optional<LockKind> kLockOf =
      std::is_same_v<Row, AccountRow>   ? std::optional(LockKind::kAccount)
      : std::is_same_v<Row, SpaceRow>   ? std::optional(LockKind::kSpace)
      : std::is_same_v<Row, SecretRow>  ? std::optional(LockKind::kSecret)
      : std::is_same_v<Row, SessionRow> ? std::optional(LockKind::kSession)
                                        : std::nullopt;
  template <class Row>
  static constexpr bool kHasRowLock = std::is_same_v<Row, RunRow> || std::is_same_v<Row, GrantRow>;

  template <class Row>
  struct Table {
    struct Entry {
      std::optional<Row> row{};
      // 0 if the row is unchanged. Otherwise it gives the order of the first changes.
      size_t changed = 0;
    };

    std::set<std::string> wanted;
    std::vector<sql::Query> queries;
    std::map<sql::Query, std::vector<Row>> selected;
    std::map<std::string, Entry> entries;
    std::vector<Row> added;
  };

  template <class Row>
  Table<Row>& TableOf() {
    return std::get<Table<Row>>(tables_);
  }
  static const std::string& KeyOf(const TotalRow& row) { return row.account; }
  template <class Row>
  static const std::string& KeyOf(const Row& row) {
    return row.id;
  }
  template <class Row>
  void Set(const std::string& key, std::optional<Row> row);

  template <class Row>
  void AskForWanted(Table<Row>& table);
  template <class Row>
  void AskForQueries(Table<Row>& table);
  template <class Row>
  void SendChanges(Table<Row>& table);
  void AskForRest();
  void FetchMore();
  void RequireAssumptions();

  Vault& vault_;
  sql::Database* database_;
  const bool writes_;
  const Locking locking_;
  const bool holds_controls_;
  const Millis began_;
  std::tuple<Table<RunRow>, Table<GrantRow>, Table<RequestRow>, Table<LateResultRow>,
             Table<AccountRow>, Table<TotalRow>, Table<SpaceRow>, Table<ItemRow>, Table<SecretRow>,
             Table<SessionRow>, Table<RevocationRow>, Table<NoticeRow>, Table<ContentRow>,
             Table<PieceRow>, Table<UnsignedReceiptRow>, Table<PlacedReceiptRow>, Table<ReceiptRow>>
      tables_;
  std::set<int64_t> locks_;
  std::set<int64_t> missed_locks_;
  // Whether each lock is shared.
  std::map<int64_t, bool> last_locks_;
  std::vector<RunRow> assumed_;
  std::vector<std::function<void(sql::Database&)>> later_;
  std::vector<std::function<void()>> undo_;
  std::shared_ptr<const Controls> controls_;
  int64_t stamp_ = -2;
  bool fetched_ = false;
  bool uses_revocations_ = false;
  Leftovers leftovers_;
};

template <class Row>
const std::optional<Row>& Transaction::Get(const std::string& id) {
  Table<Row>& table = TableOf<Row>();
  if (!table.entries.contains(id)) {
    if (kHasRowLock<Row> || kLockOf<Row>) throw std::logic_error("a row was not locked");
    table.wanted.insert(id);
    FetchMore();
  }
  const auto& entry = table.entries.at(id);
  if (kHasRowLock<Row> && locking_ == Locking::kSkip && !entry.row) throw Skipped();
  if constexpr (kLockOf<Row>.has_value()) RequireLock(*kLockOf<Row>, id);
  return entry.row;
}

template <class Row>
const std::vector<Row>& Transaction::Select(const sql::Query& query) {
  Want<Row>(query);
  if (!TableOf<Row>().queries.empty()) FetchMore();
  return TableOf<Row>().selected.at(query);
}

template <class Row>
std::vector<const Row*> Transaction::Changed() {
  std::map<size_t, const Row*> in_order;
  for (const auto& [key, entry] : TableOf<Row>().entries) {
    if (entry.changed > 0 && entry.row) in_order[entry.changed] = &*entry.row;
  }
  const auto rows = in_order | std::views::values;
  return {rows.begin(), rows.end()};
}

template <class Row>
void Transaction::Add(Row row) {
  database().KeepAlive();
  TableOf<Row>().added.push_back(std::move(row));
  undo_.emplace_back([this] { TableOf<Row>().added.pop_back(); });
}

template <class Row>
void Transaction::Set(const std::string& key, std::optional<Row> row) {
  database().KeepAlive();
  auto& entries = TableOf<Row>().entries;
  const auto [place, is_new] = entries.try_emplace(key);
  const size_t changed = place->second.changed > 0 ? place->second.changed : undo_.size() + 1;
  undo_.emplace_back([&entries, place, is_new, before = std::move(place->second)] {
    place->second = before;
    if (is_new) entries.erase(place);
  });
  place->second = {.row = std::move(row), .changed = changed};
}

// Returns a random number of 52 bits, which a JavaScript program that looks into the store can
// read.
int64_t RandomStamp();

}  // namespace runsdk::internal
