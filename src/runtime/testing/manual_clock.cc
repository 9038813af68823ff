#include <algorithm>
#include <utility>

#include "base/os/completion.h"
#include "base/os/wall_time.h"
#include "runsdk/testing.h"
#include "runtime/testing/clock_follower.h"

namespace runsdk {
namespace {

// Gathers the times that several runtimes wait for, and calls back when its last owner lets go. So
// a runtime that closes meanwhile holds nothing up.
class EarliestTime {
 public:
  explicit EarliestTime(Callback<std::optional<Time>> done) : done_(std::move(done)) {}
  ~EarliestTime() { done_(all_.next ? std::optional(internal::ToTime(*all_.next)) : std::nullopt); }
  EarliestTime(const EarliestTime&) = delete;
  EarliestTime& operator=(const EarliestTime&) = delete;

  void Add(std::optional<internal::Millis> time) {
    const std::scoped_lock lock(mutex_);
    all_.AddTime(time);
  }

 private:
  Callback<std::optional<Time>> done_;
  std::mutex mutex_;
  internal::Activity all_;
};

}  // namespace

ManualClock::ManualClock() : ManualClock(internal::WallTime()) {}

ManualClock::ManualClock(Time start) : state_(std::make_shared<State>()) { state_->now = start; }

Time ManualClock::now() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->now;
}

void ManualClock::JumpTo(Time time, Callback<std::optional<Time>> done) const {
  std::unique_lock lock(state_->mutex);
  state_->now = std::max(state_->now, time);
  const std::vector<State::Follower> followers = state_->followers;
  lock.unlock();
  const auto earliest = std::make_shared<EarliestTime>(std::move(done));
  for (const State::Follower& follower : followers) {
    follower.mailbox->Post([weak = follower.self, earliest] {
      if (const auto self = weak.lock())
        self->CatchUp([earliest](std::optional<internal::Millis> next) { earliest->Add(next); });
    });
  }
}

void ManualClock::Advance(std::chrono::milliseconds by) const {
  // Beyond this, a script's Date is invalid.
  static constexpr Time kLatest(std::chrono::milliseconds(8'640'000'000'000'000));
  std::unique_lock lock(state_->mutex);
  if (by.count() < 0 || by > kLatest - state_->now)
    throw Error(code::kInvalidOption, "a clock moves only forward, and only to a valid date");
  const Time end = state_->now + by;
  if (std::ranges::any_of(state_->followers, [](auto& one) { return one.mailbox->is_current(); }))
    throw Error(code::kWouldDeadlock, "nothing on a runtime's loop may wait for its clock");
  lock.unlock();
  const auto jump = [this](Time time) {
    return internal::FutureOf<std::optional<Time>>([&](const auto& done) { JumpTo(time, done); })
        .get();
  };
  for (Time time = end - by;;) {
    // Twice, since a run may leave work in the store for a worker that has already looked.
    jump(time);
    const std::optional<Time> next = jump(time);
    if (time == end) return;
    time = std::clamp(next.value_or(end), time + std::chrono::milliseconds(1), end);
  }
}

}  // namespace runsdk
