#pragma once

#include "store/maintenance/old_rows.h"

namespace runsdk::internal {

// Implements Runtime::Reseal. Each transaction is small, so that runs can use the store in between.
ResealReport Reseal(Vault& vault, const CheckOpen& check_open);

}  // namespace runsdk::internal
