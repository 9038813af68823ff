#include "base/os/sleeper.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

namespace runsdk::internal {

bool Sleeper::Make(int events) {
  events_ = events;
  watched_ = Descriptor(epoll_create1(EPOLL_CLOEXEC));
  alarm_ = Descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
  epoll_event ready{.events = EPOLLIN, .data = {}};
  epoll_event rung{.events = EPOLLIN | EPOLLET, .data = {}};
  return watched_ && alarm_ && epoll_ctl(watched_.get(), EPOLL_CTL_ADD, events, &ready) == 0 &&
         epoll_ctl(watched_.get(), EPOLL_CTL_ADD, alarm_.get(), &rung) == 0;
}

void Sleeper::Sleep() const {
  epoll_event event{};
  epoll_wait(watched_.get(), &event, 1, -1);
}

void Sleeper::WakeForEvents(bool wake) const {
  epoll_event ready{.events = wake ? EPOLLIN : 0U, .data = {}};
  epoll_ctl(watched_.get(), EPOLL_CTL_MOD, events_, &ready);
}

// An alarm that rings too early costs less than setting it anew each time.
void Sleeper::WakeIn(std::chrono::milliseconds delay) {
  const Clock::time_point now = Clock::now();
  if (alarm_at_ > now && alarm_at_ <= now + delay) return;
  alarm_at_ = now + delay;
  const int64_t due = std::chrono::nanoseconds(alarm_at_.time_since_epoch()).count();
  const itimerspec time{
      .it_interval = {},
      .it_value = {.tv_sec = due / 1'000'000'000, .tv_nsec = due % 1'000'000'000}};
  timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &time, nullptr);
}

}  // namespace runsdk::internal
