#include "checkpoint/ledger.h"

#include <algorithm>
#include <stdexcept>

#include "base/model/arguments.h"
#include "base/model/labels.h"
#include "base/model/limits.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal {
namespace {

void Require(bool ok) {
  if (!ok) throw std::logic_error("an entry is out of place");
}

// Adds the charges, or refunds them if `sign` is -1. A fully refunded account is removed, as if it
// had never been charged.
void Book(const std::vector<Charge>& charges, int sign, Accounts& accounts) {
  for (const auto& [account, amount] : charges) {
    int64_t& balance = accounts[account];
    balance = AddAmounts(balance, sign * amount);
    if (sign < 0 && balance <= 0) accounts.erase(account);
  }
}

}  // namespace

bool CallState::HasFailedMidway() const {
  return effect && status == CallStatus::kFailed && error &&
         MemberOf(error->details, "mayHaveTakenEffect") == true;
}

bool CallState::MayHaveTakenEffect() const {
  if (effect.value_or(Effect::kRead) == Effect::kRead) return false;
  if (intent.transactional) return changed_items || committed || status == CallStatus::kRunning;
  return doubts > 0 || status == CallStatus::kRunning || status == CallStatus::kSucceeded ||
         HasFailedMidway();
}

void Ledger::Apply(const entry::Any& entry) {
  Require(!ended());
  untried_ = false;
  // The store's refusal may arrive after an attempt's last entry, and must not change the status.
  if (!std::holds_alternative<entry::Refused>(entry) &&
      !std::holds_alternative<entry::Uncommitted>(entry))
    status_ = Status::kRunning;
  std::visit([this](const auto& one) { On(one); }, entry);
}

void Ledger::On(const entry::Attempt&) {
  logs_.clear();
  logged_.clear();
  DoubtRunningCalls();
}

void Ledger::On(const entry::Logged& logged) { logged_.push_back(logged.line); }

void Ledger::On(const entry::Turn& turn) {
  Require((turn.kind == Delivery::Kind::kStart) == turns_.empty() && !awaits_plan());
  previewed_.clear();
  clock_lag_ = LagOf(turn);
  Require(!awaited_call() || (turn.kind == Delivery::Kind::kResult && turn.call == awaited_call()));
  Require(!turn.report.blocked || !turn.report.calls.empty());
  if (turn.kind == Delivery::Kind::kResult) {
    Require(std::exchange(calls_.at(turn.call).deliverable, false));
    TakeLabelsOf(turn.call);
    if (calls_[turn.call].status == CallStatus::kSimulated)
      preview_.GuessFrom(static_cast<uint32_t>(calls_.size()), turn.call);
  }
  if (turn.kind == Delivery::Kind::kTimer) ++timers_fired_;
  for (const ScriptCall& made : turn.report.calls) {
    Require(made.function < header_->functions.size());
    open_calls_.insert(static_cast<uint32_t>(calls_.size()));
    if (made.continues) {
      AddStepOfIterator(made);
      continue;
    }
    calls_.push_back({.made = made});
    called_functions_.insert(made.function);
    SetArgs(calls_.back(), made.args);
    if (history_.previewing || step_args_.empty()) continue;
    if (const auto step = step_args_.extract(CallDigest(FunctionOf(calls_.back()), made.args)))
      calls_.back().planned_args = step.mapped();
  }
  for (const uint32_t call : turn.report.given_up.value_or(std::vector<uint32_t>())) {
    if (call < calls_.size()) calls_[call].given_up = true;
  }
  if (turn.report.settled) result_ = turn.report.value;
  cpu_us_ += turn.report.cpu_us;
  expansion_bytes_ += turn.report.expansion_bytes;
  AddLogs(std::exchange(logged_, {}));
  AddLogs(turn.logs);
  turns_.push_back(
      {.kind = turn.kind, .time = turn.time, .call = turn.call, .report = turn.report});
}

