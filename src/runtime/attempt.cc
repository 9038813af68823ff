#include "runtime/attempt.h"

#include <algorithm>
#include <utility>

#include "approval/statement.h"
#include "base/model/arguments.h"
#include "base/os/completion.h"
#include "base/text/utf8.h"
#include "hostfns/names.h"
#include "runtime/call_assessor.h"
#include "runtime/check/run_check.h"

namespace runsdk::internal {
namespace {

// The people whose decisions would authorize the next try of a call.
std::vector<std::string> DecidersOn(const Ledger& ledger, const CallState& call) {
  std::vector<std::string> names = NamesOf(call.retry_allowed_by);
  for (const auto* approval : {&call.history.approval, &ledger.history().plan}) {
    if (*approval) names = Union(std::move(names), NamesOf((*approval)->authority.deciders));
  }
  return names;
}

FunctionTraits TraitsOf(const HostFunction& function) {
  const auto names = ParameterNames(function);
  return {.effect = function.options.effect,
          .idempotent = function.options.idempotent,
          .transactional = function.options.transactional,
          .repeatable = function.options.repeatable,
          .labels = function.options.labels,
          .names = {names.begin(), names.end()},
          .version = VersionOf(function),
          .iterates = DeclaresIterator(function)};
}

AttemptConfig ConfigFor(const Services& services, const std::optional<Lease>& lease,
                        const AttemptOptions& options, const FunctionNames& names,
                        const LazyTable<RunFunction>& functions,
                        std::shared_ptr<const SessionState> session) {
  // More than the limits let any run have.
  static constexpr int64_t kEventsForLease = 1'000'000'000;
  AttemptConfig config{.stored = lease || options.quick,
                       .can_pause = services.can_pause(),
                       .has_reviewer = static_cast<bool>(services.options.reviewer),
                       .watched = static_cast<bool>(options.on_event),
                       .pause_after_ms = services.options.pause_after_ms,
                       .grace_ms = services.options.grace_ms,
                       .lease_ms = services.options.lease_ms,
                       .session = std::move(session),
                       .session_limits = services.options.session_limits};
  if (lease && lease->taken_over) config.events_after = (lease->fence - 1) * kEventsForLease;
  config.functions = LazyTable<FunctionTraits>([&functions, &options, &names](uint32_t place) {
    if (!functions[place].function) return FunctionTraits();
    FunctionTraits traits = TraitsOf(*functions[place].function);
    traits.needs_record = options.quick && !IsQuick(options.quick->patterns, names[place]);
    return traits;
  });
  return config;
}

// Shortens a heartbeat's delay, by at most half, to bring it to a multiple of that delay on the
// clock. The heartbeats of all attempts then fall due together, and one statement renews all their
// leases.
Millis InStepWithOthers(Millis delay) {
  const Millis now = std::chrono::duration_cast<std::chrono::milliseconds>(
                         std::chrono::steady_clock::now().time_since_epoch())
                         .count();
  return std::max(delay - (now % delay), delay / 2);
}

}  // namespace

Failure StoreFailure(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    const auto* known = dynamic_cast<const Error*>(&error);
    const bool lease_lost = known != nullptr && known->code() == code::kLeaseLost;
    return {.code = lease_lost ? code::kLeaseLost : code::kStoreFailed,
            .message = Excerpt(error.what(), 4096),
            .resumable = true};
  }
}

// The commit may have gone through, and then a worker will find the run.
Outcome PerhapsStored(const Header& header, const std::exception_ptr& exception) {
  Failure doubt = StoreFailure(exception);
  doubt.message += ". The run may have been stored all the same; look before you start another";
  return {.status = Status::kFailed,
          .run_id = header.run_id,
          .error = doubt,
          .metadata = header.metadata};
}

Failure Interrupted() {
  return {.code = code::kInterrupted,
          .message = "the attempt was interrupted; resume the run to go on",
          .resumable = true};
}

