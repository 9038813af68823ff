#include "runtime/runner.h"

#include <algorithm>
#include <utility>

#include "checkpoint/earlier_tries.h"

namespace runsdk::internal {
namespace {

constexpr Millis kCancelRetryMs = 20;
constexpr Millis kJoinPollMs = 50;

bool IsSessionBusy(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const SessionBusy&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

Failure Closed() {
  return {.code = code::kRuntimeClosed,
          .message = "the runtime was closed while the run went on",
          .resumable = true};
}

int64_t Runner::places() const {
  return int64_t{services_.options.pool.max_running} + services_.options.pool.max_queued;
}

int64_t Runner::share() const {
  return admitted_ >= 2 * places() ? 0 : places() / (std::ssize(admitted_by_scope_) + 1);
}

bool Runner::Refuses(const std::string& scope) const {
  const auto found = admitted_by_scope_.find(scope);
  return full() && (found == admitted_by_scope_.end() ? 0 : found->second) >= share();
}

std::optional<std::vector<std::string>> Runner::RefusedScopes() const {
  static constexpr size_t kMostListed = 32;
  std::vector<std::string> scopes;
  if (!full()) return scopes;
  if (share() == 0) return std::nullopt;
  for (const auto& [scope, count] : admitted_by_scope_) {
    if (count >= share()) scopes.push_back(scope);
    if (scopes.size() > kMostListed) return std::nullopt;
  }
  return scopes;
}

void Runner::Tally(const std::string& scope, int change) {
  admitted_ += change;
  admitted_by_scope_[scope] += change;
  if (admitted_by_scope_[scope] == 0) admitted_by_scope_.erase(scope);
}

Outcome Runner::Overloaded(const std::string& run_id) const {
  ++services_.meter.counts.overloads;
  const PoolOptions& pool = services_.options.pool;
  return {.status = Status::kFailed,
          .run_id = run_id,
          .error = {.code = code::kOverloaded,
                    .message = "the runtime is full (max_running is " +
                               std::to_string(pool.max_running) + ", max_queued is " +
                               std::to_string(pool.max_queued) +
                               "), so nothing was done; try again later",
                    .resumable = !run_id.empty()}};
}

void Runner::Run(Journal journal, const std::string& idempotency_key, AttemptOptions setting,
                 Callback<Outcome> done) {
  if (!services_.has_store() || journal.ledger().header().purpose != Purpose::kRun)
    return Run({.journal = std::move(journal)}, std::move(setting), std::move(done));
  if (!setting.retry_of.empty())
    return Retry(journal.ledger().header(), idempotency_key, setting, done);
  if (setting.quick) return RunQuickly(std::move(journal), std::move(setting), done);
  Store(std::move(journal), idempotency_key, setting, done, {});
}

void Runner::RunQuickly(Journal journal, AttemptOptions setting, const Callback<Outcome>& done) {
  const std::shared_ptr<const Header> header = journal.ledger().shared_header();
  if (Refuses(header->scope)) return done(Overloaded(""));
  const std::string key = setting.quick.value().task_key;
  Tally(header->scope, 1);
  quick_queue_.Add(key, [this, header, journal = std::make_shared<Journal>(std::move(journal)),
                         setting = std::move(setting),
                         done](const std::function<void()>& end_turn) mutable {
    Tally(header->scope, -1);
    AttemptOptions ordinary = setting;
    ordinary.quick.reset();
    setting.quick.value().on_storing = end_turn;
    Drive({.journal = std::move(*journal)}, std::move(setting),
          [this, header, ordinary = std::move(ordinary), end_turn, done](Result<Outcome> outcome) {
            end_turn();
            if (!outcome.ok() || outcome.value().status != Status::kRunning)
              return done(std::move(outcome));
            Store(Journal(*header, /*keep_text=*/true), "", ordinary, done, {});
          });
  });
}

// Without a key of the caller's, two retries of one run would each make the remaining writes.
void Runner::Retry(const Header& header, const std::string& idempotency_key,
                   const AttemptOptions& setting, const Callback<Outcome>& done) {
  const std::string& earlier = setting.retry_of;
  const auto read = [header, earlier](Stored& stored) {
    const Journal journal = stored.reads.Read(earlier, {.scope = header.scope});
    const Header& tried = journal.ledger().header();
    if (tried.principal != header.principal || tried.application != header.application)
      throw Error(code::kInvalidOption, "the run to retry has another principal or application");
    if (!journal.ledger().ended())
      throw Error(code::kRunBusy, "the run to retry has not ended; resume or cancel it");
    Header retry = header;
    retry.seed = tried.seed;
    retry.earlier = EarlierTriesOf(journal.ledger());
    retry.earlier->retried_at = retry.started_at;
    return Journal(std::move(retry), /*keep_text=*/true);
  };
  const std::string key = idempotency_key.empty() ? "retry of " + earlier : idempotency_key;
  services_.UseStore<Journal>(header.scope, read, [=, this](Result<Journal> journal) {
    if (!journal.ok()) return done(journal.error());
    Store(std::move(journal.value()), key, setting, done, {});
  });
}

void Runner::Run(Held held, AttemptOptions setting, Callback<Outcome> done) {
  if (Refuses(held.journal.ledger().header().scope)) return done(Overloaded(""));
  Drive(std::move(held), std::move(setting), std::move(done));
}

void Runner::Store(Journal journal, const std::string& idempotency_key,
                   const AttemptOptions& setting, const Callback<Outcome>& done,
                   InSession in_session) {
  if (Refuses(journal.ledger().header().scope)) return done(Overloaded(""));
  const std::shared_ptr<const Header> header = journal.ledger().shared_header();
  const auto untaken = std::make_shared<Journal>(std::move(journal));
  const auto drive = DriveOnceClaimed(
      header->scope, setting, JoinIfRunning(header->scope, header->principal, setting, done));
  JobFor<StoredRuns::Created> create =
      services_.stored().runs.Create(untaken, idempotency_key, in_session.session);
  const auto created = [this, untaken, header, drive, in_session = std::move(in_session),
                        tried = create.result](Result<StoredRuns::Created> result) {
    if (!result.ok() && !(*tried && std::holds_alternative<Lease>(**tried)))
      return drive(result.error());
    if (!result.ok()) return drive({PerhapsStored(*header, result.error())});
    if (const auto* twin = std::get_if<std::string>(&result.value()))
      return drive({Outcome{.status = Status::kRunning, .run_id = *twin}});
    if (std::holds_alternative<std::monostate>(result.value())) {
      Tally(header->scope, -1);
      return in_session.on_stale();
    }
    drive({Held{.journal = std::move(*untaken),
                .lease = std::get<Lease>(result.value()),
                .session = in_session.session ? in_session.session->state : nullptr}});
  };
  services_.ShareStore(std::move(create), created);
}

// Returns a callback that waits for a run that another caller started with the same idempotency
// key. A stop ends only the wait, not that run. `unchecked` is the caller's principal until the
// first poll has checked it, and nothing about the run is revealed before then.
Callback<Outcome> Runner::JoinIfRunning(const std::string& scope,
                                        const std::optional<std::string>& unchecked,
                                        const AttemptOptions& setting,
                                        const Callback<Outcome>& done) {
  return [=, this](Result<Outcome> outcome) {
    if (!outcome.ok() || outcome.value().status != Status::kRunning)
      return done(std::move(outcome));
    const std::string run_id = outcome.value().run_id;
    if (!unchecked && (closing_ || setting.stop.stop_requested())) {
      return done(Outcome{.status = Status::kFailed,
                          .run_id = run_id,
                          .error = closing_ ? Closed() : Interrupted()});
    }
    Later(unchecked ? 0 : kJoinPollMs, [=, this] {
      services_.UseStore<StoredRuns::Claim>(
          scope,
          [run_id, unchecked, admit = Admitting(setting.functions)](Stored& stored) {
            return stored.runs.Join(run_id, unchecked, admit);
          },
          DriveOnceClaimed(scope, setting, JoinIfRunning(scope, std::nullopt, setting, done)));
    });
  };
}

bool Runner::holds(const std::string& run_id) const {
  return std::ranges::any_of(attempts_, [&](const auto& one) { return one->run_id() == run_id; });
}

StoredRuns::Admit Runner::Admitting(const std::shared_ptr<const FunctionSet>& functions) const {
  return [this, functions](const Ledger& ledger) {
    if (functions) CheckResumable(ledger, services_.options.application, *functions);
  };
}

void Runner::ResumeStored(const std::string& run_id, const std::string& scope,
                          std::vector<Decision> decisions, AttemptOptions setting,
                          const Callback<Outcome>& done) {
  if (Refuses(scope)) return done(Overloaded(run_id));
  const auto unless_session_busy = [=, this](Result<Outcome> outcome) {
    if (outcome.ok() || !IsSessionBusy(outcome.error())) return done(std::move(outcome));
    if (setting.stop.stop_requested() && setting.on_stop == OnStop::kCancel)
      return Cancel(run_id, {.scope = scope}, done);
    if (closing_ || setting.stop.stop_requested()) {
      return done(Outcome{.status = Status::kFailed,
                          .run_id = run_id,
                          .error = closing_ ? Closed() : Interrupted()});
    }
    Later(kJoinPollMs, [=, this] { ResumeStored(run_id, scope, decisions, setting, done); });
  };
  const auto acquire = [run_id, scope, decisions = std::move(decisions),
                        admit = Admitting(setting.functions),
                        kept = services_.Kept(run_id)](Stored& stored) {
    return stored.runs.Acquire(run_id, {.scope = scope}, decisions, admit, kept);
  };
  services_.UseStore<StoredRuns::Claim>(
      scope, acquire, DriveOnceClaimed(scope, std::move(setting), unless_session_busy));
}

void Runner::ResumeHeld(Held held, const std::string& continuation, AttemptOptions setting,
                        Callback<Outcome> done) {
  if (!Refuses(held.journal.ledger().header().scope))
    return Drive(std::move(held), std::move(setting), std::move(done));
  Outcome outcome = Overloaded(held.journal.ledger().header().run_id);
  outcome.continuation = continuation;
  done(std::move(outcome));
}

Callback<StoredRuns::Claim> Runner::DriveOnceClaimed(const std::string& scope,
                                                     AttemptOptions setting,
                                                     Callback<Outcome> done) {
  Tally(scope, 1);
  return [this, scope, setting = std::move(setting),
          done = std::move(done)](Result<StoredRuns::Claim> result) {
    Tally(scope, -1);
    if (!result.ok()) return done(result.error());
    if (auto* outcome = std::get_if<Outcome>(&result.value())) return done(std::move(*outcome));
    Drive(std::get<Held>(std::move(result.value())), setting, done);
  };
}

void Runner::Later(Millis delay, std::function<void()> job) {
  const auto wait = waits_.emplace(waits_.end());
  wait->emplace(services_.loop,
                [this, wait, job = std::move(job)] {
                  job();
                  waits_.erase(wait);
                })
      .Start(delay);
}

void Runner::Count(const Outcome& outcome, Histogram::Clock::time_point began) {
  Stats& counts = services_.meter.counts;
  services_.meter.attempts.AddSince(began);
  --counts.attempts;
  if (outcome.completed()) ++counts.runs_completed;
  if (outcome.paused()) ++counts.pauses;
  if (outcome.failed()) ++(outcome.error.resumable ? counts.interruptions : counts.runs_failed);
}

void Runner::Drive(Held held, AttemptOptions setting, Callback<Outcome> done) {
  const std::string scope = held.journal.ledger().header().scope;
  Tally(scope, 1);
  const bool counts = held.journal.ledger().header().purpose == Purpose::kRun;
  if (counts) ++services_.meter.counts.attempts;
  if (counts && held.journal.ledger().untried()) ++services_.meter.counts.runs_started;
  const auto place = attempts_.emplace(attempts_.end());
  const auto stop = setting.on_stop == OnStop::kCancel ? setting.stop : std::stop_token();
  const auto finish = [this, place, scope, stop, counts, began = Histogram::Clock::now(),
                       done = std::move(done)](Outcome outcome) {
    const std::shared_ptr<Attempt> attempt = std::move(*place);
    Tally(scope, -1);
    attempts_.erase(place);
    if (counts) Count(outcome, began);
    if (outcome.paused() && stop.stop_requested())
      return CancelAfterPause(*attempt, outcome, stop, done);
    done(std::move(outcome));
  };
  *place = std::make_shared<Attempt>(services_, std::move(held), std::move(setting), finish);
  (*place)->Start();
  if (closing_) (*place)->Abort(Closed());
}

// Handles a stop that arrived while the run was pausing, too late for its attempt to act on.
void Runner::CancelAfterPause(const Attempt& attempt, const Outcome& paused,
                              const std::stop_token& stop, const Callback<Outcome>& done) {
  const auto with_logs = [logs = paused.logs, done](Result<Outcome> result) {
    if (result.ok()) result.value().logs = logs;
    done(std::move(result));
  };
  if (services_.has_store()) return Cancel(paused.run_id, {}, with_logs);
  Drive({.journal = attempt.journal()},
        MakeSetting(std::make_shared<FunctionSet>(), {.stop = stop}), with_logs);
}

void Runner::Cancel(const std::string& run_id, const Access& access,
                    const Callback<Outcome>& done) {
  using Claim = std::optional<StoredRuns::Claim>;
  services_.UseStore<Claim>(
      access.scope.value_or(""),
      [run_id, access](Stored& stored) { return stored.runs.AcquireToCancel(run_id, access); },
      [this, run_id, access, done](Result<Claim> result) {
        if (!result.ok()) return done(result.error());
        if (Claim& claim = result.value()) {
          if (auto* outcome = std::get_if<Outcome>(&*claim)) return done(std::move(*outcome));
          return Drive(std::get<Held>(std::move(*claim)),
                       MakeSetting(std::make_shared<FunctionSet>(), {}), done);
        }
        if (closing_) {
          return done(std::make_exception_ptr(
              Error(code::kRuntimeClosed,
                    "the runtime was closed; the run is told to cancel, but has not ended yet")));
        }
        // An attempt in another process sees the cancellation at its next append. A local one is
        // told now.
        for (const auto& attempt : attempts_) {
          if (attempt->run_id() == run_id) attempt->Cancel();
        }
        Later(kCancelRetryMs, [this, run_id, access, done] { Cancel(run_id, access, done); });
      });
}

void Runner::Describe(const std::string& run_id, const Access& access, Callback<RunInfo> done) {
  services_.UseStore<RunInfo>(
      access.scope.value_or(""),
      [run_id, access, kept = services_.Kept(run_id)](Stored& stored) {
        return stored.reads.Describe(run_id, access, kept);
      },
      std::move(done));
}

void Runner::Replay(const std::string& run_id, const Access& access, const AttemptOptions& setting,
                    const Callback<ReplayReport>& done) {
  services_.UseStore<Journal>(
      access.scope.value_or(""),
      [run_id, access, admit = Admitting(setting.functions)](Stored& stored) {
        Journal journal = stored.reads.Read(run_id, access);
        admit(journal.ledger());
        return journal;
      },
      [this, setting, done](Result<Journal> journal) {
        journal.ok() ? Replay({.journal = std::move(journal.value())}, setting, done)
                     : done(journal.error());
      });
}

void Runner::Replay(Held held, const AttemptOptions& setting, const Callback<ReplayReport>& done) {
  const auto place = replays_.emplace(replays_.end());
  Replayer& replayer =
      place->emplace(services_, std::move(held), setting, [this, place, done](ReplayReport report) {
        replays_.erase(place);
        done(std::move(report));
      });
  closing_ ? replayer.End(Closed()) : replayer.Start();
}

void Runner::InspectSandbox(const Callback<SandboxReport>& done) {
  const auto fail = [done](const std::string& reason) {
    done(std::make_exception_ptr(Error(code::kSandboxUnavailable, reason)));
  };
  ++inspections_;
  services_.pool.Acquire("", "", [this, done, fail](Pool::Grant grant) {
    if (!grant.task) {
      --inspections_;
      return fail(grant.failure.message);
    }
    const auto task = std::make_shared<std::unique_ptr<Task>>(std::move(grant.task));
    (*task)->Inspect([this, task, done, fail](std::optional<SandboxReport> report) {
      services_.pool.Release(std::move(*task));
      --inspections_;
      report ? done(std::move(*report)) : fail("a task could not enter its sandbox");
    });
  });
}

void Runner::Close() {
  closing_ = true;
  services_.EndChores();
  for (auto& replayer : replays_) replayer.value().End(Closed());
  for (const auto& attempt : attempts_) attempt->Abort(Closed());
}

}  // namespace runsdk::internal
