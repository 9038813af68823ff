// Dry runs, forks, new keys and new schemas.

#include "checkpoint/continuation.h"
#include "store/store.h"
#include "support/shop.h"

namespace runsdk::test {
namespace {

using namespace std::chrono_literals;

class Deploy : public Shop {
 protected:
  Runtime With(const std::vector<Key>& keys, const std::string& store) {
    RuntimeOptions options = Options(kAskForRefunds);
    options.store = store;
    options.keys = keys;
    return Runtime(options);
  }

  // Changes whenever a row of a run does.
  int64_t Fingerprint() {
    return SqlNumber(path, "SELECT CAST(sum(fence + pieces + strikes) AS BIGINT) FROM runs");
  }
};

TEST_F(Deploy, ADryRunTellsWhetherARunWouldGoOnAndTouchesNothing) {
  Use(kAskForRefunds);
  const Outcome paused = Run("await look('a'); return refund('a', 5)");
  runtime.Decide(ApproveAll(paused)).get();
  const int64_t before = Fingerprint();
  EXPECT_EQ(runtime.DryRun(CheckpointOf(paused)).get().calls, 2);
  EXPECT_TRUE(runtime.DryRun(CheckpointOf(paused)).get().matches());
  const auto obstacle = [&](Runtime&& other, const ResumeOptions& options = {}) {
    return other.DryRun(CheckpointOf(paused), options).get().error.value().code;
  };
  EXPECT_EQ(obstacle(Runtime(Options()), {.allow = {{"look"}}}), code::kFunctionMissing);
  EXPECT_EQ(obstacle(With({TestKey(9)}, path)), code::kUnknownKey);
  EXPECT_TRUE(Throws([&] { runtime.DryRun(CheckpointOf(paused), {.scope = "x"}).get(); },
                     code::kWrongScope));
  EXPECT_EQ(Fingerprint(), before);
  EXPECT_EQ(Refunds(), "[]");
  EXPECT_TRUE(Completes(Resume(paused), "5"));
}

TEST_F(Deploy, ADryRunFindsAScriptThatNowDoesSomethingElse) {
  Runtime keeper = With({TestKey()}, "");
  const Outcome paused = keeper.Run("return refund('a', 5)").get();
  EXPECT_TRUE(keeper.DryRun(CheckpointOf(paused)).get().matches());
  const internal::Keyring keys({TestKey()});
  std::string text = internal::OpenContinuation(keys, paused.continuation, 0).text();
  text.replace(text.find("'a', 5"), 6, "'a', 6");
  const std::string changed =
      internal::SealContinuation(keys, internal::Journal::Parse(text), int64_t{1} << 50);
  EXPECT_EQ(keeper.DryRun({.continuation = changed}).get().error.value().code,
            code::kReplayDiverged);
}

TEST_F(Deploy, AForkGoesItsOwnWayWithItsOwnKeys) {
  for (const std::string& store : {NewStore(scratch), std::string()}) {
    Runtime own = With({TestKey()}, store);
    std::atomic<int> first = 0;
    own.Add("first", [&] { return ++first; });
    own.Add("key", [](Call& call) { return call.idempotency_key(); });
    const Outcome paused =
        own.Run(WithCode("return [await first(), await code(refund('a', 5)), await key()]")).get();
    const Outcome fork = own.Fork(CheckpointOf(paused)).get();
    ASSERT_TRUE(fork.paused());
    EXPECT_NE(fork.run_id, paused.run_id);
    EXPECT_EQ(fork.requests.at(0).run_id, fork.run_id);
    EXPECT_TRUE(Throws([&] { own.Resume(CheckpointOf(fork), ApproveAll(paused)).get(); },
                       code::kUnknownRequest));

    const Value denied = own.Resume(CheckpointOf(fork), {fork.requests[0].Deny("b")}).get().value;
    const Value approved = own.Resume(CheckpointOf(paused), ApproveAll(paused)).get().value;
    EXPECT_EQ(Value::Array({denied[0], denied[1], approved[0], approved[1]}),
              Json(R"([1,"APPROVAL_DENIED",1,5])"));
    EXPECT_NE(denied[2], approved[2]);
  }
}

TEST_F(Deploy, AForkInheritsNoApproval) {
  const auto asks = [&](const Outcome& paused) {
    const Outcome again = Resume(runtime.Fork(CheckpointOf(paused)).get());
    return again.paused() && again.requests.at(0).kind == RequestKind::kApproval &&
           again.requests[0].approvals.empty();
  };
  Use(std::string(kAskForRefunds) + "approvers.count = 2");
  const Outcome half = Run("await refund('a', 1)");
  EXPECT_TRUE(asks(Resume(half, {half.requests.at(0).Approve("a")})));

  Use(kAskForRefunds);
  const Outcome decided = Run("await refund('a', 2)");
  runtime.Decide(ApproveAll(decided)).get();
  EXPECT_TRUE(asks(decided));

  const std::string later = "await new Promise((done) => setTimeout(done, 36e5));";
  Outcome granted = Run("await refund('a', 3);" + later + "await refund('a', 3)");
  Decision grant = granted.requests.at(0).Approve("a");
  grant.grant = {.max_calls = 5};
  granted = Resume(granted, {grant});
  const Outcome planned = Run("await refund('a', 4)", {.preview = true});
  runtime.Decide(ApproveAll(planned)).get();
  EXPECT_TRUE(asks(planned));
  runtime.Add("login", {.approval = kAlways},
              [](Call& call) { call.RequireAuth({.provider = "p"}); });
  Outcome login = Run("await login()");
  login = runtime.Fork(CheckpointOf(Resume(login, ApproveAll(login)))).get();
  EXPECT_EQ(Resume(login, {login.requests.at(0).Authenticated("a")}).requests.at(0).kind,
            RequestKind::kApproval);
  clock.Advance(1h);
  EXPECT_TRUE(asks(granted));
  EXPECT_EQ(Refunds(), "[3]");
}

TEST_F(Deploy, AForkAsksAgainWhatAWaitingCallWasAnswered) {
  runtime.Add("pay", [](Call& call) { call.Ask("Really?"), call.RequireAuth({.provider = "p"}); });
  Outcome paused = Run("await pay()");
  paused = Resume(paused, {paused.requests.at(0).Answer("a", true)});
  paused = runtime.Fork(CheckpointOf(paused)).get();
  EXPECT_EQ(Resume(paused, {paused.requests.at(0).Authenticated("a")}).requests.at(0).reason,
            "Really?");
}

TEST_F(Deploy, AForkOfAnApprovedPlanAsksForEachOfItsSteps) {
  runtime.Add("login", [](Call& call) { call.RequireAuth({.provider = "p"}); });
  Outcome paused = Run("await login(); await refund('a', 4)", {.preview = true});
  paused = runtime.Fork(CheckpointOf(Resume(paused, ApproveAll(paused)))).get();
  paused = Resume(paused, {paused.requests.at(0).Authenticated("a")});
  EXPECT_EQ(paused.requests.at(0).function, "login");
  EXPECT_EQ(Resume(paused, ApproveAll(paused)).requests.at(0).function, "refund");
  EXPECT_EQ(Refunds(), "[]");
}

TEST_F(Deploy, AnEarlierPauseCanBeForkedButNoDoubt) {
  Use(std::string(kAskForRefunds) + "expires_in = \"1h\"");
  Outcome outcome = Run("return [await code(refund('a', 1)), await code(refund('b', 2))]");
  while (outcome.paused()) outcome = Resume(outcome, ApproveAll(outcome));
  clock.Advance(24h);
  EXPECT_TRUE(
      Throws([&] { runtime.Fork(CheckpointOf(outcome)).get(); }, code::kCannotFork, "not paused"));
  EXPECT_TRUE(
      Throws([&] { runtime.Fork(CheckpointOf(outcome), {.pause = 3}).get(); }, code::kCannotFork));
  const Outcome fork = runtime.Fork(CheckpointOf(outcome), {.pause = 2}).get();
  EXPECT_EQ(runtime.Pending().get().at(0).id, fork.requests.at(0).id);
  EXPECT_TRUE(Completes(Resume(fork, {fork.requests[0].Deny("a")}), R"([1,"APPROVAL_DENIED"])"));
  EXPECT_EQ(runtime.Describe(fork.run_id).get().forked_from, outcome.run_id);
  EXPECT_EQ(Trail(fork.run_id), "fork:forked decision:deny");
  EXPECT_TRUE(runtime.Replay(fork.run_id).get().matches());

  runtime.Add("wire", [] { throw OutcomeUnknown("timed out"); });
  EXPECT_TRUE(Throws([&] { runtime.Fork(CheckpointOf(Run("await wire()"))).get(); },
                     code::kCannotFork, "unknown"));
}

TEST_F(Deploy, KeysRotateWithoutLosingAnything) {
  const std::string store = NewStore(scratch);
  std::vector<Outcome> paused;
  {
    Runtime old = With({TestKey(1)}, store);
    for (int i = 0; i < 30; ++i)
      paused.push_back(
          old.Run("return refund('a', input)", {.input = i, .principal = "ann"}).get());
    Decision grant = paused[0].requests.at(0).Approve("a");
    grant.grant = {.max_calls = 1, .expires_in_ms = 1000, .per = GrantTerms::Per::kPrincipal};
    old.Decide({grant}).get();
    old.Revoke({.principal = "eve"}).get();
  }
  EXPECT_TRUE(Throws([&] { With({TestKey(2)}, store).Reseal().get(); }, code::kUnknownKey));
  Runtime both = With({TestKey(2), TestKey(1)}, store);
  EXPECT_EQ(both.Reseal().get().resealed, SqlNumber(store, "SELECT count(*) FROM journal") + 33);
  EXPECT_EQ(both.Reseal().get().resealed, 0);

  Runtime fresh = With({TestKey(2)}, store);
  EXPECT_EQ(fresh.Pending().get().size(), 29U);
  EXPECT_EQ(fresh.Grants().get().size() + fresh.Revocations().get().size(), 2U);
  EXPECT_TRUE(Completes(fresh.Resume(CheckpointOf(paused[0])).get(), "0"));
  EXPECT_TRUE(
      Completes(fresh.Resume(CheckpointOf(paused[29]), ApproveAll(paused[29])).get(), "29"));
  EXPECT_TRUE(fresh.VerifyAudit().get().ok());

  // A process that still has the old key alone has written since.
  const Outcome late = With({TestKey(1)}, store).Run("return 1").get();
  EXPECT_GT(fresh.Reseal().get().unreadable, 0);
  both.Reseal().get();
  EXPECT_EQ(fresh.Reseal().get().unreadable, 0);
  EXPECT_TRUE(Completes(fresh.Get(late.run_id).get(), "1"));
  EXPECT_TRUE(Throws([&] { With({TestKey(1)}, store).Run("").get(); }, code::kUnknownKey));
}

TEST_F(Deploy, ASchemaMigratesWholeOrNotAtAllAndALaterOneIsRefused) {
  Use(kAskForRefunds);
  const Outcome paused = Run("return refund('a', 5)");
  std::vector steps(internal::StoreMigrations().begin(), internal::StoreMigrations().end());
  const auto migrate = [&] { internal::Store(path, {.migrations = steps}); };
  steps.insert(steps.end(),
               {"ALTER TABLE runs ADD COLUMN extra {INTEGER}; UPDATE runs SET extra = 7;",
                "DELETE FROM journal; DELETE FROM no_such_table;"});
  EXPECT_TRUE(Throws(migrate, code::kInvalidStore, "no_such_table"));
  EXPECT_ANY_THROW(Sql(path, "SELECT extra FROM runs"));
  EXPECT_TRUE(Runtime(Options()).Get(paused.run_id).get().paused());

  steps.pop_back();
  migrate();
  migrate();
  EXPECT_EQ(SqlNumber(path, "SELECT extra FROM runs"), 7);
  const int64_t before = Fingerprint();
  EXPECT_TRUE(Throws([&] { Runtime{Options()}; }, code::kUnsupportedFormat, "later version"));
  EXPECT_TRUE(Throws([&] { Resume(paused, ApproveAll(paused)); }, code::kUnsupportedFormat));
  EXPECT_EQ(Fingerprint(), before);
  EXPECT_EQ(Refunds(), "[]");
}

TEST_F(Deploy, ADryRunFindsAnOpenCallThatNoLongerFits) {
  Use(kAskForRefunds);
  const Outcome paused = Run("\nreturn refund('a', 5.5)");
  runtime.Replace({"refund"}, FunctionSet().Add("refund", [](const std::string&, int) {}));
  const Failure error = runtime.DryRun(CheckpointOf(paused)).get().error.value();
  EXPECT_EQ(error.code, code::kInvalidArguments);
  EXPECT_EQ(error.line, 2);
}

TEST_F(Deploy, AResumeThatLacksAFunctionLeavesTheRunResumable) {
  Use(kAskForRefunds);
  const FunctionSet own = FunctionSet().Add("ship", [] { return "shipped"; });
  const auto pause = [&] {
    const Outcome paused = Run("await refund('a', 5); return code(ship())", {.functions = own});
    runtime.Decide(ApproveAll(paused)).get();
    return CheckpointOf(paused);
  };
  const Checkpoint run = pause();
  for (const ResumeOptions& options : {ResumeOptions(), ResumeOptions{.allow = {{"*"}}}}) {
    const Outcome lacking = runtime.Resume(run, {}, options).get();
    EXPECT_TRUE(Fails(lacking, code::kFunctionMissing));
    EXPECT_TRUE(lacking.error.resumable);
  }
  EXPECT_TRUE(Completes(runtime.Resume(run, {}, {.functions = own}).get(), R"("shipped")"));
  for (const ResumeOptions& options :
       {ResumeOptions{.allow = {{"refund"}}}, ResumeOptions{.require_functions = false}})
    EXPECT_TRUE(Completes(runtime.Resume(pause(), {}, options).get(), R"("FUNCTION_MISSING")"));
}

}  // namespace
}  // namespace runsdk::test