Attempt::Attempt(Services& services, Held held, AttemptOptions setting,
                 std::function<void(Outcome)> done)
    : services_(services),
      options_(std::move(setting)),
      done_(std::move(done)),
      lease_(std::move(held.lease)),
      scope_(held.journal.ledger().header().scope),
      first_inbox_(std::move(held.inbox)),
      session_(std::move(held.session)),
      header_(held.journal.ledger().shared_header()),
      functions_([this](uint32_t place) -> RunFunction {
        const std::string& name = ledger().header().functions[place];
        if (name != kImportFunction) return RunFunctions(ledger(), *options_.functions).Find(name);
        return {.function = options_.importer ? options_.importer : services_.importer};
      }),
      machine_(std::move(held.journal),
               ConfigFor(services, lease_, options_, header_->functions, functions_, session_),
               *this),
      source_(services, std::move(held.earlier)),
      values_(services.values, scope_,
              [this] {
                if (source_.task() != nullptr) source_.task()->ReadOn();
                StartCallsThatFit();
                machine_.OnCallsHeldBack(!unassessed_.empty());
                AdvanceSoon();
              }),
      iterators_(services.iterators.Take(run_id())) {
  const Header& header = ledger().header();
  if (ledger().turns().empty()) {
    if (header.session && header.purpose == Purpose::kRun)
      parking_key_ = KeyAfter(header.session->follows, header.limits);
  } else if (ledger().status() == Status::kPaused) {
    parking_key_ = lease_ ? StateOfJournal(*lease_->row) : machine_.journal().Hash();
  }
  if (options_.quick) {
    quick_.emplace(options_.quick->patterns);
    parking_key_ = options_.quick->task_key;
  }
  is_checked_ = !header.check || !ledger().turns().empty() || !ledger().requests().empty();
}

// Events that come together are acted on together, so their entries share one append.
void Attempt::AdvanceSoon() {
  if (std::exchange(advance_posted_, true)) return;
  services_.loop.Post([self = shared_from_this()] {
    self->advance_posted_ = false;
    if (!self->done_) return;
    self->machine_.Advance(self->services_.Now());
    for (const auto& read : std::exchange(self->after_commits_, {})) read();
    // The journal of an attempt that is still queued is not counted, or it would hold up the
    // running ones.
    if (!self->done_ || (self->source_.task() == nullptr && !self->journal().begun())) return;
    self->values_.Update(self->journal().size(),
                         [&](uint32_t call) { return self->machine_.IsUnderWay(call); });
  });
}

void Attempt::Report(Activity& activity) {
  // The runs that hold every place may themselves wait for the clock.
  const bool is_queued = machine_.wants_task() && !services_.pool.has_unblocked_waiter();
  if (!machine_.waits() && !is_queued) activity.busy = true;
  if (machine_.has_calls()) activity.AddCallOfApplication(last_call_);
  if (machine_.waits()) activity.AddTime(machine_.next_time());
}

void Attempt::Start() {
  machine_.OnInbox(std::exchange(first_inbox_, {}), services_.Now());
  if (options_.start_failure) Abort(*options_.start_failure);
  if (options_.stop.stop_requested()) OnStopRequested();
  on_stop_.emplace(options_.stop, [mailbox = services_.loop.mailbox(),
                                   stop = Bind([](Attempt& self) { self.OnStopRequested(); })] {
    mailbox->Post(stop);
  });
  AdvanceSoon();
}

void Attempt::OnStopRequested() {
  options_.on_stop == OnStop::kCancel ? Cancel() : Abort(Interrupted());
}

void Attempt::Cancel() {
  machine_.OnInbox({.cancel = true}, services_.Now());
  AdvanceSoon();
}

void Attempt::Abort(const Failure& failure) {
  machine_.OnAbort(failure, services_.Now());
  AdvanceSoon();
}

void Attempt::AcquireTask() {
  // The pool may call back at once, which an action must not.
  services_.loop.Post(Bind([](Attempt& self) { self.CheckThenAcquire(); }));
}

void Attempt::CheckThenAcquire() {
  if (!machine_.wants_task()) return;
  if (!std::exchange(is_checked_, true)) {
    return services_.checker.Check(
        CheckJobOf(ledger().header(), options_.functions, session_.get()),
        Bind([](Attempt& self, const CheckResult& result) {
          const std::optional<Failure> failure = FailureOfCheck(result);
          if (failure && self.machine_.wants_task()) return self.Abort(*failure);
          self.CheckThenAcquire();
        }));
  }
  const auto ready = [this](bool parked) {
    source_.task()->Listen(this);
    earlier_runs_ = source_.task()->ended_scripts();
    machine_.OnEarlierSecrets(source_.secrets());
    machine_.OnTask(parked, source_.task()->engine(), services_.Now());
    AdvanceSoon();
  };
  source_.Acquire(ledger().shared_header(), std::exchange(parking_key_, ""), ready,
                  [this](TaskLoss loss) { OnNoTask(std::move(loss)); });
}

