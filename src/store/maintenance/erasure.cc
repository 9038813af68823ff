#include "store/maintenance/erasure.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <thread>

#include "base/text/encoding.h"
#include "base/text/utf8.h"
#include "runsdk/kv.h"
#include "runsdk/plain_json.h"
#include "store/budgets.h"
#include "store/items.h"
#include "store/maintenance/retention.h"
#include "store/owners.h"

namespace runsdk::internal {
namespace {

constexpr int64_t kErasedAtOnce = 50;

void CheckErasure(const Erasure& erasure) {
  const auto refuse = [](const char* problem) {
    throw Error(code::kInvalidOption, std::string("nothing was erased, since ").append(problem));
  };
  if (!erasure.scope) refuse("an erasure needs a scope; the default scope is \"\"");
  if (erasure.principal == "" || erasure.run_id == "")
    refuse("the principal or the run's id is empty; to erase the whole scope, leave them out");
  if ((erasure.label || erasure.run_ids) && (!erasure.principal || erasure.run_id))
    refuse("a label or a list of runs needs a principal, and no other run's id");
  if (TrimToken(erasure.by).empty() || erasure.by.size() > 1024 || !IsUtf8(erasure.by))
    refuse("an erasure needs `by`, who asked for it, as UTF-8 of at most 1024 bytes");
}

// Erases in the order in which data leads to more data: a run can still use a grant or change an
// item, and each of those has a receipt.
class Eraser {
 public:
  Eraser(Stored& stored, const Erasure& erasure, const CheckOpen& check_open)
      : stored_(stored),
        vault_(stored.vault),
        erasure_(erasure),
        check_open_(check_open),
        owned_(OwnedBy(vault_, erasure.scope, erasure.principal)) {}

  ErasureReport Erase() {
    if (erasure_.principal) AttributeOldRuns(stored_, check_open_);
    AttributeOldReceipts(stored_, check_open_);
    if (erasure_.run_id) CheckRun(*erasure_.run_id);
    // From here on, no quick run that has read the data can be stored.
    vault_.Write(false, [](Transaction& transaction) {
      transaction.Fetch();
      transaction.ChangeControls();
    });
    chosen_ = ChosenRuns();
    // A script that starts during the erasure must not follow a run that is being erased.
    if (!chosen_) EraseSessions();
    EraseRuns();
    if (!chosen_) EraseSessions();
    if (!chosen_) EraseShared();
    while (SweepContents(vault_)) check_open_();
    EraseReceipts();
    if (vault_.store().has_one_writer()) vault_.store().Reclaim(/*scrub=*/true);
    return report_;
  }

 private:
  sql::Texts Ids(const char* table, const sql::Query& which) {
    check_open_();
    return vault_.store().Texts({.text = std::string("SELECT id FROM ") + table + " " + which.text,
                                 .parameters = which.parameters});
  }

  int64_t Count(const char* table, const sql::Query& which) {
    return vault_.store()
        .Numbers({.text = std::string("SELECT count(*) FROM ") + table + " " + which.text,
                  .parameters = which.parameters})
        .at(0);
  }

  // A run that has been pruned is known only by its receipts.
  void CheckRun(const std::string& id) {
    stored_.receipts.CatchUp();
    const std::optional<RunRow> run = vault_.store().Find<RunRow>(id);
    const sql::Query receipts{.text = "WHERE run_id = ?", .parameters = {id}};
    if (run || Count("receipts", receipts) == 0) RequireRun(run, id, {.scope = erasure_.scope});
    const bool has_details =
        Count("receipts", sql::Query(receipts).Add(" AND length(owner) > 1")) > 0;
    const auto fits = [&](const sql::Query& owners) {
      return !has_details || Count("receipts", sql::Query(owners).Add(" AND run_id = ?", {id})) > 0;
    };
    if (!fits(OwnedBy(vault_, erasure_.scope, std::nullopt))) {
      throw Error(code::kWrongScope, "the run does not belong to the scope \"" +
                                         Excerpt(erasure_.scope.value(), 100) + "\"");
    }
    if (!fits(owned_) || (run && erasure_.principal &&
                          run->principal != HashOfPrincipal(vault_, *erasure_.principal)))
      throw Error(code::kInvalidOption, "nothing was erased, since the run is another principal's");
  }

  // Returns the ids of the runs to erase, or nullopt if all of the subject's data is erased.
  std::optional<sql::Texts> ChosenRuns() {
    if (erasure_.run_id) return sql::Texts{*erasure_.run_id};
    if (!erasure_.label && !erasure_.run_ids) return std::nullopt;
    std::set<std::string> ids;
    if (erasure_.run_ids) ids.insert(erasure_.run_ids->begin(), erasure_.run_ids->end());
    if (erasure_.label) AddRunsWithLabel(*erasure_.label, ids);
    return sql::Texts(ids.begin(), ids.end());
  }

