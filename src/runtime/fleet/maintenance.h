#pragma once

// Jobs that go through a whole store. They use small transactions, so that runs go on meanwhile.

#include <cstdint>

#include "runsdk/runs.h"
#include "runtime/services.h"

namespace runsdk::internal {

// Removes old runs, and returns how many. With `spare_untold`, a run is kept until an `on_outcome`
// handler has received its outcome, unless the application has never had a worker with that
// handler. Use `spare_untold` only to prune the runtime's own application.
int64_t PruneRuns(Services& services, const PruneOptions& options, bool spare_untold);

ResealReport Reseal(Services& services);

}  // namespace runsdk::internal
