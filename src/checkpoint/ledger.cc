#include "checkpoint/ledger.h"

#include <algorithm>
#include <stdexcept>

#include "base/limits.h"

namespace runsdk::internal {
namespace {

void Require(bool ok) {
  if (!ok) throw std::logic_error("an entry is out of place");
}

}  // namespace

void Ledger::Apply(const entry::Any& entry) {
  Require(!ended_);
  status_ = Status::kRunning;
  std::visit([this](const auto& one) { On(one); }, entry);
}

void Ledger::On(const entry::Attempt&) {
  logs_.clear();
  DoubtRunningCalls();
}

void Ledger::On(const entry::Turn& turn) {
  Require((turn.kind == Delivery::Kind::kStart) == turns_.empty());
  Require(!awaited_call() || (turn.kind == Delivery::Kind::kResult && turn.call == awaited_call()));
  Require(!turn.report.blocked || !turn.report.calls.empty());
  if (turn.kind == Delivery::Kind::kResult) {
    Require(std::exchange(calls_.at(turn.call).deliverable, false));
  }
  if (turn.kind == Delivery::Kind::kTimer) ++timers_fired_;
  for (const ScriptCall& made : turn.report.calls) {
    Require(made.function < header_->functions.size());
    open_calls_.insert(static_cast<uint32_t>(calls_.size()));
    calls_.push_back({.made = made, .args = made.args});
  }
  if (turn.report.settled) result_ = turn.report.value;
  cpu_us_ += turn.report.cpu_us;
  expansion_bytes_ += turn.report.expansion_bytes;
  AddLogs(turn.logs);
  turns_.push_back(
      {.kind = turn.kind, .time = turn.time, .call = turn.call, .report = turn.report});
}

void Ledger::On(const entry::Asked& asked) {
  CallState& call = OpenCall(asked.call);
  Require(call.request.empty() && !requests_.contains(asked.id));
  if (!asked.args.is_undefined()) call.args = asked.args;
  call.status = CallStatus::kWaiting;
  call.request = asked.id;
  call.request_saw_pause = false;
  ++call.requests_made;
  requests_[asked.id].request = {
      .id = asked.id,
      .run_id = header_->run_id,
      .kind = asked.kind,
      .function = header_->functions[call.made.function],
      .args = call.args,
      .reason = asked.reason,
      .details = asked.details,
      .line = call.made.line,
      .principal = header_->principal,
      .scope = header_->scope,
      .created_at = ToTime(asked.time),
      .expires_at = asked.expires_at ? std::optional(ToTime(*asked.expires_at)) : std::nullopt};
  open_requests_[asked.id] = asked.call;
  request_changes_.push_back(asked.id);
}

void Ledger::On(const entry::Intent& intent) {
  CallState& call = OpenCall(intent.call);
  Require(call.status == CallStatus::kQueued);
  if (!intent.args.is_undefined()) call.args = intent.args;
  call.status = CallStatus::kRunning;
  call.effect = intent.effect;
}

void Ledger::On(const entry::Decided& decided) {
  CallState& call = OpenCall(decided.call);
  Require(call.request == decided.decision.request_id);
  RequestStanding& standing = requests_.at(call.request);
  const Request& request = standing.request;
  standing.decision = decided.decision;
  const Action action = decided.decision.action;
  // To say "try again" is to approve the arguments that were shown.
  if (action == Action::kApprove || action == Action::kRetry) call.approved_args = request.args;
  if (action == Action::kRetry) call.retry_allowed = true;
  if (action == Action::kAuthenticated || action == Action::kAnswer) {
    call.answers.push_back(
        {.question = {.kind = request.kind, .reason = request.reason, .details = request.details},
         .answer = decided.decision.value});
  }
  call.status = CallStatus::kQueued;
  CloseRequest(call);
}

void Ledger::On(const entry::Stopped& stopped) {
  CallState& call = OpenCall(stopped.call);
  Require(call.status == CallStatus::kRunning);
  call.status = CallStatus::kQueued;
  if (!stopped.started || call.effect == Effect::kRead) return;
  ++call.doubts;
  call.retry_allowed = false;
}

void Ledger::On(const entry::Finished& finished) {
  CallState& call = CloseCall(finished.call, finished.status);
  call.deliverable = true;
  call.finished_at = finished.time;
  call.value = finished.value;
  call.error = finished.error;
}

void Ledger::On(const entry::Dropped& dropped) { CloseCall(dropped.call, dropped.status); }

void Ledger::On(const entry::Paused&) {
  for (const auto& [id, call] : open_requests_) calls_[call].request_saw_pause = true;
  status_ = Status::kPaused;
  ++pauses_;
}

void Ledger::On(const entry::Interrupted& interrupted) {
  DoubtRunningCalls();
  interruption_ = interrupted.error;
  status_ = Status::kFailed;
}

void Ledger::On(const entry::Failed& failed) {
  failure_ = failed.error;
  cpu_us_ += failed.cpu_us;
  AddLogs(failed.logs);
}

void Ledger::On(const entry::Ended&) {
  Require(open_calls_.empty() && (failure_ || result_));
  ended_ = true;
  status_ = failure_ ? Status::kFailed : Status::kCompleted;
}

CallState& Ledger::OpenCall(uint32_t index) {
  Require(open_calls_.contains(index));
  return calls_[index];
}

CallState& Ledger::CloseCall(uint32_t index, CallStatus status) {
  CallState& call = OpenCall(index);
  // Whatever else befalls a call in doubt, its earlier effect may stand.
  const bool resolved = status == CallStatus::kSucceeded;
  call.status = call.doubts > 0 && !resolved ? CallStatus::kUnknown : status;
  Require(!call.open());
  open_calls_.erase(index);
  CloseRequest(call);
  return call;
}

void Ledger::CloseRequest(CallState& call) {
  if (call.request.empty()) return;
  requests_.at(call.request).open = false;
  open_requests_.erase(call.request);
  request_changes_.push_back(std::exchange(call.request, ""));
}

void Ledger::DoubtRunningCalls() {
  for (const uint32_t index : open_calls_) {
    if (calls_[index].status == CallStatus::kRunning)
      On(entry::Stopped{.call = index, .started = true});
  }
}

void Ledger::AddLogs(const std::vector<LogLine>& logs) {
  for (const LogLine& line : logs) log_bytes_ += LogCost(line.text.size());
  logs_.insert(logs_.end(), logs.begin(), logs.end());
}

std::optional<Millis> Ledger::wake_at() const {
  std::optional<Millis> earliest = next_timer();
  for (const auto& [id, call] : open_requests_) {
    const auto& expiry = requests_.at(id).request.expires_at;
    if (expiry && (!earliest || ToMillis(*expiry) < *earliest)) earliest = ToMillis(*expiry);
  }
  return earliest;
}

Delivery Ledger::DeliveryOf(Delivery::Kind kind, Millis time, uint32_t call) const {
  if (kind == Delivery::Kind::kStart)
    return {.kind = kind, .time = time, .value = Value::Array({header_->input, header_->globals})};
  if (kind != Delivery::Kind::kResult) return {.kind = kind, .time = time};
  return {.kind = kind,
          .time = time,
          .call = call,
          .value = calls_[call].value,
          .error = calls_[call].error};
}

CallRecord Ledger::RecordOf(uint32_t call) const {
  const CallState& state = calls_[call];
  const bool in_doubt = state.doubts > 0 && state.status < CallStatus::kRunning;
  return {.index = call,
          .function = header_->functions[state.made.function],
          .status = in_doubt ? CallStatus::kUnknown : state.status,
          .effect = state.effect,
          .args = state.args,
          .line = state.made.line,
          .error = state.error};
}

// Whoever tries again after a limit must know what not to do twice.
std::string Ledger::WritesSoFar() const {
  static constexpr size_t kMaxNames = 10;
  const auto list = [&](CallStatus status, const char* heading) {
    std::map<uint32_t, int> counts;
    for (const CallState& call : calls_) {
      if (call.status == status && call.effect != Effect::kRead) ++counts[call.made.function];
    }
    std::string text;
    size_t named = 0;
    for (const auto& [function, count] : counts) {
      if (named++ == kMaxNames) return text + " and more";
      text += (named == 1 ? heading : ", ") + header_->functions[function];
      if (count > 1) text += " (" + std::to_string(count) + " times)";
    }
    return text;
  };
  return list(CallStatus::kSucceeded, ". These writes had already happened: ") +
         list(CallStatus::kUnknown, ". These writes may have happened: ");
}

Outcome Ledger::ToOutcome() const {
  Outcome outcome{.status = status_, .run_id = header_->run_id, .logs = logs_};
  if (status_ == Status::kCompleted) outcome.value = result_.value();
  if (status_ == Status::kFailed) outcome.error = ended_ ? failure_.value() : interruption_;
  if (IsLimitCode(outcome.error.code)) outcome.error.message += WritesSoFar();
  if (const auto wake = wake_at(); wake && status_ == Status::kPaused)
    outcome.wake_at = ToTime(*wake);
  outcome.calls.reserve(calls_.size());
  for (uint32_t i = 0; i < calls_.size(); ++i) {
    outcome.calls.push_back(RecordOf(i));
    if (!calls_[i].request.empty())
      outcome.requests.push_back(requests_.at(calls_[i].request).request);
  }
  outcome.usage = {.cpu_ms = static_cast<double>(cpu_us_) / 1000,
                   .calls = std::ssize(calls_),
                   .log_bytes = log_bytes_,
                   .pauses = pauses_};
  return outcome;
}

}  // namespace runsdk::internal
