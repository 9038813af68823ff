#include "store/transaction.h"

#include <algorithm>
#include <utility>

#include "store/vault.h"

namespace runsdk::internal {
namespace {

int64_t NumberIn(const std::string& bytes) {
  uint64_t bits = 0;
  for (size_t i = 0; i < 7; ++i) bits = (bits << 8) | static_cast<unsigned char>(bytes[i]);
  return static_cast<int64_t>(bits);
}

}  // namespace

int64_t LockNumber(LockKind kind, std::string_view name) {
  return (static_cast<int64_t>(kind) << 56) | NumberIn(Sha256(name));
}

int64_t RandomStamp() { return NumberIn(RandomBytes(7)) >> 4; }

Transaction::Transaction(Vault& vault, sql::Database& database, sql::Mode mode, Locking locking,
                         bool holds_controls)
    : vault_(vault),
      database_(&database),
      writes_(mode != sql::Mode::kRead),
      locking_(locking),
      holds_controls_(holds_controls),
      began_(vault.Now()),
      controls_(vault.controls()) {}

sql::Database& Transaction::database() {
  if (database_ == nullptr) throw std::logic_error("the transaction has ended");
  return *database_;
}

void Transaction::Lock(LockKind kind, std::string_view name) {
  if (fetched_) throw std::logic_error("a lock would be taken out of order");
  if (writes_) locks_.insert(LockNumber(kind, name));
}

void Transaction::RequireLock(LockKind kind, std::string_view name) const {
  if (!missed_locks_.empty() && missed_locks_.contains(LockNumber(kind, name))) throw Skipped();
}

void Transaction::LockLast(LockKind kind, std::string_view name, bool shared) {
  last_locks_.try_emplace(LockNumber(kind, name), true).first->second &= shared;
}

void Transaction::Assume(const RunRow& run) {
  assumed_.push_back(run);
  TableOf<RunRow>().entries[run.id].row = run;
}

template <class Row>
void Transaction::AskForWanted(Table<Row>& table) {
  if constexpr (requires(Row row) { row.id; }) {
    sql::Texts ids;
    for (const std::string& id : std::exchange(table.wanted, {})) {
      if (table.entries.try_emplace(id).second) ids.push_back(id);
    }
    sql::Query query{.text = "WHERE id {IN}", .parameters = {ids}};
    if (kHasRowLock<Row> && writes_)
      query.Add(locking_ == Locking::kSkip ? " ORDER BY id {SKIP LOCKED}"
                                           : " ORDER BY id {FOR UPDATE}");
    if (!ids.empty()) {
      sql::AskEach<Row>(database(), query, [&table](Row row) {
        auto& entry = table.entries.at(row.id);
        entry.row = std::move(row);
      });
    }
  }
}

template <class Row>
void Transaction::AskForQueries(Table<Row>& table) {
  for (const sql::Query& query : std::exchange(table.queries, {})) {
    sql::AskEach<Row>(database(), query, [&, &rows = table.selected.at(query)](Row row) {
      if constexpr (requires { row.id; }) {
        if (const auto [place, is_new] = table.entries.try_emplace(row.id); is_new)
          place->second.row = row;
      }
      rows.push_back(std::move(row));
    });
  }
}

void Transaction::AskForRest() {
  std::apply([this](auto&... table) { ((AskForWanted(table), AskForQueries(table)), ...); },
             tables_);
}

void Transaction::Fetch() {
  fetched_ = true;
  if (locking_ == Locking::kAssume) return;
  AskForWanted(TableOf<RunRow>());
  AskForWanted(TableOf<GrantRow>());
  const sql::Numbers locks(locks_.begin(), locks_.end());
  if (!locks.empty() && locking_ == Locking::kSkip) {
    database().TryLock(
        locks, [this](const sql::Row& row) { missed_locks_.insert(row.Integer(0).value_or(0)); });
  } else if (!locks.empty()) {
    database().Lock(locks, /*shared=*/false);
  }
  if (holds_controls_) database().Lock({LockNumber(LockKind::kControls, "")}, /*shared=*/true);
  // Each statement sees what was committed before it began, so reads must follow the locks.
  database().Ask(
      "SELECT {VERSION}, stamp FROM controls WHERE id = 1", {}, [this](const sql::Row& row) {
        if (writes_)
          CheckVersion(database(), row.Integer(0).value_or(0), vault_.store().known_version());
        stamp_ = row.Integer(1).value_or(0);
      });
  AskForRest();
  if (!writes_) return;
  database().Flush();
  if (stamp_ != controls_->stamp) controls_ = vault_.LoadControls(database());
}

void Transaction::FetchMore() {
  if (!fetched_ || locking_ == Locking::kAssume) throw std::logic_error("a row was not fetched");
  AskForRest();
  database().Flush();
}

void Transaction::Detach() {
  database_ = nullptr;
  if (stamp_ != controls_->stamp) controls_ = vault_.LoadControls();
}

const std::multimap<std::string, RevocationRow>& Transaction::revocations() {
  uses_revocations_ = true;
  return controls_->revocations;
}

void Transaction::Change(sql::Query statement) {
  Later([statement = std::move(statement)](sql::Database& database) {
    database.Run(statement.text + " AND {REQUIRED}", statement.parameters);
  });
}

void Transaction::Later(std::function<void(sql::Database&)> work) {
  later_.push_back(std::move(work));
  undo_.emplace_back([this] { later_.pop_back(); });
}

void Transaction::ChangeControls() {
  LockLast(LockKind::kControls, "", /*shared=*/false);
  Change({.text = "UPDATE controls SET stamp = ? WHERE id = 1", .parameters = {RandomStamp()}});
}

void Transaction::Atomically(const std::function<void()>& work) {
  const size_t mark = undo_.size();
  try {
    work();
  } catch (...) {
    for (; undo_.size() > mark; undo_.pop_back()) undo_.back()();
    throw;
  }
}

// A revocation takes the lock of the controls exclusively. So either it waits for this commit, or
// the stamp has changed by the time that the condition is evaluated.
void Transaction::RequireAssumptions() {
  const bool checks_stamp = uses_revocations_ && !holds_controls_;
  if (checks_stamp) LockLast(LockKind::kControls, "", /*shared=*/true);
  for (auto next = last_locks_.begin(); next != last_locks_.end();) {
    const bool shared = next->second;
    sql::Numbers locks;
    for (; next != last_locks_.end() && next->second == shared; ++next)
      locks.push_back(next->first);
    database().Lock(locks, shared);
  }
  if (!checks_stamp && locking_ != Locking::kAssume) return;

  sql::Query condition{.text = "{VERSION} <= ?", .parameters = {vault_.store().known_version()}};
  if (checks_stamp)
    condition.Add(" AND (SELECT stamp FROM controls WHERE id = 1) = ?", {controls_->stamp});
  if (locking_ == Locking::kAssume) {
    sql::Texts ids;
    sql::Texts states;
    for (const RunRow& run : assumed_) {
      ids.push_back(run.id);
      std::string& state = states.emplace_back();
      for (const int64_t number : {run.tip, run.fence, run.journal_bytes, run.strikes})
        state.append(std::to_string(number)).append(" ");
      state += run.id;
    }
    condition.Add(
        " AND (SELECT count(*) FROM (SELECT 1 FROM runs WHERE id {IN} AND has_news = 0 AND "
        "cancel_requested = 0 AND (tip || ' ' || fence || ' ' || journal_bytes || ' ' || strikes "
        "|| ' ' || id) {IN} {SKIP LOCKED}) AS unchanged) = ?",
        {ids, states, std::ssize(assumed_)});
  }
  database().Require(condition.text, condition.parameters);
}

template <class Row>
void Transaction::SendChanges(Table<Row>& table) {
  sql::Texts deleted;
  for (const auto& [key, entry] : table.entries) {
    if (entry.changed > 0 && !entry.row) deleted.push_back(key);
  }
  std::vector<const Row*> rows = Changed<Row>();
  // Inserting a content waits for any other transaction that is inserting it, so order matters.
  if constexpr (std::is_same_v<Row, ContentRow>) std::ranges::sort(rows, {}, &ContentRow::id);
  for (const Row& row : table.added) rows.push_back(&row);
  if (!deleted.empty()) {
    database().Run(std::string("DELETE FROM ") + Row::kTable + " WHERE id {IN} AND {REQUIRED}",
                   {deleted});
  }
  if (!rows.empty()) sql::PutAll(database(), rows);
}

void Transaction::Send() {
  if (!fetched_) throw std::logic_error("a transaction fetched nothing");
  RequireAssumptions();
  for (const auto& work : later_) work(database());
  std::apply([this](auto&... table) { (SendChanges(table), ...); }, tables_);
}

}  // namespace runsdk::internal
