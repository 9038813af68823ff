// Shows that the tests of races can fail: each kind of named lock is left out of the database, and
// the tests of the rules that the lock keeps are run again in a child process.

#include <cstdlib>
#include <filesystem>

#include "store/transaction.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

void ExpectRacesToFailWithout(internal::LockKind kind, const std::vector<std::string>& tests) {
  std::string filter = "--gtest_filter=Races.TheFirstDecisionWins";
  for (const std::string& test : tests) filter += ":Races." + test;
  const char* path = secure_getenv("PATH");
  const Exit exit =
      Execute({.arguments = {std::filesystem::read_symlink("/proc/self/exe"), filter},
               .environment = {"RUNSDK_TEST_MISSING_LOCK=" + std::to_string(static_cast<int>(kind)),
                               std::string("PATH=") + (path == nullptr ? "" : path)}});
  // This test shows that the others do not fail for another reason. Of the named locks, it needs
  // only the lock of the chain, as every test does.
  if (kind != internal::LockKind::kChain) {
    EXPECT_TRUE(Contains(exit.out, "[       OK ] Races.TheFirstDecisionWins"));
  }
  for (const std::string& test : tests)
    EXPECT_TRUE(Contains(exit.out, "[  FAILED  ] Races." + test + " ("));
}

TEST(MissingLock, OfIdempotencyKeysIsCaught) {
  ExpectRacesToFailWithout(internal::LockKind::kIdempotencyKey, {"OneIdempotencyKeyStartsOneRun"});
}

TEST(MissingLock, OfBudgetsIsCaught) {
  ExpectRacesToFailWithout(
      internal::LockKind::kAccount,
      {"OnlyOneRunGetsTheLastOfABudget", "TheFirstChargesOfABudgetCannotExceedItTogether",
       "TwoChargesWithinABudgetBothCount"});
}

TEST(MissingLock, OfSpacesIsCaught) {
  ExpectRacesToFailWithout(
      internal::LockKind::kSpace,
      {"OnlyOneCompareAndSetReplacesAValue", "OnlyOneCompareAndSetCreatesTheFirstKeyOfASpace",
       "OnlyOneKeyGetsTheLastOfAQuota", "TheFirstKeysOfASpaceBothCountAgainstItsQuota"});
}

TEST(MissingLock, OfSecretsIsCaught) {
  ExpectRacesToFailWithout(internal::LockKind::kSecret, {"OnlyOneOfTwoWritersCreatesASecret"});
}

TEST(MissingLock, OfTheChainIsCaught) {
  ExpectRacesToFailWithout(internal::LockKind::kChain, {"TwoSignersNumberEachReceiptOnce"});
}

TEST(MissingLock, OfContentsIsCaught) {
  ExpectRacesToFailWithout(internal::LockKind::kContents, {"PruningKeepsAContentThatGainsAUser"});
}

TEST(MissingLock, OfRevocationsIsCaught) {
  ExpectRacesToFailWithout(internal::LockKind::kControls,
                           {"RevokeDoesNotReturnBeforeAnIntentThatItMissed",
                            "RevokingAnApproverDoesNotReturnBeforeAnIntentThatTheyApproved"});
}

}  // namespace
}  // namespace runsdk::test
