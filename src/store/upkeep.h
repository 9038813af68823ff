#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "store/stored.h"

namespace runsdk::internal {

// A thread that does what can follow a commit shortly after: it records late results, signs
// receipts, deletes unused contents and closes idle connections. While the store is down, it keeps
// trying.
class Upkeep {
 public:
  explicit Upkeep(Stored& stored);
  // Makes a last try at what is left.
  ~Upkeep();
  Upkeep(const Upkeep&) = delete;
  Upkeep& operator=(const Upkeep&) = delete;

  // Call it after LateResults::Keep.
  void OnLateResults() { Add({}); }

 private:
  using Clock = std::chrono::steady_clock;

  void Add(const Transaction::Leftovers& leftovers);
  void Work();
  void Tidy(Transaction::Leftovers leftovers);

  Stored& stored_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Transaction::Leftovers leftovers_;
  // Set while there is something to do.
  std::optional<Clock::time_point> due_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace runsdk::internal
