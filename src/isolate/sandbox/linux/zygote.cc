#include "isolate/sandbox/linux/zygote.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <span>
#include <stdexcept>

#include "base/os/linux/descriptor_table.h"
#include "isolate/protocol.h"
#include "isolate/sandbox/linux/children.h"
#include "isolate/sandbox/linux/oom_score.h"

namespace runsdk::internal {
namespace {

void Require(bool ok, const char* need) {
  if (!ok) throw std::runtime_error(std::string(need) + ": " + ErrnoText());
}

// While a busy host has no room for the message, its signals are still passed on.
void Send(Children& children, ZygoteMessage message, std::initializer_list<int> descriptors = {}) {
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
  while (sendmsg(kHostSocket, &packet, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 && errno == EAGAIN) {
    std::array<pollfd, 2> watched = {{{.fd = children.descriptor(), .events = POLLIN, .revents = 0},
                                      {.fd = kHostSocket, .events = POLLOUT, .revents = 0}}};
    poll(watched.data(), watched.size(), -1);
    children.PassSignals();
  }
}

// The socket alone cannot tell when the application dies, since its forks may hold it too. This
// signal also comes when only the thread that started us ends, so it is a cue to look at our
// parent.
void SignalWhenParentEnds() {
  Require(prctl(PR_SET_PDEATHSIG, SIGCHLD, 0, 0, 0) == 0, "PR_SET_PDEATHSIG");
}

Descriptor WatchForEnds() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Descriptor ends(signalfd(-1, &signals, SFD_NONBLOCK));
  Require(static_cast<bool>(ends), "cannot watch for ended tasks");
  return ends;
}

// V8 turns deep recursion into an exception only if the real stack is larger than its own limit.
void ReserveStack() {
  rlimit stack{};
  getrlimit(RLIMIT_STACK, &stack);
  stack.rlim_cur = stack.rlim_max = std::min<rlim_t>(rlim_t{4} << 20, stack.rlim_max);
  Require(setrlimit(RLIMIT_STACK, &stack) == 0, "cannot set the size of the stack");
}

Sandbox LockIn(const Profile& profile, Children& children) {
  try {
    Sandbox sandbox(profile);
    // Not sooner, since a change of credentials can undo it.
    SignalWhenParentEnds();
    return sandbox;
  } catch (const std::runtime_error&) {
    Send(children, {.type = ZygoteMessage::Type::kRefused});
    throw;
  }
}

struct SocketPair {
  Descriptor near;
  Descriptor for_host;
};

class Forker {
 public:
  Forker(const Sandbox& sandbox, const OomScore& oom_score, const ZygoteHooks& hooks,
         Children& children)
      : sandbox_(sandbox), oom_score_(oom_score), hooks_(hooks), children_(children) {}

  void Fork() {
    SocketPair socket;
    SocketPair line;
    const pid_t pid = Connect(socket) && Connect(line) ? oom_score_.ForkFirstVictim() : -1;
    if (pid == 0) BecomeTask(socket.near.get());
    if (pid < 0 || !children_.Add(pid, std::move(line.near)))
      return Send(children_, {.type = ZygoteMessage::Type::kForkFailed, .number = errno});
    Send(children_,
         {.type = ZygoteMessage::Type::kForked,
          .pid = pid,
          .number = sandbox_.metered_bytes(),
          .reserved_bytes = sandbox_.reserved_bytes()},
         {socket.for_host.get(), line.for_host.get()});
  }

 private:
  bool Connect(SocketPair& pair) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) return false;
    pair = {.near = Descriptor(ends[0]), .for_host = Descriptor(ends[1])};
    highest_descriptor_ = std::max({highest_descriptor_, ends[0], ends[1]});
    return true;
  }

  [[noreturn]] void BecomeTask(int socket) const noexcept {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) != 0 || getppid() != zygote_ ||
        dup2(socket, kHostSocket) < 0) {
      _exit(kExitNoSandbox);
    }
    for (int number = 0; number < kHostSocket; ++number) close(number);
    CloseFrom(kHostSocket + 1, [this] { return highest_descriptor_; });
    prctl(PR_SET_NAME, "runsdk-task", 0, 0, 0);
    hooks_.serve(sandbox_, sandbox_.Enter());
    _exit(kExitDone);
  }

  const Sandbox& sandbox_;
  const OomScore& oom_score_;
  const ZygoteHooks& hooks_;
  Children& children_;
  pid_t zygote_ = getpid();
  int highest_descriptor_ = sandbox_.highest_descriptor();
};

void Serve(const Profile& profile, pid_t application, const ZygoteHooks& hooks) {
  if (application == 0)
    throw std::runtime_error("only this version of the runsdk library starts this program");
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  Require(CloseFrom(kHostSocket + 1, HighestDescriptor), "cannot list /proc/self/fd");
  const Descriptor ends = WatchForEnds();
  const OomScore oom_score;
  Children children;
  ReserveStack();

  ZygoteMessage hello{.type = ZygoteMessage::Type::kHello};
  hooks.start(profile).copy(hello.text.data(), hello.text.size());
  Sandbox sandbox = LockIn(profile, children);
  if (getppid() != application) throw std::runtime_error("the application is not its parent");
  Send(children, hello);

  Forker forker(sandbox, oom_score, hooks, children);
  bool is_optimized = !hooks.optimize;
  const int forks_before_optimizing = is_optimized ? 0 : hooks.forks_before_optimizing();
  for (int64_t forks = 0;;) {
    // Under load, the zygote takes one step for each fork.
    const bool optimizes = !is_optimized && forks >= forks_before_optimizing;
    if (optimizes) {
      children.PassSignalsDuring([&] { is_optimized = !hooks.optimize(); });
      sandbox.Measure();
    }
    std::array<pollfd, 3> watched = {{{.fd = children.descriptor(), .events = POLLIN, .revents = 0},
                                      {.fd = kHostSocket, .events = POLLIN, .revents = 0},
                                      {.fd = ends.get(), .events = POLLIN, .revents = 0}}};
    Require(Uninterrupted(
                [&] { return poll(watched.data(), watched.size(), optimizes ? 0 : -1); }) >= 0,
            "poll");
    if (watched[0].revents != 0) children.PassSignals();
    if ((watched[1].revents & POLLHUP) != 0) return;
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
    if (watched[2].revents != 0 && read(ends.get(), &signal, sizeof signal) > 0) {
      if (getppid() != application) return;
      children.Reap([&](pid_t task, int status) {
        Send(children, {.type = ZygoteMessage::Type::kExited, .pid = task, .number = status});
      });
    }
  }
}

}  // namespace

int RunZygote(int argc, char** argv, const ZygoteHooks& hooks) {
  try {
    Profile profile;
    pid_t application = 0;
    for (const std::string_view flag : std::span(argv, argv + argc)) {
      if (flag == kUnsafeNoSeccompFlag) profile.unsafe_allow_no_seccomp = true;
      if (flag == kHardenedFlag) profile.hardened = true;
      if (flag.starts_with(kGuestProfileFlag))
        profile.guest = flag.substr(kGuestProfileFlag.size());
      if (flag.starts_with(kApplicationFlag))
        std::from_chars(flag.begin() + kApplicationFlag.size(), flag.end(), application);
    }
    Serve(profile, application, hooks);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace runsdk::internal
