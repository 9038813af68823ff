#pragma once

// System calls that are newer than the C library we build against. Their numbers are the same on
// every architecture.

#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

#include "base/os/descriptor.h"

namespace runsdk::internal {

inline constexpr long kSysPidfdSendSignal = 424;
inline constexpr long kSysPidfdOpen = 434;
inline constexpr long kSysCloseRange = 436;
inline constexpr long kSysLandlockCreateRuleset = 444;
inline constexpr long kSysLandlockRestrictSelf = 446;

inline Descriptor OpenPidfd(pid_t pid) { return Descriptor(syscall(kSysPidfdOpen, pid, 0)); }

}  // namespace runsdk::internal
