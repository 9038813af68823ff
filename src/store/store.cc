#include "store/store.h"

#include <array>
#include <filesystem>
#include <limits>
#include <utility>

#include "base/text/encoding.h"
#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

using sql::Blob;
using sql::SelectAll;
using sql::SelectOne;

constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

// Builds a WHERE clause from optional conditions.
struct Filter {
  template <class Field>
  Filter& Equal(const char* column, const std::optional<Field>& wanted) {
    if (!wanted) return *this;
    parameters.push_back(sql::ParameterOf(*wanted));
    text += std::string(" AND ") + column + " = ?";
    return *this;
  }

  // Returns the page of rows that follow the row with the id `after`.
  template <class Stored>
  std::vector<Stored> Page(sql::Database& database, const std::string& after,
                           std::optional<int64_t> limit, bool backwards = false) {
    parameters.insert(parameters.end(),
                      {after, backwards ? kNoLimit : 0, limit.value_or(kNoLimit)});
    return SelectAll<Stored>(database,
                             text + " AND place " + (backwards ? "<" : ">") +
                                 " coalesce((SELECT place FROM " + Stored::kTable +
                                 " WHERE id = ?), ?) ORDER BY place" + (backwards ? " DESC" : "") +
                                 " LIMIT ?",
                             parameters);
  }

  std::string text = "WHERE 1 = 1";
  sql::Parameters parameters{};
};

Filter PendingAt(Millis now) {
  return {.text = "WHERE open = 1 AND settled = 0 AND (expires_at IS NULL OR expires_at > ?)",
          .parameters = {now}};
}

struct SealedColumn {
  const char* table;
  const char* column;
  const char* name = "id";
};

const SealedColumn& ColumnOf(Sealed column) {
  static constexpr std::array<SealedColumn, RunsdkNames(Sealed()).size()> kColumns{{
      {.table = "journal", .column = "sealed", .name = "run_id || ' ' || number"},
      {.table = "requests", .column = "sealed_request"},
      {.table = "requests", .column = "sealed_decisions"},
      {.table = "grants", .column = "sealed"},
      {.table = "revocations", .column = "sealed"},
      {.table = "secrets", .column = "sealed"},
      {.table = "items", .column = "sealed"},
  }};
  return kColumns.at(static_cast<size_t>(column));
}

}  // namespace

std::unique_ptr<sql::Database> OpenDatabase(const std::string& location, bool may_create) {
  std::error_code error;
  if (!may_create && !sql::IsUrl(location) &&
      (std::filesystem::file_size(location, error) == 0 || error))
    throw Error(code::kInvalidStore, "there is no store at " + Excerpt(location, 4096));
  return sql::IsUrl(location) ? sql::OpenPostgres(std::string(TrimToken(location)))
                              : sql::OpenSqlite(std::filesystem::absolute(location));
}

Store::Store(std::unique_ptr<sql::Database> database, bool may_migrate, Migrations migrations)
    : database_(std::move(database)), version_(std::ssize(migrations)) {
  try {
    int64_t found = 0;
    Outermost(Mode::kRead,
              [&] { found = database_->IsEmpty() ? 0 : KnownVersion(*database_, version_); });
    if (found < kOldestUsableVersion && !may_migrate)
      throw Error(code::kInvalidStore,
                  found == 0 ? "there is no store at " + database_->name()
                             : "the store " + database_->name() + " has yet to be migrated");
    if (found < version_ && may_migrate)
      Outermost(Mode::kDurableWrite, [&] { Migrate(*database_, migrations); });
    database_->Tune();
  } catch (const sql::Failed& error) {
    throw Error(code::kInvalidStore,
                "cannot open " + database_->name() + " as a runsdk store: " + error.what());
  }
}

void Store::Transact(Mode mode, const std::function<void()>& work) {
  try {
    if (mode_ && mode > *mode_) throw std::logic_error("a transaction is inside a weaker one");
    if (mode_) return Nested(work);
    Outermost(mode, [&] {
      // A later version of runsdk may have migrated the store since it was opened.
      if (mode != Mode::kRead) KnownVersion(*database_, version_);
      work();
    });
  } catch (const sql::Failed& error) {
    throw Error(code::kStoreFailed, "the store " + database_->name() + " failed: " + error.what());
  }
}

