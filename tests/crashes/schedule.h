#pragma once

// Seeded schedules of all that can befall stored runs, in several processes that share a store. The
// state machine, the gate, the rules of the store and the database are the real ones. Scripts,
// functions, people and time are made up, and the seed decides the order of every event.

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
  // A resumed run takes itself for the latest of its session.
  kStaleSession,
  // Each of these leaves out one kind of lock. SQLite needs no locks, so only PostgreSQL shows
  // them.
  kNoRunLock,
  kNoGrantLock,
  kNoAccountLock,
  kNoSpaceLock,
  kNoControlsLock,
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
  int64_t charges = 0;
  int64_t grant_uses = 0;
  int64_t item_changes = 0;
  int64_t revocations = 0;
  int64_t revoked_calls = 0;
  int64_t receipts = 0;
  int64_t groups = 0;
  int64_t lost_answers = 0;
  int64_t late_results = 0;
  int64_t kept_journals = 0;
  int64_t followed_scripts = 0;
  int64_t superseded_scripts = 0;
  // Only on PostgreSQL: commits while another transaction was open, and waits for a lock.
  std::optional<int64_t> overlaps{};
  std::optional<int64_t> lock_waits{};
};
RUNSDK_STRUCT(Tally, steps, effects, crashes, lost_leases, failed_appends, refused_appends,
              repeated_decisions, stale_decisions, clock_jumps, unknown_outcomes, set_aside,
              completed, charges, grant_uses, item_changes, revocations, revoked_calls, receipts,
              groups, lost_answers, late_results, kept_journals, followed_scripts,
              superseded_scripts, overlaps, lock_waits)

// Plays `count` schedules from the seed `first` on. `store` is ":memory:", or the URL of a database
// that nothing else uses. Gives the seed and the broken promise of the first schedule that fails.
std::optional<std::string> Simulate(const std::string& store, uint64_t first, uint64_t count,
                                    Bug bug, Tally& tally);

}  // namespace runsdk::test::crashes