Millis Ledger::LagOf(const entry::Turn& turn) const {
  if (!header_->earlier || turn.time >= header_->earlier->retried_at) return 0;
  Millis real = turns_.empty() ? header_->earlier->retried_at : clock() + clock_lag_;
  if (turn.kind == Delivery::Kind::kResult) real = std::max(real, calls_.at(turn.call).finished_at);
  if (turn.kind == Delivery::Kind::kTimer) real = std::max(real, next_timer().value_or(0));
  return real - turn.time;
}

void Ledger::AddStepOfIterator(const ScriptCall& made) {
  Require(MayContinue(made.continues.value()));
  CallState& start = calls_[*made.continues];
  start.iterator.may_continue = false;
  CallState step{.made = start.Wanted(), .args = start.args};
  step.made.line = made.line;
  step.made.continues = made.continues;
  step.made.closes = made.closes;
  calls_.push_back(std::move(step));
}

void Ledger::AddBatch(uint32_t call, bool more) {
  calls_[call].more = more;
  IteratorState& iterator = calls_[calls_[call].made.continues.value_or(call)].iterator;
  iterator.batches.push_back(call);
  calls_[call].value.ForEachElement([&](const Value&) { ++iterator.items; });
  iterator.may_continue = more;
}

Value Ledger::ItemsOf(uint32_t call) const {
  ValueWriter items;
  items.BeginArray();
  for (const uint32_t batch : calls_[call].iterator.batches)
    calls_[batch].value.ForEachElement([&](const Value& item) { items.Append(item); });
  return items.EndArray().Finish();
}

void Ledger::On(const entry::Asked& asked) {
  CallState& call = OpenCall(asked.call);
  Require(call.request.empty() && (!asked.drops_edit || !call.edits.empty()));
  if (asked.drops_edit) call.edits.pop_back();
  if (asked.kind == RequestKind::kApproval) {
    call.history.approval.reset();
    call.last_approval = asked.id;
  }
  SetArgs(call, asked.args);
  call.status = CallStatus::kWaiting;
  call.request = asked.id;
  call.request_saw_pause = false;
  call.question = {.kind = asked.kind, .reason = asked.terms.reason, .details = asked.details};
  if (asked.kind == RequestKind::kAuth || asked.kind == RequestKind::kQuestion)
    call.kept = asked.kept;
  ++call.requests_made;
  OpenRequest(
      asked.call,
      {.id = asked.id,
       .kind = asked.kind,
       .function = FunctionOf(call),
       .version = asked.version,
       .args = call.args,
       .arguments = ShownArguments(asked.names, SecretsOf(*header_, FunctionOf(call)), call.args),
       .policy = asked.policy,
       .details = asked.details,
       .line = call.made.line},
      asked.terms, asked.time);
  requests_.at(asked.id).effect = asked.effect;
  requests_.at(asked.id).secrets = SecretsOf(*header_, FunctionOf(call)).args;
  requests_.at(asked.id).decimals = asked.decimals.value_or(Places());
}

void Ledger::On(const entry::Intent& intent) {
  CallState& call = OpenCall(intent.call);
  Require(call.status == CallStatus::kQueued);
  SetArgs(call, intent.args);
  call.status = CallStatus::kRunning;
  call.effect = intent.effect;
  call.intent = intent;
  ++call.intents;
  if (intent.approvers) call.approvers = *intent.approvers;
  if (intent.authority)
    call.history.approval = Approval{.version = intent.version, .authority = *intent.authority};
  if (call.history.approval) call.history.approval->args = call.args;
  if (!intent.charges) return;
  Book(*intent.charges, 1, history_.spent);
  Book(*intent.charges, 1, call.history.charged);
}

void Ledger::On(const entry::Progressed& progressed) {
  Require(OpenCall(progressed.call).status == CallStatus::kRunning);
  ++reports_;
}

