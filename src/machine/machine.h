#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/model/records.h"
#include "checkpoint/journal.h"
#include "machine/actions.h"
#include "machine/agenda.h"
#include "machine/call_flow.h"
#include "machine/countdown.h"
#include "machine/recorder.h"

namespace runsdk::internal {

// One attempt at a run, as a state machine with no I/O, thread or clock of its own. The On...
// methods report events. After any number of them, call Advance, which does whatever has become
// possible.
class Machine {
 public:
  Machine(Journal journal, AttemptConfig config, Actions& actions);

  void Advance(Millis now);

  // A `parked` task has already run up to the end of the journal. Any other must replay it.
  void OnTask(bool parked, const std::string& engine, Millis now);
  // Gives the secrets of the earlier scripts that the task has run. Call it before OnTask.
  void OnEarlierSecrets(std::shared_ptr<const Scrubber> secrets) {
    earlier_secrets_ = std::move(secrets);
  }
  void OnLog(LogLine log, int line, Millis now);
  void OnTurn(TurnReport report, Millis now);
  void OnTaskLost(const TaskLoss& loss, Millis now);
  // The host stops reading from the task, or reads on. The time in between counts against no limit.
  void OnTaskHeldBack(bool held_back, Millis now);
  // The host puts off assessments until it has room for results, or has caught up with them.
  void OnCallsHeldBack(bool held_back);
  void OnAssessed(uint32_t call, const Assessment& assessment, Millis now);
  void OnAssessmentStale(uint32_t call) { calls_.AssessAgain(call); }
  void OnProgress(uint32_t call, Progress progress);
  // The function at this index of Header::functions has been replaced.
  void OnReplaced(uint32_t function, FunctionTraits traits) {
    config_.functions[function] = std::move(traits);
  }
  void OnInvoked(uint32_t call, const Invoked& invoked, Millis now);
  void OnInbox(const Inbox& inbox, Millis now);
  void OnAppended(const Inbox& inbox, bool released, Millis now);
  // The store rolled back the whole append, because it refused these preconditions.
  void OnAppendRefused(const std::vector<Attachment>& refused, Millis now);
  void OnCannotAssess(const Failure& failure, Millis now);
  void OnAppendFailed(const Failure& failure, Millis now);
  void OnAlarm(Alarm alarm, Millis now);
  // Ends the attempt from outside. Unless `failure` is resumable, this ends the run too.
  void OnAbort(const Failure& failure, Millis now);
  // Fails the run for `call`, unless another call may have taken effect or a person was asked.
  // Returns whether it did.
  bool FailIfWithoutEffect(Failure failure, uint32_t call, Millis now);

  // Whether an item change waits for a confirmation that may still come.
  bool committing() const { return calls_.committing() && !store_failed_; }
  bool wants_task() const { return task_ == TaskState::kAwaited; }
  bool IsUnderWay(uint32_t call) const { return calls_.IsUnderWay(call); }
  // Whether the attempt waits only for its calls, if it has any, and for its next time.
  bool waits() const { return phase_ == Phase::kIdle || phase_ == Phase::kStopping; }
  bool has_calls() const { return calls_.busy(); }
  std::optional<Millis> next_time() { return agenda_.next_time(); }
  const Journal& journal() const { return recorder_.journal(); }
  // For use once the attempt has finished. After TakeJournal, only Advance may be called.
  std::vector<LateResult> UnsavedResults() const { return recorder_.UnsavedResults(); }
  Journal TakeJournal() { return std::move(recorder_.journal()); }

 private:
  enum class Phase : uint8_t {
    kNew,
    // The attempt has yet to have a task that stands at the head of the journal.
    kStarting,
    // The script waits for a delivery.
    kIdle,
    // The script has a delivery, or gets it as soon as the task is ready.
    kInTurn,
    // The task has been released, and the last running functions are finishing.
    kStopping,
    // The last entry is in the journal, and is being saved to the store.
    kClosing,
    kFinished,
  };

