#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/attempt.h"
#include "runtime/compiled/quick_queue.h"
#include "runtime/replayer.h"
#include "runtime/services.h"
#include "runtime/setup.h"

namespace runsdk::internal {

// The resumable failure that ends an attempt when its runtime closes.
Failure Closed();

// Admits attempts, acquires their runs from the store, and owns them until they end. Used only on
// the loop.
class Runner {
 public:
  explicit Runner(Services& services) : services_(services) {}

  // What storing a run of a session takes besides its journal.
  struct InSession {
    std::optional<StoredSessions::Seen> session;
    // Called instead of `done` if the session has changed since it was loaded.
    std::function<void()> on_stale;
  };

  // Starts a new run. It calls one of the next two, as the runtime and the run's purpose require.
  void Run(Journal journal, const std::string& idempotency_key, AttemptOptions setting,
           Callback<Outcome> done);
  // Starts a run that is not stored.
  void Run(Held held, AttemptOptions setting, Callback<Outcome> done);
  // Stores a run and starts it.
  void Store(Journal journal, const std::string& idempotency_key, const AttemptOptions& setting,
             const Callback<Outcome>& done, InSession in_session);
  // It waits while another script of the run's session is running.
  void ResumeStored(const std::string& run_id, const std::string& scope,
                    std::vector<Decision> decisions, AttemptOptions setting,
                    const Callback<Outcome>& done);
  void ResumeHeld(Held held, const std::string& continuation, AttemptOptions setting,
                  Callback<Outcome> done);
  void Cancel(const std::string& run_id, const Access& access, const Callback<Outcome>& done);
  void Describe(const std::string& run_id, const Access& access, Callback<RunInfo> done);
  // If `setting` has functions, it also checks that they could resume the run.
  void Replay(const std::string& run_id, const Access& access, const AttemptOptions& setting,
              const Callback<ReplayReport>& done);
  void Replay(Held held, const AttemptOptions& setting, const Callback<ReplayReport>& done);
  void InspectSandbox(const Callback<SandboxReport>& done);

  // Whether this runner has an attempt of the run under way.
  bool holds(const std::string& run_id) const;
  bool full() const { return admitted_ >= places(); }
  // Whether a new attempt in `scope` would be refused. When the runner is full, a scope with less
  // than an even share is still admitted, up to twice the normal capacity in all.
  bool Refuses(const std::string& scope) const;
  // The scopes that are refused now. Returns nullopt if all are, or there are too many to list.
  std::optional<std::vector<std::string>> RefusedScopes() const;
  Outcome Overloaded(const std::string& run_id) const;

  // Calls `job` after `delay`. The runner is not idle until then.
  void Later(Millis delay, std::function<void()> job);

  const std::list<std::shared_ptr<Attempt>>& attempts() const { return attempts_; }

  // Ends every attempt, leaving its run resumable.
  void Close();
  bool idle() const {
    return quick_queue_.idle() && admitted_ == 0 && waits_.empty() && inspections_ == 0 &&
           replays_.empty() && services_.idle();
  }

 private:
  void RunQuickly(Journal journal, AttemptOptions setting, const Callback<Outcome>& done);
  void Retry(const Header& header, const std::string& idempotency_key,
             const AttemptOptions& setting, const Callback<Outcome>& done);
  StoredRuns::Admit Admitting(const std::shared_ptr<const FunctionSet>& functions) const;
  Callback<Outcome> JoinIfRunning(const std::string& scope,
                                  const std::optional<std::string>& unchecked,
                                  const AttemptOptions& setting, const Callback<Outcome>& done);
  int64_t places() const;
  int64_t share() const;
  void Tally(const std::string& scope, int change);
  // Returns a callback that starts an attempt on the claimed run. The attempt counts as admitted
  // while the claim is pending.
  Callback<StoredRuns::Claim> DriveOnceClaimed(const std::string& scope, AttemptOptions setting,
                                               Callback<Outcome> done);
  void Count(const Outcome& outcome, Histogram::Clock::time_point began);
  void Drive(Held held, AttemptOptions setting, Callback<Outcome> done);
  void CancelAfterPause(const Attempt& attempt, const Outcome& paused, const std::stop_token& stop,
                        const Callback<Outcome>& done);

  Services& services_;
  QuickQueue quick_queue_{services_.loop};
  std::list<std::shared_ptr<Attempt>> attempts_;
  std::list<std::optional<Replayer>> replays_;
  // The retry timers of operations that wait for another attempt to release a run.
  std::list<std::optional<Timer>> waits_;
  // Counts the attempts under way, and those that are still acquiring their run from the store.
  int64_t admitted_ = 0;
  std::map<std::string, int64_t> admitted_by_scope_;
  int inspections_ = 0;
  bool closing_ = false;
};

}  // namespace runsdk::internal
