#include "runtime/session/fixture.h"

namespace runsdk::test {
namespace {

using namespace std::chrono_literals;

class StoredSessions : public testing::Test {
 protected:
  int64_t Rows(const std::string& table) {
    return SqlNumber(talk.options.store, "SELECT count(*) FROM " + table);
  }

  const std::vector<std::string> kPrivate{"private"};
  Scratch scratch;
  Talk talk{Talk::WithStore(scratch)};
};

TEST_F(StoredSessions, TwoRuntimesTakeTurnsAndInvokeNothingTwice) {
  Talk other(Talk::WithStore(scratch));
  other.options = talk.options;
  other.Restart();
  talk.Say("const seen = [await tools.count()]");
  std::vector<std::future<Outcome>> started;
  started.reserve(6);
  for (int i = 0; i < 6; ++i)
    started.push_back(
        (i % 2 == 0 ? other : talk).Start("seen.push(await tools.slow(5, await tools.count()))"));
  for (auto& outcome : started) EXPECT_EQ(ChangeOf(outcome.get()), SessionChange::kKept);
  EXPECT_TRUE(Completes(other.Say("seen"), "[1,2,3,4,5,6,7]"));
}

TEST_F(StoredSessions, APausedScriptMovesThePointerOnlyIfNoOtherHasStarted) {
  talk.Say("let n = 1");
  const Outcome first = talk.Say("n += await tools.gate(10)");
  talk.Restart();
  EXPECT_TRUE(talk.runtime().DryRun(CheckpointOf(first)).get().matches());
  EXPECT_EQ(ChangeOf(talk.Approve(first)), SessionChange::kKept);

  const Outcome second = talk.Say("n += await tools.gate(100); await diary(); n");
  EXPECT_TRUE(Completes(talk.Say("n *= 2"), "22"));
  const Outcome late = talk.Approve(second);
  EXPECT_TRUE(Completes(late, "111"));
  EXPECT_TRUE(Contains(late.ToModelText(), "were not kept"));
  EXPECT_EQ(ChangeOf(talk.runtime().Get(late.run_id).get()), SessionChange::kSuperseded);
  const Outcome next = talk.Say("n");
  EXPECT_TRUE(Completes(next, "22"));
  EXPECT_EQ(next.labels, kPrivate);
  for (const Outcome& one : {first, second, next})
    EXPECT_TRUE(talk.runtime().Replay(one.run_id).get().matches());
}

TEST_F(StoredSessions, APreviewAndAForkLeaveTheVariablesAndAnApprovedPlanKeepsItsOwn) {
  talk.Say("let n = 1");
  EXPECT_EQ(ChangeOf(talk.Say("n = 2", {.preview = true})), SessionChange::kUnchanged);
  const Outcome plan = talk.Say("n += 10; await credit('ann', n)", {.preview = true});
  EXPECT_EQ(talk.Describe().writes.at(0).request_id, plan.requests.at(0).id);
  EXPECT_EQ(ChangeOf(talk.Approve(plan)), SessionChange::kKept);

  const Outcome paused = talk.Say("n += await tools.gate(100)");
  const Outcome forked = talk.Approve(talk.runtime().Fork(CheckpointOf(paused)).get());
  EXPECT_TRUE(Completes(forked, "111"));
  EXPECT_EQ(ChangeOf(forked), SessionChange::kUnchanged);
  EXPECT_TRUE(Completes(talk.Say("n"), "11"));
}

TEST_F(StoredSessions, AnIdempotencyKeyAddsNoSecondScript) {
  for (int i = 0; i < 2; ++i)
    EXPECT_TRUE(Completes(
        talk.Say("globalThis.n = (globalThis.n ?? 0) + 1", {.idempotency_key = "k"}), "1"));
  EXPECT_EQ(talk.Describe().scripts, 1);
}

TEST_F(StoredSessions, ASecretStaysRedactedInLaterScripts) {
  talk.Say("const { token } = await login()");
  for (const bool restarts : {false, true}) {
    if (restarts) talk.Restart();
    const Outcome outcome = talk.Say(
        "console.log(token); const index = { [token]: 1 }; await credit(token, input); throw new "
        "Error(token)",
        {.input = restarts ? 1 : 2});
    for (const Outcome& shown : {outcome, talk.runtime().Get(outcome.run_id).get()}) {
      EXPECT_EQ(LogText(shown), "[secret]\n");
      EXPECT_EQ(shown.ToValue().text().find("tok-12345"), std::string::npos);
      EXPECT_EQ(Listed(shown.session.value().variables), R"(index: { "[secret]": number })");
    }
  }
  EXPECT_EQ(talk.Describe().ToValue().text().find("tok-12345"), std::string::npos);
}

TEST_F(StoredSessions, AResetAndExpiryKeepTheLabelsAndTheWritesAndARemovalDoesNot) {
  talk.Say("const a = await diary(); await credit('ann', 5); throw 1");
  EXPECT_TRUE(talk.runtime().ResetSession("talk").get());
  EXPECT_TRUE(Completes(talk.Say("const b = 1; typeof a"), R"("undefined")"));
  talk.clock.Advance(24h * 8);
  EXPECT_TRUE(talk.Describe().variables.empty());
  const Outcome expired = talk.Say("typeof b");
  EXPECT_TRUE(Completes(expired, R"("undefined")"));
  EXPECT_TRUE(Contains(expired.ToModelText(), "had expired"));
  EXPECT_EQ(expired.labels, kPrivate);
  EXPECT_TRUE(Fails(talk.Say("await credit('ann', 5)"), code::kAlreadyDone));

  EXPECT_TRUE(talk.runtime().RemoveSession("talk").get());
  EXPECT_FALSE(talk.runtime().ResetSession("talk").get());
  EXPECT_TRUE(Throws([&] { talk.Describe(); }, code::kUnknownSession));
  EXPECT_TRUE(talk.Say("await credit('ann', 5)").labels.empty());
}

TEST_F(StoredSessions, AreListedInPagesByScopeAndPrincipal) {
  for (const char* principal : {"ann", "bob"}) {
    for (const char* name : {"a", "b"}) talk.Say("", {.principal = principal, .session = name});
  }
  talk.Say("", {.scope = "acme"});
  const auto page = talk.runtime().Sessions({.scope = "", .limit = 3}).get();
  ASSERT_EQ(page.size(), 3U);
  EXPECT_EQ(talk.runtime().Sessions({.scope = "", .after = page[2].id}).get().size(), 1U);
  EXPECT_EQ(talk.runtime().Sessions({.principal = "ann"}).get().size(), 2U);
  const SessionSummary only = talk.runtime().Sessions({.scope = "acme"}).get().at(0);
  EXPECT_EQ(only.name, "talk");
  EXPECT_EQ(only.used_at, talk.clock.now());
}

TEST_F(StoredSessions, RetentionKeepsWhatALiveSessionOrAPausedRunNeeds) {
  const auto prune = [&] { return talk.runtime().Prune({.older_than_ms = 3'600'000}).get(); };
  talk.Say("const a = await diary()");
  talk.Say("const b = 1", {.session = "idle"});
  talk.Say("const c = 5", {.session = "waiting"});
  const Outcome paused = talk.Say("c + await tools.gate(1)", {.session = "waiting"});
  talk.runtime().ResetSession("waiting").get();
  talk.clock.Advance(2h);
  talk.Say("const d = a.length");
  EXPECT_EQ(prune(), 1);
  talk.Restart();
  EXPECT_TRUE(Completes(talk.Say("d"), "10"));
  EXPECT_TRUE(Completes(talk.Approve(paused), "6"));

  talk.clock.Advance(2h);
  EXPECT_EQ(prune(), 5);
  EXPECT_EQ(Rows("sessions"), 1);
  const Outcome next = talk.Say("typeof a");
  EXPECT_TRUE(next.session.value().expired);
  EXPECT_EQ(next.labels, kPrivate);
}

TEST_F(StoredSessions, ErasingARunTakesItsDataOutOfTheSessionAndErasingAPrincipalTakesTheSession) {
  const Outcome first = talk.Say("const a = await diary()", {.principal = "ann"});
  talk.Say("const b = a", {.principal = "ann"});
  talk.Say("const c = 1", {.principal = "bob"});
  talk.runtime().Erase({.scope = "", .run_id = first.run_id, .by = "dpo"}).get();
  const Outcome next = talk.Say("[typeof a, typeof b]", {.principal = "ann"});
  EXPECT_TRUE(Completes(next, R"(["undefined","undefined"])"));
  EXPECT_EQ(next.labels, kPrivate);

  EXPECT_EQ(talk.runtime().Erase({.scope = "", .principal = "ann", .by = "dpo"}).get().sessions, 1);
  EXPECT_EQ(Rows("sessions"), 1);
  EXPECT_TRUE(Completes(talk.Say("c", {.principal = "bob"}), "1"));
}

TEST_F(StoredSessions, SurviveAChangeOfKeys) {
  talk.options.store = NewStore(scratch) + (OnPostgres() ? "" : ".keyed");
  talk.options.keys = {TestKey(1)};
  talk.Restart();
  talk.Say("const a = 1");
  talk.options.keys = {TestKey(2), TestKey(1)};
  talk.Restart();
  EXPECT_EQ(talk.runtime().Reseal().get().unreadable, 0);
  talk.options.keys = {TestKey(2)};
  talk.Restart();
  EXPECT_TRUE(Completes(talk.Say("a"), "1"));
}

// A guest profile that has no Intl stands in for a new V8.
TEST_F(StoredSessions, AChainThatCannotBeReplayedIsGivenUpOnceAndAPausedRunStaysResumable) {
  talk.Say("const a = await diary(); typeof Intl");
  const Outcome paused = talk.Say("await tools.gate(a)");
  talk.options.pool.guest_profile = "run-package";
  talk.Restart();
  const Outcome stuck = talk.Approve(paused);
  EXPECT_TRUE(Fails(stuck, code::kReplayDiverged));
  EXPECT_TRUE(stuck.error.resumable);
  const Outcome lost = talk.Say("await credit('ann', 5)");
  EXPECT_TRUE(Fails(lost, code::kSessionLost, "script 1"));
  EXPECT_EQ(ChangeOf(lost), SessionChange::kDropped);

  talk.options.pool.guest_profile = "standard";
  talk.Restart();
  const Outcome next = talk.Say("typeof a");
  EXPECT_TRUE(Completes(next, R"("undefined")"));
  EXPECT_EQ(next.labels, kPrivate);
  EXPECT_TRUE(talk.runtime().Resume(CheckpointOf(paused)).get().completed());
  EXPECT_TRUE(talk.credits().empty());
}

}  // namespace
}  // namespace runsdk::test
