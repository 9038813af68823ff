#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "machine/machine.h"
#include "runtime/compiled/quick_run.h"
#include "runtime/iterator_calls.h"
#include "runtime/run_functions.h"
#include "runtime/services.h"
#include "runtime/setup.h"
#include "runtime/task_source.h"
#include "runtime/testing/activity.h"

namespace runsdk::internal {

// The failure of an attempt whose store threw this exception.
Failure StoreFailure(const std::exception_ptr& exception);

// The outcome of a new run whose store threw this exception while it committed the run.
Outcome PerhapsStored(const Header& header, const std::exception_ptr& exception);

// The failure of an attempt that is stopped with OnStop::kInterrupt.
Failure Interrupted();

// Carries out the actions of one Machine in the real world, and passes events to it. An attempt is
// used only on the loop. It is held by a shared_ptr so that a late result can tell that the attempt
// has ended.
class Attempt final : public std::enable_shared_from_this<Attempt>,
                      private Actions,
                      private Backing,
                      private Task::Listener {
 public:
  // `done` may destroy the attempt.
  Attempt(Services& services, Held held, AttemptOptions setting, std::function<void(Outcome)> done);

  void Start();
  void Abort(const Failure& failure);
  void Cancel();
  // These serve a ManualClock.
  void Wake() { AdvanceSoon(); }
  void Report(Activity& activity);

  // With a store, do not call these once the attempt has ended.
  const Journal& journal() const { return machine_.journal(); }
  const std::string& run_id() const { return ledger().header().run_id; }

 private:
  void AcquireTask() override;
  void Deliver(std::span<const Delivery> deliveries, bool replayed, int64_t cpu_us) override;
  void DropTask() override;
  void Assess(uint32_t call) override;
  void Review(uint32_t call, Request request, Assessment assessment) override;
  void Invoke(const AuthorizedCall& call, const Preconditions& preconditions) override;
  void Signal(uint32_t call) override;
  void Save(Append append) override;
  void SetAlarm(Alarm alarm, Millis delay) override;
  void Notify(const Event& event) override;
  void Finish(Outcome outcome) override;

  void ReadNotes(const std::string& prefix, size_t limit, Callback<Notes> done) override;
  bool StartOver(uint32_t call) override;
  void Load(const ItemQuery& query, Callback<std::vector<Item>> done) override;
  void Secret(const std::string& name, const std::optional<Owner>& owner,
              Callback<Value> done) override;

  void OnLog(LogLine log, int line) override;
  void OnTurn(TurnReport report) override;
  void OnLost(TaskLoss loss) override;
  bool MayReceive(int64_t bytes) override;

  const Ledger& ledger() const { return machine_.journal().ledger(); }
  bool is_stored() const { return lease_ || quick_; }
  void SaveQuickRun(Append append);
  void StoreQuickRun(Append whole);
  // Ends the attempt of a quick run that is not stored, without its machine.
  void Abandon(Outcome outcome);
  void PassOnTask();
  CallFacts FactsOf(uint32_t call) const;
  // Has every name that the function of the call has or had, since a revocation may use any.
  Caller CallerOfCall(uint32_t call) const;
  void OnInvoked(uint32_t call, const HostFunction& function, Invoked invoked);
  Invoker::Confirm Confirming(const AuthorizedCall& call, const Preconditions& preconditions) const;
  void Park();
  void ParkForNextScript();
  void TellSession(bool completed, bool can_resume);
  void CheckThenAcquire();
  void StartCallsThatFit();
  void StartAssessment(uint32_t call);
  void OnNoTask(TaskLoss loss);
  void OnStopRequested();
  void OnFunctionMissing(uint32_t call, const std::string& name);
  void OnAssessed(uint32_t call, const Assessment& assessment);
  // A callback that, if the attempt is still there, calls `event` with it and has it advance.
  template <class Event>
  auto Bind(Event event);
  void AdvanceSoon();

  Services& services_;
  AttemptOptions options_;
  std::function<void(Outcome)> done_;
  std::optional<Lease> lease_;
  // Set until a quick run is stored.
  std::optional<QuickRun> quick_;
  // The stamp of the store's controls before the first call of a quick run.
  std::optional<int64_t> first_controls_;
  // How many runs the task had before this one.
  int earlier_runs_ = 0;
  // The reads of notes that wait until no item change of the run is unconfirmed.
  std::vector<std::function<void()>> after_commits_;
  // A function may ask for this after Finish has taken the journal.
  const std::string scope_;
  Inbox first_inbox_;
  std::shared_ptr<const SessionState> session_;
  const std::shared_ptr<const Header> header_;
  // The functions, in the order of their names in the header.
  LazyTable<RunFunction> functions_;
  Machine machine_;
  // The key of the task that a pause, or the session's last script, may have left parked.
  std::string parking_key_;
  bool is_checked_ = false;
  TaskSource source_;
  ValueBudget::Share values_;
  // The calls that wait for room for their results, in order.
  std::deque<uint32_t> unassessed_;
  IteratorCalls iterators_;
  std::map<uint32_t, std::shared_ptr<CallContext>> running_;
  // The time limits of the calls that are with the reviewer.
  std::map<uint32_t, std::shared_ptr<Timer>> reviews_;
  std::array<std::optional<Timer>, kAlarmCount> alarms_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
  // When a call was last assessed or invoked.
  Activity::Clock::time_point last_call_;
  bool advance_posted_ = false;
};

template <class Event>
auto Attempt::Bind(Event event) {
  return [weak = weak_from_this(), event = std::move(event)](auto&&... arguments) {
    const auto self = weak.lock();
    if (!self || !self->done_) return;
    event(*self, std::forward<decltype(arguments)>(arguments)...);
    self->AdvanceSoon();
  };
}

}  // namespace runsdk::internal