void Ledger::On(const entry::Refused& refused) {
  CallState& call = calls_.at(refused.call);
  Require(call.intents > 0);
  if (call.status == CallStatus::kRunning) call.status = CallStatus::kQueued;
  if (--call.intents == 0) call.effect.reset();
  if (!call.open()) call.shown_args = RedactedArgs(call);
  const entry::Intent intent = std::exchange(call.intent, {});
  if (intent.authority) call.history.approval.reset();
  if (!intent.charges) return;
  Book(*intent.charges, -1, history_.spent);
  Book(*intent.charges, -1, call.history.charged);
}

void Ledger::On(const entry::Step& step) {
  CallState& call = OpenCall(step.call);
  Require(history_.previewing && call.status == CallStatus::kQueued);
  SetArgs(call, step.args);
  const std::string& function = FunctionOf(call);
  Book(step.charges, 1, history_.pretended);
  history_.planned[CallDigest(function, call.args)] += kUnit;
  if (call.args != call.made.args)
    step_args_.emplace(CallDigest(function, call.made.args), call.args);
  history_.planned_versions[function] = step.version;
  if (header_->session && step.effect != Effect::kRead) {
    planned_writes_.push_back({.call = step.call, .function = function, .args = call.args});
  }
  preview_.Add(
      step,
      Complete({.function = function,
                .args = call.args,
                .arguments = ShownArguments(step.names, SecretsOf(*header_, function), call.args),
                .line = call.made.line},
               step.terms, 0));
}

void Ledger::On(const entry::Planned& planned) {
  Require(std::exchange(history_.previewing, false) && !failure_);
  for (const uint32_t index : std::set(open_calls_)) CloseCall(index, CallStatus::kWithdrawn);
  for (uint32_t i = 0; i < calls_.size(); ++i) previewed_.push_back(RecordOf(i));
  plan_request_ = planned.id;
  OpenRequest(kPlanCall,
              {.id = planned.id,
               .function = "plan",
               .args = Value::Array(),
               .arguments = Value::Object(),
               .policy = preview_.policy(),
               .plan = preview_.ToPlan(planned.shortfall)},
              preview_.Terms(), planned.time);
  // When a fork's script starts again, it must use the fork's seed, not its parent's.
  if (!seeds_.empty()) seeds_ = {{0, seeds_.rbegin()->second}};
  // The real run starts with every limit and budget unspent, except for the journal's size.
  turns_.clear();
  calls_.clear();
  with_cause_.clear();
  result_.reset();
  notes_.clear();
  note_authors_.clear();
  ResetLabels();
  history_.spent.clear();
  history_.pretended.clear();
  cpu_us_ = log_bytes_ = timers_fired_ = 0;
}

void Ledger::On(const entry::Decided& decided) {
  const std::string& id = decided.decision.request_id;
  Require(open_requests_.at(id) == decided.call);
  RequestStanding& standing = requests_.at(id);
  standing.Add(decided.decision);
  if (!standing.settled()) return request_changes_.push_back(id);

  using Basis = Authority::Basis;
  const bool is_plan = decided.call == kPlanCall;
  const Basis basis = decided.grant.empty() ? Basis::kApproval : Basis::kGrant;
  Approval approval{.args = standing.request.args,
                    .version = standing.request.version,
                    .authority = {.basis = is_plan ? Basis::kPlan : basis,
                                  .deciders = DecidersOf(standing.decisions),
                                  .grant = decided.grant},
                    .over_budget = standing.request.over_budget};
  if (!is_plan) return ActOn(standing, std::move(approval), OpenCall(decided.call));
  if (decided.decision.action == Action::kApprove) history_.plan = std::move(approval);
  CloseRequest(plan_request_);
}

