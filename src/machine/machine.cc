#include "machine/machine.h"

#include <algorithm>
#include <set>
#include <utility>

#include "approval/decisions.h"
#include "base/model/limits.h"
#include "base/text/encoding.h"
#include "base/value/sketch.h"
#include "machine/replay.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

// Heartbeats also fetch decisions and cancellation from other processes, so they must be frequent.
constexpr Millis kLongestHeartbeat = 1000;
// Watchers in other processes see only what is in the store, so entries are saved this soon.
constexpr Millis kLongestUnsaved = 250;
constexpr int kMaxReplacements = 3;
// The time limit for an attempt that cannot pause, unless the application sets `wall_ms`.
constexpr Millis kLongestAttempt = 3'600'000;

Failure CannotPause(const std::string& wish) {
  return {.code = code::kCannotPause,
          .message = "the run would have to pause " + wish +
                     ", but its runtime has neither a store nor keys"};
}

}  // namespace

Machine::Machine(Journal journal, AttemptConfig config, Actions& actions)
    : config_(std::move(config)),
      actions_(actions),
      recorder_(std::move(journal), config_.stored),
      agenda_(recorder_),
      receipts_(recorder_, config_),
      calls_(recorder_, agenda_, receipts_, config_, actions) {
  if (config_.watched) recorder_.journal().journal_events().KeepAfter(0);
}

void Machine::Advance(Millis now) {
  if (phase_ == Phase::kFinished) return;
  if (phase_ == Phase::kNew) Start(now);
  if (live() || (phase_ == Phase::kStopping && journal().begun())) calls_.FinishCommitted(now);
  if (auto failure = live() ? recorder_.CheckRoom(0) : std::nullopt) Stop(*failure, now);
  if (phase_ == Phase::kIdle) TakeNextItem(now);
  Announce();
  if (live()) calls_.Advance(now);
  if (phase_ == Phase::kIdle) Rest(now);
  RunWallClock(now);
  if (phase_ == Phase::kStopping && HasStopped()) Conclude(now);
  Save(now);
  Announce();
  if (phase_ == Phase::kClosing && (released_ || !config_.stored)) {
    phase_ = Phase::kFinished;
    actions_.Finish(FinalOutcome());
  }
}

// If the store cannot confirm an item change now, the next attempt finds out what became of it.
bool Machine::HasStopped() const {
  return !calls_.running() && (!calls_.committing() || store_failed_ || !journal().begun());
}

void Machine::Start(Millis now) {
  if (config_.stored) actions_.SetAlarm(Alarm::kHeartbeat, config_.lease_ms / 3);
  // The run had already failed, but that attempt was lost while its last functions were finishing.
  if (const auto failure = ledger().failure()) return Stop(*failure, now);
  phase_ = Phase::kStarting;
  AcquireTask(now);
}

void Machine::AcquireTask(Millis now) {
  held_back_ = false;
  task_ = TaskState::kAwaited;
  RunWallClock(now);
  actions_.AcquireTask();
}

void Machine::DropTask() {
  task_ = TaskState::kNone;
  actions_.DropTask();
}

void Machine::OnTask(bool parked, const std::string& engine, Millis now) {
  if (!wants_task()) return;
  Begin(engine, now);
  if (config_.stored)
    actions_.SetAlarm(Alarm::kHeartbeat, std::min(config_.lease_ms / 3, kLongestHeartbeat));
  if (parked || ledger().turns().empty()) return OnTaskReady(now);
  task_ = TaskState::kReplaying;
  replayed_turns_ = 0;
  WatchForSilence();
  actions_.Deliver(DeliveriesSoFar(ledger()), true, ReplayAllowance(limits()) * 1000);
}

void Machine::WatchForSilence() {
  const Millis extra = task_ == TaskState::kReplaying ? 2 * ReplayAllowance(limits()) : 0;
  actions_.SetAlarm(Alarm::kSilentTask, limits().wall_ms + extra);
}

void Machine::OnTaskHeldBack(bool held_back, Millis now) {
  if (held_back == held_back_) return;
  held_back_ = held_back;
  RunWallClock(now);
  if (!held_back) WatchForSilence();
}

