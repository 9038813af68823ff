#include "isolate/sandbox/linux/zygote.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <unordered_set>

#include "base/os/linux/system_calls.h"
#include "isolate/protocol.h"

namespace runsdk::internal {
namespace {

void Require(bool ok, const char* need) {
  if (!ok) throw std::runtime_error(std::string(need) + ": " + ErrnoText());
}

void Send(ZygoteMessage message, std::initializer_list<int> descriptors = {}) {
  iovec data{.iov_base = &message, .iov_len = sizeof message};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> space{};
  msghdr packet{};
  packet.msg_iov = &data;
  packet.msg_iovlen = 1;
  if (descriptors.size() > 0) {
    packet.msg_control = space.data();
    packet.msg_controllen = space.size();
    auto* control = reinterpret_cast<cmsghdr*>(space.data());
    control->cmsg_len = CMSG_LEN(descriptors.size() * sizeof(int));
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(control), descriptors.begin(), descriptors.size() * sizeof(int));
  }
  // If the host is gone, the next read says so.
  Uninterrupted([&] { return sendmsg(kHostSocket, &packet, MSG_NOSIGNAL); });
}

// The socket alone cannot tell when the application dies, since its forks may hold it too. Nor can
// PR_SET_PDEATHSIG, which follows the thread that started us.
Descriptor WatchApplication() {
  ucred peer{};
  socklen_t size = sizeof peer;
  Require(getsockopt(kHostSocket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0,
          "only the runsdk library starts this program");
  Descriptor application = OpenPidfd(peer.pid);
  Require(application && getppid() == peer.pid, "the application is gone");
  return application;
}

Descriptor WatchChildren() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Descriptor children(signalfd(-1, &signals, SFD_NONBLOCK));
  Require(static_cast<bool>(children), "cannot watch for ended tasks");
  return children;
}

// V8 turns deep recursion into an exception only if the real stack is larger than its own limit.
void ReserveStack() {
  rlimit stack{};
  getrlimit(RLIMIT_STACK, &stack);
  stack.rlim_cur = stack.rlim_max = std::min<rlim_t>(rlim_t{4} << 20, stack.rlim_max);
  Require(setrlimit(RLIMIT_STACK, &stack) == 0, "cannot set the size of the stack");
}

class Forker {
 public:
  Forker(const Sandbox& sandbox, const ZygoteHooks& hooks) : sandbox_(sandbox), hooks_(hooks) {}
  Forker(const Forker&) = delete;
  Forker& operator=(const Forker&) = delete;

  // These are children that nobody has reaped, so their numbers are still theirs.
  ~Forker() {
    for (const pid_t task : tasks_) {
      if (task > 1) kill(task, SIGKILL);
    }
    for (const pid_t task : tasks_) Uninterrupted([&] { return waitpid(task, nullptr, 0); });
  }

  void Fork() {
    std::array<int, 2> ends{-1, -1};
    const bool paired = socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0;
    const Descriptor for_host(ends[0]);
    const Descriptor for_task(ends[1]);
    const pid_t pid = paired ? fork() : -1;
    if (pid == 0) BecomeTask(for_task.get());
    if (pid > 0) tasks_.insert(pid);
    // If this fails, the task ends by itself when its socket is closed.
    const Descriptor pidfd = pid > 0 ? OpenPidfd(pid) : Descriptor();
    if (!pidfd) return Send({.type = ZygoteMessage::Type::kForkFailed, .number = errno});
    Send({.type = ZygoteMessage::Type::kForked, .pid = pid, .number = sandbox_.anonymous_bytes()},
         {for_host.get(), pidfd.get()});
  }

  void Reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      tasks_.erase(pid);
      Send({.type = ZygoteMessage::Type::kExited, .pid = pid, .number = status});
    }
  }

 private:
  [[noreturn]] void BecomeTask(int socket) const noexcept {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) != 0 || getppid() != zygote_ ||
        dup2(socket, kHostSocket) < 0 || !CloseRange(0, kHostSocket - 1) ||
        !CloseRange(kHostSocket + 1, ~0U)) {
      _exit(kExitNoSandbox);
    }
    prctl(PR_SET_NAME, "runsdk-task", 0, 0, 0);
    hooks_.serve(sandbox_, sandbox_.Enter());
    _exit(kExitDone);
  }

  const Sandbox& sandbox_;
  const ZygoteHooks& hooks_;
  pid_t zygote_ = getpid();
  std::unordered_set<pid_t> tasks_;
};

void Serve(const Profile& profile, const ZygoteHooks& hooks) {
  Require(CloseRange(0, STDOUT_FILENO) && CloseRange(kHostSocket + 1, ~0U),
          "runsdk needs Linux 5.9 or later");
  const Descriptor application = WatchApplication();
  const Descriptor children = WatchChildren();
  ReserveStack();

  ZygoteMessage hello{.type = ZygoteMessage::Type::kHello};
  hooks.start(profile).copy(hello.text.data(), hello.text.size());
  Sandbox sandbox(profile);
  Send(hello);

  Forker forker(sandbox, hooks);
  // Optimizing would only slow down a program that runs a script or two.
  const int forks_before_optimizing = hooks.optimizes_early && hooks.optimizes_early() ? 1 : 5;
  bool is_optimized = !hooks.optimize;
  for (int64_t forks = 0;;) {
    // Under load, the zygote takes one step for each fork.
    const bool optimizes = !is_optimized && forks >= forks_before_optimizing;
    if (optimizes) {
      is_optimized = !hooks.optimize();
      sandbox.Measure();
    }
    std::array<pollfd, 3> watched = {{{.fd = application.get(), .events = POLLIN, .revents = 0},
                                      {.fd = kHostSocket, .events = POLLIN, .revents = 0},
                                      {.fd = children.get(), .events = POLLIN, .revents = 0}}};
    Require(Uninterrupted(
                [&] { return poll(watched.data(), watched.size(), optimizes ? 0 : -1); }) >= 0,
            "poll");
    if (watched[0].revents != 0 || (watched[1].revents & POLLHUP) != 0) return;
    if (watched[1].revents != 0) {
      ZygoteMessage request;
      const ssize_t size =
          Uninterrupted([&] { return recv(kHostSocket, &request, sizeof request, 0); });
      if (size <= 0) return;
      if (size != sizeof request || request.protocol != kProtocol) {
        throw std::runtime_error("it is from another version of runsdk than the library");
      }
      forker.Fork();
      ++forks;
    }
    signalfd_siginfo signal{};
    if (watched[2].revents != 0 && read(children.get(), &signal, sizeof signal) > 0) forker.Reap();
  }
}

}  // namespace

int RunZygote(int argc, char** argv, const ZygoteHooks& hooks) {
  try {
    Profile profile;
    for (const std::string_view flag : std::span(argv, argv + argc)) {
      if (flag == kUnsafeNoSeccompFlag) profile.unsafe_allow_no_seccomp = true;
      if (flag == kHardenedFlag) profile.hardened = true;
      if (flag.starts_with(kGuestProfileFlag))
        profile.guest = flag.substr(kGuestProfileFlag.size());
    }
    Serve(profile, hooks);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace runsdk::internal
