// Orders of events that real processes would give only by luck.

#include "machine/machine.h"

#include <map>

#include "support/harness.h"

namespace runsdk::test {
namespace {

using namespace internal;

// Only takes note of what the machine asks for.
class Stage final : public Actions {
 public:
  explicit Stage(Journal journal, AttemptConfig plan = {.stored = true, .lease_ms = 3000})
      : machine(std::move(journal), std::move(plan), *this) {}

  void AcquireTask() override {}
  void Deliver(std::span<const Delivery>, bool, int64_t) override {}
  void DropTask() override {}
  void Assess(uint32_t) override {}
  void Review(uint32_t, Request, Assessment) override {}
  void Invoke(const AuthorizedCall&, const Preconditions&) override { ++invoked; }
  void Signal(uint32_t) override {}
  void Save(Append append) override { appends.push_back(std::move(append)); }
  void SetAlarm(Alarm alarm, Millis delay) override { alarms[alarm] = delay; }
  void Notify(const Event&) override {}
  void Finish(Outcome last) override { outcome = std::move(last); }

  void Boot() {
    machine.Advance(0);
    machine.OnTask(false, "", 0);
    machine.Advance(0);
  }

  // Up to the append that would release the paused run.
  void AskAndBeginToPause() {
    Boot();
    machine.OnTurn(OneCall(), 0);
    machine.Advance(0);
    machine.OnAssessed(0, {.args = Value::Array(), .judgment = {.kind = Verdict::Kind::kAsk}}, 0);
    machine.Advance(0);
  }

  static TurnReport OneCall() { return {.calls = {{.function = 0, .args = Value::Array()}}}; }

