#include "store/call_conditions.h"

#include "store/budgets.h"
#include "store/items.h"

namespace runsdk::internal {

Assessment CallConditions::Consult(const Caller& caller, Assessment assessment,
                                   const std::vector<std::string>& deciders, bool wants_grant) {
  vault_.Read([&] {
    assessment.revoked = revocations_.RevokesCall(caller);
    if (assessment.revoked)
      return assessment.judgment.Add({.reason = "the authority for it has been revoked"});
    for (const std::string& person : deciders) {
      if (revocations_.RevokesPerson(person, caller)) assessment.barred.push_back(person);
    }
    for (Expense& expense : assessment.expenses) {
      if (expense.shared)
        expense.spent = SpentOf(vault_.store(), {expense.charge.account, expense.former_account},
                                expense.window_ms, vault_.Now());
    }
    if (wants_grant) assessment.grant = grants_.Covering(caller, assessment);
  });
  return assessment;
}

bool CallConditions::StillHolds(const Caller& caller, const std::vector<std::string>& deciders) {
  return vault_.Read([&] { return !IsRevoked(caller, deciders); });
}

bool CallConditions::IsRevoked(const Caller& caller, const std::vector<std::string>& deciders) {
  return revocations_.RevokesCall(caller) || std::ranges::any_of(deciders, [&](const auto& person) {
           return revocations_.RevokesPerson(person, caller);
         });
}

bool CallConditions::Apply(const Caller& caller, const Preconditions& preconditions) {
  return !IsRevoked(caller, preconditions.deciders) &&
         Spend(vault_.store(), preconditions.charges, vault_.Now()) &&
         (preconditions.grant.empty() || grants_.Use(preconditions.grant, caller)) &&
         (!preconditions.change ||
          ChangeItem(vault_, caller.scope, *preconditions.change, preconditions.labels));
}

}  // namespace runsdk::internal
