#include "runtime/testing/clock_follower.h"

#include <utility>

namespace runsdk::internal {

ClockFollower::ClockFollower(Loop& loop, std::function<void()> wake, std::function<Activity()> look)
    : loop_(loop), wake_(std::move(wake)), look_(std::move(look)) {}

ClockFollower::~ClockFollower() {
  for (const Done& done : waiting_) done(std::nullopt);
}

void ClockFollower::Follow(const ManualClock& clock,
                           const std::shared_ptr<ClockFollower>& follower) {
  const std::scoped_lock lock(clock.state_->mutex);
  auto& followers = clock.state_->followers;
  std::erase_if(followers, [](const auto& one) { return one.self.expired(); });
  followers.push_back({.mailbox = follower->loop_.mailbox(), .self = follower});
}

void ClockFollower::CatchUp(Done done) {
  waiting_.push_back(std::move(done));
  woken_at_ = Activity::Clock::now();
  wake_();
  timer_.Start(0);
}

void ClockFollower::Look() {
  // A run may never rest, or may need the memory of a run that waits for the clock.
  static constexpr std::chrono::seconds kLongestWait(10);
  const Activity activity = look_();
  if ((activity.busy || loop_.has_jobs()) && Activity::Clock::now() - woken_at_ < kLongestWait)
    return timer_.Start(1);
  for (const Done& done : std::exchange(waiting_, {})) done(activity.next);
}

}  // namespace runsdk::internal
