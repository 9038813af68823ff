#pragma once

#include "store/grants.h"

namespace runsdk::internal {

// The store's word on a call. It is asked twice: first to decide what becomes of the call, and
// again with its intent, since another call or process may have come between.
class CallConditions {
 public:
  CallConditions(Vault& vault, StoredRevocations& revocations, StoredGrants& grants)
      : vault_(vault), revocations_(revocations), grants_(grants) {}

  // A transaction. Adds the revocations of the call and of its `deciders`, what is spent of shared
  // budgets, and a grant.
  Assessment Consult(const Caller& caller, Assessment assessment,
                     const std::vector<std::string>& deciders, bool wants_grant);
  // A transaction. Whether neither the call nor one of its deciders has been revoked.
  bool StillHolds(const Caller& caller, const std::vector<std::string>& deciders);
  // Inside a transaction, which must be undone if it gives false or throws QUOTA_EXCEEDED.
  bool Clear(const Caller& caller, const Clearance& clearance);

 private:
  bool IsRevoked(const Caller& caller, const std::vector<std::string>& deciders);

  Vault& vault_;
  StoredRevocations& revocations_;
  StoredGrants& grants_;
};

}  // namespace runsdk::internal