  // A run that has been pruned is found by the labels in its receipts.
  void AddRunsWithLabel(const std::string& label, std::set<std::string>& ids) {
    static constexpr int64_t kReadAtOnce = 500;
    RunQuery query{.scope = erasure_.scope, .principal = erasure_.principal, .limit = kReadAtOnce};
    for (bool has_more = true; has_more; check_open_()) {
      const std::vector<RunSummary> runs = stored_.lists.List(query, check_open_);
      for (const RunSummary& run : runs) {
        if (std::ranges::count(run.labels, label) > 0) ids.insert(run.run_id);
      }
      has_more = std::ssize(runs) == kReadAtOnce;
      if (has_more) query.after = runs.back().run_id;
    }
    stored_.receipts.CatchUp();
    for (int64_t after = 0;; check_open_()) {
      const std::vector<ReceiptRow> rows = vault_.store().Select<ReceiptRow>(
          sql::Query(owned_).Add(" AND number > ? ORDER BY number", {after}).Limit(kReadAtOnce));
      if (rows.empty()) return;
      after = rows.back().number;
      for (const ReceiptRow& row : rows) {
        if (row.run_id.empty() || ids.contains(row.run_id)) continue;
        const Value labels = MemberOf(stored_.receipts.DetailsOf(row), "labels");
        if (labels.is_undefined()) continue;
        labels.ForEachElement([&](const Value& one) {
          if (one == label) ids.insert(row.run_id);
        });
      }
    }
  }

  // Selects the subject's runs or sessions.
  sql::Query OfSubject() {
    sql::Query rows;
    rows.AndEqual("scope", erasure_.scope);
    if (!erasure_.principal) return rows;
    return rows.Add(" AND principal = ?", {HashOfPrincipal(vault_, *erasure_.principal)});
  }

  void EraseSessions() { report_.sessions += EraseAll<SessionRow>(OfSubject()); }

  // A run whose header cannot be read cannot be replayed either, so its session does not hold it.
  void TakeOutOfSession(const std::string& run_id) {
    const std::optional<RunRow> run = vault_.store().Find<RunRow>(run_id);
    if (!run) return;
    Result<Header> header = ReadHeaders(vault_, {*run}).front();
    if (header.ok() && header.value().session) stored_.sessions.Forget(header.value());
  }

