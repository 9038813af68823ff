#pragma once

// Chores that go through a whole store, a little at a time, so that runs go on meanwhile.

#include <cstdint>

#include "runsdk/runs.h"
#include "runtime/services.h"

namespace runsdk::internal {

// With `spare_untold`, which is for the runtime's own application, a run stays until a worker has
// been told of its outcome, unless that application has never had a worker that wanted outcomes.
int64_t PruneRuns(Services& services, const PruneOptions& options, bool spare_untold);

ResealReport Reseal(Services& services);

}  // namespace runsdk::internal