void Machine::OnCallsHeldBack(bool held_back) {
  if (calls_held_back_ && !held_back) calls_.WatchAssessments();
  calls_held_back_ = held_back;
}

void Machine::Begin(const std::string& engine, Millis now) {
  if (journal().begun()) return;
  recorder_.journal().BeginLazily(
      {.time = now, .engine = engine, .events_after = config_.events_after});
}

void Machine::OnTaskReady(Millis now) {
  task_ = TaskState::kReady;
  if (phase_ == Phase::kStarting) return ReachHead(now);
  SendTurn(now);
}

// The time limit stands still while the attempt waits only for the runtime's memory.
void Machine::RunWallClock(Millis now) {
  if (!wall_clock_) return;
  const bool waits_for_task =
      task_ == TaskState::kAwaited || task_ == TaskState::kReplaying || held_back_;
  const bool stands_still = live() && (waits_for_task || (calls_held_back_ && !calls_.running()));
  if (stands_still) {
    wall_clock_->Stop(now);
  } else if (!wall_clock_->running()) {
    actions_.SetAlarm(Alarm::kWallLimit, wall_clock_->Start(now));
  }
}

void Machine::ReachHead(Millis now) {
  if (HasWallLimit(ledger().header())) {
    wall_clock_.emplace(limits().wall_ms);
  } else if (!config_.can_pause) {
    wall_clock_.emplace(kLongestAttempt);
  }
  phase_ = Phase::kIdle;
  RunWallClock(now);
  // Unless the last attempt paused, it may have left calls running. Writing the Attempt entry now
  // marks their outcome as unknown.
  if (ledger().status() != Status::kPaused) recorder_.journal().Begin();
  TakeLateResults(now);
  calls_.AdmitNewCalls();
}

void Machine::TakeLateResults(Millis now) {
  for (const LateResult& result : std::exchange(late_results_, {}))
    calls_.TakeLateResult(result, now);
}

void Machine::TakeNextItem(Millis now) {
  using Kind = Agenda::Item::Kind;
  while (phase_ == Phase::kIdle) {
    if (ledger().turns().empty() && !ledger().awaits_plan())
      return Deliver(Delivery::Kind::kStart, 0, now);
    const auto item = agenda_.Next(now);
    if (!item) return;
    if (item->kind == Kind::kResult) return Deliver(Delivery::Kind::kResult, item->call, now);
    // Before a timer or an expiry passes an open request, ask the store: a decision that was
    // recorded in time must come first.
    if (item->kind != Kind::kDecision && config_.stored && inbox_as_of_ < item->time &&
        !ledger().open_requests().empty()) {
      heartbeat_due_ = true;
      return;
    }
    if (item->kind == Kind::kTimer) {
      if (ledger().timers_fired() < limits().timers) return Deliver(Delivery::Kind::kTimer, 0, now);
      return Stop(Exceeded(limits(), &ResolvedLimits::timers, "the script"), now);
    }
    if (item->call == kPlanCall) {
      OnPlanDecision(*item, now);
    } else {
      item->kind == Kind::kDecision ? calls_.Decide(*item, now) : calls_.Expire(*item);
    }
  }
}

void Machine::OnPlanDecision(const Agenda::Item& item, Millis now) {
  const Decision& decision = item.decision;
  if (item.kind == Agenda::Item::Kind::kExpiry) {
    Stop({.code = code::kApprovalExpired, .message = "the plan was not approved in time"}, now);
    return receipts_.OnExpiry(decision.request_id, item.time);
  }
  calls_.Decide(item, now);
  if (decision.action != Action::kDeny) return;
  Stop({.code = code::kApprovalDenied,
        .message = "the plan was denied" + (decision.reason.empty() ? "" : ": " + decision.reason)},
       now);
}

void Machine::Deliver(Delivery::Kind kind, uint32_t call, Millis now) {
  phase_ = Phase::kInTurn;
  turn_ = {.kind = kind, .call = call};
  turn_log_bytes_ = 0;
  turn_logged_ = 0;
  if (asleep_since_) slept_ms_ += now - *asleep_since_;
  asleep_since_.reset();
  task_ == TaskState::kReady ? SendTurn(now) : AcquireTask(now);
}

