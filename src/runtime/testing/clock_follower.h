#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/os/loop.h"
#include "runsdk/testing.h"
#include "runtime/testing/activity.h"

namespace runsdk {

struct ManualClock::State {
  struct Follower {
    std::shared_ptr<internal::Loop::Mailbox> mailbox;
    // Lock it only on the follower's loop.
    std::weak_ptr<internal::ClockFollower> self;
  };

  std::mutex mutex;
  Time now;
  std::vector<Follower> followers;
};

namespace internal {

// Keeps one runtime in step with a ManualClock. Use it only on the loop.
class ClockFollower {
 public:
  using Done = std::function<void(std::optional<Millis> next)>;

  // `wake` has the runtime look at the time, and `look` tells what the runtime is doing.
  ClockFollower(Loop& loop, std::function<void()> wake, std::function<Activity()> look);
  // Calls back those that still wait.
  ~ClockFollower();
  ClockFollower(const ClockFollower&) = delete;
  ClockFollower& operator=(const ClockFollower&) = delete;

  static void Follow(const ManualClock& clock, const std::shared_ptr<ClockFollower>& follower);

  // Wakes the runtime. Once it is at rest, `done` gets the next time that it waits for.
  void CatchUp(Done done);

 private:
  void Look();

  Loop& loop_;
  std::function<void()> wake_;
  std::function<Activity()> look_;
  std::vector<Done> waiting_;
  Activity::Clock::time_point woken_at_;
  Timer timer_{loop_, [this] { Look(); }};
};

}  // namespace internal
}  // namespace runsdk
