#pragma once

#include <vector>

#include "approval/policy_slot.h"
#include "store/vault.h"

namespace runsdk::internal {

// The chain of receipts in a store.
class StoredReceipts {
 public:
  StoredReceipts(Vault& vault, const PolicySlot& policy) : vault_(vault), policy_(policy) {}

  // Call it inside the transaction of the event that it records. A receipt that names no policy
  // gets the hash of the runtime's current policy.
  void Append(Receipt receipt);

  // Runs its own transaction.
  std::vector<Value> Read(const ReceiptQuery& query);

 private:
  Vault& vault_;
  const PolicySlot& policy_;
};

}  // namespace runsdk::internal
