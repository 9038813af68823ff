#pragma once

// Works out the owners of the runs, grants and receipts of version 1, from their sealed data. A
// migration cannot, since it has no keys. Rows that cannot be read stay without an owner.

#include <functional>

#include "store/stored.h"

namespace runsdk::internal {

// Long work calls this between its transactions. It throws to end the work.
using CheckOpen = std::function<void()>;

void AttributeOldRuns(Stored& stored, const CheckOpen& check_open);
void AttributeOldGrants(Stored& stored, const CheckOpen& check_open);
// This also records the time of each receipt, which retention goes by.
void AttributeOldReceipts(Stored& stored, const CheckOpen& check_open);

}  // namespace runsdk::internal