  // Runs that start during the erasure are left alone, or else it might never end.
  void EraseRuns() {
    sql::Query runs = OfSubject();
    if (chosen_) runs.Add(" AND id {IN}", {*chosen_});
    DeletedRuns deleted;
    // The newest runs go first, since they are the likeliest to be under way.
    for (sql::Texts left = Ids("runs", runs.Add(" ORDER BY place DESC")); !left.empty();) {
      sql::Texts running;
      if (chosen_) std::ranges::for_each(left, [&](const auto& id) { TakeOutOfSession(id); });
      for (std::span page(left); !page.empty(); check_open_()) {
        const auto some = page.first(std::min<size_t>(page.size(), kErasedAtOnce));
        page = page.subspan(some.size());
        DeleteOrCancel(some, running, deleted);
      }
      left = std::move(running);
      if (!left.empty()) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    report_.runs = deleted.runs;
    report_.requests = deleted.requests;
    report_.grants = deleted.grants;
  }

  // An attempt that holds a run gets to end first, so that its caller learns of the cancellation.
  void DeleteOrCancel(std::span<const std::string> ids, sql::Texts& running, DeletedRuns& deleted) {
    vault_.Write(true, [&](Transaction& transaction) {
      for (const std::string& id : ids) transaction.Want<RunRow>(id);
      transaction.Fetch();
      sql::Texts idle;
      for (const std::string& id : ids) {
        std::optional<RunRow> run = transaction.Get<RunRow>(id);
        if (!run) continue;
        const bool is_held = run->lease_until > vault_.Now();
        (is_held ? running : idle).push_back(id);
        if (!is_held || run->cancel_requested) continue;
        StoredRuns::RequestCancel(transaction, *run);
        transaction.Put(std::move(*run));
      }
      for (const sql::Query& statement : StoredRequests::WithdrawalsIn(idle, transaction.began()))
        transaction.database().Run(statement.text, statement.parameters);
      transaction.Announce();
      DeleteRuns(transaction, idle, deleted);
    });
  }

  // It goes through the rows once, since a new run of the subject could bring one back for ever.
  template <class Row>
  int64_t EraseAll(const sql::Query& which) {
    int64_t erased = 0;
    for (sql::Texts ids{""};;) {
      ids =
          Ids(Row::kTable,
              sql::Query(which).Add(" AND id > ? ORDER BY id", {ids.back()}).Limit(kErasedAtOnce));
      if (ids.empty()) return erased;
      if constexpr (std::is_same_v<Row, AccountRow>) {
        for (const std::string& id : ids) TrimTotals(vault_, id, vault_.Now());
      }
      erased += vault_.Write(true, [&](Transaction& transaction) {
        const sql::Query still_owned = sql::Query(which).Add(" AND id {IN}", {ids});
        for (const std::string& id : ids) transaction.Want<Row>(id);
        transaction.Want<Row>(still_owned);
        transaction.Fetch();
        const std::vector<Row>& rows = transaction.Select<Row>(still_owned);
        for (const Row& row : rows) Remove(transaction, row);
        return std::ssize(rows);
      });
    }
  }

  static void Remove(Transaction& transaction, const AccountRow& row) {
    DeleteAccount(transaction, row.id);
  }
  template <class Row>
  static void Remove(Transaction& transaction, const Row& row) {
    transaction.Delete<Row>(row.id);
  }

  // A principal's account of version 1 counts in every scope, so it goes only with their last
  // scope.
  void EraseFormerAccounts(const std::string& principal) {
    const std::string anywhere = OwnerInNoScope(vault_, principal);
    const sql::Query accounts{.text = "WHERE owner = ?", .parameters = {anywhere}};
    const int64_t count = Count("accounts", accounts);
    if (count == 0) return;
    const sql::Query elsewhere =
        OwnedBy(vault_, std::nullopt, principal)
            .Add(" AND NOT (owner {IN})",
                 {sql::Texts{anywhere, HashOfOwner(vault_, {.scope = erasure_.scope,
                                                            .principal = principal})}});
    stored_.receipts.CatchUp();
    if (Count("receipts", elsewhere) > 0) {
      report_.unattributed += count;
    } else {
      report_.accounts += EraseAll<AccountRow>(accounts);
    }
  }

  void EraseShared() {
    AttributeOldGrants(stored_, check_open_);
    report_.grants += EraseAll<GrantRow>(owned_);
    report_.secrets = EraseAll<SecretRow>(owned_);
    report_.accounts = EraseAll<AccountRow>(owned_);
    if (erasure_.principal) EraseFormerAccounts(*erasure_.principal);

    // The space of the default `kv` can be worked out, even if its items record no owner.
    const std::string& scope = erasure_.scope.value();
    if (!erasure_.principal) ClaimItems(vault_, SpaceId(scope, KvSpaceOf("")), {.scope = scope});
    const sql::Query items = sql::Query(owned_).Add(erasure_.principal ? " AND shared = 0" : "");
    for (int64_t some = 0; (some = DeleteSomeItems(vault_, items)) > 0; check_open_())
      report_.items += some;
    if (erasure_.principal) report_.shared_items = Count("items", owned_);

    for (const char* table : {"items", "secrets", "accounts", "grants", "receipts"})
      report_.unattributed += Count(table, {.text = "WHERE owner = ''"});
    if (erasure_.principal)
      report_.unattributed +=
          Count("runs", {.text = "WHERE principal = '' AND scope = ?", .parameters = {scope}});
  }

  void EraseReceipts() {
    const auto& [scope, principal, run_id, by, label, run_ids] = erasure_;
    const std::string part = chosen_ ? run_id.value_or("label " + label.value_or("")) : "";
    report_.subject = vault_.NameOf({"subject", scope.value(), principal.value_or(""), part}, 16);
    sql::Query which = owned_;
    const char* kind = "scope";
    if (run_id) {
      kind = "run";
      which = {.text = "WHERE run_id = ? AND length(owner) > 1", .parameters = {*run_id}};
    } else if (chosen_) {
      kind = "runs";
    } else if (principal) {
      kind = "principal";
      which = {
          .text = "WHERE owner {IN}",
          .parameters = {sql::Texts{HashOfOwner(vault_, {.scope = scope, .principal = *principal}),
                                    OwnerInNoScope(vault_, *principal)}}};
    }
    // A customer can ask for their own erasure, and the receipt must not name them even then.
    const bool is_own = by == principal.value_or(scope.value());
    // Whoever asks may be a principal of the scope, and may be erased in turn.
    const Owner asker =
        is_own || !(principal || run_id) ? Owner() : Owner{.scope = scope, .principal = by};
    const Value details = Value::Object({{"by", is_own ? "the subject" : by},
                                         {"of", kind},
                                         {"owner", HashOfOwner(vault_, asker)},
                                         {"runs", report_.runs},
                                         {"items", report_.items},
                                         {"unattributed", report_.unattributed}});
    stored_.receipts.CatchUp();
    const StoredReceipts::Reason reason{
        .result = "erased", .subject = report_.subject, .details = details};
    if (!chosen_ || run_id) {
      report_.receipts = stored_.receipts.Blank(which, reason, check_open_);
      return;
    }
    static constexpr size_t kRunsAtOnce = 500;
    std::span left(*chosen_);
    do {
      const auto some = left.first(std::min(left.size(), kRunsAtOnce));
      left = left.subspan(some.size());
      report_.receipts += stored_.receipts.Blank(
          sql::Query(which).Add(" AND run_id {IN}", {sql::Texts(some.begin(), some.end())}), reason,
          check_open_);
    } while (!left.empty());
  }

  Stored& stored_;
  Vault& vault_;
  const Erasure& erasure_;
  const CheckOpen& check_open_;
  const sql::Query owned_;
  std::optional<sql::Texts> chosen_;
  ErasureReport report_;
};

}  // namespace

ErasureReport Erase(Stored& stored, const Erasure& erasure, const CheckOpen& check_open) {
  CheckErasure(erasure);
  return Eraser(stored, erasure, check_open).Erase();
}

}  // namespace runsdk::internal
