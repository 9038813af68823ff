#pragma once

#include <array>
#include <chrono>
#include <cstdint>

#include "runsdk/stats.h"

namespace runsdk::internal {

// Records durations in logarithmic buckets, to estimate percentiles.
class Histogram {
 public:
  using Clock = std::chrono::steady_clock;

  void AddSince(Clock::time_point start);
  void Add(double millis);
  Latency Summary() const;

 private:
  static constexpr int kBucketsPerDoubling = 4;

  double Percentile(double share) const;

  Latency totals_;
  // The buckets range from a microsecond to twelve days.
  std::array<int64_t, size_t{40} * kBucketsPerDoubling> buckets_{};
};

// The measurements behind Runtime::Stats. Used only on the loop.
struct Meter {
  Stats counts;
  Histogram attempts;
  Histogram queue;
  Histogram calls;
  Histogram appends;
};

}  // namespace runsdk::internal