// A script that has yet to start gives up the session's variables, so that the next can run. A
// script that is under way must not be lost, since another version of runsdk may replay the chain.
void Attempt::OnNoTask(TaskLoss loss) {
  Failure& failure = loss.failure;
  if (failure.code == code::kSessionLost && !ledger().turns().empty()) {
    failure.code = code::kReplayDiverged;
    failure.resumable = true;
  } else if (failure.code == code::kSessionLost && ledger().header().purpose == Purpose::kRun) {
    failure.message += ". This script did not run";
  }
  OnLost(std::move(loss));
}

void Attempt::Deliver(std::span<const Delivery> deliveries, bool replayed, int64_t cpu_us) {
  source_.task()->Deliver(ledger().header(), deliveries, replayed, cpu_us);
}

void Attempt::DropTask() { source_.Release(); }

CallFacts Attempt::FactsOf(uint32_t call) const {
  const ScriptCall made = ledger().calls()[call].Wanted();
  CallFacts facts{.header = ledger().shared_header(),
                  .context = options_.context,
                  .function = functions_[made.function].function,
                  .index = call,
                  .made = made,
                  .edited = !ledger().calls()[call].edits.empty(),
                  .checked = ledger().calls()[call].Checked(),
                  .labels = ledger().labels(),
                  .stored = is_stored()};
  if (Policy policy = services_.policy.Get(); PolicyAccess::Rules(policy) != nullptr) {
    facts.has_role = [policy = std::move(policy), header = facts.header](const std::string& role) {
      return std::ranges::count(PolicyAccess::Rules(policy)->RolesOf(header->principal, {}), role) >
             0;
    };
  }
  return facts;
}

Caller Attempt::CallerOfCall(uint32_t call) const {
  const CallState& state = ledger().calls()[call];
  const RunFunction& today = functions_[state.made.function];
  Caller caller = CallerOf(ledger().header(), ledger().FunctionOf(state));
  if (today.function) caller.other_names = today.function->former_names;
  if (!today.new_name.empty()) caller.other_names.push_back(today.new_name);
  // So revoking files.write also stops the files.apply that would make the staged writes.
  for (const uint32_t function : state.concludes_for)
    caller.other_names.push_back(ledger().header().functions[function]);
  return caller;
}

// A call waits before it is judged, so that its authority is fresh when it starts.
void Attempt::Assess(uint32_t call) {
  unassessed_.push_back(call);
  if (unassessed_.size() == 1) StartCallsThatFit();
}

void Attempt::StartCallsThatFit() {
  for (; !unassessed_.empty(); unassessed_.pop_front()) {
    const uint32_t call = unassessed_.front();
    if (!machine_.IsUnderWay(call)) continue;
    const CallState& state = ledger().calls()[call];
    if (!values_.MayCall(call, ledger().FunctionOf(state), state.history.approval.has_value(),
                         ledger().header().limits.journal_bytes))
      return;
    StartAssessment(call);
  }
}

void Attempt::StartAssessment(uint32_t call) {
  last_call_ = Activity::Clock::now();
  const CallState& state = ledger().calls()[call];
  CallFacts facts = FactsOf(call);
  if (!facts.function) {
    return services_.loop.Post(Bind([call, name = ledger().FunctionOf(state)](Attempt& self) {
      self.OnFunctionMissing(call, name);
    }));
  }
  const auto done = Bind([call](Attempt& self, Result<Assessment> result) {
    result.ok() ? self.OnAssessed(call, result.value())
                : self.machine_.OnCannotAssess(StoreFailure(result.error()), self.services_.Now());
  });
  const auto wanted = [weak = weak_from_this()] {
    const auto self = weak.lock();
    return self && self->done_;
  };
  CallAssessor::Job job{.stored = is_stored(),
                        .holds_intents = quick_.has_value(),
                        .previewing = ledger().history().previewing,
                        .approved = state.history.approval.has_value(),
                        .deciders = DecidersOn(ledger(), state),
                        .new_name = functions_[state.made.function].new_name,
                        .caller = CallerOfCall(call),
                        .wanted = wanted,
                        .done = done};
  if (state.made.closes) {
    return services_.loop.Post(
        [done, assessment = AssessmentToClose(state, *facts.function)] { done(assessment); });
  }
  if (state.made.continues)
    iterators_.PrepareAssessment(ledger(), call, services_.policy.Get().hash(), facts, job);
  job.call = std::make_shared<const CallContext>(services_.loop, std::move(facts));
  std::make_shared<CallAssessor>(services_, std::move(job))->Start();
}

