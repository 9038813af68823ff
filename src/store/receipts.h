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

  // What the receipt that lists some blanks says about them.
  struct Reason {
    std::string result{};
    // With a subject, there is such a receipt even if nothing was blanked.
    std::string subject{};
    Value details = Value::Object();
  };
  // Blanks the details of the receipts that `which` selects by their owner, time or run, and
  // returns how many. It calls `between` after each transaction.
  int64_t Blank(const sql::Query& which, const Reason& reason,
                const std::function<void()>& between);
  // Returns the statement that sets a receipt's owner and time from what was signed and sealed.
  // Returns nullopt if `row` has them already.
  std::optional<sql::Query> Correction(const ReceiptRow& row);

 private:
  Vault& vault_;
  const PolicySlot& policy_;
};

}  // namespace runsdk::internal