void Store::Outermost(Mode mode, const std::function<void()>& work) {
  mode_ = mode;
  failure_ = nullptr;
  known_ = {};
  try {
    database_->Begin(mode);
    work();
    if (failure_) std::rethrow_exception(failure_);
    database_->Commit();
  } catch (...) {
    mode_.reset();
    database_->RollBack();
    throw;
  }
  mode_.reset();
}

void Store::Nested(const std::function<void()>& work) {
  if (failure_) std::rethrow_exception(failure_);
  const auto mark = [&](const char* statement) {
    if (mode_ != Mode::kRead) database_->Run(statement, {});
  };
  std::exception_ptr refusal;
  try {
    mark("SAVEPOINT part");
    try {
      work();
    } catch (const sql::Failed&) {
      throw;
    } catch (...) {
      refusal = std::current_exception();
      known_ = {};
      if (failure_) std::rethrow_exception(failure_);
      mark("ROLLBACK TO part");
    }
    mark("RELEASE part");
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
  if (refusal) std::rethrow_exception(refusal);
}

std::vector<std::string> Store::Texts(const std::string& sql, const sql::Parameters& parameters) {
  std::vector<std::string> texts;
  database_->Select(sql, parameters, [&](const sql::Row& row) { texts.push_back(row.Bytes(0)); });
  return texts;
}

bool Store::IsInUse() { return !SettingNames().empty() || !Runs({.limit = 1}).empty(); }

std::optional<std::string> Store::FindSetting(const std::string& name) {
  const auto found = Texts("SELECT value FROM settings WHERE name = ?", {name});
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::vector<std::string> Store::SettingNames() { return Texts("SELECT name FROM settings"); }

void Store::PutSetting(const std::string& name, const std::string& bytes) {
  database_->Run(
      "INSERT INTO settings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
      {name, Blob{bytes}});
}

void Store::DeleteSetting(const std::string& name) {
  database_->Run("DELETE FROM settings WHERE name = ?", {name});
}

std::vector<std::string> Store::IdsStartingWith(const char* table, const char* column,
                                                const std::string& prefix, int64_t limit) {
  const std::string id = column;
  // A range uses the index, and "~" sorts after every character of an id.
  return Texts("SELECT DISTINCT " + id + " FROM " + table + " WHERE " + id + " >= ? AND " + id +
                   " < ? ORDER BY " + id + " LIMIT ?",
               {prefix, prefix + "~", limit});
}

std::vector<int64_t> Store::ReceiptsWithoutRun() {
  std::vector<int64_t> numbers;
  database_->Select("SELECT number FROM receipts WHERE run_id = ''", {},
                    [&](const sql::Row& row) { numbers.push_back(row.Integer(0).value_or(0)); });
  return numbers;
}

std::optional<RunRow> Store::FindByIdempotencyKey(const RunRow& like) {
  return SelectOne<RunRow>(
      *database_,
      "WHERE application = ? AND scope = ? AND idempotency_key = ? AND idempotency_key != ''",
      {like.application, like.scope, like.idempotency_key});
}

std::vector<RunRow> Store::Runs(const RunQuery& query) {
  Filter filter;
  // This condition lets the database use the partial index runs_by_key.
  if (query.idempotency_key) filter.text += " AND idempotency_key != ''";
  return filter.Equal("idempotency_key", query.idempotency_key)
      .Equal("id", query.run_id)
      .Equal("application", query.application)
      .Equal("scope", query.scope)
      .Equal("state", query.state)
      .Page<RunRow>(*database_, query.after, query.limit, query.newest_first);
}

std::vector<RunRow> Store::DueRuns(const std::string& application, int64_t max_strikes,
                                   const std::vector<std::string>& but_scopes, int64_t limit) {
  Filter filter{.text = "WHERE application = ? AND due_at IS NOT NULL AND strikes <= ?",
                .parameters = {application, max_strikes}};
  for (const std::string& scope : but_scopes) {
    filter.text += " AND scope <> ?";
    filter.parameters.emplace_back(scope);
  }
  filter.parameters.emplace_back(limit);
  return SelectAll<RunRow>(*database_, filter.text + " ORDER BY due_at LIMIT ?", filter.parameters);
}

std::vector<std::string> Store::EndedRuns(const std::optional<std::string>& application,
                                          Millis time, bool only_told, int64_t limit) {
  Filter filter{.text = "WHERE ended_at IS NOT NULL AND ended_at <= ?", .parameters = {time}};
  filter.Equal("application", application).parameters.emplace_back(limit);
  if (only_told)
    filter.text += " AND NOT EXISTS (SELECT 1 FROM notices WHERE notices.id = runs.id)";
  return Texts("SELECT id FROM runs " + filter.text + " ORDER BY ended_at LIMIT ?",
               filter.parameters);
}

void Store::DeleteRun(const std::string& id) {
  for (const char* statement :
       {"DELETE FROM journal WHERE run_id = ?", "DELETE FROM requests WHERE run_id = ?",
        "DELETE FROM grants WHERE run_id = ?", "DELETE FROM notices WHERE id = ?",
        "DELETE FROM runs WHERE id = ?"})
    database_->Run(statement, {id});
}

void Store::AppendPiece(const std::string& run_id, int64_t number, const std::string& sealed) {
  database_->Run("INSERT INTO journal (run_id, number, sealed) VALUES (?, ?, ?)",
                 {run_id, number, Blob{sealed}});
}

std::vector<std::string> Store::ReadPieces(const std::string& run_id, int64_t first) {
  return Texts("SELECT sealed FROM journal WHERE run_id = ? AND number >= ? ORDER BY number",
               {run_id, first});
}

std::optional<std::string> Store::FirstPiece(const std::string& run_id) {
  auto pieces = Texts("SELECT sealed FROM journal WHERE run_id = ? AND number = 0", {run_id});
  return pieces.empty() ? std::nullopt : std::optional(std::move(pieces[0]));
}

void Store::CloseRequests(const std::string& run_id) {
  database_->Run("UPDATE requests SET open = 0 WHERE run_id = ?", {run_id});
}

std::vector<RequestRow> Store::DecidedRequests(const std::string& run_id) {
  return SelectAll<RequestRow>(
      *database_, "WHERE run_id = ? AND open = 1 AND heard < decisions ORDER BY place", {run_id});
}

std::vector<RequestRow> Store::PendingRequests(const PendingQuery& query, Millis now) {
  return PendingAt(now)
      .Equal("scope", query.scope)
      .Page<RequestRow>(*database_, query.after, query.limit);
}

PendingCount Store::CountPending(const Access& access, Millis now) {
  const Filter filter = PendingAt(now).Equal("scope", access.scope);
  PendingCount count;
  database_->Select(
      "SELECT total, approvals, id FROM (SELECT count(*) AS total, CAST(sum(decisions) AS BIGINT) "
      "AS approvals, max(place) AS newest FROM requests " +
          filter.text + ") AS waiting JOIN requests ON place = newest",
      filter.parameters, [&](const sql::Row& row) {
        count = {.requests = row.Integer(0).value_or(0),
                 .approvals = row.Integer(1).value_or(0),
                 .newest = row.Bytes(2)};
      });
  return count;
}

std::vector<RequestRow> Store::PendingRequestsOf(const std::string& run_id,
                                                 const std::string& caller, Millis now) {
  const std::optional wanted = run_id.empty() ? caller : run_id;
  return PendingAt(now)
      .Equal(run_id.empty() ? "caller" : "run_id", wanted)
      .Page<RequestRow>(*database_, "", std::nullopt);
}

std::vector<NoticeRow> Store::Notices(const std::string& application, bool of_requests,
                                      int64_t limit) {
  return SelectAll<NoticeRow>(*database_,
                              "WHERE application = ? AND of_request = ? ORDER BY due_at LIMIT ?",
                              {application, int64_t{of_requests}, limit});
}

const std::optional<ReceiptRow>& Store::LastReceipt() {
  if (!known_.last_receipt)
    known_.last_receipt = SelectOne<ReceiptRow>(*database_, "ORDER BY number DESC LIMIT 1", {});
  return *known_.last_receipt;
}

void Store::AppendReceipt(const ReceiptRow& receipt) {
  sql::Put(*database_, receipt);
  known_.last_receipt = receipt;
}

std::vector<ReceiptRow> Store::ReadReceipts(const ReceiptQuery& query) {
  const auto run_id = query.run_id.empty() ? std::nullopt : std::optional(query.run_id);
  Filter filter{.text = "WHERE number > ?", .parameters = {query.after}};
  filter.Equal("run_id", run_id).parameters.emplace_back(query.limit.value_or(kNoLimit));
  return SelectAll<ReceiptRow>(*database_, filter.text + " ORDER BY number LIMIT ?",
                               filter.parameters);
}

std::vector<GrantRow> Store::LiveGrants(const std::optional<std::string>& holder, Millis now) {
  Filter filter{.text = "WHERE live = 1 AND (expires_at IS NULL OR expires_at > ?)",
                .parameters = {now}};
  filter.Equal("holder", holder);
  return SelectAll<GrantRow>(*database_, filter.text + " ORDER BY place", filter.parameters);
}

void Store::PutRevocation(const RevocationRow& revocation) {
  sql::Put(*database_, revocation);
  known_.has_revocations = true;
}

std::vector<RevocationRow> Store::Revocations(const std::optional<std::string>& target) {
  if (!known_.has_revocations)
    known_.has_revocations = !Texts("SELECT id FROM revocations LIMIT 1").empty();
  if (!*known_.has_revocations) return {};
  Filter filter;
  filter.Equal("target", target);
  return SelectAll<RevocationRow>(*database_, filter.text + " ORDER BY place", filter.parameters);
}

std::vector<ItemRow> Store::Items(const std::string& space, const ItemQuery& query, Millis now) {
  // An upper bound for the keys with this prefix: a key above it would exceed kMaxItemKeyBytes.
  std::string last = query.prefix;
  while (last.size() <= kMaxItemKeyBytes) last += "\U0010FFFF";
  return SelectAll<ItemRow>(
      *database_,
      "WHERE space = ? AND key >= ? AND key < ? AND key != ? AND (expires_at IS NULL OR "
      "expires_at > ?) ORDER BY key LIMIT ?",
      {space, std::max(query.prefix, query.after), last, query.after, now,
       query.limit.value_or(kNoLimit)});
}

SpaceRow Store::SweepSpace(const std::string& id, Millis now) {
  SpaceRow space = Find<SpaceRow>(id).value_or(SpaceRow{.id = id});
  const int64_t before = space.items;
  database_->Select("DELETE FROM items WHERE space = ? AND expires_at <= ? RETURNING bytes",
                    {id, now}, [&](const sql::Row& row) {
                      --space.items;
                      space.bytes -= row.Integer(0).value_or(0);
                    });
  if (space.items != before) PutSpace(space);
  return space;
}

void Store::PutSpace(const SpaceRow& space) {
  if (space.items > 0) return sql::Put(*database_, space);
  Delete<SpaceRow>(space.id);
}

std::vector<std::string> Store::SpacesToSweep(Millis now, int64_t limit) {
  return Texts("SELECT DISTINCT space FROM items WHERE expires_at <= ? LIMIT ?", {now, limit});
}

std::optional<TotalRow> Store::FindTotal(const std::string& account, Millis until) {
  std::optional<TotalRow> found;
  database_->Select(
      "SELECT time, total FROM totals WHERE account = ? AND time <= ? ORDER BY time DESC LIMIT 1",
      {account, until}, [&](const sql::Row& row) {
        found = {.time = row.Integer(0).value_or(0), .total = row.Bytes(1)};
      });
  return found;
}

void Store::PutTotal(const std::string& account, const TotalRow& total) {
  database_->Run(
      "INSERT INTO totals VALUES (?, ?, ?) ON CONFLICT (account, time) DO UPDATE SET "
      "total = excluded.total",
      {account, total.time, Blob{total.total}});
}

std::vector<SealedCell> Store::SealedCells(Sealed column, int64_t after, int64_t limit,
                                           int64_t max_bytes) {
  const SealedColumn& of = ColumnOf(column);
  std::vector<SealedCell> cells;
  database_->Select(
      std::string("SELECT place, ") + of.name + ", substr(" + of.column +
          ", 1, CAST(? AS INTEGER)) FROM " + of.table + " WHERE place > ? ORDER BY place LIMIT ?",
      {max_bytes, after, limit}, [&](const sql::Row& row) {
        cells.push_back(
            {.place = row.Integer(0).value_or(0), .name = row.Bytes(1), .bytes = row.Bytes(2)});
      });
  return cells;
}

void Store::PutSealedCell(Sealed column, const SealedCell& cell) {
  const SealedColumn& of = ColumnOf(column);
  database_->Run(std::string("UPDATE ") + of.table + " SET " + of.column + " = ? WHERE place = ?",
                 {Blob{cell.bytes}, cell.place});
}

}  // namespace runsdk::internal