void Attempt::OnFunctionMissing(uint32_t call, const std::string& name) {
  const bool is_allowed = !options_.allow || Matches(*options_.allow, name);
  if (options_.require_functions.value_or(is_allowed))
    return machine_.OnCannotAssess(MissingFunction(name), services_.Now());
  OnAssessed(call, {.failure = Failure{.code = code::kFunctionMissing,
                                       .message = name + " is no longer available"}});
}

// A rule or a reviewer can take long enough for the policy or the function to have changed.
void Attempt::OnAssessed(uint32_t call, const Assessment& assessment) {
  const auto& function = functions_[ledger().calls()[call].made.function].function;
  iterators_.CloseIfRefused(ledger(), call, assessment);
  const bool is_stale =
      (!assessment.policy.empty() && assessment.policy != services_.policy.Get().hash()) ||
      (!assessment.failure && assessment.version != VersionOf(*function));
  is_stale ? machine_.OnAssessmentStale(call)
           : machine_.OnAssessed(call, assessment, services_.Now());
  services_.values.results().NoteVerdict(ledger().FunctionOf(ledger().calls()[call]),
                                         machine_.IsUnderWay(call));
}

void Attempt::Review(uint32_t call, Request request, Assessment assessment) {
  const std::optional<Effect> effect = assessment.effect;
  const auto timer = std::make_shared<std::weak_ptr<Timer>>();
  // The reviewer's answer or its time-out counts, whichever comes first.
  const auto settle = Bind(
      [call, timer, assessment = std::move(assessment)](Attempt& self, const Verdict& verdict) {
        if (std::exchange(*timer, {}).expired()) return;
        self.reviews_.erase(call);
        Assessment reviewed = assessment;
        reviewed.review = verdict;
        self.OnAssessed(call, reviewed);
      });
  const auto mailbox = services_.loop.mailbox();
  *timer = reviews_[call] = std::make_shared<Timer>(services_.loop, [mailbox, settle] {
    mailbox->Post([settle] { settle(Verdict::Ask("the reviewer took too long")); });
  });
  reviews_[call]->Start(services_.options.reviewer_timeout_ms);

  CallFacts facts = FactsOf(call);
  facts.effect = effect;
  const auto context = std::make_shared<const CallContext>(services_.loop, std::move(facts));
  const auto shown = std::make_shared<const Request>(std::move(request));
  const auto answered = [settle, context, shown](Result<Verdict> verdict) {
    const bool sound = Result<Judgment>::Of([&] { return Judgment::Of(verdict.value()); }).ok();
    settle(sound ? verdict.value() : Verdict::Ask("the reviewer failed"));
  };
  services_.reviewers.Submit(
      context->scope(), [&reviewer = services_.options.reviewer, awaited = *timer, mailbox, context,
                         shown, answered] {
        if (awaited.expired()) return;
        Complete<Verdict>(
            mailbox, [&](const Callback<Verdict>& done) { reviewer(*context, *shown, done); },
            answered);
      });
}

void Attempt::Invoke(const AuthorizedCall& call, const Preconditions& preconditions) {
  last_call_ = Activity::Clock::now();
  const uint32_t index = call.index();
  CallFacts facts = FactsOf(index);
  // The call's assessment has just brought the controls up to date.
  if (quick_ && !first_controls_) first_controls_ = services_.stored().vault.controls()->stamp;
  if (is_stored()) {
    const uint32_t start = ledger().calls()[index].made.continues.value_or(index);
    facts.attest = [controls = services_.stored().vault.controls(), header = facts.header, start,
                    made = facts.made, authority = call.authority(),
                    clock = services_.options.clock] {
      return Statement(controls->SigningKeyOrThrow(), *header, start, made, authority,
                       NowBy(clock));
    };
  }
  facts.effect = ledger().calls()[index].effect;
  facts.backing = std::shared_ptr<Backing>(shared_from_this(), static_cast<Backing*>(this));
  facts.approved = call.authority().basis != Authority::Basis::kPolicy;
  facts.retried = ledger().calls()[index].doubts > 0;
  facts.store_file = services_.store_file;
  facts.policy_file = services_.policy.Get().path();
  facts.kept = ledger().calls()[index].kept;
  facts.report = Bind([index](Attempt& self, const Progress& progress) {
    self.machine_.OnProgress(index, progress);
  });
  const auto context = iterators_.ContextFor(services_.loop, ledger(), call, std::move(facts));
  running_[index] = context;
  services_.invoker.Invoke(
      context, call, Confirming(call, preconditions),
      Bind([index, context, policy = call.authority().policy, since = Histogram::Clock::now()](
               Attempt& self, const Invoked& invoked) {
        self.services_.meter.calls.AddSince(since);
        if (invoked.kind == Invoked::Kind::kReturned)
          self.services_.values.results().Note(self.scope_, context->function(),
                                               std::ssize(invoked.value.text()));
        self.iterators_.KeepOpen(*context, invoked, policy);
        self.OnInvoked(index, *context->facts().function, invoked);
      }));
}

