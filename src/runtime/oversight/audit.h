#pragma once

// Scans all the receipts of a store or an export. These block, so run them with
// Services::RunInBackground.

#include "runtime/services.h"

namespace runsdk::internal {

void ForEachReceipt(Services& services, const std::function<void(const Value&)>& visit);

AuditReport Verify(Services& services, const AuditOptions& options);

}  // namespace runsdk::internal
