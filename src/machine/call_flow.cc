#include "machine/call_flow.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "approval/decisions.h"
#include "approval/gate.h"
#include "base/model/labels.h"
#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

// After this many tries with an unknown outcome, even an idempotent call needs a person's decision.
constexpr int kMaxDoubts = 3;
constexpr Millis kLongestAssessment = 600'000;

}  // namespace

CallFlow::CallFlow(Recorder& recorder, Agenda& agenda, ReceiptWriter& receipts,
                   const AttemptConfig& config, Actions& actions)
    : recorder_(recorder),
      agenda_(agenda),
      receipts_(receipts),
      config_(config),
      actions_(actions),
      repeats_(config.session.get()),
      retry_(recorder.ledger()) {
  for (const uint32_t call : recorder_.ledger().open_calls()) {
    if (state(call).committed) committing_[call] = 0;
  }
}

std::optional<std::vector<std::string>> CallFlow::LabelsOf(
    uint32_t call, const std::vector<std::string>& added) const {
  if (added.empty() && traits(call).labels.empty()) return std::nullopt;
  return Union(traits(call).labels, added);
}

Value CallFlow::IfChanged(uint32_t call, const Value& args) const {
  return args == state(call).args ? Value() : args;
}

bool CallFlow::IsUnderWay(uint32_t call) const {
  return assessing_.contains(call) || running_.contains(call) ||
         std::ranges::any_of(authorized_,
                             [&](const Authorized& one) { return one.call.index() == call; });
}

void CallFlow::AdmitNewCalls() {
  for (; admitted_ < recorder_.ledger().calls().size(); ++admitted_) {
    if (state(admitted_).status == CallStatus::kQueued) queued_.push_back(admitted_);
  }
}

void CallFlow::Advance(Millis now) {
  for (; !authorized_.empty() && recorder_.IsDurable(authorized_.front().position);
       authorized_.pop_front()) {
    const AuthorizedCall& call = authorized_.front().call;
    if (authorized_.front().version != traits(call.index()).version) {
      Stop(call.index(), false, now);
      continue;
    }
    running_.insert(call.index());
    actions_.Invoke(call, authorized_.front().preconditions);
    CutShortIfGivenUp(call.index(), now);
  }
  const auto slots = static_cast<size_t>(recorder_.ledger().header().limits.concurrent_calls);
  for (; !queued_.empty() && in_flight() < slots; queued_.pop_front()) {
    assessing_.insert(queued_.front());
    WatchAssessments();
    actions_.Assess(queued_.front());
  }
}

std::vector<Decider> CallFlow::RetryAllowedBy(uint32_t call, const Assessment& assessment) const {
  const std::vector<Decider>& people = state(call).retry_allowed_by;
  return assessment.Bars(people) ? std::vector<Decider>() : people;
}

bool CallFlow::MayRetryUnasked(uint32_t call, const Value& args) const {
  const CallState& doubted = state(call);
  return traits(call).idempotent && doubted.doubts < kMaxDoubts && args == doubted.args &&
         !overdue_.contains(call);
}

// A call that the rules deny gets no earlier result either. A call is matched only when it is first
// assessed: once it has a request or an intent, the session refuses the same call to other runs.
bool CallFlow::MayRepeat(uint32_t call, const Assessment& assessment) const {
  const CallState& made = state(call);
  return config_.session && !assessment.failure && !assessment.judgment.denies() &&
         !traits(call).repeatable && EffectOf(call, assessment) != Effect::kRead && !made.repeats &&
         made.requests_made == 0 && made.intents == 0 && !made.made.continues;
}

