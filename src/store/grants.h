#pragma once

#include <string>
#include <vector>

#include "approval/grants.h"
#include "store/revocations.h"

namespace runsdk::internal {

// The grants in a store.
class StoredGrants {
 public:
  StoredGrants(Vault& vault, StoredReceipts& receipts, StoredRevocations& revocations)
      : vault_(vault), receipts_(receipts), revocations_(revocations) {}

  // These implement Runtime::Grants and Runtime::RevokeGrant. Each runs its own transaction.
  std::vector<Grant> List(const GrantQuery& query);
  Grant Revoke(const std::string& id, const Withdrawal& withdrawal);

  // Call the rest inside a transaction.
  //
  // Stores a grant. It replaces any grant with the same id, whose used calls still count.
  void Give(const GrantRecord& record, const std::string& run_id);
  // Finds a grant that covers the call, preferring one that is limited to this run.
  std::optional<GrantOffer> Covering(const Caller& caller, const Assessment& assessment);
  // Uses up one of the grant's calls. Returns false if the grant can no longer be used.
  bool Use(const std::string& id, const Caller& caller);

 private:
  GrantRecord Open(const GrantRow& row) const;
  bool IsBarred(const GrantRecord& record, const Caller& caller);
  void WriteReceipt(const Grant& grant, const char* result, const Value& by,
                    const std::string& run_id);

  Vault& vault_;
  StoredReceipts& receipts_;
  StoredRevocations& revocations_;
};

}  // namespace runsdk::internal
