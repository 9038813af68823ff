#pragma once

#include <linux/filter.h>

#include <vector>

namespace runsdk::internal {

// The system calls that a task may make, as a BPF program. `memory_resource` is the one resource
// limit that the task may set. Throws std::runtime_error.
std::vector<sock_filter> CompileSeccompFilter(bool hardened, int memory_resource);

}  // namespace runsdk::internal
