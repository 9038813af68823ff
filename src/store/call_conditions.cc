#include "store/call_conditions.h"

#include <set>

#include "store/budgets.h"
#include "store/items.h"

namespace runsdk::internal {
namespace {

SharedCharge ChargeOf(const Expense& expense) {
  return {.charge = expense.charge,
          .window_ms = expense.window_ms,
          .former_account = expense.former_account};
}

}  // namespace

JobFor<Assessment> CallConditions::Consult(const Caller& caller, const Assessment& assessment,
                                           const std::vector<std::string>& deciders,
                                           bool wants_grant) {
  const auto want = [caller, assessment, wants_grant](Transaction& transaction) {
    for (const Expense& expense : assessment.expenses) {
      if (expense.shared) WantAccounts(transaction, ChargeOf(expense));
    }
    if (wants_grant) StoredGrants::WantCovering(transaction, caller, assessment);
  };
  const auto apply = [this, caller, assessment, deciders, wants_grant](Transaction& transaction) {
    Assessment found = assessment;
    found.revoked = revocations_.RevokesCall(transaction, caller);
    if (found.revoked) {
      found.judgment.Add({.reason = "the authority for it has been revoked"});
      return found;
    }
    for (const std::string& person : deciders) {
      if (revocations_.RevokesPerson(transaction, person, caller)) found.barred.push_back(person);
    }
    for (Expense& expense : found.expenses) {
      if (!expense.shared) continue;
      expense.spent = SpentOf(transaction, ChargeOf(expense));
      ClaimAccounts(vault_, transaction, caller, ChargeOf(expense));
    }
    if (wants_grant) found.grant = grants_.Covering(transaction, caller, found);
    return found;
  };
  return {{.want = want}, apply};
}

JobFor<bool> CallConditions::StillHolds(const Caller& caller,
                                        const std::vector<std::string>& deciders) {
  return {Job(), [this, caller, deciders](Transaction& transaction) {
            return !IsRevoked(transaction, caller, deciders);
          }};
}

bool CallConditions::IsRevoked(Transaction& transaction, const Caller& caller,
                               const std::vector<std::string>& deciders) {
  return revocations_.RevokesCall(transaction, caller) ||
         std::ranges::any_of(deciders, [&](const auto& person) {
           return revocations_.RevokesPerson(transaction, person, caller);
         });
}

std::vector<std::string> CallConditions::SharedBy(const std::string& scope,
                                                  const Preconditions& preconditions) {
  std::vector<std::string> names;
  names.reserve(preconditions.charges.size() + 2);
  for (const SharedCharge& shared : preconditions.charges) names.push_back(shared.charge.account);
  if (!preconditions.grant.empty()) names.push_back(preconditions.grant);
  std::set<std::string_view> spaces;
  for (const ItemChange& change : preconditions.changes) {
    if (spaces.insert(change.space).second) names.push_back(SpaceId(scope, change.space));
  }
  return names;
}

void CallConditions::Want(Transaction& transaction, const std::string& scope,
                          const Preconditions& preconditions) {
  for (const SharedCharge& charge : preconditions.charges) WantAccounts(transaction, charge);
  if (!preconditions.grant.empty()) transaction.Want<GrantRow>(preconditions.grant);
  WantItems(transaction, scope, preconditions.changes);
}

bool CallConditions::Apply(Transaction& transaction, const Caller& caller,
                           const Preconditions& preconditions) {
  return !IsRevoked(transaction, caller, preconditions.deciders) &&
         Spend(vault_, transaction, caller, preconditions.charges) &&
         (preconditions.grant.empty() || grants_.Use(transaction, preconditions.grant, caller)) &&
         ChangeItems(vault_, transaction, caller, preconditions.changes, preconditions.labels);
}

}  // namespace runsdk::internal
