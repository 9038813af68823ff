#pragma once

// As options.h, for the methods that run no script.

#include "runsdk/runsdk.h"

namespace runsdk::bridge {

Access ReadAccess(const Value& object);
WatchOptions ReadWatchOptions(const Value& object);
PendingQuery ReadPendingQuery(const Value& object);
RunQuery ReadRunQuery(const Value& object);
ForkOptions ReadForkOptions(const Value& object);
PruneOptions ReadPruneOptions(const Value& object);
CloseOptions ReadCloseOptions(const Value& object);
GrantQuery ReadGrantQuery(const Value& object);
Withdrawal ReadWithdrawal(const Value& object);
Revocation ReadRevocation(const Value& object);
ReceiptQuery ReadReceiptQuery(const Value& object);
AuditOptions ReadAuditOptions(const Value& object);
SuggestOptions ReadSuggestOptions(const Value& object);
PolicyCall ReadPolicyCall(const Value& object);

}  // namespace runsdk::bridge