Millis Machine::TimeOfTurn(Millis now) const {
  const std::optional<Millis> earlier = calls_.retry().TimeOfTurn(ledger().turns().size());
  if (!earlier) return std::max(now, ledger().clock());
  if (turn_.kind == Delivery::Kind::kStart) return *earlier;
  if (turn_.kind == Delivery::Kind::kResult) return std::max(*earlier, ledger().clock());
  return std::max({*earlier, ledger().clock(), ledger().turns().back().report.wake_at.value()});
}

void Machine::SendTurn(Millis now) {
  // If an evicted task has logged in this turn, the new task must see the same time to log the
  // same.
  if (turn_logged_ == 0) turn_.time = TimeOfTurn(now);
  logs_to_skip_ = turn_logged_;
  WatchForSilence();
  Delivery delivery = ledger().DeliveryOf(turn_.kind, turn_.time, turn_.call);
  delivery.seed = ledger().NewSeedAt(ledger().turns().size());
  actions_.Deliver({&delivery, 1}, false, (limits().cpu_ms * 1000) - ledger().cpu_us());
}

void Machine::OnLog(LogLine log, int line, Millis now) {
  if (task_ == TaskState::kReplaying) {
    return Stop(
        {.code = code::kWorkerLost, .message = "the task logged during replay and was stopped"},
        now);
  }
  if (phase_ != Phase::kInTurn) return;
  if (logs_to_skip_ > 0) {
    --logs_to_skip_;
    return;
  }
  ++turn_logged_;
  log.line = line;
  turn_log_bytes_ += LogCost(log.text.size());
  if (ledger().log_bytes() + turn_log_bytes_ > limits().log_bytes) {
    return Stop(Exceeded(limits(), &ResolvedLimits::log_bytes, "the script", line), now);
  }
  NoteEarlierSecrets(log.text);
  if (ledger().header().secrets.empty())
    return recorder_.journal().Add(entry::Logged{.line = std::move(log)});
  turn_.logs.push_back(std::move(log));
}

// A journal names only those secrets of earlier scripts that it contains anyway, so erasing a run
// leaves no copy of its secrets behind.
void Machine::NoteEarlierSecrets(std::string_view text) {
  if (!earlier_secrets_) return;
  entry::Secrets secrets;
  for (const std::string_view piece : earlier_secrets_->PiecesIn(text)) {
    if (!ledger().scrubber().pieces().contains(piece)) secrets.pieces.push_back(ToHex(piece));
  }
  if (!secrets.pieces.empty()) recorder_.journal().Add(secrets);
}

void Machine::NoteEarlierSecrets(const TurnReport& report) {
  if (!earlier_secrets_) return;
  for (const ScriptCall& call : report.calls) NoteEarlierSecrets(call.args.text());
  NoteEarlierSecrets(Value::Array({report.thrown, report.unhandled, report.variables}).text());
}

void Machine::OnProgress(uint32_t call, Progress progress) {
  if (phase_ < Phase::kClosing) NoteEarlierSecrets(progress.message);
  calls_.OnProgress(call, std::move(progress));
}

void Machine::OnTurn(TurnReport report, Millis now) {
  if (task_ == TaskState::kReplaying) {
    if (auto divergence = FindDivergence(ledger(), replayed_turns_, report))
      return Stop(*divergence, now);
    if (++replayed_turns_ == ledger().turns().size()) OnTaskReady(now);
    return;
  }
  if (phase_ != Phase::kInTurn) return;
  if (auto failure = CheckTurn(report)) return Stop(*failure, now, report.cpu_us);

  phase_ = Phase::kIdle;
  NoteEarlierSecrets(report);
  turn_.report = std::move(report);
  recorder_.journal().Add(std::exchange(turn_, {}));
  const TurnReport& recorded = ledger().turns().back().report;
  if (recorded.thrown) return FailScript(FailureOf(*recorded.thrown), now);
  for (const uint32_t call : recorded.given_up.value_or(std::vector<uint32_t>()))
    calls_.CutShortIfGivenUp(call, now);
  if (recorded.settled) calls_.WithdrawPausedRequests(now);
  calls_.AdmitNewCalls();
}