  Machine machine;
  std::vector<Append> appends;
  std::map<Alarm, Millis> alarms;
  std::optional<Outcome> outcome;
  int invoked = 0;
};

Journal NewRun(Header header = {.limits = kDefaultLimits, .sets_wall_ms = true}) {
  header.run_id = "run_1";
  header.functions = {"pay"};
  return {std::move(header), true};
}

TEST(Machine, ReplayHasAWallTimeOfItsOwn) {
  Stage first(NewRun());
  first.AskAndBeginToPause();
  Stage second(Journal::Parse(first.machine.journal().text()));
  second.Boot();
  EXPECT_GT(second.alarms.at(Alarm::kSilentTask),
            kDefaultLimits.wall_ms + (2 * kDefaultLimits.cpu_ms));
  second.machine.OnTurn(Stage::OneCall(), 0);
  EXPECT_EQ(second.alarms.at(Alarm::kWallLimit), kDefaultLimits.wall_ms);
}

TEST(Machine, TheWallLimitHoldsIfADecisionUndoesThePause) {
  Stage stage(NewRun());
  stage.AskAndBeginToPause();
  ASSERT_TRUE(stage.appends.at(0).unless_inbox);
  stage.machine.OnAlarm(Alarm::kWallLimit, 1);
  stage.machine.OnAppended(
      {.decisions = {{.decision = stage.appends[0].requests.at(0).request.Approve("a")}}}, false,
      1);
  stage.machine.Advance(1);
  stage.machine.OnAppended({}, true, 1);
  stage.machine.Advance(1);
  EXPECT_TRUE(Fails(stage.outcome.value(), code::kTimeLimit));
}

TEST(Machine, ACancellationThatComesBackWithAnIntentStopsItsWrite) {
  Stage stage(NewRun());
  stage.Boot();
  stage.machine.OnTurn(Stage::OneCall(), 0);
  stage.machine.Advance(0);
  stage.machine.OnAssessed(0, {.args = Value::Array(), .judgment = {.kind = Verdict::Kind::kAllow}},
                           0);
  stage.machine.Advance(0);
  ASSERT_TRUE(stage.appends.at(0).durable);
  stage.machine.OnAppended({.cancel = true}, false, 0);
  stage.machine.Advance(0);
  stage.machine.OnAppended({}, true, 0);
  stage.machine.Advance(0);
  EXPECT_EQ(stage.invoked, 0);
  EXPECT_EQ(Statuses(stage.outcome.value()), "withdrawn");
}

TEST(Machine, ALateResultThatComesJustBeforeTheIntentOfARetryCallsItOff) {
  const auto allow = [](Stage& stage) {
    stage.machine.OnAssessed(
        0, {.args = Value::Array(), .judgment = {.kind = Verdict::Kind::kAllow}}, 0);
    stage.machine.Advance(0);
  };
  const auto call = [&](Stage& stage) {
    stage.Boot();
    stage.machine.OnTurn(Stage::OneCall(), 0);
    stage.machine.Advance(0);
    allow(stage);
  };
  Stage first(NewRun());
  call(first);

  Stage second(Journal::Parse(first.machine.journal().text()));
  const auto end_append = [&](const Inbox& inbox) {
    second.machine.OnAppended(inbox, false, 0);
    second.machine.Advance(0);
  };
  call(second);
  end_append({.decisions = {{.decision = second.appends.at(0).requests.at(0).request.Retry("a")}}});
  second.machine.OnAlarm(Alarm::kHeartbeat, 0);
  second.machine.Advance(0);
  // The intent has to wait behind the append that brings the result.
  allow(second);
  ASSERT_EQ(second.appends.size(), 2U);
  const Inbox late{.results = {{.made = {.call = 0, .intents = 1}, .finished = {.call = 0}}}};
  end_append(late);
  end_append(second.appends.at(2).results_taken.empty() ? late : Inbox());
  EXPECT_EQ(second.invoked, 0);
  EXPECT_EQ(Statuses(second.machine.journal().ToOutcome()), "succeeded");
}

TEST(Machine, ByDefaultOnlyAnAttemptThatCannotPauseHasAWallTime) {
  const auto wall_time = [](const Header& header, bool can_pause) {
    Stage stage(NewRun(header), {.can_pause = can_pause});
    stage.Boot();
    return stage.alarms.contains(Alarm::kWallLimit) ? stage.alarms[Alarm::kWallLimit] : 0;
  };
  EXPECT_EQ(wall_time({.limits = kDefaultLimits}, true), 0);
  EXPECT_EQ(wall_time({.limits = kDefaultLimits}, false), 3'600'000);
  EXPECT_EQ(wall_time({.limits = kDefaultLimits, .sets_wall_ms = true}, true), 60'000);
  Header released{.format = 1, .limits = kDefaultLimits};
  EXPECT_EQ(wall_time(released, true), 0);
  released.limits.wall_ms = 500;
  EXPECT_EQ(wall_time(released, true), 500);
}

TEST(Machine, WaitingForAFunctionDoesNotCountButATurnThatNeverEndsDoes) {
  Stage stage(NewRun({.limits = kDefaultLimits}), {});
  stage.Boot();
  stage.machine.OnTurn(Stage::OneCall(), 0);
  stage.machine.Advance(0);
  stage.machine.OnAssessed(0, {.args = Value::Array(), .judgment = {.kind = Verdict::Kind::kAllow}},
                           0);
  stage.machine.Advance(0);
  stage.machine.OnAlarm(Alarm::kSilentTask, 60'000);
  stage.machine.OnInvoked(0, {.kind = Invoked::Kind::kReturned}, 61'000);
  stage.machine.Advance(61'000);
  EXPECT_FALSE(stage.outcome);
  stage.machine.OnAlarm(Alarm::kSilentTask, 121'000);
  stage.machine.Advance(121'000);
  EXPECT_TRUE(Fails(stage.outcome.value(), code::kTimeLimit));
  EXPECT_TRUE(stage.outcome->error.resumable);
}

TEST(Machine, AScriptThatKeepsSleepingPauses) {
  Stage stage(NewRun({.limits = kDefaultLimits}), {.pause_after_ms = 5000});
  stage.Boot();
  Millis now = 0;
  for (; !stage.outcome && now < 600'000; now += 2000) {
    stage.machine.Advance(now);
    stage.machine.OnTurn({.wake_at = now + 2000}, now);
    stage.machine.Advance(now);
  }
  EXPECT_TRUE(stage.outcome.value().paused());
  EXPECT_EQ(stage.outcome->wake_at, ToTime(62'000));
}

TEST(Machine, ARuleThatNeverAnswersFailsItsCall) {
  Stage stage(NewRun({.limits = kDefaultLimits}), {});
  stage.Boot();
  stage.machine.OnTurn(Stage::OneCall(), 0);
  stage.machine.Advance(0);
  stage.machine.OnAlarm(Alarm::kSilentRule, stage.alarms.at(Alarm::kSilentRule));
  EXPECT_EQ(stage.machine.journal().ToOutcome().calls.at(0).error.value().code, code::kCallTimeout);
}

}  // namespace
}  // namespace runsdk::test
