#pragma once

#include <string>
#include <vector>

#include "runsdk/authority.h"
#include "store/receipts.h"

namespace runsdk::internal {

// Throws INVALID_OPTION for a revocation that could never match. Accepting it would let its author
// believe that the calls had been stopped.
void CheckRevocation(const Revocation& revocation);

// The revocations (kill switches) in a store.
class StoredRevocations {
 public:
  StoredRevocations(Vault& vault, StoredReceipts& receipts) : vault_(vault), receipts_(receipts) {}

  // These implement Runtime::Revoke, Restore and Revocations. Each runs its own transaction.
  Revocation Revoke(Revocation revocation);
  Revocation Restore(const std::string& id, const Withdrawal& withdrawal);
  std::vector<Revocation> List(const Access& access);

  // Whether this process knows of a revocation for the call's scope or principal, or for everyone.
  // It does not block.
  bool MightRevoke(const Caller& caller);
  // Whether any revocation matches this call.
  bool RevokesCall(Transaction& transaction, const Caller& caller);
  // Whether a revocation names `person` as principal, and matches this call's scope and function.
  bool RevokesPerson(Transaction& transaction, const std::string& person, const Caller& caller);

 private:
  bool AnyFits(Transaction& transaction, const std::string& target, const Caller& caller);
  Revocation Open(const RevocationRow& row) const;
  void WriteReceipt(Transaction& transaction, const Revocation& revocation, const char* result,
                    const std::string& by);

  Vault& vault_;
  StoredReceipts& receipts_;
};

}  // namespace runsdk::internal