void Ledger::ActOn(const RequestStanding& standing, Approval approval, CallState& call) {
  const Request& request = standing.request;
  const Decision& decision = standing.decisions.back();
  const Action action = decision.action;
  if (!decision.args.is_undefined()) {
    scrubber_.Learn(decision.args, SecretsOf(*header_, request.function).args);
    if (call.unedited.is_undefined()) call.unedited = request.args;
    call.edits.push_back(decision.args);
    approval.args = {};
  }
  // Deciding to retry also approves the arguments that were shown.
  if (action == Action::kApprove || (action == Action::kRetry && !call.history.approval))
    call.history.approval = std::move(approval);
  if (action == Action::kRetry) {
    call.retry_allowed_by = DecidersOf(standing.decisions);
    call.kept = {};
  }
  if (action == Action::kDeny && request.kind == RequestKind::kApproval)
    history_.denials[CallDigest(request.function, request.args)] = decision.reason;
  if (action == Action::kAuthenticated || action == Action::kAnswer) {
    // `call.question` is the question as the function asked it, before secrets were redacted.
    call.answers.push_back({.question = call.question, .answer = decision.value});
  }
  call.status = CallStatus::kQueued;
  CloseRequest(call.request);
}

void Ledger::On(const entry::Stopped& stopped) {
  CallState& call = OpenCall(stopped.call);
  Require(call.status == CallStatus::kRunning);
  call.status = CallStatus::kQueued;
  if (!stopped.started || call.effect == Effect::kRead || call.intent.transactional) return;
  ++call.doubts;
  call.retry_allowed_by.clear();
}

void Ledger::On(const entry::Finished& finished) {
  if (finished.late) Require(OpenCall(finished.call).doubts-- > 0);
  CallState& call = CloseCall(finished.call, finished.status);
  if (finished.error && finished.error->cause) with_cause_.push_back(finished.call);
  call.deliverable = !call.concludes;
  call.finished_at = finished.time;
  call.value = finished.value;
  scrubber_.Learn(call.value, SecretsOf(*header_, FunctionOf(call)).result);
  call.error = finished.error;
  call.changed_items = std::exchange(call.committed, std::nullopt).has_value();
  if (finished.more) AddBatch(finished.call, *finished.more);
  if (finished.labels) call.labels = *finished.labels;
  if (finished.labels) all_labels_ = Union(std::move(all_labels_), call.labels);
  if (!finished.notes) return;
  call.notes = *finished.notes;
  for (const auto& [key, value] : *finished.notes) {
    notes_[key] = value;
    note_authors_[key] = call.made.function;
    if (value.is_undefined()) notes_.erase(key);
  }
}

void Ledger::On(const entry::Committed& committed) {
  CallState& call = OpenCall(committed.result.call);
  Require(call.status == CallStatus::kRunning && !call.committed);
  call.committed = committed.result;
}

void Ledger::On(const entry::Uncommitted& uncommitted) {
  CallState& call = OpenCall(uncommitted.call);
  Require(std::exchange(call.committed, std::nullopt).has_value());
  call.status = CallStatus::kQueued;
}

void Ledger::On(const entry::Concluding& concluding) {
  const auto& [function, prefix] = concluding.conclusion;
  Require(result_ && open_calls_.empty() && function < header_->functions.size());
  const Notes notes = NotesFrom(prefix, notes_.size());
  const Value args = Value::Array({notes});
  open_calls_.insert(static_cast<uint32_t>(calls_.size()));
  called_functions_.insert(function);
  calls_.push_back(
      {.made = {.function = function, .args = args}, .args = Value::Array(), .concludes = true});
  for (const auto& [key, value] : notes) calls_.back().concludes_for.insert(note_authors_.at(key));
}

void Ledger::On(const entry::Dropped& dropped) { CloseCall(dropped.call, dropped.status); }

void Ledger::On(const entry::Paused&) {
  for (const auto& [id, call] : open_requests_) {
    if (call != kPlanCall) calls_[call].request_saw_pause = true;
  }
  status_ = Status::kPaused;
  ++pauses_;
}

