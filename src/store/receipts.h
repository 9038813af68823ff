#pragma once

#include <vector>

#include "approval/policy_slot.h"
#include "store/vault.h"

namespace runsdk::internal {

// The chain of receipts in a store.
class StoredReceipts {
 public:
  StoredReceipts(Vault& vault, const PolicySlot& policy) : vault_(vault), policy_(policy) {}

  // Inside the transaction of what it records. One that names no policy gets the runtime's.
  void Append(Receipt receipt);

  // A transaction.
  std::vector<Value> Read(const ReceiptQuery& query);

 private:
  Vault& vault_;
  const PolicySlot& policy_;
};

}  // namespace runsdk::internal
