#pragma once

// Seeded schedules of all that can befall stored runs. The state machine, the gate, and the rules
// of the store are the real ones, on SQLite in memory. Scripts, functions, people and time are made
// up, and the seed decides the order of every event.

#include <cstdint>
#include <optional>
#include <string>

#include "runsdk/reflect.h"

namespace runsdk::test::crashes {

// Put in on purpose, to show that the checks can fail.
enum class Bug : uint8_t {
  kNone,
  // An append is reported as done before it is.
  kEarlyAck,
  // An append is taken whatever its fencing number.
  kNoFencing,
  // Every call in doubt is tried again.
  kBlindRetry,
  // One approval passes for two.
  kOneOfTwo,
  // The store is not told when a paused run is due.
  kLostTimer,
};

// How often each thing happened, so that a simulation in which nothing does is noticed.
struct Tally {
  int64_t steps = 0;
  int64_t effects = 0;
  int64_t crashes = 0;
  int64_t lost_leases = 0;
  int64_t failed_appends = 0;
  int64_t refused_appends = 0;
  int64_t repeated_decisions = 0;
  int64_t stale_decisions = 0;
  int64_t clock_jumps = 0;
  int64_t unknown_outcomes = 0;
  int64_t set_aside = 0;
  int64_t completed = 0;
};
RUNSDK_STRUCT(Tally, steps, effects, crashes, lost_leases, failed_appends, refused_appends,
              repeated_decisions, stale_decisions, clock_jumps, unknown_outcomes, set_aside,
              completed)

// Plays `count` schedules from the seed `first` on. Gives the seed and the broken promise of the
// first that fails.
std::optional<std::string> Simulate(uint64_t first, uint64_t count, Bug bug, Tally& tally);

}  // namespace runsdk::test::crashes
