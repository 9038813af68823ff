#include "store/schedule.h"

#include <algorithm>
#include <limits>

namespace runsdk::internal {
namespace {

constexpr int64_t kSuspectStrikes = 2;

// A run's trouble is sealed with the store's receipt key, not the application's keys, so that it
// can be read even when the trouble is a missing key.
std::string TroubleContext(const RunRow& run) { return "trouble " + run.id; }

std::string AwaitedSetting(const std::string& application) { return "outcomes " + application; }

// Returns whether `due_at` has come. If not, it is a candidate for `work.next_due`.
bool IsDue(Millis due_at, const WorkerCapacity& capacity, ReservedWork& work) {
  if (due_at <= capacity.until) return true;
  work.next_due = std::min(due_at, work.next_due.value_or(due_at));
  return false;
}

}  // namespace

// Looks in a read transaction first, so that an idle worker blocks no writer.
ReservedWork StoredSchedule::Take(const WorkerCapacity& capacity) {
  if (capacity.awaits_outcomes) AwaitOutcomes();
  ReservedWork work = vault_.Read([&] { return Gather(capacity, false); });
  if (!work.any) return work;
  return vault_.Write(false, [&] { return Gather(capacity, true); });
}

ReservedWork StoredSchedule::Gather(const WorkerCapacity& capacity, bool reserve) {
  ReservedWork work;
  GatherRuns(capacity, reserve, work);
  GatherNotices(capacity, true, reserve, work);
  GatherNotices(capacity, false, reserve, work);
  return work;
}

void StoredSchedule::GatherRuns(const WorkerCapacity& capacity, bool reserve, ReservedWork& work) {
  if (capacity.runs <= 0) return;
  bool has_room = capacity.suspect;
  const int64_t most = has_room ? std::numeric_limits<int64_t>::max() : kSuspectStrikes - 1;
  for (RunRow& run : store_.DueRuns(application_, most, capacity.busy_scopes,
                                    capacity.runs + std::ssize(capacity.busy_runs))) {
    if (capacity.busy_runs.contains(run.id)) continue;
    if (!IsDue(*run.due_at, capacity, work) || std::ssize(work.runs) == capacity.runs) return;
    work.any = true;
    if (!reserve) return;
    const bool suspect = run.strikes >= kSuspectStrikes;
    if (run.strikes >= max_attempts_) {
      SetAside(run, {.code = code::kLeaseLost, .message = "the process that ran it died or froze"});
    } else if (!suspect || std::exchange(has_room, false)) {
      // Count the try now, since a process that crashes cannot count it afterwards.
      ++run.strikes;
      run.due_at = vault_.Now() + lease_ms_;
      work.runs.push_back(
          {.run_id = run.id, .scope = run.scope, .fence = run.fence, .suspect = suspect});
    }
    store_.PutRun(run);
  }
}

void StoredSchedule::GatherNotices(const WorkerCapacity& capacity, bool of_requests, bool reserve,
                                   ReservedWork& work) {
  int64_t room = of_requests ? capacity.requests : capacity.outcomes;
  if (room <= 0) return;
  for (NoticeRow& notice :
       store_.Notices(application_, of_requests, room + std::ssize(capacity.busy_notices))) {
    if (capacity.busy_notices.contains(notice.id)) continue;
    if (!IsDue(notice.due_at, capacity, work) || room-- == 0) return;
    work.any = true;
    if (!reserve) return;
    notice.due_at = vault_.Now() + std::max(lease_ms_, Backoff(++notice.tries));
    store_.PutNotice(notice);
    work.notices.push_back(std::move(notice));
  }
}

void StoredSchedule::Reschedule(const Reservation& reservation, const Failure& why) {
  vault_.Write(false, [&] {
    std::optional<RunRow> run = store_.FindRun(reservation.run_id);
    if (!run || run->fence != reservation.fence || run->lease_until > vault_.Now() || !run->due_at)
      return;
    RetryLater(*run, why);
    store_.PutRun(*run);
  });
}

void StoredSchedule::Settle(const NoticeRow& notice, bool told) {
  vault_.Write(false, [&] {
    std::optional<NoticeRow> present = store_.FindNotice(notice.id);
    if (!present || present->fence != notice.fence) return;
    if (told) return store_.DeleteNotice(notice.id);
    present->due_at = vault_.Now() + Backoff(present->tries);
    store_.PutNotice(*present);
  });
}

void StoredSchedule::AwaitOutcomes() {
  if (!awaits_outcomes_) vault_.Read([&] { awaits_outcomes_ = AreOutcomesAwaited(); });
  if (awaits_outcomes_) return;
  vault_.Write(true, [&] { store_.PutSetting(AwaitedSetting(application_), ""); });
  awaits_outcomes_ = true;
}

bool StoredSchedule::AreOutcomesAwaited() {
  return store_.FindSetting(AwaitedSetting(application_)).has_value();
}

void StoredSchedule::OnRelease(RunRow& run, std::optional<Millis> wake_at,
                               const std::optional<Failure>& interruption) {
  const Millis now = vault_.Now();
  if (run.state >= RunState::kCompleted) {
    run.due_at.reset();
    run.ended_at = now;
    return OnOutcome(run);
  }
  const bool is_due = run.state == RunState::kRunning || run.has_news || run.cancel_requested ||
                      (wake_at && *wake_at <= now);
  if (interruption && is_due) return RetryLater(run, *interruption);
  run.strikes = 0;
  run.due_at = is_due ? now : wake_at;
  if (run.due_at) store_.Announce();
}

void StoredSchedule::OnSettled(RunRow& run) {
  const Millis now = vault_.Now();
  // If the run has strikes, a worker has it or will retry it, and will see the decision then.
  if (run.lease_until > now || run.state >= RunState::kSetAside || run.strikes > 0) return;
  run.due_at = std::min(now, run.due_at.value_or(now));
  store_.Announce();
}

void StoredSchedule::OnOpened(const RequestRow& request) {
  store_.PutNotice({.id = request.id,
                    .run_id = request.run_id,
                    .application = request.application,
                    .of_request = true,
                    .due_at = vault_.Now()});
  store_.Announce();
}

void StoredSchedule::OnOutcome(const RunRow& run) {
  store_.PutNotice({.id = run.id,
                    .run_id = run.id,
                    .application = run.application,
                    .fence = run.fence,
                    .due_at = vault_.Now()});
  store_.Announce();
}

void StoredSchedule::RetryLater(RunRow& run, const Failure& why) {
  const bool closed = why.code == code::kRuntimeClosed;
  const bool blameless = closed || why.code == code::kInterrupted || why.code == code::kOverloaded;
  if (!blameless && run.strikes >= max_attempts_) return SetAside(run, why);
  run.due_at = vault_.Now() + (closed || run.strikes == 0 ? 0 : Backoff(run.strikes));
  if (blameless && run.strikes > 0) --run.strikes;
  store_.Announce();
}

void StoredSchedule::SetAside(RunRow& run, const Failure& why) {
  const Failure trouble{
      .code = code::kSetAside,
      .message = "the run was set aside after " + std::to_string(run.strikes) +
                 " tries that made no progress; mend the cause, and resume it. The last: " +
                 why.code + ": " + why.message,
      .line = why.line,
      .resumable = true};
  SetAsideWith(run, trouble);
}

void StoredSchedule::SetAsideWith(RunRow& run, const Failure& trouble) {
  run.state = RunState::kSetAside;
  run.sealed_trouble =
      vault_.receipt_keys().sealing.Seal(TroubleContext(run), Value(trouble).text());
  run.due_at.reset();
  ++run.fence;
  run.lease_until = 0;
  OnOutcome(run);
}

std::optional<Failure> StoredSchedule::SetAsideReason(const RunRow& run) const {
  if (run.state != RunState::kSetAside) return std::nullopt;
  return Vault::Open(vault_.receipt_keys().sealing, TroubleContext(run), run.sealed_trouble)
      .As<Failure>();
}

// With the default lease: 1, 4, 16 and 64 seconds, and at most 17 minutes.
Millis StoredSchedule::Backoff(int64_t tries) const {
  return (lease_ms_ / 15) << (2 * std::clamp<int64_t>(tries - 1, 0, 5));
}

}  // namespace runsdk::internal
