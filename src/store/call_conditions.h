#pragma once

#include "store/grants.h"

namespace runsdk::internal {

// Checks what the store holds that affects a call: revocations, shared budgets and grants. It is
// consulted when the call is judged, and again when its intent is stored, since another call or
// process may have changed them in between.
class CallConditions {
 public:
  CallConditions(Vault& vault, StoredRevocations& revocations, StoredGrants& grants)
      : vault_(vault), revocations_(revocations), grants_(grants) {}

  // Returns `assessment` with the revocations of the call and its `deciders`, the amounts spent
  // from shared budgets, and a grant that covers the call. Runs its own transaction.
  Assessment Consult(const Caller& caller, Assessment assessment,
                     const std::vector<std::string>& deciders, bool wants_grant);
  // Whether neither the call nor any of its deciders has been revoked. Runs its own transaction.
  bool StillHolds(const Caller& caller, const std::vector<std::string>& deciders);
  // Checks revocations, and then makes the preconditions' charges, grant use and item change. Call
  // it inside a transaction, and roll that back if it returns false or throws QUOTA_EXCEEDED.
  bool Apply(const Caller& caller, const Preconditions& preconditions);

 private:
  bool IsRevoked(const Caller& caller, const std::vector<std::string>& deciders);

  Vault& vault_;
  StoredRevocations& revocations_;
  StoredGrants& grants_;
};

}  // namespace runsdk::internal