// A call that has waited for its group asks the result whether it may still start. That can happen
// after the attempt has ended, and there must be an answer even then.
Invoker::Confirm Attempt::Confirming(const AuthorizedCall& call,
                                     const Preconditions& preconditions) const {
  const CallState& state = ledger().calls()[call.index()];
  if (functions_[state.made.function].function->options.group.empty()) return {};
  if (state.made.closes) return [](const std::function<void(bool)>& done) { done(true); };
  return [&services = services_, stored = is_stored(), policy = call.authority().policy,
          caller = CallerOfCall(call.index()),
          deciders = preconditions.deciders](const std::function<void(bool)>& done) {
    const bool same_policy = policy == services.policy.Get().hash();
    if (!stored || !same_policy)
      return services.loop.Post([done, same_policy] { done(same_policy); });
    services.ShareStore(services.stored().conditions.StillHolds(caller, deciders),
                        [done](Result<bool> holds) { done(holds.ok() && holds.value()); });
  };
}

void Attempt::OnInvoked(uint32_t call, const HostFunction& function, Invoked invoked) {
  running_.erase(call);
  if (invoked.kind == Invoked::Kind::kReplaced) {
    const uint32_t place = ledger().calls()[call].made.function;
    const std::string& name = ledger().header().functions[place];
    const std::string& new_name = functions_[place].new_name;
    const std::shared_ptr<const FunctionSet> latest = services_.functions.Get();
    if (const auto found = latest->all().find(new_name.empty() ? name : new_name);
        found != latest->all().end() && found->second.get() != &function) {
      functions_[place].function = found->second;
      machine_.OnReplaced(place, TraitsOf(*found->second));
    } else {
      invoked = {
          .kind = Invoked::Kind::kThrew,
          .error = {.code = code::kFunctionMissing, .message = name + " is no longer available"}};
    }
  }
  machine_.OnInvoked(call, invoked, services_.Now());
}

void Attempt::Signal(uint32_t call) {
  if (running_.at(call)->Signal()) return;
  // The call may be waiting behind a function of its group that never ends.
  services_.loop.Post(Bind([call](Attempt& self) {
    self.machine_.OnInvoked(call, {.kind = Invoked::Kind::kNotStarted}, self.services_.Now());
  }));
}

void Attempt::SetAlarm(Alarm alarm, Millis delay) {
  std::optional<Timer>& timer = alarms_.at(static_cast<size_t>(alarm));
  if (!timer) {
    timer.emplace(services_.loop, Bind([alarm](Attempt& self) {
                    self.machine_.OnAlarm(alarm, self.services_.Now());
                  }));
  }
  timer->Start(alarm == Alarm::kHeartbeat ? InStepWithOthers(delay) : delay);
}

void Attempt::Notify(const Event& event) {
  if (quick_) return quick_->events().push_back(event);
  Tell(options_.on_event, event);
}

void Attempt::Abandon(Outcome outcome) {
  for (const auto& [call, context] : running_) context->Signal();
  values_.Close();
  source_.Release();
  if (outcome.failed()) {
    outcome.labels = ledger().AllLabels();
    outcome.metadata = ledger().header().metadata;
  }
  std::exchange(done_, nullptr)(std::move(outcome));
}

// Each run leaves its modules in the task, so a task is replaced before they add up.
void Attempt::PassOnTask() {
  static constexpr int kMostRuns = 5000;
  static constexpr int kRunsBetweenMeasures = 8;
  Task* task = source_.task();
  if (task == nullptr || !MayPassOnTask(ledger()) || earlier_runs_ + 1 >= kMostRuns) return;
  if (earlier_runs_ % kRunsBetweenMeasures == 0 && task->MemoryBytes() > task->memory_bytes() / 4)
    return;
  task->EndScript();
  source_.Release(options_.quick.value().task_key);
}

