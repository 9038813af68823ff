#pragma once

#include "checkpoint/ledger.h"

namespace runsdk::internal {

// Returns what a retry of this ended run must know, which includes all that the run itself knew of
// earlier tries. Throws ALREADY_DONE if a write may have taken effect and has no result to reuse.
EarlierTries EarlierTriesOf(const Ledger& ledger);

}  // namespace runsdk::internal
