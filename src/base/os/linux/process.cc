#include "base/os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <charconv>
#include <csignal>
#include <ctime>
#include <system_error>

#include "base/os/linux/system_calls.h"

#ifdef __SANITIZE_THREAD__
// Its own `clone` takes each for a fork, and breaks on one that shares memory.
extern "C" int __clone(int (*)(void*), void*, int, void*, ...);
#define clone __clone
#endif

namespace runsdk::internal {
namespace {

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
  if (ready && CloseRange(static_cast<unsigned>(next), ~0U) &&
      pthread_sigmask(SIG_SETMASK, &none, nullptr) == 0)
    execve(setup.arguments[0], setup.arguments.data(), setup.environment.data());
  setup.error = errno;
  return 127;
}

// As posix_spawn would, but that of our C library can neither change directory nor close the rest.
pid_t Clone(const Process::Launch& launch) {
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

// Gives no text if the file cannot be read.
std::string ReadAnew(const Descriptor& file) {
  std::string text;
  if (lseek(file.get(), 0, SEEK_SET) != 0 || !ReadAll(file.get(), 1 << 20, text)) return "";
  return text;
}

// From a line such as "VmPTE:  48 kB" in a file of /proc.
std::optional<int64_t> NumberIn(std::string_view text, const std::string& field) {
  const size_t line = text.find("\n" + field + ":");
  if (line == std::string_view::npos) return std::nullopt;
  text.remove_prefix(line + field.size() + 2);
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  int64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

// /proc may belong to another PID namespace, where our number for the process is a stranger's.
Descriptor OpenStatus(const Descriptor& pidfd) {
  const auto open_file = [](const std::string& path) {
    return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  };
  const auto pid =
      NumberIn(ReadAnew(open_file("/proc/self/fdinfo/" + std::to_string(pidfd.get()))), "Pid");
  return pid ? open_file("/proc/" + std::to_string(*pid) + "/status") : Descriptor();
}

}  // namespace

Process Process::Spawn(const Launch& launch) {
  const pid_t pid = Clone(launch);
  Descriptor pidfd = OpenPidfd(pid);
  if (pidfd) return {pid, std::move(pidfd)};
  const int failure = errno;
  // With ESRCH the application has reaped it; otherwise it is still our child, and the pid is safe.
  if (failure != ESRCH && pid > 1 && kill(pid, SIGKILL) == 0) {
    Uninterrupted([&] { return waitpid(pid, nullptr, 0); });
  }
  throw std::system_error(failure, std::generic_category());
}

void Process::Signal(int signal) const {
  syscall(kSysPidfdSendSignal, handle_.get(), signal, nullptr, 0);
}

void Process::Kill() const { Signal(SIGKILL); }

void Process::BeNicer(int steps) const {
  if (pid_ > 1 && !AwaitEnd(0))
    setpriority(PRIO_PROCESS, static_cast<id_t>(pid_), getpriority(PRIO_PROCESS, 0) + steps);
}

bool Process::AwaitEnd(int patience_ms) const {
  pollfd ended{.fd = handle_.get(), .events = POLLIN, .revents = 0};
  return Uninterrupted([&] { return poll(&ended, 1, patience_ms); }) == 1;
}

void Process::SignalGroup(int signal) const {
  // Until it is reaped, no other group can have its number.
  if (pid_ > 1 && syscall(kSysPidfdSendSignal, handle_.get(), 0, nullptr, 0) == 0)
    kill(-pid_, signal);
}

int Process::Reap(int patience_ms) const {
  static constexpr int kByPidfd = 3;
  if (!AwaitEnd(patience_ms)) {
    Kill();
    AwaitEnd(-1);
  }
  siginfo_t info{};
  // Fails harmlessly if the application reaps all children itself.
  syscall(SYS_waitid, kByPidfd, handle_.get(), &info, WEXITED | WNOHANG, nullptr);
  return info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED ? info.si_status : 0;
}

std::optional<int64_t> Process::CpuMicros() const {
  // What clock_getcpuclockid gives, without its system call.
  const auto clock = static_cast<clockid_t>((~static_cast<unsigned>(pid_) << 3) | 2);
  timespec used{};
  if (clock_gettime(clock, &used) != 0) return std::nullopt;
  return (used.tv_sec * 1'000'000) + (used.tv_nsec / 1000);
}

std::optional<int64_t> Process::MemoryBytes() const {
  if (!status_) status_ = OpenStatus(handle_);
  const std::string status = ReadAnew(status_);
  // A process that is ending has given up its memory, and with it these lines.
  if (NumberIn(status, "Pid") && !NumberIn(status, "VmSize")) return 0;
  int64_t kibibytes = 0;
  for (const char* field : {"RssAnon", "VmSwap", "VmPTE"}) {
    const auto part = NumberIn(status, field);
    if (!part) return std::nullopt;
    kibibytes += *part;
  }
  return kibibytes * 1024;
}

}  // namespace runsdk::internal