std::optional<Failure> CallFlow::OnAssessed(uint32_t call, const Assessment& assessment,
                                            Millis now) {
  if (assessing_.erase(call) == 0) return std::nullopt;
  if (recorder_.ledger().header().earlier) return JudgeInRetry(call, assessment, now);
  if (!MayRepeat(call, assessment)) {
    Judge(call, assessment, now);
    return std::nullopt;
  }
  const Ledger& ledger = recorder_.ledger();
  const SessionPlace& place = ledger.header().session.value();
  // After a pause, other scripts may have used the memory up.
  if (place.expects_repeats && ledger.pauses() == 0 && repeats_.remembers_nothing())
    return NothingToReuse(NameOfCall(call));
  if (const std::optional<Repeat> repeat =
          repeats_.Match(ledger, NameOfCall(call), assessment.args, state(call).made.args)) {
    const RememberedWrite* write = repeat->write;
    const OnRepeat on_repeat = place.on_repeat;
    if (auto refusal = RefusalToRepeat(*repeat, on_repeat)) {
      refusal->line = state(call).made.line;
      return refusal;
    }
    recorder_.journal().Add(entry::Repeated{.call = call,
                                            .args = IfChanged(call, assessment.args),
                                            .of = write->id(),
                                            .reused = on_repeat == OnRepeat::kReuse});
    if (on_repeat == OnRepeat::kReuse) {
      const auto& [value, labels, secrets, more] = write->result.value();
      if (!secrets.pieces.empty()) recorder_.journal().Add(secrets);
      Finish({.call = call, .value = value, .labels = LabelsOf(call, labels), .more = more}, now);
      return std::nullopt;
    }
  }
  Judge(call, assessment, now);
  return std::nullopt;
}

// As in a session, a call that the rules deny gets no earlier result.
std::optional<Failure> CallFlow::JudgeInRetry(uint32_t call, const Assessment& assessment,
                                              Millis now) {
  const CallState& made = state(call);
  const bool is_new = !assessment.failure && !assessment.judgment.denies() &&
                      made.requests_made == 0 && made.intents == 0 && !made.made.continues;
  const std::string& function = NameOfCall(call);
  if (const EarlierCall* earlier = is_new ? retry_.Match(function, made.made.args) : nullptr) {
    Journal& journal = recorder_.journal();
    journal.Add(entry::Repeated{
        .call = call, .args = IfChanged(call, assessment.args), .of = earlier->id, .reused = true});
    const auto& secrets = journal.ledger().header().earlier.value().secrets;
    if (!secrets.empty()) journal.Add(entry::Secrets{.pieces = secrets});
    entry::Finished finished{
        .call = call,
        .status = earlier->error ? CallStatus::kFailed : CallStatus::kSucceeded,
        .value = earlier->value,
        .error = earlier->error,
        .labels = LabelsOf(call, earlier->labels)};
    if (!earlier->notes.empty()) finished.notes = earlier->notes;
    Finish(std::move(finished), now);
    return std::nullopt;
  }
  if (is_new && EffectOf(call, assessment) != Effect::kRead) {
    if (auto refusal = retry_.Refusal(function, made.made.args)) {
      refusal->line = made.made.line;
      return refusal;
    }
  }
  Judge(call, assessment, now);
  return std::nullopt;
}

