#pragma once

// As options.h, for the methods that are about policy, grants, revocations and receipts.

#include "runsdk/runsdk.h"

namespace runsdk::bridge {

GrantQuery ReadGrantQuery(const Value& object);
Withdrawal ReadWithdrawal(const Value& object);
Revocation ReadRevocation(const Value& object);
ReceiptQuery ReadReceiptQuery(const Value& object);
AuditOptions ReadAuditOptions(const Value& object);
SuggestOptions ReadSuggestOptions(const Value& object);
PolicyCall ReadPolicyCall(const Value& object);

}  // namespace runsdk::bridge
