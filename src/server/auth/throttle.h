#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/http.h"

namespace runsdk::server {

// Limits the rate of each key. A key may use two seconds of its allowance in one burst.
class Throttle {
 public:
  explicit Throttle(int64_t per_second) : per_second_(per_second) {}

  // Counts one use of the key. Throws a 429 if the key is over its limit.
  void Pass(const std::string& key) {
    using namespace std::chrono_literals;
    const Clock::time_point now = Clock::now();
    const std::scoped_lock lock(mutex_);
    if (now - swept_at_ > 10s) {
      std::erase_if(paid_at_, [&](const auto& one) { return one.second < now; });
      swept_at_ = now;
    }
    Clock::time_point& paid_at = paid_at_[key];
    if (paid_at >= now + 2s)
      throw TooMany("more than " + std::to_string(per_second_) + " requests in a second");
    paid_at = std::max(paid_at, now) + Clock::duration(1s) / per_second_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  const int64_t per_second_;
  std::mutex mutex_;
  // For each key, the time at which its past uses will no longer count against it.
  std::map<std::string, Clock::time_point> paid_at_;
  Clock::time_point swept_at_;
};

// Limits how many things, such as runs, streams or bytes, each key may have at once.
class ConcurrencyLimit {
 public:
  ConcurrencyLimit(int64_t most, std::string what) : most_(most), what_(std::move(what)) {}

  // Takes `count` slots, which are freed when the last copy of the result is destroyed. Throws a
  // 429 if the key has too few free slots, unless it has taken none.
  std::shared_ptr<void> Take(const std::string& key, int64_t count = 1) {
    const std::scoped_lock lock(state_->mutex);
    int64_t& taken = state_->taken[key];
    if (taken > 0 && taken + count > most_)
      throw TooMany("more than " + std::to_string(most_) + " " + what_ + " at once");
    taken += count;
    return {nullptr, [state = state_, key, count](void*) {
              const std::scoped_lock held(state->mutex);
              state->taken[key] -= count;
              if (state->taken[key] == 0) state->taken.erase(key);
            }};
  }

 private:
  struct State {
    std::mutex mutex;
    std::map<std::string, int64_t> taken;
  };

  const int64_t most_;
  const std::string what_;
  const std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace runsdk::server