void Ledger::On(const entry::Forked& forked) {
  Header header = *header_;
  header.run_id = forked.run_id;
  header_ = std::make_shared<const Header>(std::move(header));
  forked_from_ = forked.from;
  if (forked.seed) seeds_[turns_.size()] = *forked.seed;
  status_ = Status::kPaused;
  logs_.clear();
  // Clear the approved plan's steps, so that every write in the fork needs approval.
  if (history_.plan) history_.planned.clear();

  const auto before = std::exchange(requests_, {});
  open_requests_.clear();
  request_changes_.clear();
  const auto open_anew = [&](std::string& id) {
    if (id.empty()) return;
    RequestStanding standing = before.at(id);
    Request& request = standing.request;
    request.id = id = "req_" + ToHex(Digest({"fork", forked.run_id, id}).substr(0, 12));
    request.run_id = forked.run_id;
    if (request.expires_at) *request.expires_at += ToTime(forked.time) - request.created_at;
    request.created_at = ToTime(forked.time);
    request.approvals.clear();
    standing.decisions.clear();
    open_requests_[id] = standing.call;
    request_changes_.push_back(id);
    requests_[id] = std::move(standing);
  };
  open_anew(plan_request_);
  for (const uint32_t index : open_calls_) {
    CallState& call = calls_[index];
    const bool asks_approval = call.request == call.last_approval;
    open_anew(call.request);
    call.last_approval = asks_approval ? call.request : "";
    // An edit that the open request shows is now part of the call. Any other edit depended on an
    // approval, which the fork does not inherit.
    if (!asks_approval) call.edits.clear();
    call.history = {};
    // An answer can amount to consent, so the fork does not inherit answers either.
    call.answers.clear();
    call.kept = {};
  }
}

void Ledger::On(const entry::Interrupted& interrupted) {
  DoubtRunningCalls();
  interruption_ = interrupted.error;
  status_ = Status::kFailed;
}

void Ledger::On(const entry::Failed& failed) {
  failure_ = failed.error;
  threw_ = failed.threw.value_or(false);
  CloseRequest(plan_request_);
  cpu_us_ += failed.cpu_us;
  AddLogs(std::exchange(logged_, {}));
  AddLogs(failed.logs);
}

void Ledger::On(const entry::Ended& ended) {
  Require(open_calls_.empty() && (failure_ || result_));
  ended_at_ = ended.time;
  session_change_ = ended.session.value_or(SessionChange::kUnchanged);
  status_ = failure_ ? Status::kFailed : Status::kCompleted;
}

void Ledger::On(const entry::Repeated& repeated) {
  CallState& call = OpenCall(repeated.call);
  Require(!call.repeats);
  SetArgs(call, repeated.args);
  call.repeats = repeated.of;
  call.reused = repeated.reused;
}

void Ledger::On(const entry::Secrets& secrets) {
  for (const std::string& piece : secrets.pieces) scrubber_.AddPiece(FromHex(piece).value());
}

bool Ledger::Awaits(const TryOfCall& made) const {
  if (!open_calls_.contains(made.call)) return false;
  const CallState& call = calls_[made.call];
  return call.intents == made.intents && (call.status == CallStatus::kRunning || call.doubts > 0) &&
         call.effect != Effect::kRead && !call.intent.transactional;
}

void Ledger::ForgetCauses() {
  for (const uint32_t call : std::exchange(with_cause_, {}))
    calls_[call].error.value().cause = nullptr;
  for (CallRecord& call : previewed_) {
    if (call.error) call.error->cause = nullptr;
  }
}

CallState& Ledger::OpenCall(uint32_t index) {
  Require(open_calls_.contains(index));
  return calls_[index];
}

CallState& Ledger::CloseCall(uint32_t index, CallStatus status) {
  CallState& call = OpenCall(index);
  // If an earlier try may have taken effect, the status stays unknown unless the call succeeded.
  const bool resolved = status == CallStatus::kSucceeded;
  call.status = call.doubts > 0 && !resolved ? CallStatus::kUnknown : status;
  Require(!call.open());
  open_calls_.erase(index);
  call.shown_args = RedactedArgs(call);
  CloseRequest(call.request);
  return call;
}

void Ledger::SetArgs(CallState& call, const Value& args) {
  if (args.is_undefined()) return;
  call.args = args;
  scrubber_.Learn(args, SecretsOf(*header_, FunctionOf(call)).args);
}

