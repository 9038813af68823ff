#pragma once

#include <chrono>

#include "base/os/descriptor.h"

namespace runsdk::internal {

// Where one thread sleeps, while another can change what will wake it.
class Sleeper {
 public:
  using Clock = std::chrono::steady_clock;

  // The sleeper wakes while `events` is readable. Gives false, and sets errno, if it cannot be
  // made.
  bool Make(int events);

  void Sleep() const;
  void WakeForEvents(bool wake) const;
  // It may wake earlier.
  void WakeIn(std::chrono::milliseconds delay);

 private:
  int events_ = -1;
  Descriptor watched_;
  Descriptor alarm_;
  Clock::time_point alarm_at_;
};

}  // namespace runsdk::internal
