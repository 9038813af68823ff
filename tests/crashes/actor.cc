#include "crashes/actor.h"

#include <algorithm>
#include <utility>

#include "crashes/books.h"
#include "crashes/session_books.h"
#include "runtime/attempt.h"
#include "runtime/runner.h"

namespace runsdk::test::crashes {

using namespace internal;

namespace {

AttemptConfig ConfigWith(Bug bug, const Held& held) {
  AttemptConfig config{
      .stored = true, .pause_after_ms = 500, .grace_ms = 200, .lease_ms = kLeaseMs};
  config.session = held.session;
  if (bug == Bug::kStaleSession && held.session)
    config.session =
        std::make_shared<SessionState>(SessionState{.latest = held.lease.value().run_id});
  config.functions = internal::LazyTable<internal::FunctionTraits>(
      [bug](uint32_t) { return internal::FunctionTraits{.idempotent = bug == Bug::kBlindRetry}; });
  config.functions[static_cast<uint32_t>(Function::kRead)].effect = Effect::kRead;
  config.functions[static_cast<uint32_t>(Function::kIdempotent)].idempotent = true;
  config.functions[static_cast<uint32_t>(Function::kCounting)].transactional = true;
  return config;
}

int ApprovalsFor(Function function) {
  if (function == Function::kApprovedByTwo) return 2;
  const bool asks = function == Function::kApproved || function == Function::kApprovedInTime ||
                    function == Function::kGranted;
  return asks ? 1 : 0;
}

}  // namespace

Actor::Actor(World& world, Process& process, Held held)
    : world_(world),
      process_(process),
      lease_(held.lease.value()),
      truth_(world.runs.at(lease_.run_id)),
      machine_(std::move(held.journal), ConfigWith(world.bug, held), *this) {
  machine_.OnInbox(held.inbox, world_.now);
}

bool Actor::Step() {
  if (gone_ || !process_.free() || (world_.faulty && world_.elapsed < frozen_until_)) return false;
  const auto alarm =
      std::ranges::find_if(alarms_, [&](const auto& one) { return one.second <= world_.elapsed; });
  const int64_t others = std::ssize(pending_) + (from_task_.empty() ? 0 : 1);
  const int64_t choices = others + (alarm == alarms_.end() ? 0 : 1);
  // Events that come together are acted on together.
  if (must_advance_ && (choices == 0 || world_.Pick(4) > 0)) {
    must_advance_ = false;
    machine_.Advance(world_.now);
    return true;
  }
  if (choices == 0) return false;
  must_advance_ = true;
  const int64_t choice = world_.Pick(choices);
  if (choice == others) {
    machine_.OnAlarm(alarms_.extract(alarm).key(), world_.now);
  } else if (choice == std::ssize(pending_)) {
    const auto event = std::move(from_task_.front());
    from_task_.pop_front();
    event();
  } else {
    const Pending event = std::move(pending_[static_cast<size_t>(choice)]);
    pending_.erase(pending_.begin() + choice);
    event.happen();
  }
  return true;
}

std::optional<Millis> Actor::next_alarm() const {
  if (gone_ || alarms_.empty()) return std::nullopt;
  return std::ranges::min_element(alarms_, {}, [](const auto& one) { return one.second; })->second;
}

void Actor::Crash() {
  gone_ = true;
  for (const Pending& event : std::exchange(pending_, {})) {
    if (event.posthumously && world_.Pick(2) == 0) event.posthumously();
  }
}

void Actor::Close() {
  machine_.OnAbort(Closed(), world_.now);
  must_advance_ = true;
}

void Actor::LoseTask() {
  if (!script_) return;
  const TaskLoss loss{.failure = {.code = code::kWorkerLost, .resumable = true}};
  from_task_ = {[this, loss] { machine_.OnTaskLost(loss, world_.now); }};
  script_.reset();
}

void Actor::AcquireTask() {
  from_task_.emplace_back([this] {
    script_.emplace(truth_.stages);
    machine_.OnTask(false, "", world_.now);
  });
}

void Actor::Deliver(std::span<const Delivery> deliveries, bool /*replayed*/, int64_t /*cpu_us*/) {
  for (const Delivery& delivery : deliveries) {
    if (delivery.kind == Delivery::Kind::kResult && !delivery.error) {
      Require(delivery.value == delivery.call, "a script was given the result of another call");
      Require(FunctionOf(delivery.call) == Function::kRead ||
                  truth_.calls[delivery.call].effects > 0 ||
                  world_.HasCounted(MarkOf(lease_.run_id, delivery.call)),
              "a script was told of a write that never happened");
    }
    if (script_)
      from_task_.emplace_back(
          [this, report = script_->Take(delivery)] { machine_.OnTurn(report, world_.now); });
  }
}

void Actor::DropTask() {
  from_task_.clear();
  script_.reset();
}

void Actor::Assess(uint32_t call) {
  const Function function = FunctionOf(call);
  Assessment assessment{.args = ledger().calls()[call].args,
                        .arguments = Value::Object({{"call", call}}),
                        .digest = std::to_string(call),
                        .judgment = {.kind = Verdict::Kind::kAllow}};
  // Only a call that a policy has judged has a receipt, and with that preconditions.
  assessment.policy = "policy";
  if (ApprovalsFor(function) > 0) assessment.judgment.kind = Verdict::Kind::kAsk;
  if (function == Function::kApprovedByTwo && world_.bug != Bug::kOneOfTwo)
    assessment.judgment.approvers = {{.count = 2}};
  if (function == Function::kApprovedInTime) assessment.judgment.expires_in_ms = 5000;
  if (function == Function::kBudgeted) {
    assessment.expenses = {{.charge = {.account = kAccount, .amount = kUnit},
                            .limit = world_.budget * kUnit,
                            .shared = true,
                            .over = {.rules = {"budget"}}}};
  }
  Soon([this, call, assessment] { Consult(call, assessment); });
}

void Actor::Consult(uint32_t call, const Assessment& assessment) {
  if (world_.Fault(10))
    return machine_.OnCannotAssess({.code = code::kStoreFailed, .resumable = true}, world_.now);
  const CallState& state = ledger().calls()[call];
  const std::optional<Approval>& approval = state.history.approval;
  std::vector<std::string> deciders = NamesOf(state.retry_allowed_by);
  if (approval)
    std::ranges::move(NamesOf(approval->authority.deciders), std::back_inserter(deciders));
  const Caller caller = CallerOf(ledger().header(), ledger().FunctionOf(state));
  Stored& stored = process_.stored();
  const bool wants_grant = !approval && assessment.judgment.asks();
  const Assessment consulted =
      RunAlone(stored.vault, stored.conditions.Consult(caller, assessment, deciders, wants_grant));
  Require(consulted.revoked == IsFunctionRevoked(world_, caller.function),
          "a call was judged by revocations that are out of date");
  if (consulted.revoked) ++world_.tally.revoked_calls;
  Soon([this, call, consulted] { machine_.OnAssessed(call, consulted, world_.now); });
}

void Actor::CheckStart(const AuthorizedCall& authorized) {
  const uint32_t call = authorized.index();
  const Function function = FunctionOf(call);
  CallTruth& truth = truth_.calls[call];
  const std::string what =
      lease_.run_id + ": " + std::string(NameOf(function)) + ", call " + std::to_string(call) + ",";
  const std::string key = IdempotencyKey(ledger().header(), call, ledger().calls()[call].made);
  Require(truth.key.empty() || truth.key == key, what + " changed its idempotency key");
  truth.key = key;
  if (const std::string& id = authorized.authority().grant; !id.empty()) {
    Require(function == Function::kGranted && world_.grants.contains(id), what + " ran unapproved");
    std::set<std::string>& calls = world_.grants[id].calls;
    calls.insert(MarkOf(lease_.run_id, call));
    Require(std::ssize(calls) <= world_.calls_of_grant, "a grant was overspent");
  } else {
    Require(std::ssize(truth.approvers) >= ApprovalsFor(function), what + " ran unapproved");
  }
  Require(function == Function::kIdempotent || truth.starts <= std::ssize(truth.retries),
          what + " ran twice");
  ++truth.starts;
}

void Actor::Invoke(const AuthorizedCall& authorized, const Preconditions&) {
  const uint32_t call = authorized.index();
  const auto end = [this, call](const Invoked& invoked) {
    Soon([this, call, invoked] { machine_.OnInvoked(call, invoked, world_.now); });
  };
  const Invoked returned{.kind = Invoked::Kind::kReturned, .value = call};
  if (FunctionOf(call) == Function::kRead) return end(returned);
  if (FunctionOf(call) == Function::kCounting) {
    const Item item = world_.Counted();
    Invoked counting = returned;
    counting.changes = {{.key = "counted",
                         .value = item.value.As<std::string>() + MarkOf(lease_.run_id, call),
                         .if_version = item.version}};
    return end(counting);
  }
  if (FunctionOf(call) == Function::kAfterLogin && ledger().calls()[call].answers.empty())
    return end({.kind = Invoked::Kind::kSuspended, .question = {.kind = RequestKind::kAuth}});

  CheckStart(authorized);
  const auto act = [this, call] {
    ++truth_.calls[call].effects;
    ++world_.tally.effects;
  };
  const auto run = [this, act, end, returned] {
    const bool times_out = world_.Fault(50);
    if (!times_out || world_.Pick(2) == 0) act();
    end(times_out ? Invoked{.kind = Invoked::Kind::kOutcomeUnknown} : returned);
  };
  pending_.push_back({.happen = run, .posthumously = act});
}

void Actor::Save(Append append) {
  if (world_.bug == Bug::kLostTimer) append.wake_at.reset();
  Lease lease = lease_;
  if (world_.bug == Bug::kNoFencing)
    lease.fence = world_.observer.vault.store().Find<RunRow>(lease.run_id).value().fence;
  const bool acks_early = world_.bug == Bug::kEarlyAck && !append.release;
  if (acks_early) Soon([this] { machine_.OnAppended({}, false, world_.now); });
  process_.Submit(
      process_.stored().appends.Commit(lease, append),
      [this, append](const StoredAppends::Appended& appended) {
        if (!appended.refused.empty()) return;
        NoteAppend(world_, append);
        if (world_.session) NoteEndInSession(world_, append);
        if (!append.tries_in_doubt.empty()) PendingRequests(world_);
      },
      [this, acks_early](const Result<StoredAppends::Appended>& result) {
        if (!acks_early) Soon([this, result] { OnAppended(result); });
      });
}

// Of the appends that fail, some went through all the same.
void Actor::OnAppended(Result<StoredAppends::Appended> result) {
  if (!result.ok()) {
    const Failure failure = StoreFailure(result.error());
    const bool lost = failure.code == code::kLeaseLost;
    Require(lost || IsSimulatedFailure(result.error()), "the store failed: " + failure.message);
    ++(lost ? world_.tally.lost_leases : world_.tally.failed_appends);
    return machine_.OnAppendFailed(failure, world_.now);
  }
  const StoredAppends::Appended& appended = result.value();
  if (appended.refused.empty())
    return machine_.OnAppended(appended.inbox, appended.released, world_.now);
  ++world_.tally.refused_appends;
  machine_.OnAppendRefused(appended.refused, world_.now);
}

void Actor::SetAlarm(Alarm alarm, Millis delay) { alarms_[alarm] = world_.elapsed + delay; }

void Actor::Finish(Outcome outcome) {
  Require(outcome.error.code != code::kReplayDiverged, outcome.error.message);
  // Functions that were given up on may still act.
  Crash();
  process_.KeepResults(lease_, machine_.UnsavedResults());
  if (outcome.paused() && lease_.row->journal_bytes == machine_.journal().size())
    process_.KeepJournal(*lease_.row, machine_.TakeJournal());
}

}  // namespace runsdk::test::crashes
