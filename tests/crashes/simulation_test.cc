#include <iostream>

#include "crashes/schedule.h"
#include "support/harness.h"
#include "support/stores.h"

namespace runsdk::test::crashes {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kIsSanitized = true;
#else
constexpr bool kIsSanitized = false;
#endif

std::string SimulatedStore() { return OnPostgres() ? NewStore(Scratch()) : ":memory:"; }

TEST(Schedules, NoWriteRunsTwiceOrUnapprovedAndNoRunIsStuck) {
  Tally tally;
  // Each takes forty times as long under a sanitizer, so only the optimized build plays enough of
  // them to see every kind of event.
  const uint64_t count = kIsSanitized ? 50 : OnPostgres() ? 100 : 4000;
  EXPECT_EQ(Simulate(SimulatedStore(), 0, count, Bug::kNone, tally), std::nullopt);
  if (kIsSanitized) return;
  Value(tally).ForEachMember([](std::string_view what, const Value& times) {
    EXPECT_GT(times.As<int64_t>(), OnPostgres() ? 0 : 10) << what;
  });
}

TEST(Schedules, DependOnNothingButTheirSeeds) {
  constexpr uint64_t kSeeds = 6;
  const std::string store = SimulatedStore();
  Tally forwards;
  Tally backwards;
  EXPECT_EQ(Simulate(store, 0, kSeeds, Bug::kNone, forwards), std::nullopt);
  for (uint64_t seed = kSeeds; seed-- > 0;)
    EXPECT_EQ(Simulate(store, seed, 1, Bug::kNone, backwards), std::nullopt);
  EXPECT_EQ(Value(forwards), Value(backwards));
}

TEST(Schedules, CatchBugsThatWerePutInOnPurposeAndNameASeedThatRepeats) {
  struct Planted {
    Bug bug;
    std::string symptom;
    // Schedules on PostgreSQL are slow, so the search starts at a seed that has caught the bug. A
    // change to the simulation only makes the search longer. The output then has the new seed.
    uint64_t first_seed = 0;
  };
  const std::vector<Planted> in_logic{{Bug::kEarlyAck, ""},
                                      {Bug::kNoFencing, ""},
                                      {Bug::kBlindRetry, "ran twice"},
                                      {Bug::kOneOfTwo, "ran unapproved"},
                                      {Bug::kLostTimer, "is stuck"},
                                      {Bug::kStaleSession, "moved the pointer"}};
  const std::vector<Planted> in_locks{{Bug::kNoRunLock, "", 0},
                                      {Bug::kNoGrantLock, "a grant", 5},
                                      {Bug::kNoAccountLock, "a budget", 56},
                                      {Bug::kNoSpaceLock, "an item", 16},
                                      {Bug::kNoControlsLock, "after a revocation", 145}};
  const std::string store = SimulatedStore();
  for (const auto& [bug, symptom, first_seed] : OnPostgres() ? in_locks : in_logic) {
    Tally tally;
    const std::string failure = Simulate(store, first_seed, 4000, bug, tally).value_or("");
    std::cout << failure << '\n';
    ASSERT_TRUE(failure.starts_with("seed ")) << static_cast<int>(bug);
    EXPECT_TRUE(Contains(failure, symptom));
    EXPECT_EQ(Simulate(store, std::stoull(failure.substr(5)), 1, bug, tally), failure);
  }
}

}  // namespace
}  // namespace runsdk::test::crashes