void CallFlow::Judge(uint32_t call, const Assessment& assessment, Millis now) {
  const Ledger& ledger = recorder_.ledger();
  const CallState& of_call = state(call);
  const Effect effect = EffectOf(call, assessment);
  const GateResult gate_result = Gate::Pass(ledger.header(), call, NameOfCall(call), effect,
                                            assessment, ledger.history(), of_call.history);
  const bool previewing = ledger.history().previewing;
  if (gate_result.reviewable && config_.has_reviewer && !previewing)
    return Review(call, assessment, gate_result.judgment, now);

  // If an earlier try may have taken effect, ask a person. The script must not simply be told that
  // the call was denied.
  if (of_call.doubts > 0 && RetryAllowedBy(call, assessment).empty() &&
      (!gate_result.authorized || !MayRetryUnasked(call, assessment.args)))
    return AskAboutUnknownOutcome(call, gate_result.judgment, now);
  if (const auto& failure = gate_result.failure) {
    const auto& approval = of_call.history.approval;
    const bool is_edited = approval && approval->args.is_undefined();
    if (is_edited && failure->code == code::kInvalidArguments)
      return AskAgain(call, "do not fit", *failure, now);
    if (is_edited && failure->code == code::kPolicyDenied && !assessment.revoked &&
        of_call.intents == 0) {
      AskAgain(call, "are not allowed", *failure, now);
      return receipts_.OnVerdict(call, assessment, gate_result, now);
    }
    const bool denied =
        failure->code == code::kPolicyDenied || failure->code == code::kApprovalDenied;
    Finish({.call = call,
            .status = denied ? CallStatus::kDenied : CallStatus::kFailed,
            .error = failure},
           now);
  } else if (previewing && (effect != Effect::kRead || !gate_result.authorized)) {
    Simulate(call, assessment, gate_result, now);
  } else if (gate_result.authorized) {
    return RecordIntent(call, assessment, gate_result, now);
  } else {
    Ask({.call = call,
         .args = assessment.args,
         .effect = effect,
         .terms = gate_result.judgment,
         .policy = assessment.policy,
         .decimals =
             assessment.decimals.empty() ? std::nullopt : std::optional(assessment.decimals)},
        now);
  }
  receipts_.OnVerdict(call, assessment, gate_result, now);
}

void CallFlow::RecordIntent(uint32_t call, const Assessment& assessment,
                            const GateResult& gate_result, Millis now) {
  const AuthorizedCall& authorized = gate_result.authorized.value();
  const Authority& authority = authorized.authority();
  const bool uses_up =
      !state(call).history.approval && !assessment.continues &&
      (authority.basis == Authority::Basis::kGrant || authority.basis == Authority::Basis::kPlan);
  entry::Intent intent{
      .call = call, .args = IfChanged(call, assessment.args), .effect = EffectOf(call, assessment)};
  if (traits(call).transactional) intent.transactional = true;
  if (traits(call).repeatable && config_.session) intent.repeatable = true;
  if (!gate_result.charges.empty()) intent.charges = gate_result.charges;
  if (!gate_result.judgment.approvers.empty()) intent.approvers = gate_result.judgment.approvers;
  if (uses_up) intent.authority = authority;
  if (uses_up) intent.version = assessment.version;
  recorder_.journal().Add(intent);

  const Preconditions preconditions{
      .call = call,
      .function = NameOfCall(call),
      .charges = gate_result.shared,
      .deciders = Union(NamesOf(authority.deciders), NamesOf(RetryAllowedBy(call, assessment))),
      .grant = uses_up ? authority.grant : ""};
  // Later calls wait behind this one, so one wait is enough to have the run stored.
  const bool stores_run = traits(call).needs_record && !std::exchange(has_stored_run_, true);
  const bool waits = intent.effect != Effect::kRead || stores_run ||
                     !preconditions.charges.empty() || !preconditions.grant.empty() ||
                     assessment.review;
  receipts_.OnVerdict(call, assessment, gate_result, now,
                      waits ? std::optional(preconditions) : std::nullopt);
  authorized_.push_back({.call = authorized,
                         .preconditions = preconditions,
                         .version = assessment.version,
                         .position = waits ? recorder_.RequireDurable() : 0});
}

void CallFlow::OnRefused(const Attachment& refused, bool closed, Millis now) {
  recorder_.Detach(refused);
  const uint32_t call = refused.preconditions.value().call;
  if (!refused.preconditions->changes.empty()) {
    committing_.erase(call);
    recorder_.journal().Add(entry::Uncommitted{.call = call});
    if (closed) return;
    if (!refused.failure) return Requeue(call, now);
    return Finish({.call = call, .status = CallStatus::kFailed, .error = refused.failure}, now);
  }
  const Ledger& ledger = recorder_.ledger();
  if (ledger.ended() || ledger.awaits_plan() || call >= ledger.calls().size()) return;
  recorder_.journal().Add(entry::Refused{.call = call});
  if (std::erase_if(authorized_, [&](const Authorized& one) { return one.call.index() == call; }) >
      0)
    queued_.push_back(call);
}

