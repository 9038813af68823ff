#include "runtime/meter.h"

#include <algorithm>
#include <cmath>

namespace runsdk::internal {

void Histogram::AddSince(Clock::time_point start) {
  Add(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
}

void Histogram::Add(double millis) {
  ++totals_.count;
  totals_.sum_ms += millis;
  totals_.max_ms = std::max(totals_.max_ms, millis);
  const double bucket = std::ceil(std::log2(std::max(millis * 1000, 1.0)) * kBucketsPerDoubling);
  ++buckets_.at(std::min(static_cast<size_t>(bucket), buckets_.size() - 1));
}

double Histogram::Percentile(double share) const {
  auto wanted = static_cast<int64_t>(std::ceil(share * static_cast<double>(totals_.count)));
  size_t bucket = 0;
  while ((wanted -= buckets_.at(bucket)) > 0) ++bucket;
  return std::min(std::exp2(static_cast<double>(bucket) / kBucketsPerDoubling) / 1000,
                  totals_.max_ms);
}

Latency Histogram::Summary() const {
  Latency summary = totals_;
  summary.p50_ms = Percentile(0.5);
  summary.p99_ms = Percentile(0.99);
  return summary;
}

}  // namespace runsdk::internal
