#include "isolate/sandbox/linux/children.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <span>

namespace runsdk::internal {

Children::Children() : lines_watched_(epoll_create1(0)) {
  if (!lines_watched_) throw std::system_error(errno, std::generic_category(), "epoll_create1");
}

Children::~Children() {
  for (const auto& [task, line] : lines_) Kill(task);
  for (const auto& [task, line] : lines_) {
    shutdown(line.get(), SHUT_RDWR);
    Uninterrupted([pid = task] { return waitpid(pid, nullptr, 0); });
  }
}

bool Children::Add(pid_t task, Descriptor line) {
  const int number = (lines_[task] = std::move(line)).get();
  epoll_event asked{.events = EPOLLIN, .data = {.u64 = static_cast<uint64_t>(task)}};
  if (epoll_ctl(descriptor(), EPOLL_CTL_ADD, number, &asked) == 0) return true;
  const int error = errno;
  Kill(task);
  errno = error;
  return false;
}

void Children::Kill(pid_t task) {
  if (task > 1) kill(task, SIGKILL);
  epoll_ctl(descriptor(), EPOLL_CTL_DEL, lines_.at(task).get(), nullptr);
}

// A signal handler calls this, so it must not allocate.
void Children::PassSignals() {
  std::array<epoll_event, 64> asked{};
  const int count = epoll_wait(descriptor(), asked.data(), asked.size(), 0);
  for (const epoll_event& one : std::span(asked.data(), static_cast<size_t>(std::max(count, 0)))) {
    const auto task = static_cast<pid_t>(one.data.u64);
    char signal = 0;
    const ssize_t size = recv(lines_.at(task).get(), &signal, 1, MSG_DONTWAIT);
    if (size == 1) {
      if (task > 1) kill(task, signal);
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
      Kill(task);
    }
  }
}

void Children::PassSignalsDuring(const std::function<void()>& work) noexcept {
  static Children* interrupted = nullptr;
  interrupted = this;
  struct sigaction pass{};
  pass.sa_flags = SA_RESTART;
  pass.sa_handler = [](int) {
    const int error = errno;
    interrupted->PassSignals();
    errno = error;
  };
  struct sigaction before{};
  sigaction(SIGALRM, &pass, &before);
  constexpr timeval kInterval{.tv_sec = 0, .tv_usec = 2000};
  constexpr itimerval kTicking{.it_interval = kInterval, .it_value = kInterval};
  constexpr itimerval kStopped{};
  setitimer(ITIMER_REAL, &kTicking, nullptr);
  work();
  setitimer(ITIMER_REAL, &kStopped, nullptr);
  sigaction(SIGALRM, &before, nullptr);
}

void Children::Reap(const std::function<void(pid_t, int)>& ended) {
  for (;;) {
    siginfo_t end{};
    if (waitid(P_ALL, 0, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid == 0) return;
    const pid_t task = end.si_pid;
    if (const auto known = lines_.extract(task)) {
      // Closing would do neither while a fresh fork still holds the line.
      epoll_ctl(descriptor(), EPOLL_CTL_DEL, known.mapped().get(), nullptr);
      shutdown(known.mapped().get(), SHUT_RDWR);
    }
    int status = 0;
    Uninterrupted([&] { return waitpid(task, &status, 0); });
    ended(task, status);
  }
}

}  // namespace runsdk::internal