std::optional<Failure> Machine::CheckTurn(const TurnReport& report) const {
  if (ledger().cpu_us() + report.cpu_us > limits().cpu_ms * 1000) {
    return Exceeded(limits(), &ResolvedLimits::cpu_ms, "the script");
  }
  if (const size_t room = static_cast<size_t>(limits().calls) - ledger().calls().size();
      report.calls.size() > room) {
    return Exceeded(limits(), &ResolvedLimits::calls, "the script", report.calls[room].line);
  }
  if (const auto& conclusions = ledger().header().conclusions) {
    for (const Conclusion& one : *conclusions) {
      if (std::ranges::count(report.calls, one.function, &ScriptCall::function) > 0)
        return Failure{.code = code::kWorkerLost,
                       .message = "the task called a function that it was not given",
                       .resumable = true};
    }
  }
  std::set<uint32_t> continued;
  for (const ScriptCall& call : report.calls) {
    if (call.continues &&
        (!ledger().MayContinue(*call.continues) || !continued.insert(*call.continues).second))
      return Failure{.code = code::kWorkerLost,
                     .message = "the task asked for items that no iterator has",
                     .resumable = true};
  }
  if (report.settled && ledger().settled()) {
    return Failure{
        .code = code::kWorkerLost, .message = "the task gave a second result", .resumable = true};
  }
  return std::nullopt;
}

Failure Machine::FailureOf(const Thrown& thrown) const {
  Failure failure = thrown.error;
  if (!thrown.call || *thrown.call >= ledger().calls().size()) return failure;
  if (const auto& error = ledger().calls()[*thrown.call].error) {
    failure.code = error->code;
    failure.message = error->message;
    failure.cause = error->cause;
    failure.call = thrown.call;
  }
  return failure;
}

// Called when the script is idle. Decides whether the run ends, pauses or keeps waiting.
void Machine::Rest(Millis now) {
  const std::optional<Millis> next = agenda_.next_time();
  // An item that is due but still queued waits for the store or for a call, and either will cause
  // another event.
  if (agenda_.has_due_item(now)) return;
  if (next) actions_.SetAlarm(Alarm::kAgenda, *next - now);
  if (calls_.busy()) return;

  const bool previewing = ledger().history().previewing;
  if (!ledger().open_requests().empty()) {
    if (!config_.can_pause) {
      const Request& request =
          ledger().requests().at(ledger().open_requests().begin()->first).request;
      return Stop(CannotPause("for " + request.function + " (" + request.reason + ")"), now);
    }
  } else if (next) {
    if (MaySleep(*next, now)) return;
    if (!config_.can_pause) return Stop(CannotPause("for a timer"), now);
    if (previewing)
      return EndPreview(
          "the script waits until " + FormatTime(ToTime(*next)) + ", and the preview does not.",
          now);
  } else if (!ledger().settled()) {
    return FailScript({.code = code::kStalled,
                       .message = "the script waits for a promise that nothing will ever settle"},
                      now);
  } else if (const auto& unhandled = ledger().turns().back().report.unhandled) {
    return FailScript(FailureOf(*unhandled), now);
  } else if (const auto failure = ledger().FailureToConclude()) {
    return FailScript(*failure, now);
  } else if (const auto conclusion = ledger().NextConclusion()) {
    recorder_.journal().Add(entry::Concluding{.conclusion = *conclusion});
    calls_.AdmitNewCalls();
    return calls_.Advance(now);
  } else if (previewing && !ledger().preview().empty()) {
    return EndPreview("", now);
  } else {
    return End(now);
  }
  // Do not pause during an append, since it may bring back a decision or a cancellation.
  if (recorder_.appending()) return;
  if (ledger().status() != Status::kPaused) recorder_.journal().Add(entry::Paused{.time = now});
  phase_ = Phase::kClosing;
}

// Whether the attempt should wait for the next timer instead of pausing.
bool Machine::MaySleep(Millis until, Millis now) {
  if (!config_.can_pause) return until - now <= limits().wall_ms;
  if (until - now > config_.pause_after_ms) return false;
  if (!asleep_since_) asleep_since_ = now;
  return HasWallLimit(ledger().header()) || slept_ms_ < limits().wall_ms;
}