void Attempt::Finish(Outcome outcome) {
  values_.Close();
  // A run that only sleeps, and for longer than a task is kept, would never use its parked task.
  const Millis kept_until = services_.Now() + services_.options.pool.park_ms;
  const bool parks = outcome.paused() && !ledger().turns().empty() &&
                     (!outcome.requests.empty() || ledger().wake_at() <= kept_until);
  if (lease_) services_.SaveLate(*lease_, machine_.UnsavedResults());
  // The calls of a preview are gone once its plan is made.
  OpenIterators open = iterators_.TakeAll();
  if ((outcome.paused() || outcome.error.resumable) && services_.can_pause() &&
      !ledger().turns().empty())
    services_.iterators.Keep(run_id(), std::move(open));
  if (source_.task() != nullptr && parks) Park();
  if (options_.quick) PassOnTask();
  if (quick_) {
    outcome.run_id.clear();
    for (Event& event : quick_->events()) {
      event.run_id.clear();
      if (event.kind == Event::Kind::kLog) Tell(options_.on_event, event);
    }
  }
  const bool is_kept = outcome.session && outcome.session->change == SessionChange::kKept;
  if (!is_kept) source_.Release();
  if (!services_.has_store() && (outcome.paused() || outcome.error.resumable)) {
    if (services_.can_pause()) {
      outcome.continuation = services_.ContinuationOf(journal(), source_.earlier());
    } else {
      outcome.error.resumable = false;
    }
  }
  if (outcome.session && !is_kept) TellSession(outcome.completed(), !outcome.continuation.empty());
  const bool completed = outcome.completed();
  std::exchange(done_, nullptr)(std::move(outcome));
  if (!is_kept) return;
  // The caller need not wait for these steps, since whatever it does next is a later job of the
  // loop.
  if (source_.task() != nullptr) ParkForNextScript();
  TellSession(completed, /*can_resume=*/false);
  if (!lease_) services_.sessions.Keep(machine_.TakeJournal());
}

// A stored run's journal stays in memory with its task, so that a resume need not read its history.
void Attempt::Park() {
  const auto parked = std::make_shared<Parked>(Parked{.secrets = source_.secrets()});
  if (!lease_) return source_.Release(journal().Hash(), {.state = parked});
  const RunRow& run = *lease_->row;
  if (run.journal_bytes != journal().size()) return;
  parked->journal = services_.Keep(run, machine_.TakeJournal());
  // The ledger holds about as much again as the text.
  source_.Release(StateOfJournal(run), {.state = parked, .bytes = 2 * run.journal_bytes});
}

void Attempt::ParkForNextScript() {
  const auto parked = std::make_shared<Parked>(Parked{.secrets = source_.secrets()});
  if (const auto& pieces = ledger().scrubber().pieces(); !pieces.empty()) {
    Scrubber all = parked->secrets ? *parked->secrets : Scrubber();
    for (const std::string& piece : pieces) all.AddPiece(piece);
    parked->secrets = std::make_shared<const Scrubber>(std::move(all));
  }
  source_.task()->EndScript();
  source_.Release(KeyAfter(ChainThrough(journal()), ledger().header().limits), {.state = parked});
}

// A stored session reads its runs for itself, and is only spared some of that reading.
void Attempt::TellSession(bool completed, bool can_resume) {
  if (lease_ && completed)
    services_.stored().sessions.Remember(*lease_->row, ScriptRecord::Of(journal()));
  if (!lease_ && ledger().header().purpose == Purpose::kRun)
    services_.sessions.Absorb(journal(), !can_resume, services_.Now());
}

void Attempt::OnLog(LogLine log, int line) {
  machine_.OnLog(std::move(log), line, services_.Now());
  AdvanceSoon();
}

bool Attempt::MayReceive(int64_t bytes) {
  if (const auto failure = services_.values.CheckTurn(bytes)) {
    services_.loop.Post(Bind([failure](Attempt& self) { self.OnLost({.failure = *failure}); }));
    return false;
  }
  const bool may = values_.MayReceive(bytes);
  machine_.OnTaskHeldBack(!may, services_.Now());
  return may;
}

void Attempt::OnTurn(TurnReport report) {
  machine_.OnTurn(std::move(report), services_.Now());
  values_.EndTurn(journal().size());
  AdvanceSoon();
}

void Attempt::OnLost(TaskLoss loss) {
  values_.EndTurn(journal().size());
  machine_.OnTaskLost(loss, services_.Now());
  AdvanceSoon();
}

}  // namespace runsdk::internal
