#pragma once

#include "store/grants.h"
#include "store/job.h"

namespace runsdk::internal {

// Checks what the store holds that affects a call: revocations, shared budgets and grants. It is
// consulted when the call is judged, and again when its intent is stored, since another call or
// process may have changed them in between.
class CallConditions {
 public:
  CallConditions(Vault& vault, StoredRevocations& revocations, StoredGrants& grants)
      : vault_(vault), revocations_(revocations), grants_(grants) {}

  // The job returns `assessment` with the revocations of the call and its `deciders`, the amounts
  // spent from shared budgets, and a grant that covers the call.
  JobFor<Assessment> Consult(const Caller& caller, const Assessment& assessment,
                             const std::vector<std::string>& deciders, bool wants_grant);
  // The job returns whether neither the call nor any of its deciders has been revoked.
  JobFor<bool> StillHolds(const Caller& caller, const std::vector<std::string>& deciders);

  // Names the budgets, the grant and the space that Apply will lock. See Job::shares.
  static std::vector<std::string> SharedBy(const std::string& scope,
                                           const Preconditions& preconditions);
  static void Want(Transaction& transaction, const std::string& scope,
                   const Preconditions& preconditions);
  // Checks revocations, and then makes the preconditions' charges, grant use and item change. Undo
  // its changes if it returns false or throws QUOTA_EXCEEDED.
  bool Apply(Transaction& transaction, const Caller& caller, const Preconditions& preconditions);

 private:
  bool IsRevoked(Transaction& transaction, const Caller& caller,
                 const std::vector<std::string>& deciders);

  Vault& vault_;
  StoredRevocations& revocations_;
  StoredGrants& grants_;
};

}  // namespace runsdk::internal
