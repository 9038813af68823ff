#include "base/os/sandbox_features.h"

#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>
#include <thread>

#include "base/os/linux/proc_status.h"

namespace runsdk::internal {
namespace {

bool TryFilter() {
  sock_filter allow_all{.code = BPF_RET | BPF_K, .jt = 0, .jf = 0, .k = SECCOMP_RET_ALLOW};
  const sock_fprog program{.len = 1, .filter = &allow_all};
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0;
}

bool TryDroppingCapabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, 2> none{};
  return syscall(SYS_capset, &header, none.data()) == 0;
}

bool TryResourceLimits() {
  rlimit limit{};
  return getrlimit(RLIMIT_DATA, &limit) == 0;
}

// A lack of descriptors may pass, and is no refusal.
bool IsAllowed(const Descriptor& opened) { return opened || errno == EMFILE || errno == ENFILE; }

}  // namespace

std::vector<RefusedFeature> FindRefusedFeatures(bool needs_system_call_filter) {
  std::vector<RefusedFeature> refused;
  const auto need = [&](bool works, const char* name, const char* purpose) {
    const int error = errno;
    if (!works) refused.push_back({.name = name, .purpose = purpose, .error = error});
  };
  // All that these calls change belongs to one thread, and ends with it.
  std::thread([&] {
    need(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "PR_SET_NO_NEW_PRIVS",
         "to give up privileges");
    // Without the first, an unprivileged process is refused a filter even where there are filters.
    if (needs_system_call_filter)
      need(TryFilter() || (errno == EACCES && !refused.empty()), "seccomp",
           "to filter system calls");
    need(prctl(PR_SET_PDEATHSIG, 0, 0, 0, 0) == 0, "PR_SET_PDEATHSIG",
         "to end with the application");
    need(TryResourceLimits(), "prlimit", "to limit memory");
    const sigset_t none{};
    need(IsAllowed(Descriptor(signalfd(-1, &none, SFD_CLOEXEC))), "signalfd",
         "to report how they ended");
    need(IsAllowed(OpenInProc("self/status")), "/proc/self/status", "to measure memory");
    need(TryDroppingCapabilities(), "capset", "to drop capabilities");
  }).join();
  return refused;
}

}  // namespace runsdk::internal