void CallFlow::Simulate(uint32_t call, const Assessment& assessment, const GateResult& gate_result,
                        Millis now) {
  recorder_.journal().Add(entry::Step{.call = call,
                                      .args = IfChanged(call, assessment.args),
                                      .names = traits(call).names,
                                      .effect = EffectOf(call, assessment),
                                      .terms = gate_result.authorized
                                                   ? Judgment{.kind = Verdict::Kind::kAllow}
                                                   : gate_result.judgment,
                                      .policy = assessment.policy,
                                      .charges = gate_result.charges,
                                      .version = assessment.version});
  Finish(
      {.call = call,
       .status = CallStatus::kSimulated,
       .value = traits(call).iterates && assessment.simulated.is_undefined() ? Value::Array()
                                                                             : assessment.simulated,
       .labels = LabelsOf(call)},
      now);
}

void CallFlow::Review(uint32_t call, const Assessment& assessment, const Judgment& terms,
                      Millis now) {
  const Ledger& ledger = recorder_.ledger();
  assessing_.insert(call);
  const Request request{
      .function = NameOfCall(call),
      .version = assessment.version,
      .args = assessment.args,
      .arguments = ShownArguments(traits(call).names, SecretsOf(ledger.header(), NameOfCall(call)),
                                  assessment.args),
      .policy = assessment.policy,
      .line = state(call).made.line};
  actions_.Review(call,
                  WithoutSecrets(ledger.Complete(request, terms, now),
                                 SecretsOf(ledger.header(), NameOfCall(call)).args),
                  assessment);
}

// Progress reports must never make a run exceed `journal_bytes`, so they are dropped once less than
// three quarters of that limit is free.
void CallFlow::OnProgress(uint32_t call, Progress progress) {
  static constexpr int64_t kMaxReports = 10'000;
  static constexpr size_t kMaxMessageBytes = 500;
  const Ledger& ledger = recorder_.ledger();
  if (!running_.contains(call) || ledger.reports() >= kMaxReports ||
      recorder_.CheckRoom(ledger.header().limits.journal_bytes / 4 * 3))
    return;
  progress.message = Excerpt(ledger.Scrub(std::move(progress.message)), kMaxMessageBytes);
  recorder_.journal().Add(entry::Progressed{.call = call, .progress = std::move(progress)});
}

std::optional<Failure> CallFlow::OnInvoked(uint32_t call, const Invoked& invoked, Millis now) {
  if (running_.erase(call) == 0) return std::nullopt;
  const bool is_read = state(call).effect == Effect::kRead;
  const bool run_failed = recorder_.ledger().failure().has_value();
  switch (invoked.kind) {
    case Invoked::Kind::kReturned:
      // A write's result must be recorded, whatever its size.
      if (auto failure =
              is_read ? recorder_.CheckRoom(std::ssize(invoked.value.text())) : std::nullopt) {
        Stop(call, true, now);
        failure->line = state(call).made.line;
        return failure;
      }
      OnReturned(call, invoked, now);
      break;
    case Invoked::Kind::kSuspended:
      if (run_failed) {
        Stop(call, false, now);
      } else {
        const auto& [kind, reason, details] = invoked.question;
        Ask({.call = call,
             .kind = kind,
             .args = state(call).args,
             .effect = state(call).intent.effect,
             .terms = {.kind = Verdict::Kind::kAsk, .reason = reason},
             .details = details,
             .kept = invoked.kept},
            now);
      }
      break;
    case Invoked::Kind::kNotStarted:
    case Invoked::Kind::kReplaced:
      Stop(call, false, now);
      break;
    case Invoked::Kind::kGaveUpWaiting:
      OnGaveUpWaiting(call, invoked.error, now);
      break;
    case Invoked::Kind::kUndeliverable:
      if (!is_read) {
        Drop(call, CallStatus::kSucceeded, now);
        return Failure{.code = invoked.error.code,
                       .message = invoked.error.message + ". The call did take effect",
                       .line = state(call).made.line,
                       .call = call};
      }
      [[fallthrough]];
    case Invoked::Kind::kOutcomeUnknown:
    case Invoked::Kind::kTimedOut:
    case Invoked::Kind::kThrew:
      OnThrew(call, invoked, now);
  }
  return std::nullopt;
}

