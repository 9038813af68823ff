#pragma once

#include <memory>

#include "capabilities/files/tree.h"

namespace runsdk::internal {

// The step at the end of a run that shows its staged changes as a diff, and then makes them.
HostFunction ApplyFunction(const std::shared_ptr<const Tree>& tree, const Rule& approval);

}  // namespace runsdk::internal
