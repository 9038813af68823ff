#pragma once

#include <algorithm>
#include <optional>

#include "base/model/records.h"

namespace runsdk::internal {

// A time limit that can stand still. It begins stopped.
class Countdown {
 public:
  explicit Countdown(Millis time) : left_(time) {}

  bool running() const { return since_.has_value(); }
  // Returns how long it has to go.
  Millis Start(Millis now) {
    since_ = now;
    return left_;
  }
  void Stop(Millis now) {
    left_ -= std::clamp<Millis>(now - since_.value_or(now), 0, left_);
    since_.reset();
  }

 private:
  Millis left_;
  std::optional<Millis> since_;
};

}  // namespace runsdk::internal