void CallFlow::OnReturned(uint32_t call, const Invoked& invoked, Millis now) {
  entry::Finished result{.call = call,
                         .value = invoked.value,
                         .labels = LabelsOf(call, invoked.labels),
                         .more = invoked.more};
  // The run's outcome says that nothing has taken effect.
  if (is_outdated_ && traits(call).transactional) return Drop(call, CallStatus::kWithdrawn, now);
  if (!invoked.notes.empty()) result.notes = invoked.notes;
  if (invoked.changes.empty()) return Finish(std::move(result), now);
  recorder_.journal().Add(entry::Committed{.result = std::move(result)});
  receipts_.OnEffect(
      call, now,
      Preconditions{.call = call,
                    .function = NameOfCall(call),
                    .changes = invoked.changes,
                    .labels = Union(NamesOf(recorder_.ledger().labels()), invoked.labels)});
  committing_[call] = recorder_.RequireDurable();
}

void CallFlow::OnGaveUpWaiting(uint32_t call, const Failure& failure, Millis now) {
  // A retry that cannot start counts as a try, so that the call eventually goes to a person.
  if (state(call).doubts > 0) return Stop(call, true, now);
  Finish({.call = call, .status = CallStatus::kWithdrawn, .error = failure}, now);
}

void CallFlow::FinishCommitted(Millis now) {
  for (const auto& [call, position] : std::map(committing_)) {
    if (!recorder_.IsDurable(position)) continue;
    committing_.erase(call);
    Finish(state(call).committed.value(), now);
  }
}

void CallFlow::TakeLateResult(const LateResult& result, Millis now) {
  const uint32_t call = result.made.call;
  // A retry is called off once its intent is stored, before its function starts. Until then the
  // result stays in the inbox, which comes back with the intent's append.
  const auto retry =
      std::ranges::find(authorized_, call, [](const Authorized& one) { return one.call.index(); });
  const bool is_retried =
      retry != authorized_.end() && state(call).intents == result.made.intents + 1;
  if (is_retried && !recorder_.IsSaved(retry->position)) return;
  recorder_.Acknowledge(result.made);
  if (is_retried) {
    authorized_.erase(retry);
    recorder_.journal().Add(entry::Stopped{.call = call, .started = false});
  } else if (!recorder_.ledger().Awaits(result.made) ||
             state(call).status == CallStatus::kRunning) {
    return;
  }
  std::erase(queued_, call);
  assessing_.erase(call);
  entry::Finished finished = result.finished;
  finished.late = true;
  Finish(std::move(finished), now);
}

void CallFlow::OnThrew(uint32_t call, const Invoked& invoked, Millis now) {
  // Only a ScriptError (which has no `cause`) is a deliberate failure. Any other error may come
  // from a write that we interrupted halfway, or from a retry, where it says nothing about the
  // earlier try.
  const bool in_doubt = invoked.kind == Invoked::Kind::kOutcomeUnknown ||
                        (invoked.error.cause && (signalled_ || state(call).doubts > 0));
  const bool timed_out = invoked.kind == Invoked::Kind::kTimedOut;
  if (timed_out) overdue_.insert(call);
  // A transactional function has no effect until its result is stored, and a retry would only time
  // out again.
  const bool has_no_effect =
      state(call).effect == Effect::kRead ||
      (traits(call).transactional && invoked.error.code == code::kCallTimeout);
  if ((in_doubt || timed_out) && !has_no_effect) return Stop(call, true, now);
  Finish({.call = call,
          .status = CallStatus::kFailed,
          .error = invoked.error,
          .labels = LabelsOf(call, invoked.labels)},
         now);
}

