#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "base/os/loop.h"
#include "isolate/task.h"
#include "runsdk/options.h"

namespace runsdk::internal {

// What the host keeps of a paused run or a session for as long as its task is parked.
struct KeptWithTask {
  std::shared_ptr<void> state{};
  // It counts towards the limit on memory.
  int64_t bytes = 0;
};

// The tasks of paused runs and of sessions, bounded in count, memory and time. The oldest go first.
class Parking {
 public:
  using Discard = std::function<void(std::unique_ptr<Task>)>;

  Parking(Loop& loop, const PoolOptions& options, Discard discard);

  void Park(std::string key, std::unique_ptr<Task> task, KeptWithTask kept);
  // Each task is given out once, with its `state`. Null if there is no live one.
  std::unique_ptr<Task> Claim(const std::string& key, std::shared_ptr<void>& state);
  // Destroys the tasks that have died.
  void Prune();
  // Discards the oldest task. Gives false if there is none.
  bool DiscardOldest();
  int64_t size() const { return std::ssize(places_); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Place {
    std::string key;
    std::unique_ptr<Task> task;
    std::shared_ptr<void> state;
    int64_t bytes;
    Clock::time_point until;
  };

  void Evict();

  const PoolOptions& options_;
  Discard discard_;
  Timer timer_;
  std::deque<Place> places_;
  int64_t bytes_ = 0;
};

}  // namespace runsdk::internal
