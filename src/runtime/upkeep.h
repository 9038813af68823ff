#pragma once

// Chores that go through a whole store, a little at a time, so that runs go on meanwhile.

#include <cstdint>

#include "runsdk/runs.h"
#include "runtime/services.h"

namespace runsdk::internal {

// With `only_told`, a run stays until the application has been told of its outcome.
int64_t PruneRuns(Services& services, const PruneOptions& options, bool only_told);

ResealReport Reseal(Services& services);

}  // namespace runsdk::internal
