#pragma once

#include <sys/types.h>

namespace runsdk::bench {

// The CPU time of all the threads of this process.
double OwnCpuSeconds();
// The CPU time of all the descendants of a process, including those that have ended.
double CpuSecondsBelow(pid_t ancestor);

}  // namespace runsdk::bench