void Ledger::OpenRequest(uint32_t call, Request request, const Judgment& terms, Millis time) {
  Require(!requests_.contains(request.id));
  open_requests_[request.id] = call;
  // Each request repeats the metadata, in every outcome that lists it.
  if (!header_->metadata.is_undefined()) expansion_bytes_ += std::ssize(header_->metadata.text());
  request_changes_.push_back(request.id);
  requests_[request_changes_.back()] = {.request = Complete(std::move(request), terms, time),
                                        .call = call};
}

Request Ledger::Complete(Request request, const Judgment& terms, Millis time) const {
  static constexpr Millis kLongestExpiry = Millis{1000} * 365 * 24 * 3600 * 1000;
  // Redact only this call's own secrets. Otherwise a script could hide any words from the approver,
  // by passing them as a secret to another call.
  Scrubber own;
  own.Learn(request.args, SecretsOf(*header_, request.function).args);
  request.run_id = header_->run_id;
  request.summary = terms.summary.empty() ? DefaultSummary(request.function, request.arguments)
                                          : own.Scrub(terms.summary);
  request.reason = own.Scrub(terms.reason);
  request.rules = terms.rules;
  request.labels = labels_;
  request.over_budget = terms.over_budget;
  request.approvers = terms.approvers;
  request.principal = header_->principal;
  request.roles = header_->roles;
  request.scope = header_->scope;
  request.application = header_->application;
  request.metadata = header_->metadata;
  request.created_at = ToTime(time);
  if (terms.expires_in_ms)
    request.expires_at = ToTime(time + std::clamp<Millis>(*terms.expires_in_ms, 0, kLongestExpiry));
  return request;
}

void Ledger::CloseRequest(std::string& id) {
  if (id.empty()) return;
  requests_.at(id).open = false;
  open_requests_.erase(id);
  request_changes_.push_back(std::exchange(id, ""));
}

void Ledger::DoubtRunningCalls() {
  for (const uint32_t index : open_calls_) {
    if (calls_[index].status == CallStatus::kRunning && !calls_[index].committed)
      On(entry::Stopped{.call = index, .started = true});
  }
}

void Ledger::ResetLabels() {
  labels_.clear();
  if (!header_->labels) return;
  for (const std::string& label : *header_->labels) labels_.push_back({.label = label});
}

void Ledger::TakeLabelsOf(uint32_t call) {
  const CallState& state = calls_[call];
  for (const std::string& label : state.labels) {
    if (std::ranges::find(labels_, label, &LabelOrigin::label) != labels_.end()) continue;
    labels_.push_back(
        {.label = label, .call = call, .function = FunctionOf(state), .line = state.made.line});
  }
}

Notes Ledger::NotesFrom(const std::string& prefix, size_t limit) const {
  Notes found;
  for (auto note = notes_.lower_bound(prefix);
       note != notes_.end() && note->first.starts_with(prefix) && found.size() < limit; ++note)
    found.insert(found.end(), *note);
  return found;
}

std::optional<Conclusion> Ledger::NextConclusion() const {
  if (!header_->conclusions) return std::nullopt;
  const bool begun = !calls_.empty() && calls_.back().concludes;
  for (const Conclusion& one : *header_->conclusions) {
    if ((!begun || one.function > calls_.back().made.function) && !NotesFrom(one.notes, 1).empty())
      return one;
  }
  return std::nullopt;
}

std::optional<Failure> Ledger::FailureToConclude() const {
  if (calls_.empty() || !calls_.back().concludes) return std::nullopt;
  std::optional<Failure> failure = calls_.back().error;
  if (failure) failure->call = static_cast<uint32_t>(calls_.size() - 1);
  return failure;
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
          .error = calls_[call].error,
          .more = calls_[call].more,
          .writes = calls_[call].effect.value_or(Effect::kRead) != Effect::kRead};
}

}  // namespace runsdk::internal
