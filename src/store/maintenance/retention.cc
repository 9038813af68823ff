#include "store/maintenance/retention.h"

#include <algorithm>

#include "approval/rulebook.h"
#include "store/budgets.h"
#include "store/items.h"
#include "store/owners.h"

namespace runsdk::internal {
namespace {

constexpr int64_t kPrunedAtOnce = 50;

int64_t PruneRuns(Stored& stored, const PruneOptions& options, bool spare_untold,
                  const CheckOpen& check_open) {
  Vault& vault = stored.vault;
  sql::Query ended{.text = "SELECT id FROM runs WHERE ended_at IS NOT NULL AND ended_at <= ?",
                   .parameters = {vault.Now() - options.older_than_ms.value()}};
  ended.AndEqual("application", options.application).AndEqual("scope", options.scope);
  if (options.principal) {
    AttributeOldRuns(stored, check_open);
    ended.Add(" AND principal = ?", {HashOfPrincipal(vault, *options.principal)});
  }
  if (spare_untold && stored.schedule.AreOutcomesAwaited())
    ended.Add(" AND NOT EXISTS (SELECT 1 FROM notices WHERE notices.id = runs.id)");
  ended.Limit(kPrunedAtOnce);

  DeletedRuns deleted;
  for (sql::Texts ids; !(ids = vault.store().Texts(ended)).empty(); check_open()) {
    vault.Write(true, [&](Transaction& transaction) {
      for (const std::string& id : ids) transaction.Want<RunRow>(id);
      transaction.Fetch();
      DeleteRuns(transaction, ids, deleted);
    });
  }
  return deleted.runs;
}

void PruneReceipts(Stored& stored, const PruneOptions& options, const CheckOpen& check_open) {
  Vault& vault = stored.vault;
  stored.receipts.CatchUp();
  AttributeOldReceipts(stored, check_open);
  const sql::Query old = OwnedBy(vault, options.scope, options.principal)
                             .Add(" AND time IS NOT NULL AND time <= ?",
                                  {vault.Now() - options.receipts_older_than_ms.value()});
  const sql::Query any{.text = "SELECT number FROM receipts " + old.text + " LIMIT 1",
                       .parameters = old.parameters};
  for (; !vault.store().Numbers(any).empty(); check_open())
    stored.receipts.Blank(old, "expired", "", Value::Object());
}

// Returns the account with the window that its budget has in `policy` too. That window may be
// longer than any that the account has been charged under.
AccountRow AsCountedBy(const Policy& policy, AccountRow account) {
  const Rulebook* rules = PolicyAccess::Rules(policy);
  if (rules == nullptr) return account;
  for (const Budget& budget : rules->budgets) {
    if (budget.rule.name != account.budget) continue;
    account.window_ms = std::max(account.window_ms, budget.window_ms.value_or(0));
    account.endless = account.endless || !budget.window_ms;
  }
  return account;
}

// A window's sum is the latest total less the last total before the window, so those two totals and
// all between them stay. An account goes altogether once its window holds no charge.
void PruneAccount(Transaction& transaction, const AccountRow& account, Millis age) {
  const Millis until = transaction.began() - std::max(age, account.window_ms);
  if (!account.endless && account.time <= until) return DeleteAccount(transaction, account.id);
  transaction.Change({.text = "DELETE FROM totals WHERE account = ? AND time < "
                              "(SELECT max(time) FROM totals WHERE account = ? AND time <= ?)",
                      .parameters = {account.id, account.id, until}});
}

// An account of version 1 is left alone until it is charged, since its window is not known.
void PruneTotals(Vault& vault, const PruneOptions& options, const Policy& policy,
                 const CheckOpen& check_open) {
  const Millis age = options.totals_older_than_ms.value();
  const sql::Query old =
      OwnedBy(vault, options.scope, options.principal)
          .Add(
              " AND budget != '' AND coalesce((SELECT time FROM totals WHERE account = accounts.id "
              "ORDER BY time LIMIT 1 OFFSET 1), CASE WHEN endless = 0 THEN accounts.time END) <= "
              "? - CASE WHEN window_ms > ? THEN window_ms ELSE ? END",
              {vault.Now(), age, age});
  for (sql::Texts ids{""};; check_open()) {
    const sql::Query page =
        sql::Query(old).Add(" AND id > ? ORDER BY id", {ids.back()}).Limit(kPrunedAtOnce);
    ids = vault.store().Texts(
        {.text = "SELECT id FROM accounts " + page.text, .parameters = page.parameters});
    if (ids.empty()) return;
    vault.Write(false, [&](Transaction& transaction) {
      for (const std::string& id : ids) transaction.Want<AccountRow>(id);
      transaction.Fetch();
      for (const std::string& id : ids) {
        if (const auto& account = transaction.Get<AccountRow>(id))
          PruneAccount(transaction, AsCountedBy(policy, *account), age);
      }
    });
  }
}

}  // namespace

void DeleteRuns(Transaction& transaction, const sql::Texts& ids, DeletedRuns& deleted) {
  if (ids.empty()) return;
  ReleaseContents(transaction, ids);
  sql::Database& database = transaction.database();
  for (const char* statement :
       {"DELETE FROM notices WHERE id IN (SELECT id FROM requests WHERE run_id {IN})",
        "DELETE FROM notices WHERE id {IN}", "DELETE FROM journal WHERE run_id {IN}",
        "DELETE FROM late_results WHERE run_id {IN}"})
    database.Run(statement, {ids});
  const auto count = [&](const char* statement, int64_t& rows) {
    database.Ask(statement, {ids}, [&rows](const sql::Row&) { ++rows; });
  };
  count("DELETE FROM requests WHERE run_id {IN} RETURNING place", deleted.requests);
  count("DELETE FROM grants WHERE run_id {IN} RETURNING place", deleted.grants);
  count("DELETE FROM runs WHERE id {IN} RETURNING place", deleted.runs);
}

int64_t Prune(Stored& stored, const PruneOptions& options, bool by_worker, const Policy& policy,
              const CheckOpen& check_open) {
  Vault& vault = stored.vault;
  const int64_t runs =
      options.older_than_ms ? PruneRuns(stored, options, by_worker, check_open) : 0;
  if (options.receipts_older_than_ms) PruneReceipts(stored, options, check_open);
  if (options.totals_older_than_ms) PruneTotals(vault, options, policy, check_open);
  const sql::Query expired{.text = "WHERE expires_at <= ?", .parameters = {vault.Now()}};
  while (DeleteSomeItems(vault, expired) > 0) check_open();
  while (SweepContents(vault)) check_open();
  // Workers prune every minute, so on PostgreSQL they leave the space to its autovacuum.
  if (!by_worker || vault.store().has_one_writer()) vault.store().Reclaim(/*scrub=*/false);
  return runs;
}

}  // namespace runsdk::internal
