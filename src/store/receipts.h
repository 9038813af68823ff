#pragma once

#include <string>
#include <vector>

#include "approval/policy_slot.h"
#include "runsdk/audit.h"
#include "store/vault.h"

namespace runsdk::internal {

// The chain of receipts in a store. A receipt is first stored without a number, so that the events
// of different runs need not wait for each other. Any process then numbers, links and signs it.
class StoredReceipts {
 public:
  StoredReceipts(Vault& vault, const PolicySlot& policy) : vault_(vault), policy_(policy) {}

  // Call it inside the transaction of the event that it records. A receipt that names no policy
  // gets the hash of the runtime's current policy.
  void Append(Transaction& transaction, Receipt receipt);

  // Returns the details of a receipt, which are an empty object if they were blanked.
  Value DetailsOf(const SignedRow& row);

  // Each of the other methods runs its own transactions.

  // Signs at least the receipts that were committed before the call. Returns how many of them are
  // damaged, and so stay unsigned.
  int64_t CatchUp();
  // Returns receipts that have been signed.
  std::vector<Value> Read(const ReceiptQuery& query);
  // Implements Runtime::RotateSigningKey.
  std::string RotateKey();

  // The most receipts that one call of Blank blanks.
  static constexpr int64_t kBlanksAtOnce = 5000;
  // Blanks the details of receipts that `which` selects, signs a receipt that lists them, and
  // returns how many. That receipt has `result`, `details`, and `subject` unless it is empty.
  int64_t Blank(const sql::Query& which, const char* result, const std::string& subject,
                const Value& details);

 private:
  Vault& vault_;
  const PolicySlot& policy_;
};

}  // namespace runsdk::internal
