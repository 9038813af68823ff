#include "base/os/child_process.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <system_error>

#include "base/os/linux/descriptor_table.h"
#include "base/os/linux/proc_status.h"
#include "base/os/linux/system_calls.h"

#ifdef __SANITIZE_THREAD__
// Its own `clone` takes each for a fork, and breaks on one that shares memory.
extern "C" int __clone(int (*)(void*), void*, int, void*, ...);
#define clone __clone
#endif

namespace runsdk::internal {
namespace {

// Without a pidfd the end of a child is no event, so a wait looks for it at least this often.
constexpr int kMaxLookEveryMs = 100;

std::vector<char*> PointersTo(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

struct ChildSetup {
  std::vector<char*> arguments;
  std::vector<char*> environment;
  const char* directory;
  std::vector<Descriptor> descriptors{};
  int error = 0;
};

// It shares the memory of its parent, so it makes only system calls.
int BecomeProgram(void* given) {
  ChildSetup& setup = *static_cast<ChildSetup*>(given);
  const struct sigaction by_default{};
  for (int signal = 1; signal < NSIG; ++signal)
    syscall(SYS_rt_sigaction, signal, &by_default, nullptr, sizeof(uint64_t));
  bool ready = setsid() >= 0 && (*setup.directory == '\0' || chdir(setup.directory) == 0);
  int next = 0;
  for (const Descriptor& one : setup.descriptors) ready = ready && dup2(one.get(), next++) >= 0;
  const sigset_t none{};
  if (ready && CloseFrom(next, HighestDescriptor) &&
      pthread_sigmask(SIG_SETMASK, &none, nullptr) == 0)
    execve(setup.arguments[0], setup.arguments.data(), setup.environment.data());
  setup.error = errno;
  return 127;
}

// As posix_spawn would, but that of our C library can neither change directory nor close the rest.
pid_t Clone(const ChildProcess::Launch& launch) {
  ChildSetup setup{.arguments = PointersTo(launch.arguments),
                   .environment = PointersTo(launch.environment),
                   .directory = launch.directory.c_str()};
  const Descriptor null(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int one : launch.descriptors) {
    // Out of the way of the numbers that they are about to be given.
    if (!setup.descriptors.emplace_back(
            fcntl(one < 0 ? null.get() : one, F_DUPFD_CLOEXEC, launch.descriptors.size())))
      throw std::system_error(errno, std::generic_category());
  }
  std::vector<std::max_align_t> stack(4096);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t pid =
      clone(BecomeProgram, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &setup);
  const int error = pid < 0 ? errno : setup.error;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error == 0) return pid;
  if (pid > 1) Uninterrupted([&] { return waitpid(pid, nullptr, 0); });
  throw std::system_error(error, std::generic_category());
}

bool SignalByPidfd(const Descriptor& pidfd, int signal) {
  return syscall(kSysPidfdSendSignal, pidfd.get(), signal, nullptr, 0) == 0;
}

// The next two are waitid(2) for a child's end, without blocking. They give nothing if there is no
// such child, and a `si_pid` of 0 if it is running.

std::optional<siginfo_t> EndByPidfd(const Descriptor& pidfd, int flags) {
  static constexpr int kByPidfd = 3;
  siginfo_t end{};
  if (syscall(SYS_waitid, kByPidfd, pidfd.get(), &end, WEXITED | WNOHANG | flags, nullptr) != 0)
    return std::nullopt;
  return end;
}

std::optional<siginfo_t> EndByPid(pid_t pid, int flags) {
  siginfo_t end{};
  if (waitid(P_PID, static_cast<id_t>(pid), &end, WEXITED | WNOHANG | flags) != 0)
    return std::nullopt;
  return end;
}

}  // namespace

ChildProcess ChildProcess::Spawn(const Launch& launch) {
  ChildProcess child;
  child.pid_ = Clone(launch);
  // Linux gained these three calls in three releases, and a seccomp profile may refuse any of them.
  Descriptor pidfd = OpenPidfd(child.pid_);
  if (pidfd && SignalByPidfd(pidfd, 0) && EndByPidfd(pidfd, WNOWAIT)) {
    child.pidfd_ = std::move(pidfd);
  } else if (!EndByPid(child.pid_, WNOWAIT)) {
    // The application has reaped it already.
    child.pid_ = 0;
  } else {
    child.status_ = OpenStatusOf(child.pid_);
  }
  return child;
}

bool ChildProcess::HasItsId() const {
  if (pid_ <= 1) return false;
  if (pidfd_) return SignalByPidfd(pidfd_, 0);
  // Another child of the application could have the id by now. The status of a reaped process
  // cannot be read on Linux, and has the id 0 under gVisor.
  if (status_ && NumberIn(ReadAnew(status_), "Pid").value_or(0) == 0) return false;
  return EndByPid(pid_, WNOWAIT).has_value();
}

bool ChildProcess::IsRunning() const {
  const auto end = HasItsId() ? EndByPid(pid_, WNOWAIT) : std::nullopt;
  return end && end->si_pid == 0;
}

void ChildProcess::Kill() const {
  if (pidfd_) {
    SignalByPidfd(pidfd_, SIGKILL);
  } else if (HasItsId()) {
    kill(pid_, SIGKILL);
  }
}

void ChildProcess::SignalGroup(int signal) const {
  // Until it is reaped, no other group can have its number.
  if (HasItsId()) kill(-pid_, signal);
}

bool ChildProcess::AwaitEnd(int patience_ms, std::span<pollfd> others) const {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(patience_ms);
  std::vector<pollfd> watched(others.begin(), others.end());
  watched.push_back({.fd = pidfd_.get(), .events = POLLIN, .revents = 0});
  for (int look_ms = 1;; look_ms = std::min(2 * look_ms, kMaxLookEveryMs)) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    const int left_ms = patience_ms < 0 ? -1 : std::max(static_cast<int>(left.count()), 0);
    const int wait_ms = pidfd_ || (left_ms >= 0 && left_ms < look_ms) ? left_ms : look_ms;
    const int ready = poll(watched.data(), watched.size(), wait_ms);
    std::copy_n(watched.begin(), others.size(), others.begin());
    if (pidfd_ ? watched.back().revents != 0 : !IsRunning()) return true;
    if (ready > 0 || left_ms == 0) return false;
  }
}

int ChildProcess::Reap(int patience_ms) const {
  if (!AwaitEnd(patience_ms)) {
    Kill();
    AwaitEnd(-1);
  }
  if (!HasItsId()) return 0;
  const auto end = pidfd_ ? EndByPidfd(pidfd_, 0) : EndByPid(pid_, 0);
  return end && (end->si_code == CLD_KILLED || end->si_code == CLD_DUMPED) ? end->si_status : 0;
}

}  // namespace runsdk::internal
