#include "crashes/schedule.h"
#include "support/harness.h"
#include "support/stores.h"

namespace runsdk::test::crashes {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
// Each takes far longer here. `make test` plays all of them in the optimized build.
constexpr uint64_t kSchedules = 300;
constexpr uint64_t kSchedulesOnPostgres = 30;
#else
constexpr uint64_t kSchedules = 4000;
constexpr uint64_t kSchedulesOnPostgres = 100;
#endif

std::string SimulatedStore() { return OnPostgres() ? NewStore(Scratch()) : ":memory:"; }

TEST(Schedules, NoWriteRunsTwiceOrUnapprovedAndNoRunIsStuck) {
  Tally tally;
  const uint64_t count = OnPostgres() ? kSchedulesOnPostgres : kSchedules;
  EXPECT_EQ(Simulate(SimulatedStore(), 0, count, Bug::kNone, tally), std::nullopt);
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
  const std::map<Bug, std::string> in_logic{{Bug::kEarlyAck, ""},
                                            {Bug::kNoFencing, ""},
                                            {Bug::kBlindRetry, "ran twice"},
                                            {Bug::kOneOfTwo, "ran unapproved"},
                                            {Bug::kLostTimer, "is stuck"},
                                            {Bug::kStaleSession, "moved the pointer"}};
  const std::map<Bug, std::string> in_locks{{Bug::kNoRunLock, ""},
                                            {Bug::kNoGrantLock, "a grant"},
                                            {Bug::kNoAccountLock, "a budget"},
                                            {Bug::kNoSpaceLock, "an item"},
                                            {Bug::kNoControlsLock, "after a revocation"}};
  const std::string store = SimulatedStore();
  for (const auto& [bug, symptom] : OnPostgres() ? in_locks : in_logic) {
    Tally tally;
    const std::string failure = Simulate(store, 0, 4000, bug, tally).value_or("");
    ASSERT_TRUE(failure.starts_with("seed ")) << static_cast<int>(bug);
    EXPECT_TRUE(Contains(failure, symptom));
    EXPECT_EQ(Simulate(store, std::stoull(failure.substr(5)), 1, bug, tally), failure);
  }
}

}  // namespace
}  // namespace runsdk::test::crashes
