#include "isolate/sandbox/linux/sandbox.h"

#include <fcntl.h>
#include <link.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <string>

#include "base/os/linux/descriptor_table.h"
#include "base/os/linux/proc_status.h"
#include "base/os/linux/system_calls.h"
#include "isolate/protocol.h"
#include "isolate/sandbox/linux/seccomp.h"

namespace runsdk::internal {
namespace {

// Whether the kernel refuses a private mapping that would pass this limit.
bool BoundsMappings(int resource) {
  static constexpr size_t kTrialBytes = size_t{1} << 20;
  rlimit before{};
  if (getrlimit(resource, &before) != 0) return false;
  // Linux takes a limit of 0 for none.
  const rlimit tiny{.rlim_cur = 1, .rlim_max = before.rlim_max};
  if (setrlimit(resource, &tiny) != 0) return false;
  void* trial =
      mmap(nullptr, kTrialBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const bool restored = setrlimit(resource, &before) == 0;
  if (trial != MAP_FAILED) munmap(trial, kTrialBytes);
  return restored && trial == MAP_FAILED;
}

// RLIMIT_DATA leaves out address space that is only reserved, but under gVisor it bounds only brk.
int FindMemoryResource() {
  for (const int resource : {RLIMIT_DATA, RLIMIT_AS}) {
    if (BoundsMappings(resource)) return resource;
  }
  throw std::runtime_error("RLIMIT_DATA and RLIMIT_AS do not limit memory here");
}

// The code and the constants of this program and its libraries.
int64_t ReadOnlyProgramBytes() {
  int64_t bytes = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* sum) {
        for (const auto& part : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          if (part.p_type == PT_LOAD && (part.p_flags & PF_W) == 0)
            *static_cast<int64_t*>(sum) += static_cast<int64_t>(part.p_memsz);
        }
        return 0;
      },
      &bytes);
  return bytes;
}

bool EnterEmptyRoot() {
  // Any folder will do as the place to mount it, and this one is known to exist.
  if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      mount("none", "/proc", "tmpfs", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) != 0 ||
      chdir("/proc") != 0) {
    return false;
  }
  const bool pivoted = syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0;
  return (pivoted || chroot(".") == 0) && chdir("/") == 0 && access("/proc", F_OK) != 0;
}

uint32_t EnterNamespaces() {
  uint32_t layers = 0;
  if (unshare(CLONE_NEWUSER) == 0) layers |= kLayerUserNamespace;
  if (unshare(CLONE_NEWNET | CLONE_NEWIPC) == 0) layers |= kLayerNetworkNamespace;
  if (unshare(CLONE_NEWNS) == 0 && EnterEmptyRoot()) layers |= kLayerMountNamespace;
  return layers;
}

bool DropPrivileges() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, 2> none{};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_capset, &header, none.data()) == 0;
}

// Handles every kind of access that this kernel knows, and grants none.
bool EnterLandlock() {
  static constexpr unsigned kAskVersion = 1;
  const long version = syscall(kSysLandlockCreateRuleset, nullptr, 0, kAskVersion);
  if (version < 1) return false;
  const int file_rights =
      13 + (version >= 2 ? 1 : 0) + (version >= 3 ? 1 : 0) + (version >= 5 ? 1 : 0);
  // Files; TCP bind and connect; abstract sockets and signals that leave the sandbox.
  const std::array<uint64_t, 3> handled = {(uint64_t{1} << file_rights) - 1, version >= 4 ? 3U : 0U,
                                           version >= 6 ? 3U : 0U};
  const Descriptor rules(syscall(kSysLandlockCreateRuleset, handled.data(), sizeof handled, 0));
  return rules && syscall(kSysLandlockRestrictSelf, rules.get(), 0) == 0 &&
         !Descriptor(open("/", O_RDONLY | O_CLOEXEC));
}

bool SetLimit(int resource, rlim_t value) {
  const rlimit limit{.rlim_cur = value, .rlim_max = value};
  return setrlimit(resource, &limit) == 0;
}

}  // namespace

void Sandbox::Measure() {
  // Every resident page makes each fork slower.
  malloc_trim(0);
  const std::string status = ReadAnew(status_);
  const auto mapped = NumberIn(status, "VmSize");
  const auto data = NumberIn(status, "VmData");
  if (!mapped || !data)
    throw std::runtime_error("cannot read /proc/self/status; is /proc mounted?");
  limited_bytes_ = (memory_resource_ == RLIMIT_DATA ? *data : *mapped) * 1024;
  reserved_bytes_ = std::max<int64_t>(((*mapped - *data) * 1024) - ReadOnlyProgramBytes(), 0);
  metered_bytes_ = MemoryBytesIn(status, reserved_bytes_).value_or(0);
}

Sandbox::Sandbox(const Profile& profile)
    : profile_(profile),
      status_(OpenInProc("self/status")),
      memory_resource_(FindMemoryResource()) {
  try {
    filter_ = CompileSeccompFilter(profile.hardened, memory_resource_);
  } catch (const std::runtime_error&) {
    if (!profile.unsafe_allow_no_seccomp) throw;
  }
  Measure();
  const std::optional<int> highest = HighestDescriptor();
  if (!highest) throw std::runtime_error("cannot list /proc/self/fd: " + ErrnoText());
  highest_descriptor_ = *highest;

  layers_ = EnterNamespaces();
  if (!DropPrivileges()) throw std::runtime_error("cannot drop privileges: " + ErrnoText());
  layers_ |= kLayerNoPrivileges;
  if (EnterLandlock()) layers_ |= kLayerLandlock;
  if (SetLimit(RLIMIT_CORE, 0) && prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0) {
    layers_ |= kLayerNoCoreDumps;
  }
}

uint32_t Sandbox::Enter() const {
  if (!SetLimit(RLIMIT_NOFILE, 0) || !SetLimit(RLIMIT_NPROC, 0) || !SetLimit(RLIMIT_FSIZE, 0)) {
    _exit(kExitNoSandbox);
  }
  const sock_fprog program{.len = static_cast<uint16_t>(filter_.size()),
                           .filter = const_cast<sock_filter*>(filter_.data())};
  const bool filtered = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0;
  if (!filtered && !profile_.unsafe_allow_no_seccomp) _exit(kExitNoSandbox);
  return layers_ | kLayerResourceLimits | (filtered ? uint32_t{kLayerSeccomp} : 0) |
         (filtered && profile_.hardened ? uint32_t{kLayerNoNewCode} : 0);
}

void Sandbox::LimitMemory(int64_t bytes) const {
  // EPERM: the application's own limit is lower, and holds.
  if (!SetLimit(memory_resource_, static_cast<rlim_t>(limited_bytes_ + bytes)) && errno != EPERM) {
    _exit(kExitNoSandbox);
  }
}

}  // namespace runsdk::internal
