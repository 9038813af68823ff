#include "runtime/call_flow.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "approval/decisions.h"
#include "approval/gate.h"

namespace runsdk::internal {
namespace {

// After this many tries that each left it in doubt, even an idempotent call goes to a person.
constexpr int kMaxDoubts = 3;
constexpr Millis kLongestExpiry = Millis{1000} * 365 * 24 * 3600 * 1000;

Question UnknownOutcome(const std::string& function) {
  return {.kind = RequestKind::kUnknownOutcome,
          .reason = function + " was started, but it is not known whether it took effect"};
}

}  // namespace

CallFlow::CallFlow(Recorder& recorder, Agenda& agenda, const AttemptPlan& plan, Actions& actions)
    : recorder_(recorder), agenda_(agenda), plan_(plan), actions_(actions) {}

const std::string& CallFlow::NameOfCall(uint32_t call) const {
  return recorder_.ledger().header().functions[state(call).made.function];
}

Value CallFlow::IfChanged(uint32_t call, const Value& args) const {
  return args == state(call).args ? Value() : args;
}

void CallFlow::AdmitNewCalls() {
  for (; admitted_ < recorder_.ledger().calls().size(); ++admitted_) {
    if (state(admitted_).status == CallStatus::kQueued) queued_.push_back(admitted_);
  }
}

void CallFlow::Advance() {
  const auto slots = static_cast<size_t>(recorder_.ledger().header().limits.concurrent_calls);
  for (; !queued_.empty() && in_flight() < slots; queued_.pop_front()) {
    screening_.insert(queued_.front());
    actions_.Screen(queued_.front());
  }
  for (; !cleared_.empty() && recorder_.IsDurable(cleared_.front().position);
       cleared_.pop_front()) {
    const AuthorizedCall& call = cleared_.front().call;
    running_.insert(call.index());
    NotifyCall(call.index());
    actions_.Invoke(call);
  }
}

bool CallFlow::MayRetryUnasked(uint32_t call, const Value& args) const {
  const CallState& doubted = state(call);
  return plan_.functions[doubted.made.function].idempotent && doubted.doubts < kMaxDoubts &&
         args == doubted.args;
}

void CallFlow::OnScreened(uint32_t call, const Screened& screened, Millis now) {
  if (screening_.erase(call) == 0) return;
  const auto passage = Gate::Pass(call, NameOfCall(call), screened, state(call).approved_args);
  const auto* authorized = std::get_if<AuthorizedCall>(&passage);

  // The script must not be told "denied" of a call that may have happened, unless a person knows.
  if (state(call).doubts > 0 && !state(call).retry_allowed &&
      (authorized == nullptr || !MayRetryUnasked(call, screened.args))) {
    return Ask(call, UnknownOutcome(NameOfCall(call)), state(call).args, now);
  }
  if (const auto* failure = std::get_if<Failure>(&passage)) {
    const bool denied = failure->code == code::kPolicyDenied;
    return Finish(call, denied ? CallStatus::kDenied : CallStatus::kFailed, {}, *failure, now);
  }
  if (const auto* verdict = std::get_if<Verdict>(&passage)) {
    return Ask(call, {.kind = RequestKind::kApproval, .reason = verdict->reason}, screened.args,
               now, verdict->expires_in_ms);
  }
  const Effect effect = plan_.functions[state(call).made.function].effect;
  recorder_.journal().Add(
      entry::Intent{.call = call, .args = IfChanged(call, screened.args), .effect = effect});
  cleared_.push_back(
      {.call = *authorized, .position = effect == Effect::kRead ? 0 : recorder_.Demand()});
}

std::optional<Failure> CallFlow::OnInvoked(uint32_t call, const Invoked& invoked, Millis now) {
  if (running_.erase(call) == 0) return std::nullopt;
  const bool is_read = state(call).effect == Effect::kRead;
  const bool run_failed = recorder_.ledger().failure().has_value();
  switch (invoked.kind) {
    case Invoked::Kind::kReturned:
      // What a write returned must be kept, whatever its size.
      if (auto failure =
              is_read ? recorder_.CheckRoom(std::ssize(invoked.value.text())) : std::nullopt) {
        Stop(call, true);
        failure->line = state(call).made.line;
        return failure;
      }
      Finish(call, CallStatus::kSucceeded, invoked.value, std::nullopt, now);
      break;
    case Invoked::Kind::kSuspended:
      run_failed ? Stop(call, false) : Ask(call, invoked.question, state(call).args, now);
      break;
    case Invoked::Kind::kNotStarted:
      Stop(call, false);
      break;
    case Invoked::Kind::kUndeliverable:
      if (!is_read) {
        Drop(call, CallStatus::kSucceeded);
        return Failure{.code = invoked.error.code,
                       .message = invoked.error.message + ". The call did take effect",
                       .line = state(call).made.line,
                       .call = call};
      }
      [[fallthrough]];
    case Invoked::Kind::kOutcomeUnknown:
    case Invoked::Kind::kThrew:
      OnThrew(call, invoked, now);
  }
  return std::nullopt;
}

void CallFlow::OnThrew(uint32_t call, const Invoked& invoked, Millis now) {
  // Only a ScriptError is the function's own word. Any other error of a write that we interrupted
  // may have come half way, and that of a retry says nothing of the try before.
  const bool in_doubt = invoked.kind == Invoked::Kind::kOutcomeUnknown ||
                        (invoked.error.cause && (signalled_ || state(call).doubts > 0));
  if (in_doubt && state(call).effect != Effect::kRead) return Stop(call, true);
  Finish(call, CallStatus::kFailed, {}, invoked.error, now);
}

void CallFlow::Decide(const Agenda::Item& item, Millis now) {
  const uint32_t call = item.call;
  const Decision& decision = item.decision;
  recorder_.journal().Add(entry::Decided{.call = call, .decision = decision, .time = item.time});
  if (const auto timer = recorder_.ledger().next_timer(); timer && *timer <= now)
    agenda_.Hold(call, item.time);

  if (decision.action == Action::kSucceeded) {
    Finish(call, CallStatus::kSucceeded, decision.value, std::nullopt, now);
  } else if (decision.action == Action::kDeny) {
    std::string message = NameOfCall(call) + " was denied";
    if (!decision.reason.empty()) message += ": " + decision.reason;
    Finish(call, CallStatus::kDenied, {},
           Failure{.code = code::kApprovalDenied, .message = message}, now);
  } else {
    queued_.push_back(call);
  }
}

void CallFlow::Expire(const Agenda::Item& item) {
  Finish(item.call, CallStatus::kDenied, {},
         Failure{.code = code::kApprovalExpired,
                 .message = NameOfCall(item.call) + " was not approved in time"},
         item.time);
}

void CallFlow::Ask(uint32_t call, const Question& question, const Value& args, Millis now,
                   std::optional<Millis> expires_in) {
  const std::string key = IdempotencyKey(recorder_.ledger().header(), call, state(call).made);
  entry::Asked asked{.call = call,
                     .id = RequestId(key, state(call).requests_made, question, args),
                     .kind = question.kind,
                     .args = IfChanged(call, args),
                     .reason = question.reason,
                     .details = question.details,
                     .time = now};
  if (expires_in) {
    asked.expires_at = now + std::clamp<Millis>(*expires_in, 0, kLongestExpiry);
    agenda_.Add({.kind = Agenda::Item::Kind::kExpiry,
                 .time = *asked.expires_at,
                 .call = call,
                 .decision = {.request_id = asked.id}});
  }
  agenda_.Release(call, now);
  recorder_.journal().Add(asked);
  recorder_.Demand();
}

void CallFlow::Finish(uint32_t call, CallStatus status, const Value& value,
                      std::optional<Failure> error, Millis now) {
  const bool wrote =
      state(call).status == CallStatus::kRunning && state(call).effect != Effect::kRead;
  const Millis time = agenda_.Release(call, now);
  if (error && state(call).doubts > 0) error->message += ". An earlier try may have taken effect";
  recorder_.journal().Add(entry::Finished{
      .call = call, .status = status, .time = time, .value = value, .error = std::move(error)});
  agenda_.Add({.kind = Agenda::Item::Kind::kResult,
               .time = time,
               .call = call,
               .position = wrote ? recorder_.Demand() : 0});
  NotifyCall(call);
}

void CallFlow::Stop(uint32_t call, bool started) {
  recorder_.journal().Add(entry::Stopped{.call = call, .started = started});
  if (recorder_.ledger().failure()) return Drop(call, CallStatus::kWithdrawn);
  if (!halted_) queued_.push_back(call);
}

void CallFlow::Drop(uint32_t call, CallStatus status) {
  recorder_.journal().Add(entry::Dropped{.call = call, .status = status});
  NotifyCall(call);
}

void CallFlow::WithdrawPausedRequests() {
  const std::set<uint32_t> open = recorder_.ledger().open_calls();
  for (const uint32_t call : open) {
    if (state(call).request.empty() || !state(call).request_saw_pause) continue;
    Drop(call, CallStatus::kWithdrawn);
    recorder_.Demand();
  }
}

void CallFlow::Halt() {
  halted_ = true;
  queued_.clear();
  screening_.clear();
  for (const Cleared& cleared : std::exchange(cleared_, {})) Stop(cleared.call.index(), false);
  for (const uint32_t call : std::set(running_)) {
    if (state(call).effect != Effect::kRead) continue;
    running_.erase(call);
    actions_.Signal(call);
    Stop(call, true);
  }
  if (!recorder_.ledger().failure()) return;
  for (const uint32_t call : std::set(recorder_.ledger().open_calls())) {
    if (!running_.contains(call)) Drop(call, CallStatus::kWithdrawn);
  }
}

void CallFlow::SignalWrites() {
  signalled_ = true;
  for (const uint32_t call : running_) actions_.Signal(call);
}

void CallFlow::AbandonRunning() {
  for (const uint32_t call : std::exchange(running_, {})) Stop(call, true);
}

void CallFlow::NotifyCall(uint32_t call) {
  actions_.Notify({.kind = Event::Kind::kCall, .call = recorder_.ledger().RecordOf(call)});
}

}  // namespace runsdk::internal