void CallFlow::Decide(const Agenda::Item& item, Millis now) {
  const uint32_t call = item.call;
  const Decision& decision = item.decision;
  recorder_.journal().Add(
      entry::Decided{.call = call, .decision = decision, .time = item.time, .grant = item.grant});
  if (call == kPlanCall || state(call).status == CallStatus::kWaiting) return;
  if (const auto timer = recorder_.ledger().next_timer(); timer && *timer <= now)
    agenda_.Hold(call, item.time);

  if (decision.action == Action::kSucceeded) {
    entry::Finished finished{.call = call, .value = decision.value, .labels = LabelsOf(call)};
    // For an iterator, the person's value is one item, and says nothing of where the items end.
    if (state(call).made.continues || traits(call).iterates) {
      finished.value =
          decision.value.is_undefined() ? Value::Array() : Value::Array({decision.value});
      finished.more = true;
    }
    Finish(std::move(finished), now);
  } else if (decision.action == Action::kDeny) {
    std::string message = NameOfCall(call) + " was denied";
    if (!decision.reason.empty()) message += ": " + decision.reason;
    Finish({.call = call,
            .status = CallStatus::kDenied,
            .error = Failure{.code = code::kApprovalDenied, .message = message}},
           now);
  } else {
    queued_.push_back(call);
  }
}

void CallFlow::Expire(const Agenda::Item& item) {
  Finish({.call = item.call,
          .status = CallStatus::kDenied,
          .error = Failure{.code = code::kApprovalExpired,
                           .message = NameOfCall(item.call) + " was not approved in time"}},
         item.time);
  receipts_.OnExpiry(item.decision.request_id, item.time);
}

void CallFlow::Ask(entry::Asked asked, Millis now) {
  const Ledger& ledger = recorder_.ledger();
  const uint32_t call = asked.call;
  // A preview and its real run use the same call indexes, so the suffix keeps their ids apart.
  const std::string key = IdempotencyKey(ledger.header(), call, state(call).made) +
                          (ledger.history().previewing ? " preview" : "");
  asked.id = RequestId(key, state(call).requests_made,
                       {.kind = asked.kind, .reason = asked.terms.reason, .details = asked.details},
                       asked.args, asked.terms);
  asked.args = IfChanged(call, asked.args);
  asked.names = traits(call).names;
  asked.version = traits(call).version;
  asked.time = now;
  agenda_.Release(call, now);
  recorder_.journal().Add(asked);
  agenda_.AddExpiry(asked.id);
  recorder_.RequireDurable();
}

// A retry needs one approver from each group that the first approval or the current policy
// requires.
void CallFlow::AskAboutUnknownOutcome(uint32_t call, const Judgment& judgment, Millis now) {
  Judgment terms{
      .kind = Verdict::Kind::kAsk,
      .reason = NameOfCall(call) + " was started, but it is not known whether it took effect",
      .approvers = judgment.approvers};
  terms.Add({.kind = Verdict::Kind::kAsk, .approvers = state(call).approvers});
  for (Approvers& approvers : terms.approvers) approvers.count = 1;
  Ask({.call = call,
       .kind = RequestKind::kUnknownOutcome,
       .args = state(call).args,
       .effect = state(call).effect.value_or(traits(call).effect),
       .terms = terms},
      now);
  receipts_.OnEffect(call, now);
}

// The approver's edited arguments failed the check or the policy. That is not the script's error,
// so the request is opened again.
void CallFlow::AskAgain(uint32_t call, const std::string& problem, const Failure& misfit,
                        Millis now) {
  const Ledger& ledger = recorder_.ledger();
  const Request& before = ledger.requests().at(state(call).last_approval).request;
  Judgment terms{.kind = Verdict::Kind::kAsk,
                 .reason = "The edited arguments " + problem + ", so nothing was done. " +
                           ledger.Scrub(misfit.message),
                 .summary = before.summary,
                 .rules = before.rules,
                 .approvers = before.approvers,
                 .over_budget = before.over_budget};
  if (before.expires_at) terms.expires_in_ms = ToMillis(*before.expires_at) - now;
  Ask({.call = call,
       .args = before.args,
       .effect = ledger.requests().at(before.id).effect,
       .terms = terms,
       .policy = before.policy,
       .drops_edit = true},
      now);
}

