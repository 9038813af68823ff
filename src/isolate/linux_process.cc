#include "isolate/linux_process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <sstream>
#include <system_error>

#include "isolate/linux_calls.h"
#include "isolate/protocol.h"

namespace runsdk::internal {

Process Process::Spawn(const std::vector<std::string>& arguments, int socket) {
  // Out of the way of the numbers that it is about to be given.
  const Descriptor moved(fcntl(socket, F_DUPFD_CLOEXEC, kWorkerSocket + 1));
  if (!moved) throw std::system_error(errno, std::generic_category());

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, moved.get(), kWorkerSocket);
  posix_spawn_file_actions_adddup2(&files, moved.get(), STDERR_FILENO);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  // In a session of its own, it has no terminal, and Ctrl-C is for the application to handle.
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);

  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);
  std::array<char*, 1> no_environment{};

  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, argv[0], &files, &attributes, argv.data(), no_environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category());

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
  syscall(kSysPidfdSendSignal, pidfd_.get(), signal, nullptr, 0);
}

void Process::Kill() const { Signal(SIGKILL); }

void Process::Reap(int patience_ms) const {
  static constexpr int kByPidfd = 3;
  pollfd ended{.fd = pidfd_.get(), .events = POLLIN, .revents = 0};
  if (Uninterrupted([&] { return poll(&ended, 1, patience_ms); }) != 1) {
    Kill();
    Uninterrupted([&] { return poll(&ended, 1, -1); });
  }
  siginfo_t info{};
  // Fails harmlessly if the application reaps all children itself.
  syscall(SYS_waitid, kByPidfd, pidfd_.get(), &info, WEXITED | WNOHANG, nullptr);
}

std::optional<int64_t> Process::CpuMicros() const {
  // What clock_getcpuclockid gives, without its system call.
  const auto clock = static_cast<clockid_t>((~static_cast<unsigned>(pid_) << 3) | 2);
  timespec used{};
  if (clock_gettime(clock, &used) != 0) return std::nullopt;
  return (used.tv_sec * 1'000'000) + (used.tv_nsec / 1000);
}

std::optional<int64_t> Process::AnonymousBytes() const {
  const std::string path = "/proc/" + std::to_string(pid_) + "/statm";
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  if (!file || !ReadAll(file.get(), 256, text)) return std::nullopt;
  int64_t total = 0;
  int64_t resident = 0;
  int64_t from_files = 0;
  if (!(std::istringstream(text) >> total >> resident >> from_files)) return std::nullopt;
  return (resident - from_files) * getpagesize();
}

bool KernelHasSeccomp() {
  static constexpr unsigned kGetActionAvailable = 2;
  uint32_t kill_process = 0x80000000U;
  return syscall(SYS_seccomp, kGetActionAvailable, 0, &kill_process) == 0;
}

std::string OwnBinaryPath() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&OwnBinaryPath), &info, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  // The main program has no name in the link map.
  const bool is_library = object != nullptr && object->l_name[0] != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(is_library ? object->l_name : "/proc/self/exe", ignored);
}

}  // namespace runsdk::internal
