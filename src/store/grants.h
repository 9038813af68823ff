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

  // Finds a grant that covers the call, preferring one that is limited to this run. Call
  // WantCovering before Fetch.
  static void WantCovering(Transaction& transaction, const Caller& caller,
                           const Assessment& assessment);
  std::optional<GrantOffer> Covering(Transaction& transaction, const Caller& caller,
                                     const Assessment& assessment);

  // For these two, the transaction must have wanted the grant.
  //
  // Stores a grant. It replaces any grant with the same id, whose used calls still count.
  void Give(Transaction& transaction, const GrantRecord& record, const std::string& run_id);
  // Uses up one of the grant's calls. Returns false if the grant can no longer be used.
  bool Use(Transaction& transaction, const std::string& id, const Caller& caller);

  std::string OwnerOf(const GrantRow& row) { return OwnerOf(Open(row).grant); }

 private:
  std::string OwnerOf(const Grant& grant);
  GrantRecord Open(const GrantRow& row) const;
  void Save(Transaction& transaction, GrantRow row, GrantRecord record);
  bool IsBarred(Transaction& transaction, const GrantRecord& record, const Caller& caller);
  void WriteReceipt(Transaction& transaction, const Grant& grant, const char* result,
                    const Value& by, const std::string& run_id);

  Vault& vault_;
  StoredReceipts& receipts_;
  StoredRevocations& revocations_;
};

}  // namespace runsdk::internal
