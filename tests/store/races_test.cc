// Each test makes two transactions overlap on PostgreSQL, and checks a rule of the store. The tests
// name the rows that a transaction changes, and never the locks that it takes.

#include "store/races.h"

namespace runsdk::test {
namespace {

using namespace std::chrono_literals;

RowChange Pausing() { return {.table = "runs", .when = "NEW.state = 'paused'"}; }
RowChange Cancelling() { return {.table = "runs", .when = "NEW.cancel_requested = 1"}; }

// A policy with a budget of 10 for each name, which all calls of pay(n) in a scope count against.
Policy BudgetsOfTen(const std::vector<std::string>& names) {
  std::string text = "default = 'allow'\n";
  for (const std::string& name : names)
    text += "[[budget]]\nname = '" + name +
            "'\nfunction = 'pay'\nsum = 'n'\nlimit = 10\nper = 'scope'\n";
  return Policy::Parse(text);
}

Decision ApproveWithGrant(const Request& request, int64_t max_calls) {
  Decision decision = request.Approve("boss");
  decision.grant = {
      .max_calls = max_calls, .expires_in_ms = 60'000, .per = GrantTerms::Per::kPrincipal};
  return decision;
}

// Leases

TEST_F(Races, AnAppendIsFencedOffByATakeover) {
  const auto append = RunUntilWait("await wait(); return pay(1)");
  second_clock.Advance(2h);
  const std::string run_id = OnlyRunId();
  const auto race = Race({"runs"}, [&] { return second.Resume({.run_id = run_id}); }, append);
  EXPECT_TRUE(Completes(race.held.get(), "1"));
  EXPECT_TRUE(Fails(race.rival.get(), code::kLeaseLost));
  EXPECT_EQ(effects, 1);
}

TEST_F(Races, ATakeoverSeesTheIntentThatCommitsBeforeIt) {
  const auto append = RunUntilWait("await wait(); return pay(1)");
  second_clock.Advance(2h);
  const std::string run_id = OnlyRunId();
  const auto race = Race({"journal"}, append, [&] { return second.Resume({.run_id = run_id}); });
  const Outcome& taken = race.rival.get();
  EXPECT_TRUE(taken.paused() ? taken.requests.at(0).kind == RequestKind::kUnknownOutcome
                             : taken.completed())
      << testing::PrintToString(taken);
  EXPECT_EQ(effects, 1);
  EXPECT_TRUE(second.Replay(run_id).get().matches());
}

TEST_F(Races, OnlyOneOfTwoResumersGetsTheLease) {
  const Request request = Ask("gate(1).then(() => wait())");
  first.Decide({request.Approve("ann")}).get();
  const auto held = Hold({"runs"}, [&] { return first.Resume({.run_id = request.run_id}); });
  auto rival = second.Resume({.run_id = request.run_id});
  WaitUntil([&] { return IsDone(rival) || interleaver.BlockedRivals() > 0; });
  interleaver.Release();
  WaitUntil([&] { return IsDone(rival) || IsDone(held); });
  proceed.Open();
  EXPECT_TRUE(Throws([&] { rival.get(); }, code::kRunBusy));
  EXPECT_TRUE(Completes(held.get(), "undefined"));
  EXPECT_EQ(effects, 1);
}

TEST_F(Races, OneIdempotencyKeyStartsOneRun) {
  const RunOptions once{.idempotency_key = "once"};
  const auto race = Race({"runs"}, Running(first, "pay(1)", once), Running(second, "pay(2)", once));
  EXPECT_TRUE(Completes(race.held.get(), "1"));
  EXPECT_TRUE(Completes(race.rival.get(), "1"));
  EXPECT_EQ(second.Runs().get().size(), 1U);
  EXPECT_EQ(effects, 1);
}

// Decisions

TEST_F(Races, TheFirstDecisionWins) {
  const Request request = Ask("gate(1)");
  const auto race = Race({"requests"}, Deciding(first, {request.Deny("ann")}),
                         Deciding(second, {request.Approve("bob")}));
  EXPECT_NO_THROW(race.held.get());
  EXPECT_TRUE(Throws([&] { race.rival.get(); }, code::kStaleDecision, "deny, by ann"));
  EXPECT_TRUE(Completes(second.Resume({.run_id = request.run_id}).get(), R"("APPROVAL_DENIED")"));
  EXPECT_EQ(effects, 0);
}

TEST_F(Races, TheFirstDecisionWinsAgainstAResume) {
  const Request request = Ask("gate(1)");
  const auto race = Race({"requests"}, Deciding(second, {request.Deny("ann")}), [&] {
    return first.Resume({.run_id = request.run_id}, {request.Approve("bob")});
  });
  EXPECT_TRUE(Throws([&] { race.rival.get(); }, code::kStaleDecision, "deny, by ann"));
  EXPECT_EQ(effects, 0);
}

TEST_F(Races, TwoApprovalsOfOneRequestBothCount) {
  const Request request = Ask("vote(1)");
  Race({"requests"}, Deciding(first, {request.Approve("ann")}),
       Deciding(second, {request.Approve("bob")}));
  EXPECT_EQ(second.Tick().get().resumed, 1);
  EXPECT_TRUE(Completes(second.Get(request.run_id).get(), "1"));
}

TEST_F(Races, ADecisionJustAfterThePauseMakesTheRunDue) {
  const auto pause = RunUntilWait("return (await Promise.all([gate(1), wait()]))[0]");
  const Request request = AwaitRequest();
  const auto race = Race(Pausing(), pause, Deciding(second, {request.Approve("ann")}));
  EXPECT_TRUE(race.held.get().paused());
  EXPECT_EQ(second.Tick().get().resumed, 1);
  EXPECT_TRUE(Completes(second.Get(request.run_id).get(), "1"));
}

TEST_F(Races, ADecisionJustBeforeThePauseIsActedOn) {
  const auto pause = RunUntilWait("return (await Promise.all([gate(1), wait()]))[0]");
  const Request request = AwaitRequest();
  Race({"requests"}, Deciding(second, {request.Approve("ann")}), pause);
  second.Tick().get();
  EXPECT_TRUE(Completes(second.Get(request.run_id).get(), "1"));
}

TEST_F(Races, ADecisionJustAfterTheWithdrawalIsRefused) {
  const auto withdraw = RunUntilWait("gate(1); await wait(); throw new Error('no need')");
  const Request request = AwaitRequest();
  const auto race = Race({.table = "requests", .when = "NEW.open = 0"}, withdraw,
                         Deciding(second, {request.Approve("ann")}));
  EXPECT_EQ(Statuses(race.held.get()), "withdrawn succeeded");
  EXPECT_TRUE(Throws([&] { race.rival.get(); }, code::kStaleDecision));
  EXPECT_FALSE(Contains(Trail(), "decision:approve"));
  EXPECT_EQ(second.Runs().get().at(0).state, RunState::kFailed);
}

TEST_F(Races, ADecisionJustBeforeTheWithdrawalIsKept) {
  const auto withdraw = RunUntilWait("gate(1); await wait(); throw new Error('no need')");
  const Request request = AwaitRequest();
  const auto race = Race({"requests"}, Deciding(second, {request.Approve("ann")}), withdraw);
  EXPECT_TRUE(Contains(race.rival.get().error.message, "no need"));
  EXPECT_NO_THROW(second.Decide({request.Approve("ann")}).get());
  EXPECT_TRUE(Contains(Trail(), "decision:approve"));
  EXPECT_TRUE(second.Pending().get().empty());
}

// The held batch makes both rivals wait for their first run. When it commits, rivals that locked
// runs in the order of their decisions would each hold what the other needs.
TEST_F(Races, BulkDecisionsInOppositeOrdersDoNotDeadlock) {
  std::vector<Decision> blocking;
  std::vector<Decision> forwards;
  for (int run = 0; run < 4; ++run) {
    const Outcome paused = Running(first, "Promise.all([gate(1), vote(2)])")().get();
    blocking.push_back(paused.requests.at(0).Approve("ann"));
    forwards.push_back(paused.requests.at(1).Approve("ann"));
  }
  std::vector<Decision> backwards(forwards.rbegin(), forwards.rend());
  for (Decision& decision : backwards) decision.by = "bob";
  const auto held = Hold({"requests"}, Deciding(Open(), blocking));
  auto one = first.Decide(forwards);
  auto other = second.Decide(backwards);
  WaitUntil([&] { return IsDone(one) || IsDone(other) || interleaver.BlockedRivals() == 2; });
  Finish(held, one, other);
  EXPECT_NO_THROW(one.get());
  EXPECT_NO_THROW(other.get());
  EXPECT_EQ(second.Tick().get().resumed, 4);
  EXPECT_EQ(effects, 8);
}

// Cancelling

TEST_F(Races, ADecisionJustAfterACancelIsRefused) {
  const Request request = Ask("gate(1)");
  const auto race = Race(
      Cancelling(), [&] { return first.Cancel(request.run_id); },
      Deciding(second, {request.Approve("ann")}));
  EXPECT_TRUE(Fails(race.held.get(), code::kCancelled));
  EXPECT_TRUE(Throws([&] { race.rival.get(); }, code::kStaleDecision));
  EXPECT_EQ(second.Tick().get().resumed, 0);
  EXPECT_EQ(effects, 0);
}

TEST_F(Races, ACancelJustAfterADecisionPreventsTheEffect) {
  const Request request = Ask("gate(1)");
  const auto race = Race({"requests"}, Deciding(first, {request.Approve("ann")}),
                         [&] { return second.Cancel(request.run_id); });
  EXPECT_NO_THROW(race.held.get());
  EXPECT_TRUE(Fails(race.rival.get(), code::kCancelled));
  EXPECT_EQ(second.Tick().get().resumed, 0);
  EXPECT_EQ(effects, 0);
}

TEST_F(Races, AnAppendJustAfterACancelLeavesNoRequest) {
  const auto append = RunUntilWait("await wait(); await gate(1)");
  const std::string run_id = OnlyRunId();
  const auto race = Race(Cancelling(), [&] { return second.Cancel(run_id); }, append);
  EXPECT_TRUE(Fails(race.held.get(), code::kCancelled));
  EXPECT_TRUE(Fails(race.rival.get(), code::kCancelled));
  EXPECT_TRUE(second.Pending().get().empty());
}

TEST_F(Races, ACancelJustAfterThePauseClosesItsRequest) {
  const auto pause = RunUntilWait("await wait(); await gate(1)");
  const std::string run_id = OnlyRunId();
  const auto race = Race(Pausing(), pause, [&] { return second.Cancel(run_id); });
  EXPECT_TRUE(Fails(race.rival.get(), code::kCancelled));
  EXPECT_TRUE(Fails(first.Get(run_id).get(), code::kCancelled));
  EXPECT_TRUE(second.Pending().get().empty());
}

// Budgets

TEST_F(Races, OnlyOneRunGetsTheLastOfABudget) {
  for (Runtime& runtime : runtimes) runtime.SetPolicy(BudgetsOfTen({"all"}));
  Running(first, "pay(4)")().get();
  const auto race = Race({"totals"}, Running(first, "pay(6)"), Running(second, "pay(5)"));
  EXPECT_TRUE(Completes(race.held.get(), "6"));
  EXPECT_TRUE(Completes(race.rival.get(), R"("POLICY_DENIED")"));
  EXPECT_EQ(effects, 2);
}

TEST_F(Races, TheFirstChargesOfABudgetCannotExceedItTogether) {
  for (Runtime& runtime : runtimes) runtime.SetPolicy(BudgetsOfTen({"all"}));
  const auto race = Race({"totals"}, Running(first, "pay(6)"), Running(second, "pay(5)"));
  EXPECT_TRUE(Completes(race.held.get(), "6"));
  EXPECT_TRUE(Completes(race.rival.get(), R"("POLICY_DENIED")"));
}

TEST_F(Races, TwoChargesWithinABudgetBothCount) {
  for (Runtime& runtime : runtimes) runtime.SetPolicy(BudgetsOfTen({"all"}));
  second_clock.Advance(-1s);
  const auto race = Race({"totals"}, Running(first, "pay(4)"), Running(second, "pay(5)"));
  EXPECT_TRUE(Completes(race.rival.get(), "5"));
  EXPECT_TRUE(Completes(Running(first, "pay(2)")().get(), R"("POLICY_DENIED")"));
  EXPECT_TRUE(Completes(Running(first, "pay(1)")().get(), "1"));
}

// The held charge makes both rivals wait for their first budget, as in the test of bulk decisions.
TEST_F(Races, BudgetsChargedInOppositeOrdersDoNotDeadlock) {
  Runtime& third = Open();
  first.SetPolicy(BudgetsOfTen({"a", "b"}));
  second.SetPolicy(BudgetsOfTen({"b", "a"}));
  third.SetPolicy(BudgetsOfTen({"a", "b"}));
  const auto held = Hold({"totals"}, Running(third, "pay(3)"));
  auto one = Running(first, "pay(3)")();
  auto other = Running(second, "pay(3)")();
  WaitUntil([&] { return IsDone(one) || IsDone(other) || interleaver.BlockedRivals() == 2; });
  Finish(held, one, other);
  EXPECT_TRUE(Completes(one.get(), "3"));
  EXPECT_TRUE(Completes(other.get(), "3"));
  EXPECT_TRUE(Completes(Running(first, "pay(2)")().get(), R"("POLICY_DENIED")"));
}

// Grants

TEST_F(Races, OnlyOneRunGetsTheLastUseOfAGrant) {
  const RunOptions ann{.principal = "ann"};
  first.Decide({ApproveWithGrant(Ask("gate(1)", ann), 1)}).get();
  const auto race =
      Race({"grants"}, Running(first, "gate(1)", ann), Running(second, "gate(1)", ann));
  EXPECT_TRUE(Completes(race.held.get(), "1"));
  EXPECT_TRUE(race.rival.get().paused());
  EXPECT_EQ(effects, 1);
}

TEST_F(Races, AGrantIsNotUsedJustAfterItIsRevoked) {
  const RunOptions ann{.principal = "ann"};
  first.Decide({ApproveWithGrant(Ask("gate(1)", ann), 5)}).get();
  const std::string id = first.Grants().get().at(0).id;
  const auto race =
      Race({"grants"}, [&] { return first.RevokeGrant(id); }, Running(second, "gate(1)", ann));
  EXPECT_TRUE(race.rival.get().paused());
  EXPECT_TRUE(second.Grants().get().empty());
  EXPECT_EQ(effects, 0);
}

TEST_F(Races, AGrantThatIsRevokedJustAfterAUseCountsTheUse) {
  const RunOptions ann{.principal = "ann"};
  first.Decide({ApproveWithGrant(Ask("gate(1)", ann), 5)}).get();
  const std::string id = first.Grants().get().at(0).id;
  const auto race =
      Race({"grants"}, Running(first, "gate(1)", ann), [&] { return second.RevokeGrant(id); });
  EXPECT_TRUE(Completes(race.held.get(), "1"));
  EXPECT_EQ(race.rival.get().used_calls, 1);
  EXPECT_TRUE(second.Grants().get().empty());
}

TEST_F(Races, ANewGrantDoesNotOverruleADenialInAnotherRun) {
  const Request denied = Ask("gate(1)", {.principal = "ann"});
  const Request approved = Ask("gate(1)", {.principal = "ann"});
  Race({"requests"}, Deciding(first, {denied.Deny("bob")}),
       Deciding(second, {ApproveWithGrant(approved, 5)}));
  EXPECT_TRUE(Completes(first.Resume({.run_id = denied.run_id}).get(), R"("APPROVAL_DENIED")"));
  EXPECT_EQ(second.Grants().get().at(0).used_calls, 0);
}

TEST_F(Races, ADenialDoesNotOverruleANewGrantFromAnotherRun) {
  const Request covered = Ask("gate(1)", {.principal = "ann"});
  const Request approved = Ask("gate(1)", {.principal = "ann"});
  const auto race = Race({"grants"}, Deciding(first, {ApproveWithGrant(approved, 5)}),
                         Deciding(second, {covered.Deny("bob")}));
  EXPECT_TRUE(Throws([&] { race.rival.get(); }, code::kStaleDecision));
  EXPECT_TRUE(Completes(first.Resume({.run_id = covered.run_id}).get(), "1"));
}

// Items

TEST_F(Races, OnlyOneCompareAndSetReplacesAValue) {
  Running(first, "kv.set('k', 0)")().get();
  const auto race = Race({"items"}, Running(first, "kv.compareAndSet('k', 0, 1)"),
                         Running(second, "kv.compareAndSet('k', 0, 2)"));
  EXPECT_TRUE(Completes(race.held.get(), "true"));
  EXPECT_TRUE(Completes(race.rival.get(), "false"));
  EXPECT_TRUE(Completes(Running(second, "kv.get('k')")().get(), "1"));
}

TEST_F(Races, OnlyOneCompareAndSetCreatesTheFirstKeyOfASpace) {
  const auto race = Race({"items"}, Running(first, "kv.compareAndSet('k', undefined, 1)"),
                         Running(second, "kv.compareAndSet('k', undefined, 2)"));
  EXPECT_TRUE(Completes(race.held.get(), "true"));
  EXPECT_TRUE(Completes(race.rival.get(), "false"));
  EXPECT_TRUE(Completes(Running(second, "kv.get('k')")().get(), "1"));
}

TEST_F(Races, OnlyOneKeyGetsTheLastOfAQuota) {
  Running(first, "kv.set('a', 0)")().get();
  const auto race =
      Race({"items"}, Running(first, "kv.set('b', 0)"), Running(second, "kv.set('c', 0)"));
  EXPECT_TRUE(Completes(race.rival.get(), R"("QUOTA_EXCEEDED")"));
  EXPECT_TRUE(Completes(Running(second, "kv.list()")().get(), R"(["a","b"])"));
}

TEST_F(Races, TheFirstKeysOfASpaceBothCountAgainstItsQuota) {
  Race({"items"}, Running(first, "kv.set('a', 0)"), Running(second, "kv.set('b', 0)"));
  EXPECT_TRUE(Completes(Running(second, "kv.set('c', 0)")().get(), R"("QUOTA_EXCEEDED")"));
  EXPECT_TRUE(Completes(Running(second, "kv.list()")().get(), R"(["a","b"])"));
}

TEST_F(Races, AKeyThatIsSetWhileItsSpaceIsEmptiedCountsOnce) {
  Running(first, "kv.set('a', 0)")().get();
  Race({.table = "items", .events = "DELETE"}, Running(first, "kv.delete('a')"),
       Running(second, "kv.set('b', 0)"));
  EXPECT_TRUE(Completes(Running(second, "kv.set('c', 0)")().get(), "undefined"));
  EXPECT_TRUE(Completes(Running(second, "kv.set('d', 0)")().get(), R"("QUOTA_EXCEEDED")"));
}

TEST_F(Races, ChangeItemsChecksAVersionThatIsBeingReplaced) {
  const auto claiming = [](Runtime& runtime, int value) {
    return [&runtime, value] {
      return runtime.ChangeItems("",
                                 {{.space = "s", .key = "k", .value = value, .if_version = ""}});
    };
  };
  const auto race = Race({"items"}, claiming(first, 1), claiming(second, 2));
  EXPECT_TRUE(race.held.get());
  EXPECT_FALSE(race.rival.get());
}

TEST_F(Races, SpacesChangedInOppositeOrdersDoNotDeadlock) {
  const ItemChange a{.space = "a", .key = "k", .value = 1};
  const ItemChange b{.space = "b", .key = "k", .value = 1};
  const auto held = Hold({"items"}, [&] { return Open().ChangeItems("", {a, b}); });
  auto one = first.ChangeItems("", {a, b});
  auto other = second.ChangeItems("", {b, a});
  WaitUntil([&] { return IsDone(one) || IsDone(other) || interleaver.BlockedRivals() == 2; });
  Finish(held, one, other);
  EXPECT_TRUE(one.get());
  EXPECT_TRUE(other.get());
}

TEST_F(Races, OnlyOneOfTwoWritersCreatesASecret) {
  const auto race = Race(
      {"secrets"}, [&] { return first.SetSecret("token", 1); },
      [&] { return second.SetSecret("token", 2); });
  EXPECT_FALSE(race.held.get());
  EXPECT_TRUE(race.rival.get());
  EXPECT_EQ(first.Secret("token").get(), 2);
}

// Revocations

std::vector<Revocation> RevocationsOfEachKind() {
  return {{.everything = true},
          {.principal = "ann"},
          {.scope = "acme"},
          {.function = "pay", .force = true}};
}

TEST_F(Races, RevokeDoesNotReturnBeforeAnIntentThatItMissed) {
  for (const Revocation& revocation : RevocationsOfEachKind()) {
    SCOPED_TRACE(revocation.ToValue().text());
    waiting = Latch();
    proceed = Latch();
    const auto intent =
        RunUntilWait("await wait(); return pay(1)", {.principal = "ann", .scope = "acme"});
    const auto race = Race({"journal"}, intent, [&] { return second.Revoke(revocation); });
    EXPECT_TRUE(Completes(race.held.get(), "1"));
    EXPECT_TRUE(race.waited);
    const std::string trail = Trail();
    EXPECT_FALSE(Contains(trail.substr(trail.rfind("revocation:revoked")), "verdict:allow"));
    second.Restore(race.rival.get().id).get();
  }
}

TEST_F(Races, NoWriteIsAllowedAfterARevocationInTheChain) {
  for (const Revocation& revocation : RevocationsOfEachKind()) {
    SCOPED_TRACE(revocation.ToValue().text());
    const auto race = Race(
        {"revocations"}, [&] { return first.Revoke(revocation); },
        Running(second, "pay(1)", {.principal = "ann", .scope = "acme"}));
    if (race.waited) {
      EXPECT_TRUE(Completes(race.rival.get(), R"("POLICY_DENIED")"));
    }
    const std::string trail = Trail();
    EXPECT_FALSE(Contains(trail.substr(trail.rfind("revocation:revoked")), "verdict:allow"));
    second.Restore(race.held.get().id).get();
  }
}

TEST_F(Races, RevokingAnApproverDoesNotReturnBeforeAnIntentThatTheyApproved) {
  const RunOptions ann{.principal = "ann"};
  first.Decide({ApproveWithGrant(Ask("gate(1)", ann), 5)}).get();
  const auto race = Race({"grants"}, Running(first, "gate(1)", ann),
                         [&] { return second.Revoke({.principal = "boss"}); });
  EXPECT_TRUE(Completes(race.held.get(), "1"));
  EXPECT_TRUE(race.waited);
  EXPECT_TRUE(Running(first, "gate(1)", ann)().get().paused());
}

// Workers

TEST_F(Races, OnlyOneWorkerReservesARun) {
  first.Decide({Ask("gate(1)").Approve("ann")}).get();
  std::atomic<int> prepared = 0;
  const WorkOptions options{.prepare = [&](const RunInfo&) {
    ++prepared;
    return ResumeOptions();
  }};
  const auto race =
      Race({"runs"}, [&] { return first.Tick(options); }, [&] { return second.Tick(options); });
  EXPECT_EQ(prepared, 1);
  EXPECT_EQ(race.held.get().resumed, 1);
  EXPECT_EQ(race.rival.get().errors, 0);
  EXPECT_EQ(effects, 1);
}

TEST_F(Races, OnlyOneWorkerReservesANotice) {
  Ask("gate(1)");
  std::atomic<int> told = 0;
  const WorkOptions options{.on_request = [&](const Request&) { ++told; }};
  Race({"notices"}, [&] { return first.Tick(options); }, [&] { return second.Tick(options); });
  EXPECT_EQ(told, 1);
}

TEST_F(Races, AWorkerDoesNotUndoAResume) {
  const Request request = Ask("gate(1)");
  first.Decide({request.Approve("ann")}).get();
  const auto race = Race(
      {"runs"}, [&] { return first.Resume({.run_id = request.run_id}); },
      [&] { return second.Tick(); });
  EXPECT_TRUE(Completes(race.held.get(), "1"));
  EXPECT_EQ(race.rival.get().resumed, 0);
  EXPECT_EQ(effects, 1);
}

// Maintenance

TEST_F(Races, AResumeFindsARunThatIsBeingPrunedWholeOrNotAtAll) {
  const Request request = Ask("gate(1)");
  const auto resume = [&] {
    return second.Resume({.run_id = request.run_id}, {request.Approve("ann")});
  };
  resume().get();
  const auto race = Race(
      {.table = "runs", .events = "DELETE"}, [&] { return first.Prune({.older_than_ms = 0}); },
      resume);
  EXPECT_EQ(race.held.get(), 1);
  try {
    EXPECT_TRUE(Completes(race.rival.get(), "1"));
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code::kUnknownRun);
  }
  for (const std::string table : {"runs", "journal", "requests"})
    EXPECT_EQ(interleaver.Number("SELECT count(*) FROM runsdk." + table), 0) << table;
  EXPECT_EQ(effects, 1);
}

TEST_F(Races, PruningLeavesARunThatIsBeingResumed) {
  Running(first, "pay(1)")().get();
  const Request request = Ask("gate(2).then(async (n) => (await wait(), n))");
  const auto held = Hold(
      {"runs"}, [&] { return first.Resume({.run_id = request.run_id}, {request.Approve("ann")}); });
  auto pruning = second.Prune({.older_than_ms = 0});
  WaitUntil([&] { return IsDone(pruning) || interleaver.BlockedRivals() > 0; });
  Finish(pruning);
  proceed.Open();
  EXPECT_EQ(pruning.get(), 1);
  EXPECT_TRUE(Completes(held.get(), "2"));
  EXPECT_TRUE(second.Replay(request.run_id).get().matches());
}

TEST_F(Races, TwoPrunersCountARunOnce) {
  Running(first, "pay(1)")().get();
  const auto race = Race(
      {.table = "runs", .events = "DELETE"}, [&] { return first.Prune({.older_than_ms = 0}); },
      [&] { return second.Prune({.older_than_ms = 0}); });
  EXPECT_EQ(race.held.get(), 1);
  EXPECT_EQ(race.rival.get(), 0);
}

TEST_F(Races, PruningKeepsAContentThatGainsAUser) {
  const std::string source = "return 1 //" + std::string(200'000, 'x');
  first.Run(source, {.principal = "bob"}).get();
  const auto race = Race(
      {"runs"}, [&] { return second.Run(source, {.principal = "ann"}); },
      [&] { return first.Prune({.older_than_ms = 0, .scope = "", .principal = "bob"}); });
  EXPECT_EQ(race.rival.get(), 1);
  EXPECT_TRUE(Open().Describe(race.held.get().run_id).get().source == source);
}

// The rows of these tests start out sealed with the old key alone.
class ResealRaces : public Races {
 protected:
  Request HalfApproved() {
    Request request = Running(old, "vote(1)")().get().requests.at(0);
    old.Decide({request.Approve("ann")}).get();
    return request;
  }
  auto Resealing() {
    return [this] { return first.Reseal(); };
  }
  // Like Race, with Reseal as the rival. Reseal may try again and again instead of waiting for a
  // lock, so a sequence, which no transaction hides, counts the statements that update `table`.
  ResealReport ResealDuring(const std::string& table, const auto& start) {
    interleaver.Number(
        "CREATE SEQUENCE tries; CREATE FUNCTION count_try() RETURNS trigger LANGUAGE plpgsql AS "
        "$$BEGIN PERFORM nextval('public.tries'); RETURN NULL; END$$; "
        "CREATE TRIGGER tries AFTER UPDATE ON runsdk." +
        table + " EXECUTE FUNCTION count_try()");
    const auto held = Hold({table}, start);
    const int64_t before = interleaver.Number("SELECT nextval('tries')");
    auto resealing = first.Reseal();
    WaitUntil([&] {
      return IsDone(resealing) || interleaver.BlockedRivals() > 0 ||
             interleaver.Number("SELECT last_value FROM tries") > before;
    });
    Finish(held, resealing);
    return resealing.get();
  }
  Runtime& WithNewKeyAlone() { return Open({}, {TestKey(2)}); }

  Runtime& old = Open({}, {TestKey(1)});
};

TEST_F(ResealRaces, ResealingKeepsADecision) {
  const Request request = HalfApproved();
  EXPECT_EQ(ResealDuring("requests", Deciding(second, {request.Approve("bob")})).unreadable, 0);
  EXPECT_TRUE(Completes(WithNewKeyAlone().Resume({.run_id = request.run_id}).get(), "1"));
}

TEST_F(ResealRaces, ADecisionDoesNotBringBackTheOldKey) {
  const Request request = HalfApproved();
  Race({"requests"}, Resealing(), Deciding(second, {request.Approve("bob")}));
  EXPECT_TRUE(Completes(WithNewKeyAlone().Resume({.run_id = request.run_id}).get(), "1"));
}

TEST_F(ResealRaces, ResealingKeepsAChangeOfAnItem) {
  Running(old, "kv.set('k', 1)")().get();
  ResealDuring("items", Running(second, "kv.set('k', 2)"));
  EXPECT_TRUE(Completes(Running(WithNewKeyAlone(), "kv.get('k')")().get(), "2"));
}

TEST_F(ResealRaces, CompareAndSetSucceedsOnAnItemThatIsBeingResealed) {
  Running(old, "kv.set('k', 1)")().get();
  const auto race = Race({"items"}, Resealing(), Running(second, "kv.compareAndSet('k', 1, 2)"));
  EXPECT_TRUE(Completes(race.rival.get(), "true"));
  EXPECT_TRUE(Completes(Running(WithNewKeyAlone(), "kv.get('k')")().get(), "2"));
}

// Receipts

TEST_F(Races, AReceiptThatCommitsLateJoinsTheChain) {
  const auto intent = RunUntilWait("await wait(); return pay(1)");
  std::string head;
  const auto race = Race({"journal"}, intent, [&] {
    return std::async(std::launch::async, [&] {
      Running(second, "pay(2)")().get();
      head = second.VerifyAudit().get().head;
    });
  });
  EXPECT_EQ(Trail(race.held.get().run_id), "verdict:allow verdict:allow effect:succeeded");
  const AuditReport report = first.VerifyAudit({.head = head}).get();
  EXPECT_TRUE(report.ok());
  EXPECT_EQ(report.receipts, 5);
}

TEST_F(Races, TwoSignersNumberEachReceiptOnce) {
  const auto race = Race({"receipts"}, Running(first, "pay(1)"), [&] { return second.Receipts(); });
  EXPECT_NO_THROW(race.rival.get());
  EXPECT_EQ(Trail(), "verdict:allow effect:succeeded");
}

TEST_F(Races, ProcessesShareOneChainWithEachRunInOrder) {
  Open();
  std::vector<std::future<Outcome>> running;
  for (Runtime& runtime : runtimes) {
    for (int run = 0; run < 4; ++run)
      running.push_back(runtime.Run("for (let n = 0; n < 10; ++n) await pay(n)"));
  }
  // Each reader extends the chain, and must agree with the head that the last reader saw.
  std::string head;
  WaitUntil([&] {
    for (Runtime& runtime : runtimes) {
      const AuditReport report = runtime.VerifyAudit({.head = head}).get();
      EXPECT_TRUE(report.ok()) << report.ToValue().text();
      if (report.receipts > 0) head = report.head;
    }
    return std::ranges::all_of(running, IsDone<std::future<Outcome>>);
  });
  for (std::future<Outcome>& run : running) {
    const std::vector<Value> receipts = first.Receipts({.run_id = run.get().run_id}).get();
    ASSERT_EQ(receipts.size(), 20U);
    for (size_t at = 0; at < receipts.size(); ++at) {
      EXPECT_EQ(receipts[at]["kind"], at % 2 == 0 ? "verdict" : "effect");
      EXPECT_EQ(receipts[at]["call"].As<size_t>(), at / 2);
    }
  }
  EXPECT_EQ(second.VerifyAudit({.head = head}).get().receipts, 240);
}

}  // namespace
}  // namespace runsdk::test
