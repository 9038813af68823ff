#pragma once

#include "runsdk/erasure.h"
#include "store/maintenance/old_rows.h"

namespace runsdk::internal {

// Implements Runtime::Erase. It waits for the subject's attempts to end.
ErasureReport Erase(Stored& stored, const Erasure& erasure, const CheckOpen& check_open);

}  // namespace runsdk::internal