void CallFlow::Finish(entry::Finished finished, Millis now) {
  const uint32_t call = finished.call;
  // If the call was committed, the store already has its result and its receipt.
  const bool committed = state(call).committed.has_value();
  const bool wrote = !committed && state(call).status == CallStatus::kRunning &&
                     state(call).effect != Effect::kRead;
  finished.time = agenda_.Release(call, now);
  if (finished.error && state(call).doubts > 0 && !finished.late)
    finished.error->message += ". An earlier try may have taken effect";
  recorder_.journal().Add(finished);
  if (wrote)
    recorder_.KeepResult(
        {.made = {.call = call, .intents = state(call).intents}, .finished = finished});
  agenda_.Add({.kind = Agenda::Item::Kind::kResult,
               .time = finished.time,
               .call = call,
               .position = wrote ? recorder_.RequireDurable() : 0});
  if (!committed) receipts_.OnEffect(call, now);
}

void CallFlow::Stop(uint32_t call, bool started, Millis now) {
  recorder_.journal().Add(entry::Stopped{.call = call, .started = started});
  Requeue(call, now);
}

void CallFlow::Requeue(uint32_t call, Millis now) {
  if (recorder_.ledger().failure()) return Drop(call, CallStatus::kWithdrawn, now);
  if (!halted_) queued_.push_back(call);
}

void CallFlow::Drop(uint32_t call, CallStatus status, Millis now) {
  recorder_.journal().Add(entry::Dropped{.call = call, .status = status});
  receipts_.OnEffect(call, now);
}

void CallFlow::CutShortIfGivenUp(uint32_t call, Millis now) {
  if (!running_.contains(call) || !state(call).given_up || state(call).effect != Effect::kRead)
    return;
  running_.erase(call);
  actions_.Signal(call);
  Finish({.call = call,
          .status = CallStatus::kFailed,
          .error = Failure{.code = code::kCancelled, .message = "the script has aborted it"}},
         now);
}

void CallFlow::WithdrawPausedRequests(Millis now) {
  const std::set<uint32_t> open = recorder_.ledger().open_calls();
  for (const uint32_t call : open) {
    if (state(call).request.empty() || !state(call).request_saw_pause) continue;
    Drop(call, CallStatus::kWithdrawn, now);
    recorder_.RequireDurable();
  }
}

void CallFlow::Halt(Millis now) {
  halted_ = true;
  queued_.clear();
  assessing_.clear();
  for (const Authorized& authorized : std::exchange(authorized_, {}))
    Stop(authorized.call.index(), false, now);
  for (const uint32_t call : std::set(running_)) {
    if (state(call).effect != Effect::kRead) continue;
    running_.erase(call);
    actions_.Signal(call);
    Stop(call, true, now);
  }
  if (!recorder_.ledger().failure()) return;
  for (const uint32_t call : std::set(recorder_.ledger().open_calls())) {
    if (!running_.contains(call) && !committing_.contains(call))
      Drop(call, CallStatus::kWithdrawn, now);
  }
}

void CallFlow::SignalWrites() {
  signalled_ = true;
  for (const uint32_t call : running_) actions_.Signal(call);
}

void CallFlow::WatchAssessments() { actions_.SetAlarm(Alarm::kSilentRule, kLongestAssessment); }

void CallFlow::AbandonAssessment(Millis now) {
  for (const uint32_t call : std::set(assessing_)) {
    const std::string message =
        NameOfCall(call) +
        " did not start, since its check or a rule gave no answer in ten minutes";
    OnAssessed(call, {.failure = Failure{.code = code::kCallTimeout, .message = message}}, now);
  }
}

void CallFlow::AbandonRunning(Millis now) {
  for (const uint32_t call : std::exchange(running_, {})) Stop(call, true, now);
}

}  // namespace runsdk::internal