// In a preview, the script may have failed only because a result was simulated, so the plan so far
// is still offered.
void Machine::FailScript(const Failure& failure, Millis now) {
  if (!ledger().history().previewing || ledger().preview().empty()) {
    // A script that is blocked in a call would take the start of the next script for its result.
    threw_ = ledger().header().session && !ledger().awaited_call() &&
             (failure.code != code::kStalled || ledger().turns().back().report.thrown);
    return Stop(failure, now);
  }
  const std::string where = failure.line > 0 ? " at line " + std::to_string(failure.line) : "";
  // The message is quoted, since the script chose its words.
  EndPreview(
      "the preview failed" + where + " with " + Sketch(ledger().Scrub(failure.message), 200) + ".",
      now);
}

void Machine::EndPreview(const std::string& shortfall, Millis now) {
  DropTask();
  calls_.Halt(now);
  const Preview& preview = ledger().preview();
  // The request's id covers every step, including its secret arguments.
  const Value steps = Value::Array({preview.ToPlan(shortfall), ledger().history().planned});
  recorder_.journal().Add(
      entry::Planned{.id = RequestId(ledger().header().run_id, 0, {}, steps, preview.Terms()),
                     .shortfall = shortfall,
                     .time = now});
  recorder_.journal().Add(entry::Paused{.time = now});
  phase_ = Phase::kClosing;
}

void Machine::OnTaskLost(const TaskLoss& loss, Millis now) {
  if (task_ == TaskState::kNone) return;
  // Neither an eviction nor a task that died while on standby or parked is this run's fault.
  const bool is_blameless = loss.evicted || (loss.unread && tasks_replaced_++ < kMaxReplacements);
  if (!is_blameless && phase_ <= Phase::kInTurn) return Stop(loss.failure, now, loss.cpu_us);
  task_ = TaskState::kNone;
  if (phase_ == Phase::kStarting || phase_ == Phase::kInTurn) AcquireTask(now);
}

void Machine::OnAssessed(uint32_t call, const Assessment& assessment, Millis now) {
  if (auto failure = calls_.OnAssessed(call, assessment, now)) Fail(*failure, now);
}

void Machine::OnInvoked(uint32_t call, const Invoked& invoked, Millis now) {
  if (phase_ < Phase::kClosing && call < ledger().calls().size()) {
    NoteEarlierSecrets(invoked.error.message);
    if (!invoked.error.details.is_undefined()) NoteEarlierSecrets(invoked.error.details.text());
    if (ledger().calls()[call].effect != Effect::kRead) NoteEarlierSecrets(invoked.value.text());
  }
  if (auto failure = calls_.OnInvoked(call, invoked, now)) Fail(*failure, now);
}

void Machine::OnInbox(const Inbox& inbox, Millis now) {
  late_results_ = inbox.results;
  if (live()) TakeLateResults(now);
  if (inbox.cancel) OnAbort({.code = code::kCancelled, .message = "the run was cancelled"}, now);
  for (const auto& [decision, time, grant] : inbox.decisions) {
    const auto open = ledger().open_requests().find(decision.request_id);
    if (open == ledger().open_requests().end()) continue;
    agenda_.Add({.kind = Agenda::Item::Kind::kDecision,
                 .time = std::min(time, now),
                 .call = open->second,
                 .decision = decision,
                 .grant = grant});
  }
}

void Machine::OnAppended(const Inbox& inbox, bool released, Millis now) {
  recorder_.EndAppend(true);
  inbox_as_of_ = append_began_;
  released_ = released;
  if (released) return;
  if (std::exchange(releasing_, false)) phase_ = Phase::kIdle;
  OnInbox(inbox, now);
  if (phase_ != Phase::kClosing && late_abort_)
    OnAbort(*std::exchange(late_abort_, std::nullopt), now);
}

void Machine::OnAppendRefused(const std::vector<Attachment>& refused, Millis now) {
  recorder_.EndAppend(false);
  releasing_ = false;
  for (const Attachment& attachment : refused)
    calls_.OnRefused(attachment, phase_ >= Phase::kClosing, now);
}

