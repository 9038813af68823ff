#include "store/call_conditions.h"

#include "store/budgets.h"
#include "store/items.h"

namespace runsdk::internal {

Assessment CallConditions::Consult(const Caller& caller, Assessment assessment,
                                   const std::vector<std::string>& deciders, bool wants_grant) {
  vault_.Read([&] {
    assessment.revoked = revocations_.Stops(caller);
    if (assessment.revoked)
      return assessment.judgment.Add({.reason = "the authority for it has been revoked"});
    for (const std::string& person : deciders) {
      if (revocations_.Bars(person, caller)) assessment.barred.push_back(person);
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
  bool holds = false;
  vault_.Read([&] { holds = !IsRevoked(caller, deciders); });
  return holds;
}

bool CallConditions::IsRevoked(const Caller& caller, const std::vector<std::string>& deciders) {
  return revocations_.Stops(caller) || std::ranges::any_of(deciders, [&](const auto& person) {
           return revocations_.Bars(person, caller);
         });
}

bool CallConditions::Clear(const Caller& caller, const Clearance& clearance) {
  return !IsRevoked(caller, clearance.deciders) &&
         Spend(vault_.store(), clearance.charges, vault_.Now()) &&
         (clearance.grant.empty() || grants_.Use(clearance.grant, caller)) &&
         (!clearance.change ||
          ChangeItem(vault_, caller.scope, *clearance.change, clearance.labels));
}

}  // namespace runsdk::internal
