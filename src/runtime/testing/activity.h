#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "base/model/records.h"

namespace runsdk::internal {

// What the parts of a runtime are doing, for a ManualClock that waits to take its next step.
struct Activity {
  using Clock = std::chrono::steady_clock;

  // Something will happen without the clock moving.
  bool busy = false;
  // The earliest time that a part waits for.
  std::optional<Millis> next{};

  void AddTime(std::optional<Millis> time) {
    if (time) next = std::min(*time, next.value_or(*time));
  }
  // The application's code may itself wait for the test, so it counts as busy only for a while.
  void AddCallOfApplication(Clock::time_point began) {
    busy = busy || Clock::now() - began < std::chrono::seconds(1);
  }
};

}  // namespace runsdk::internal
