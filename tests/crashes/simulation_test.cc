#include "crashes/schedule.h"
#include "support/harness.h"

namespace runsdk::test::crashes {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
// Each takes far longer here. `make test` plays all of them in the optimized build.
constexpr uint64_t kSchedules = 300;
#else
constexpr uint64_t kSchedules = 4000;
#endif

TEST(Schedules, NoWriteRunsTwiceOrUnapprovedAndNoRunIsStuck) {
  Tally tally;
  EXPECT_EQ(Simulate(0, kSchedules, Bug::kNone, tally), std::nullopt);
  Value(tally).ForEachMember([](std::string_view what, const Value& count) {
    EXPECT_GT(count.As<int64_t>(), 10) << what;
  });
}

TEST(Schedules, CatchBugsThatWerePutInOnPurposeAndNameASeedThatRepeats) {
  for (const auto& [bug, symptom] : std::map<Bug, std::string>{{Bug::kEarlyAck, ""},
                                                               {Bug::kNoFencing, ""},
                                                               {Bug::kBlindRetry, "ran twice"},
                                                               {Bug::kOneOfTwo, "ran unapproved"},
                                                               {Bug::kLostTimer, "is stuck"}}) {
    Tally tally;
    const std::string failure = Simulate(0, 4000, bug, tally).value_or("");
    ASSERT_TRUE(failure.starts_with("seed ")) << static_cast<int>(bug);
    EXPECT_TRUE(Contains(failure, symptom));
    EXPECT_EQ(Simulate(std::stoull(failure.substr(5)), 1, bug, tally), failure);
  }
}

}  // namespace
}  // namespace runsdk::test::crashes
