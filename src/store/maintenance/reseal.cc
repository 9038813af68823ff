#include "store/maintenance/reseal.h"

#include <array>
#include <chrono>
#include <map>
#include <set>
#include <thread>

namespace runsdk::internal {
namespace {

struct SealedColumn {
  const char* table;
  const char* column = "sealed";
  const char* name = "id";
};

// In the order of the enumerators of Sealed.
constexpr std::array<SealedColumn, RunsdkNames(Sealed()).size()> kSealedColumns{{
    {.table = "journal", .name = "run_id || ' ' || number"},
    {.table = "requests", .column = "sealed_request"},
    {.table = "requests", .column = "sealed_decisions"},
    {.table = "grants"},
    {.table = "revocations"},
    {.table = "secrets"},
    {.table = "items"},
    {.table = "contents"},
    {.table = "late_results"},
    {.table = "sessions"},
}};

// The start of sealed data has the id of its key and a random salt.
constexpr size_t kDistinctBytes = 24;

class ColumnResealer {
 public:
  ColumnResealer(Vault& vault, Sealed kind, ResealReport& report)
      : vault_(vault),
        kind_(kind),
        table_(kSealedColumns.at(static_cast<size_t>(kind)).table),
        column_(kSealedColumns.at(static_cast<size_t>(kind)).column),
        report_(report) {}

  void Reseal(const CheckOpen& check_open) {
    for (int64_t after = 0;; check_open()) {
      sql::Numbers stale;
      const int64_t last = FindStale(after, stale);
      if (last == after) return;
      if (stale.empty() || ResealCells(stale)) {
        after = last;
      } else {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
    }
  }

 private:
  struct Cell {
    int64_t place;
    std::string context;
    std::string sealed;
  };

  // Finds the cells of one page that have an old key, and returns the page's last place.
  int64_t FindStale(int64_t after, sql::Numbers& stale) {
    const std::string& newest = vault_.keys().newest_id();
    vault_.store().Read([&](sql::Database& database) {
      database.Ask("SELECT place, substr(" + column_ + ", 1, " + std::to_string(newest.size()) +
                       ") FROM " + table_ + " WHERE place > ? ORDER BY place LIMIT 50",
                   {after}, [&](const sql::Row& row) {
                     after = row.Integer(0).value_or(0);
                     const std::string key = row.Bytes(1);
                     if (!key.empty() && key != newest && !unreadable_.contains(after))
                       stale.push_back(after);
                   });
    });
    return after;
  }

  // A cell that is locked or has changed is left for the next try, so this waits for nobody.
  // Returns whether every cell was dealt with.
  bool ResealCells(const sql::Numbers& places) {
    std::vector<Cell> cells;
    vault_.store().Read([&](sql::Database& database) {
      database.Ask(std::string("SELECT place, ") +
                       kSealedColumns.at(static_cast<size_t>(kind_)).name + ", " + column_ +
                       " FROM " + table_ + " WHERE place {IN}",
                   {places}, [&](const sql::Row& row) {
                     cells.push_back({.place = row.Integer(0).value_or(0),
                                      .context = ContextOf(kind_, row.Bytes(1)),
                                      .sealed = row.Bytes(2)});
                   });
    });
    std::map<const Cell*, std::string> resealed;
    for (const Cell& cell : cells) {
      auto text = Result<std::string>::Of(
          [&] { return vault_.keys().Open(cell.context, cell.sealed, cell.context).value(); });
      if (text.ok()) {
        resealed[&cell] = vault_.keys().Seal(cell.context, text.value());
      } else {
        unreadable_.insert(cell.place);
        ++report_.unreadable;
      }
    }
    const int64_t before = report_.resealed;
    if (!resealed.empty()) Replace(resealed);
    return report_.resealed - before == std::ssize(resealed);
  }

  void Replace(const std::map<const Cell*, std::string>& resealed) {
    const std::string update =
        "UPDATE " + table_ + " SET " + column_ + " = ? WHERE place IN (SELECT place FROM " +
        table_ + " WHERE place = ? AND substr(" + column_ + ", 1, " +
        std::to_string(kDistinctBytes) + ") = ? {SKIP LOCKED}) RETURNING place";
    vault_.Write(true, [&](Transaction& transaction) {
      transaction.Fetch();
      for (const auto& [cell, sealed] : resealed) {
        const std::string_view start = std::string_view(cell->sealed).substr(0, kDistinctBytes);
        transaction.database().Ask(update, {sql::Blob{sealed}, cell->place, sql::Blob{start}},
                                   [this](const sql::Row&) { ++report_.resealed; });
      }
    });
  }

  Vault& vault_;
  const Sealed kind_;
  const std::string table_;
  const std::string column_;
  ResealReport& report_;
  std::set<int64_t> unreadable_;
};

}  // namespace

ResealReport Reseal(Vault& vault, const CheckOpen& check_open) {
  // A runtime that has none of the store's keys gets UNKNOWN_KEY, and not a report.
  vault.own_keys();
  ResealReport report;
  for (size_t kind = 0; kind < kSealedColumns.size(); ++kind)
    ColumnResealer(vault, static_cast<Sealed>(kind), report).Reseal(check_open);
  vault.ResealControls();
  if (report.unreadable == 0) vault.ForgetOtherKeys();
  return report;
}

}  // namespace runsdk::internal
