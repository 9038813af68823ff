#pragma once

#include <linux/filter.h>

#include <vector>

namespace runsdk::internal {

// The system calls that a task may make, as a BPF program. Throws std::runtime_error.
std::vector<sock_filter> CompileSeccompFilter(bool hardened);

}  // namespace runsdk::internal