void Machine::OnCannotAssess(const Failure& failure, Millis now) {
  if (live()) Stop(failure, now);
}

void Machine::OnAppendFailed(const Failure& failure, Millis now) {
  recorder_.EndAppend(false);
  store_failed_ = true;
  interruption_ = failure;
  // The final append is tried even after earlier failures. If it fails too, the lease just expires.
  released_ = releasing_;
  if (phase_ == Phase::kClosing) return;
  Stop(failure, now);
}

void Machine::OnAlarm(Alarm alarm, Millis now) {
  if (alarm == Alarm::kHeartbeat) {
    heartbeat_due_ = true;
    hurried_ = false;
    const Millis period = config_.lease_ms / 3;
    actions_.SetAlarm(alarm, phase_ == Phase::kStarting && wants_task()
                                 ? period
                                 : std::min(period, kLongestHeartbeat));
  } else if (alarm == Alarm::kWallLimit && phase_ == Phase::kStopping) {
    StopWrites();
  } else if ((alarm == Alarm::kWallLimit && wall_clock_.value().running()) ||
             (alarm == Alarm::kSilentTask && task_works())) {
    OnTimeUp(alarm, now);
  } else if (alarm == Alarm::kSilentRule && !calls_held_back_) {
    calls_.AbandonAssessment(now);
  } else if (alarm == Alarm::kGrace) {
    calls_.AbandonRunning(now);
  }
}

void Machine::OnTimeUp(Alarm alarm, Millis now) {
  const Header& header = ledger().header();
  Failure failure = Exceeded(limits(), &ResolvedLimits::wall_ms, "the script");
  if (alarm == Alarm::kWallLimit && !HasWallLimit(header)) {
    failure.message =
        "the script ran for an hour, which is the most in a runtime with neither a store nor keys";
  }
  if (const auto call = phase_ == Phase::kIdle ? calls_.oldest_running() : std::nullopt)
    failure.line = ledger().calls()[*call].made.line;
  const bool is_replay = task_ == TaskState::kReplaying;
  failure.resumable = is_replay || (config_.can_pause && header.purpose == Purpose::kRun);
  // A replay that is too slow here may succeed elsewhere, so workers may still retry a replay.
  out_of_time_ = !is_replay;
  if (live()) recorder_.journal().Begin();
  OnAbort(failure, now);
}

void Machine::OnAbort(const Failure& failure, Millis now) {
  if (phase_ >= Phase::kClosing) {
    if (!late_abort_ || late_abort_->resumable) late_abort_ = failure;
    return;
  }
  Fail(failure, now);
  StopWrites();
}

bool Machine::FailIfWithoutEffect(Failure failure, uint32_t call, Millis now) {
  if (!live() || !ledger().requests().empty() || ledger().pauses() > 0) return false;
  for (uint32_t other = 0; other < ledger().calls().size(); ++other) {
    const CallState& state = ledger().calls()[other];
    const bool has_yet_to_act =
        state.open() && !state.committed &&
        (state.intent.transactional || (other == call && state.doubts == 0));
    if (state.reused || (state.MayHaveTakenEffect() && !has_yet_to_act)) return false;
  }
  calls_.DiscardChanges();
  failure.line = ledger().calls()[call].made.line;
  Fail(failure, now);
  return true;
}

// Handles a failure of the script or its task. A failure during replay is always resumable, since
// the same turns worked before.
void Machine::Stop(Failure failure, Millis now, int64_t cpu_us) {
  if (task_ == TaskState::kReplaying) failure.resumable = true;
  Fail(failure, now, cpu_us);
}

void Machine::Fail(const Failure& failure, Millis now, int64_t cpu_us) {
  Journal& journal = recorder_.journal();
  if (failure.resumable) {
    if (!interruption_) interruption_ = failure;
  } else {
    if (phase_ <= Phase::kStarting && task_ != TaskState::kReplaying) Begin("", now);
    journal.Begin();
    TakeLateResults(now);
    if (!ledger().failure()) {
      journal.Add(entry::Failed{.error = failure,
                                .logs = std::move(turn_.logs),
                                .cpu_us = cpu_us,
                                .threw = threw_ ? std::optional(true) : std::nullopt});
    }
    recorder_.RequireDurable();
  }
  if (phase_ < Phase::kStopping && !threw_) DropTask();
  phase_ = Phase::kStopping;
  calls_.Halt(now);
}

