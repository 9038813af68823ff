#pragma once

// Budget accounts that several runs share. An account stores its running total at each moment that
// it was charged, so the sum over any window takes two lookups.

#include <string>
#include <vector>

#include "store/vault.h"

namespace runsdk::internal {

// Call this before Fetch, for each charge that SpentOf or Spend will get.
void WantAccounts(Transaction& transaction, const SharedCharge& charge);

// Returns the total spent from the charge's accounts within its window.
int64_t SpentOf(Transaction& transaction, const SharedCharge& charge);

// Makes all the charges, or makes none and returns false if any would exceed its limit.
bool Spend(Vault& vault, Transaction& transaction, const Caller& caller,
           const std::vector<SharedCharge>& charges);

// Records the owner of the charge's accounts, if `seen` shows that they have none. Call it outside
// a transaction.
void ClaimAccounts(Vault& vault, Transaction& seen, const Caller& caller,
                   const SharedCharge& charge);

// Removes the account's oldest totals in small transactions, until few are left from `until` or
// before. Call it first, so that a transaction which removes the rest stays small.
void TrimTotals(Vault& vault, const std::string& id, Millis until);

// Removes an account with all its totals. The transaction must have wanted the account.
void DeleteAccount(Transaction& transaction, const std::string& id);

}  // namespace runsdk::internal
