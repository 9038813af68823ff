#include "isolate/sandbox/linux/seccomp.h"

#include <linux/futex.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <cerrno>
#include <ctime>
#include <initializer_list>
#include <memory>
#include <stdexcept>

#include "isolate/protocol.h"

namespace runsdk::internal {
namespace {

void Require(bool ok) {
  if (!ok) throw std::runtime_error("cannot compile the seccomp filter");
}

constexpr scmp_arg_cmp Is(unsigned argument, uint64_t value) {
  return {.arg = argument, .op = SCMP_CMP_EQ, .datum_a = value, .datum_b = 0};
}

// The argument is `value`, but for the bits in `free`.
constexpr scmp_arg_cmp IsBut(unsigned argument, uint64_t value, uint64_t free) {
  return {.arg = argument, .op = SCMP_CMP_MASKED_EQ, .datum_a = ~free, .datum_b = value};
}

}  // namespace

std::vector<sock_filter> CompileSeccompFilter(bool hardened, int memory_resource) {
  // libseccomp would ask the kernel whether it knows SCMP_ACT_KILL_PROCESS, and gVisor refuses the
  // question. A kernel that does not know an action kills the thread, and a task has only one.
  Require(seccomp_api_set(3) == 0);
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(
      seccomp_init(SCMP_ACT_KILL_PROCESS), seccomp_release);
  Require(filter != nullptr);
  Require(seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) == 0);
  const auto rule = [&](uint32_t action, int call, std::initializer_list<scmp_arg_cmp> when) {
    Require(seccomp_rule_add_array(filter.get(), action, call, static_cast<unsigned>(when.size()),
                                   when.begin()) == 0);
  };
  const auto allow = [&](int call, std::initializer_list<scmp_arg_cmp> when = {}) {
    rule(SCMP_ACT_ALLOW, call, when);
  };

  // Its socket. Neither call can name an address or pass a descriptor.
  allow(SCMP_SYS(recvfrom), {Is(0, kHostSocket), Is(4, 0)});
  allow(SCMP_SYS(write), {Is(0, kHostSocket)});

  // Memory. Shared and grows-down mappings would escape RLIMIT_DATA.
  const scmp_arg_cmp access = IsBut(2, 0, PROT_READ | PROT_WRITE | (hardened ? 0 : PROT_EXEC));
  allow(SCMP_SYS(mmap), {access, IsBut(3, MAP_PRIVATE | MAP_ANONYMOUS, MAP_FIXED | MAP_NORESERVE)});
  allow(SCMP_SYS(mprotect), {access});
  allow(SCMP_SYS(munmap));
  allow(SCMP_SYS(brk));
  // V8 gives pages back.
  allow(SCMP_SYS(madvise), {Is(2, MADV_DONTNEED)});
  // Setting its memory limit, once it knows its run. Without privileges a limit only goes down.
  allow(SCMP_SYS(prlimit64), {Is(0, 0), Is(1, static_cast<uint64_t>(memory_resource))});

  // The collector times itself, and not every machine has a clock that needs no system call.
  for (const int clock : {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_THREAD_CPUTIME_ID}) {
    allow(SCMP_SYS(clock_gettime), {Is(0, static_cast<uint64_t>(clock))});
  }
  allow(SCMP_SYS(gettimeofday));
  // The collector labels its records with these, and yields in its locks.
  allow(SCMP_SYS(getpid));
  allow(SCMP_SYS(gettid));
  allow(SCMP_SYS(sched_yield));
  // One-time initialization wakes waiters, though there are none.
  allow(SCMP_SYS(futex), {Is(1, FUTEX_WAKE_PRIVATE)});
  // A wait that a debugger or a freezer interrupted goes on.
  allow(SCMP_SYS(restart_syscall));
  // Its one signal handler returns.
  allow(SCMP_SYS(rt_sigreturn));
  allow(SCMP_SYS(exit_group));

  // These calls fail without harm: V8's fatal messages are lost, realloc copies, and mappings get
  // no names.
  rule(SCMP_ACT_ERRNO(EBADF), SCMP_SYS(write), {Is(0, 2)});
  rule(SCMP_ACT_ERRNO(ENOMEM), SCMP_SYS(mremap), {});
  rule(SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(prctl), {});
  // On arm64, the malloc of glibc 2.43 asks for huge pages, and does without them.
  rule(SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(madvise), {Is(2, MADV_HUGEPAGE)});

  std::vector<sock_filter> program(BPF_MAXINSNS);
  size_t bytes = program.size() * sizeof(sock_filter);
  Require(seccomp_export_bpf_mem(filter.get(), program.data(), &bytes) == 0);
  program.resize(bytes / sizeof(sock_filter));
  return program;
}

}  // namespace runsdk::internal