  // A task can be lost at any time through no fault of the run. Calls go on meanwhile, and another
  // task replays the journal once there is something to deliver.
  enum class TaskState : uint8_t { kNone, kAwaited, kReplaying, kReady };

  const Ledger& ledger() const { return recorder_.ledger(); }
  const ResolvedLimits& limits() const { return ledger().header().limits; }
  bool live() const { return phase_ == Phase::kIdle || phase_ == Phase::kInTurn; }
  bool task_works() const {
    if (held_back_) return false;
    return task_ == TaskState::kReplaying ||
           (task_ == TaskState::kReady && phase_ == Phase::kInTurn);
  }

  void Start(Millis now);
  void AcquireTask(Millis now);
  void DropTask();
  void OnTaskReady(Millis now);
  void RunWallClock(Millis now);
  void WatchForSilence();
  void ReachHead(Millis now);
  void TakeLateResults(Millis now);
  void TakeNextItem(Millis now);
  void Deliver(Delivery::Kind kind, uint32_t call, Millis now);
  Millis TimeOfTurn(Millis now) const;
  void SendTurn(Millis now);
  std::optional<Failure> CheckTurn(const TurnReport& report) const;
  Failure FailureOf(const Thrown& thrown) const;
  void OnPlanDecision(const Agenda::Item& item, Millis now);
  void Begin(const std::string& engine, Millis now);
  void Rest(Millis now);
  bool MaySleep(Millis until, Millis now);
  void OnTimeUp(Alarm alarm, Millis now);
  bool HasStopped() const;
  void FailScript(const Failure& failure, Millis now);
  void NoteEarlierSecrets(std::string_view text);
  void NoteEarlierSecrets(const TurnReport& report);
  void End(Millis now);
  SessionChange ChangeOfSession() const;
  void EndPreview(const std::string& shortfall, Millis now);
  void Stop(Failure failure, Millis now, int64_t cpu_us = 0);
  void Fail(const Failure& failure, Millis now, int64_t cpu_us = 0);
  void StopWrites();
  void Conclude(Millis now);
  void Save(Millis now);
  void Announce();
  Outcome FinalOutcome() const;

  AttemptConfig config_;
  Actions& actions_;
  Recorder recorder_;
  Agenda agenda_;
  ReceiptWriter receipts_;
  CallFlow calls_;
  Phase phase_ = Phase::kNew;
  TaskState task_ = TaskState::kNone;
  bool held_back_ = false;
  bool calls_held_back_ = false;
  size_t replayed_turns_ = 0;
  // The turn in progress.
  entry::Turn turn_;
  int64_t turn_log_bytes_ = 0;
  // How many lines of this turn are recorded. A task that replaces an evicted one logs them again.
  int64_t turn_logged_ = 0;
  int64_t logs_to_skip_ = 0;
  // The attempt's time limit, if it has one.
  std::optional<Countdown> wall_clock_;
  // Every decision recorded before this time has been received from the store.
  Millis inbox_as_of_ = 0;
  Millis append_began_ = 0;
  // Late results wait here until the attempt has its first entry.
  std::vector<LateResult> late_results_;
  // How long this attempt has waited for nothing but timers, and when the current such wait began.
  Millis slept_ms_ = 0;
  std::optional<Millis> asleep_since_;
  // The attempt hit a time limit. The application may already have tried again in another run, so
  // workers must not resume this one.
  bool out_of_time_ = false;
  // Why this attempt ends, when the run itself does not.
  std::optional<Failure> interruption_;
  // An abort that arrived while the run was pausing. It applies if the pause is called off.
  std::optional<Failure> late_abort_;
  int tasks_replaced_ = 0;
  std::shared_ptr<const Scrubber> earlier_secrets_;
  // The failure that is being recorded leaves the task fit for the session's next script.
  bool threw_ = false;
  bool writes_signalled_ = false;
  bool heartbeat_due_ = false;
  // The next heartbeat was moved earlier, to save new entries.
  bool hurried_ = false;
  bool store_failed_ = false;
  bool releasing_ = false;
  bool released_ = false;
};

}  // namespace runsdk::internal
