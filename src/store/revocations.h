#pragma once

#include <string>
#include <vector>

#include "runsdk/authority.h"
#include "store/receipts.h"

namespace runsdk::internal {

// Throws INVALID_OPTION for a revocation that could never fit, since it would leave its maker sure
// that all has stopped.
void CheckRevocation(const Revocation& revocation);

// The kill switch.
class StoredRevocations {
 public:
  StoredRevocations(Vault& vault, StoredReceipts& receipts) : vault_(vault), receipts_(receipts) {}

  // Each of these is a transaction, as the method of Runtime says.
  Revocation Revoke(Revocation revocation);
  Revocation Restore(const std::string& id, const Withdrawal& withdrawal);
  std::vector<Revocation> List(const Access& access);

  // These are for inside one.
  bool Stops(const Caller& caller);
  // Whether `person` is revoked by name, as far as this call goes.
  bool Bars(const std::string& person, const Caller& caller);

 private:
  bool AnyFits(const std::string& target, const Caller& caller);
  Revocation Open(const RevocationRow& row) const;
  void ReceiptWriter(const Revocation& revocation, const char* result, const std::string& by);

  Vault& vault_;
  StoredReceipts& receipts_;
};

}  // namespace runsdk::internal
