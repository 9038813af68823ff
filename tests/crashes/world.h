#pragma once

// What the simulated attempts of one schedule share, and the truth about what they did.

#include <cstdint>
#include <map>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "crashes/model_script.h"
#include "crashes/schedule.h"
#include "store/items.h"
#include "store/stored.h"

namespace runsdk::test::crashes {

inline constexpr Millis kLeaseMs = 3000;
// How many calls of Function::kBudgeted all the runs may make together.
inline constexpr int kBudget = 1;

inline void Require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

inline std::string MarkOf(const std::string& run_id, uint32_t call) {
  return run_id + " " + std::to_string(call) + ";";
}

struct CallTruth {
  // How often its function was started in order to act, and how often it got to.
  int starts = 0;
  int effects = 0;
  std::string key{};
  // What people said, and the store took.
  std::set<std::string> approvers{};
  std::set<std::string> retries{};
};

struct RunTruth {
  std::vector<Stage> stages{};
  std::map<uint32_t, CallTruth> calls{};
  // Its first append went through.
  bool exists = false;
};

struct World {
  // From 0 to `count` - 1.
  int64_t Pick(int64_t count) {
    return static_cast<int64_t>(dice() % static_cast<uint64_t>(count));
  }
  // Never, once the faults are over.
  bool Fault(int per_thousand) { return faulty && Pick(1000) < per_thousand; }

  // The marks of the calls of Function::kCounting that the store has taken in.
  Item Counted() {
    const auto items = internal::LoadItems(stored.vault, "", {.key = "counted"}, false);
    return items.empty() ? Item{.value = ""} : items[0];
  }
  bool HasCounted(const std::string& mark) {
    return Counted().value.As<std::string>().find(mark) != std::string::npos;
  }

  internal::Stored& stored;
  // The clock on the wall, which can jump. The store reads it.
  Millis& now;
  Bug bug;
  std::mt19937_64 dice;
  Tally& tally;
  // The clock of timers, which cannot.
  Millis elapsed = 0;
  bool faulty = true;
  std::map<std::string, RunTruth> runs{};
};

}  // namespace runsdk::test::crashes
