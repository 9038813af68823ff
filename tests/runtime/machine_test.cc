// Orders of events that real processes would give only by luck.

#include "runtime/machine.h"

#include <map>

#include "support/harness.h"

namespace runsdk::test {
namespace {

using namespace internal;

// Only takes note of what the machine asks for.
class Stage final : public Actions {
 public:
  explicit Stage(Journal journal)
      : machine(std::move(journal), {.functions = {{}}, .stored = true, .lease_ms = 3000}, *this) {}

  void AcquireTask() override {}
  void Deliver(std::span<const Delivery>, bool, int64_t) override {}
  void DropTask() override {}
  void Screen(uint32_t) override {}
  void Review(uint32_t, Request, Screened) override {}
  void Invoke(const AuthorizedCall&) override { ++invoked; }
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
    machine.OnScreened(0, {.args = Value::Array(), .judgment = {.kind = Verdict::Kind::kAsk}}, 0);
    machine.Advance(0);
  }

  static TurnReport OneCall() { return {.calls = {{.function = 0, .args = Value::Array()}}}; }

  Machine machine;
  std::vector<Append> appends;
  std::map<Alarm, Millis> alarms;
  std::optional<Outcome> outcome;
  int invoked = 0;
};

Journal NewRun() {
  return {{.run_id = "run_1", .limits = kDefaultLimits, .functions = {"pay"}}, true};
}

TEST(Machine, ReplayHasAWallTimeOfItsOwn) {
  Stage first(NewRun());
  first.AskAndBeginToPause();
  Stage second(Journal::Parse(first.machine.journal().text()));
  second.Boot();
  EXPECT_GT(second.alarms.at(Alarm::kWallLimit),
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
  stage.machine.OnScreened(0, {.args = Value::Array(), .judgment = {.kind = Verdict::Kind::kAllow}},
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

}  // namespace
}  // namespace runsdk::test
