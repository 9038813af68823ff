#include "runtime/clearing.h"

#include "runtime/stored_budgets.h"
#include "runtime/stored_items.h"

namespace runsdk::internal {

Screened Clearing::Consult(const Caller& caller, Screened screened, bool wants_grant) {
  vault_.Read([&] {
    screened.revoked = revocations_.Stops(caller);
    if (screened.revoked)
      return screened.judgment.Add({.reason = "the authority for it has been revoked"});
    for (Expense& expense : screened.expenses) {
      if (expense.shared)
        expense.spent =
            SpentOf(vault_.store(), expense.charge.account, expense.window_ms, vault_.Now());
    }
    if (wants_grant) screened.grant = grants_.Covering(caller, screened);
  });
  return screened;
}

bool Clearing::Clear(const Caller& caller, const Clearance& clearance) {
  return !revocations_.Stops(caller) && Spend(vault_.store(), clearance.charges, vault_.Now()) &&
         (clearance.grant.empty() || grants_.Use(clearance.grant, caller)) &&
         (!clearance.change ||
          ChangeItem(vault_, caller.scope, *clearance.change, clearance.labels));
}

}  // namespace runsdk::internal
