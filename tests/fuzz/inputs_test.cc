// The seeds of the fuzzers, and all that they have found.

#include <filesystem>

#include "fuzz/targets.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

TEST(Fuzzers, HaveFoundNothingThatStillGoesWrong) {
  for (const auto& [name, target] : FuzzTargets()) {
    for (const auto& input :
         std::filesystem::directory_iterator(RUNSDK_SOURCE_DIR "/tests/fuzz/inputs/" + name))
      EXPECT_NO_THROW(target(ReadFile(input.path()))) << input.path();
  }
}

}  // namespace
}  // namespace runsdk::test
