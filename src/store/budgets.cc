#include "store/budgets.h"

#include <algorithm>

#include "store/owners.h"

namespace runsdk::internal {
namespace {

__extension__ using Total = unsigned __int128;

Total Decode(const std::string& bytes) {
  Total total = 0;
  for (const char byte : bytes) total = (total << 8) | static_cast<unsigned char>(byte);
  return total;
}

std::string Encode(Total total) {
  std::string bytes(sizeof(Total), '\0');
  for (size_t at = bytes.size(); at-- > 0; total >>= 8) bytes[at] = static_cast<char>(total);
  return bytes;
}

std::vector<std::string> AccountsOf(const SharedCharge& charge) {
  if (charge.former_account.empty()) return {charge.charge.account};
  return {charge.charge.account, charge.former_account};
}

// A former account is read without its lock. It is never charged, and a principal's name has the
// same former account in every scope, so its lock would make those scopes wait for each other.
std::optional<AccountRow> FindAccount(Transaction& transaction, const SharedCharge& charge,
                                      const std::string& id) {
  if (id == charge.charge.account) return transaction.Get<AccountRow>(id);
  const std::vector<AccountRow>& found = transaction.Select<AccountRow>(sql::ById(id));
  return found.empty() ? std::nullopt : std::optional(found.front());
}

// Selects the account's last total before the window.
sql::Query TotalBefore(const Transaction& transaction, const std::string& account,
                       Millis window_ms) {
  return {.text = "WHERE account = ? AND time <= ? ORDER BY time DESC LIMIT 1",
          .parameters = {account, transaction.began() - window_ms}};
}

// Only a budget per principal has a former account, and that account counts in every scope.
std::string OwnerOfAccount(Vault& vault, const Caller& caller, const SharedCharge& charge,
                           const std::string& id) {
  if (charge.former_account.empty()) return HashOfOwner(vault, {.scope = caller.scope});
  if (id == charge.former_account) return OwnerInNoScope(vault, caller.principal);
  return HashOfOwner(vault, {.scope = caller.scope, .principal = caller.principal});
}

// Records how far back the budget counts a former account, so that pruning keeps those totals.
void KeepFormerAccount(Transaction& transaction, const SharedCharge& charge) {
  if (charge.former_account.empty()) return;
  const std::optional<AccountRow> former = FindAccount(transaction, charge, charge.former_account);
  if (!former) return;
  const int64_t window_ms = charge.window_ms.value_or(0);
  const bool endless = !charge.window_ms;
  if (former->budget == charge.budget && former->window_ms >= window_ms &&
      (former->endless || !endless))
    return;
  transaction.Change(
      {.text = "UPDATE accounts SET budget = ?, endless = endless | ?, window_ms = CASE WHEN "
               "window_ms > ? THEN window_ms ELSE ? END WHERE id = ?",
       .parameters = {charge.budget, int64_t{endless}, window_ms, window_ms, former->id}});
}

}  // namespace

void WantAccounts(Transaction& transaction, const SharedCharge& charge) {
  for (const std::string& id : AccountsOf(charge)) {
    if (id == charge.charge.account) {
      transaction.Want<AccountRow>(id);
    } else {
      transaction.Want<AccountRow>(sql::ById(id));
    }
    if (charge.window_ms)
      transaction.Want<TotalRow>(TotalBefore(transaction, id, *charge.window_ms));
  }
}

int64_t SpentOf(Transaction& transaction, const SharedCharge& charge) {
  Total spent = 0;
  for (const std::string& id : AccountsOf(charge)) {
    const std::optional<AccountRow> account = FindAccount(transaction, charge, id);
    if (!account) continue;
    spent += Decode(account->total);
    if (!charge.window_ms) continue;
    for (const TotalRow& before :
         transaction.Select<TotalRow>(TotalBefore(transaction, id, *charge.window_ms)))
      spent -= Decode(before.total);
  }
  return static_cast<int64_t>(std::min<Total>(spent, kMaxAmount));
}

bool Spend(Vault& vault, Transaction& transaction, const Caller& caller,
           const std::vector<SharedCharge>& charges) {
  for (const SharedCharge& charge : charges) {
    if (charge.limit &&
        AddAmounts(SpentOf(transaction, charge), charge.charge.amount) > *charge.limit)
      return false;
  }
  for (const SharedCharge& charge : charges) {
    const std::string& id = charge.charge.account;
    AccountRow account = transaction.Get<AccountRow>(id).value_or(AccountRow{.id = id});
    if (account.owner == kUnknownOwner) account.owner = OwnerOfAccount(vault, caller, charge, id);
    account.budget = charge.budget;
    account.window_ms = std::max(account.window_ms, charge.window_ms.value_or(0));
    account.endless = account.endless || !charge.window_ms;
    // Totals must grow with time, even if this process's clock is behind another's.
    account.time = std::max(account.time, vault.Now());
    account.total = Encode(Decode(account.total) +
                           static_cast<Total>(std::max<int64_t>(charge.charge.amount, 0)));
    transaction.Put(TotalRow{.account = id, .time = account.time, .total = account.total});
    transaction.Put(std::move(account));
    KeepFormerAccount(transaction, charge);
  }
  return true;
}

void ClaimAccounts(Vault& vault, Transaction& seen, const Caller& caller,
                   const SharedCharge& charge) {
  for (const std::string& id : AccountsOf(charge)) {
    const std::optional<AccountRow> account = FindAccount(seen, charge, id);
    if (!account || account->owner != kUnknownOwner) continue;
    vault.Write(false, [&](Transaction& transaction) {
      transaction.Want<AccountRow>(id);
      transaction.Fetch();
      transaction.Change(
          {.text = "UPDATE accounts SET owner = ? WHERE id = ? AND length(owner) = 0",
           .parameters = {OwnerOfAccount(vault, caller, charge, id), id}});
    });
  }
}

void TrimTotals(Vault& vault, const std::string& id, Millis until) {
  const sql::Query cut{.text =
                           "SELECT time FROM totals WHERE account = ? AND time <= ? ORDER BY time "
                           "LIMIT 1 OFFSET 5000",
                       .parameters = {id, until}};
  for (sql::Numbers times; !(times = vault.store().Numbers(cut)).empty();) {
    vault.Write(false, [&](Transaction& transaction) {
      transaction.Fetch();
      transaction.Change({.text = "DELETE FROM totals WHERE account = ? AND time < ?",
                          .parameters = {id, times[0]}});
    });
  }
}

void DeleteAccount(Transaction& transaction, const std::string& id) {
  transaction.Change({.text = "DELETE FROM totals WHERE account = ?", .parameters = {id}});
  transaction.Delete<AccountRow>(id);
}

}  // namespace runsdk::internal