void Machine::StopWrites() {
  if (std::exchange(writes_signalled_, true)) return;
  calls_.SignalWrites();
  actions_.SetAlarm(Alarm::kGrace, config_.grace_ms);
}

void Machine::Conclude(Millis now) {
  phase_ = Phase::kClosing;
  if (ledger().failure() && !calls_.committing()) {
    End(now);
  } else if (journal().begun()) {
    recorder_.journal().Add(entry::Interrupted{.error = interruption_.value()});
  }
}

void Machine::End(Millis now) {
  phase_ = Phase::kClosing;
  entry::Ended ended{.time = now};
  if (ledger().header().session) ended.session = ChangeOfSession();
  recorder_.journal().Add(ended);
}

SessionChange Machine::ChangeOfSession() const {
  const bool is_latest = config_.session && config_.session->latest == ledger().header().run_id;
  if (const auto& failure = ledger().failure(); failure && !ledger().threw()) {
    const bool is_lost = is_latest && failure->code == code::kSessionLost;
    return is_lost ? SessionChange::kDropped : SessionChange::kUnchanged;
  }
  if (ledger().history().previewing || !ledger().forked_from().empty())
    return SessionChange::kUnchanged;
  if (!is_latest) return SessionChange::kSuperseded;
  const ScriptChainEnd chain = ChainThrough(journal());
  const SessionLimits& most = config_.session_limits;
  const bool fits = chain.scripts <= most.scripts && chain.bytes <= most.bytes &&
                    chain.cpu_us <= most.cpu_ms * 1000;
  return fits ? SessionChange::kKept : SessionChange::kDropped;
}

void Machine::Save(Millis now) {
  if (!config_.stored || recorder_.appending() || released_) return;
  releasing_ = phase_ == Phase::kClosing;
  // After a store failure, retry once for each heartbeat, not in a tight loop.
  if (releasing_ || std::exchange(heartbeat_due_, false) ||
      (recorder_.has_demand() && !store_failed_)) {
    Append append = recorder_.BeginAppend(releasing_);
    append.unless_inbox = releasing_ && !interruption_ && !ledger().ended();
    if (releasing_ && interruption_) append.interruption = ledger().Shown(*interruption_);
    append.set_aside = append.interruption && out_of_time_ && !ledger().failure();
    append.durable |= append.set_aside;
    append_began_ = now;
    actions_.Save(std::move(append));
  } else if (!recorder_.all_saved() && !store_failed_ && !std::exchange(hurried_, true)) {
    actions_.SetAlarm(Alarm::kHeartbeat, std::min(config_.lease_ms / 3, kLongestUnsaved));
  }
}

// Sends the pending events. A request's event waits until the request is stored, since nobody could
// decide it before. A write's event also waits for the store. Later events wait behind these, so
// that all arrive in the order of their numbers.
void Machine::Announce() {
  const bool last = phase_ == Phase::kClosing && released_;
  for (auto& kept = recorder_.journal().journal_events().kept(); !kept.empty(); kept.pop_front()) {
    const auto& [position, event] = kept.front();
    const bool saved = recorder_.IsSaved(position);
    const bool is_request = event.kind == Event::Kind::kRequest;
    if (!saved && !last && (is_request || recorder_.has_demand())) return;
    if (saved || !is_request) actions_.Notify(event);
  }
}

Outcome Machine::FinalOutcome() const {
  Outcome outcome = journal().ToOutcome();
  if (!journal().begun()) outcome.logs.clear();
  if (interruption_ && !(ledger().ended() && recorder_.all_saved())) {
    outcome.status = Status::kFailed;
    outcome.error = ledger().Shown(*interruption_);
    outcome.value = {};
    if (outcome.session) {
      outcome.session->change = SessionChange::kPending;
      outcome.session->variables.clear();
    }
  }
  return outcome;
}

}  // namespace runsdk::internal
