#pragma once

#include <string>
#include <vector>

#include "approval/grants.h"
#include "store/revocations.h"

namespace runsdk::internal {

class StoredGrants {
 public:
  StoredGrants(Vault& vault, StoredReceipts& receipts, StoredRevocations& revocations)
      : vault_(vault), receipts_(receipts), revocations_(revocations) {}

  // Each of these is a transaction, as the method of Runtime says.
  std::vector<Grant> List(const GrantQuery& query);
  Grant Revoke(const std::string& id, const Withdrawal& withdrawal);

  // These are for inside one.
  // It takes the place of one with the same id, whose used calls still count.
  void Give(const GrantRecord& record, const std::string& run_id);
  // Those of the run come first.
  std::optional<GrantOffer> Covering(const Caller& caller, const Assessment& assessment);
  // Takes one of its calls, if it still has one.
  bool Use(const std::string& id, const Caller& caller);

 private:
  GrantRecord Open(const GrantRow& row) const;
  bool IsBarred(const GrantRecord& record, const Caller& caller);
  void ReceiptWriter(const Grant& grant, const char* result, const Value& by,
                     const std::string& run_id);

  Vault& vault_;
  StoredReceipts& receipts_;
  StoredRevocations& revocations_;
};

}  // namespace runsdk::internal
