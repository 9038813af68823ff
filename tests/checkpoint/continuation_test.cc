#include "checkpoint/continuation.h"

#include "base/text/encoding.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

using namespace std::chrono_literals;

class Continuation : public testing::Test {
 protected:
  Outcome Resume(const std::string& token) {
    return runtime.Resume({.continuation = token}, ApproveAll(paused)).get();
  }

  // The same run, with a change to its journal, as if another engine had made it.
  std::string Rewritten(const std::string& from, const std::string& to) const {
    const internal::Keyring keys({TestKey()});
    std::string text = internal::OpenContinuation(keys, paused.continuation, 0).text();
    text.replace(text.find(from), from.size(), to);
    std::string token = "runsdk1.";
    internal::AppendBase64(token, keys.Seal("continuation", "9000000000000\n" + text),
                           internal::Base64::kUrl);
    return token;
  }

  TestClock clock;
  Tools tools;
  Runtime runtime{{.functions = tools.functions, .keys = {TestKey()}, .clock = clock.function()}};
  Outcome paused =
      runtime
          .Run("await tools.echo('private');\nsetTimeout(() => {}, 1e7);\nreturn tools.gate(2 + 5)")
          .get();
};

TEST_F(Continuation, AnyDamageIsRefusedAndLosesNothing) {
  const std::string& good = paused.continuation;
  for (size_t at = 0; at < good.size(); ++at) {
    std::string changed = good;
    changed[at] = changed[at] == 'A' ? 'B' : 'A';
    for (const std::string& bad : {changed, good.substr(0, at + 1 == good.size() ? at : at + 1)}) {
      // Damage to the id of the key cannot be told from another key.
      const bool in_key_id = bad.size() == good.size() && at >= 8 && at < 19;
      EXPECT_TRUE(Throws([&] { Resume(bad); },
                         in_key_id && at < 18 ? code::kUnknownKey : code::kInvalidContinuation) ||
                  (in_key_id && Throws([&] { Resume(bad); }, code::kUnknownKey)))
          << at;
    }
  }
  EXPECT_TRUE(Throws([&] { Resume(good + "AAAA"); }, code::kInvalidContinuation, "damaged"));
  EXPECT_TRUE(Throws([&] { Resume("eyJhbGciOi.e30.x"); }, code::kInvalidContinuation,
                     "not a continuation"));
  EXPECT_TRUE(Throws([&] { Resume("runsdk2" + good.substr(7)); }, code::kUnsupportedFormat));
  EXPECT_TRUE(Throws([&] { Resume(""); }, code::kInvalidOption));
  EXPECT_EQ(*tools.gated, 0);
  EXPECT_TRUE(Completes(Resume(good), "7"));
}

TEST_F(Continuation, SurvivesBeingSavedInAFile) {
  EXPECT_TRUE(Completes(Resume("\xEF\xBB\xBF " + paused.continuation + "\r\n"), "7"));
}

TEST_F(Continuation, HidesWhatItHolds) {
  const auto bytes = internal::FromBase64(paused.continuation.substr(8), internal::Base64::kUrl);
  EXPECT_FALSE(Contains(bytes.value(), "private"));
}

TEST_F(Continuation, ExpiresThirtyDaysAfterItsWakeTime) {
  clock.Advance(paused.wake_at.value() - clock.now() + (30 * 24h) - 1ms);
  EXPECT_TRUE(Completes(Resume(paused.continuation), "7"));
  clock.Advance(1ms);
  EXPECT_TRUE(
      Throws([&] { Resume(paused.continuation); }, code::kContinuationExpired, "2027-01-31"));
}

TEST_F(Continuation, MovesToTheNewestKey) {
  const auto with = [&](const std::vector<Key>& keys, const Outcome& from,
                        const std::vector<Decision>& decisions) {
    return Runtime({.functions = tools.functions, .keys = keys, .clock = clock.function()})
        .Resume(CheckpointOf(from), decisions)
        .get();
  };
  EXPECT_TRUE(Throws([&] { with({}, paused, {}); }, code::kUnknownKey));
  EXPECT_TRUE(Completes(
      with({TestKey(2)}, with({TestKey(2), TestKey()}, paused, {}), ApproveAll(paused)), "7"));
  EXPECT_TRUE(Throws([] { Runtime({.keys = {Key()}}); }, code::kInvalidOption, "zeros"));
}

TEST_F(Continuation, AScriptThatDivergesDoesNothing) {
  for (const auto& [from, to, how] : std::vector<std::array<std::string, 3>>{
           {"2 + 5", "2 + 6", "it made tools.gate(8) where the journal has tools.gate(7)"},
           {"tools.echo('private')", "tools.count()", "it made tools.count()"},
           {"return tools.gate", "tools.gate(7); return tools.gate",
            "where the journal has no call"},
           {"1e7", "2e7", "timers"},
           {"setTimeout", "null.x; setTimeout", "it threw"}}) {
    const Outcome diverged = Resume(Rewritten(from, to));
    EXPECT_TRUE(Fails(diverged, code::kReplayDiverged, how));
    EXPECT_TRUE(diverged.error.resumable);
    const internal::Keyring keys({TestKey()});
    EXPECT_EQ(internal::OpenContinuation(keys, diverged.continuation, 0).text(),
              internal::OpenContinuation(keys, Rewritten(from, to), 0).text());
  }
  EXPECT_EQ(*tools.gated + *tools.counted, 0);
}

TEST_F(Continuation, AJournalThatMakesNoSenseIsRefused) {
  for (const auto& [from, to] :
       std::vector<std::array<std::string, 2>>{{R"("format":2)", R"("format":3)"},
                                               {R"(["paused")", R"(["teleported")"},
                                               {R"(["asked",{"call":1)", R"(["asked",{"call":9)"},
                                               {R"("function":1)", R"("function":99)"}}) {
    EXPECT_TRUE(Throws([&] { Resume(Rewritten(from, to)); }, code::kUnsupportedFormat)) << to;
  }
}

}  // namespace
}  // namespace runsdk::test
