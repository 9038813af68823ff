#pragma once

#include <chrono>

#include "base/os/descriptor.h"

namespace runsdk::internal {

// Puts one thread to sleep, and lets another thread change what will wake it.
class Sleeper {
 public:
  using Clock = std::chrono::steady_clock;

  // Sleep returns while the descriptor `events` is readable. Gives false, and sets errno, if it
  // fails.
  bool Make(int events);

  void Sleep() const;
  void WakeForEvents(bool wake) const;
  // Makes Sleep return after `delay` at the latest.
  void WakeIn(std::chrono::milliseconds delay);

 private:
  int events_ = -1;
  Descriptor watched_;
  Descriptor alarm_;
  Clock::time_point alarm_at_;
};

}  // namespace runsdk::internal
