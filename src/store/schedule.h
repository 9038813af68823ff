#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/vault.h"

namespace runsdk::internal {

// A run that one worker is about to resume. Others leave it alone for as long as a lease lasts, but
// anyone may resume it: only the lease keeps attempts apart.
struct Reservation {
  std::string run_id{};
  std::string scope{};
  int64_t fence = 0;
  // It may be what has killed the processes that took it up.
  bool suspect = false;
};

// What a worker has room for.
struct WorkerCapacity {
  // Only what is due by then.
  Millis until = 0;
  int64_t runs = 0;
  int64_t requests = 0;
  int64_t outcomes = 0;
  // One suspect at a time, so that the guilty one takes no other along each time.
  bool suspect = true;
  // It has a handler for outcomes, even if it has no room for one now.
  bool awaits_outcomes = false;
  // The ids of what it is busy with.
  std::set<std::string> busy_runs{};
  std::set<std::string> busy_notices{};
  std::vector<std::string> busy_scopes{};
};

struct ReservedWork {
  std::vector<Reservation> runs{};
  std::vector<NoticeRow> notices{};
  // Anything was due, even if it was only set aside.
  bool any = false;
  std::optional<Millis> next_due{};
};

// When each run is next due, and what the application has yet to be told.
class StoredSchedule {
 public:
  StoredSchedule(Vault& vault, const RuntimeOptions& options)
      : vault_(vault),
        store_(vault.store()),
        application_(options.application),
        lease_ms_(options.lease_ms),
        max_attempts_(options.max_attempts) {}

  // Each of these is a transaction.
  ReservedWork Take(const WorkerCapacity& capacity);
  // It could not be resumed. Does nothing if it has had an attempt since.
  void GiveBack(const Reservation& reservation, const Failure& why);
  // One that was not told comes again later.
  void Settle(const NoticeRow& notice, bool told);
  // Records for good that the application has a worker that wants to be told of outcomes. It may
  // be down for any time, so nothing shows that it will not come back.
  void AwaitOutcomes();

  // These are for inside one. The caller puts the run.

  // With its state set. `wake_at` is that of a paused run.
  void OnRelease(RunRow& run, std::optional<Millis> wake_at,
                 const std::optional<Failure>& interruption);
  // Keeps the run from workers until somebody resumes it. Its outcome is then `trouble`.
  void SetAsideWith(RunRow& run, const Failure& trouble);
  void OnSettled(RunRow& run);
  void OnOpened(const RequestRow& request);

  // Whether any runtime of this application has called AwaitOutcomes.
  bool AreOutcomesAwaited();

  // Why it was set aside, if it was.
  std::optional<Failure> TroubleOf(const RunRow& run) const;

 private:
  // Without `reserve`, it only finds out whether anything is due.
  ReservedWork Gather(const WorkerCapacity& capacity, bool reserve);
  void GatherRuns(const WorkerCapacity& capacity, bool reserve, ReservedWork& work);
  void GatherNotices(const WorkerCapacity& capacity, bool of_requests, bool reserve,
                     ReservedWork& work);
  void RetryLater(RunRow& run, const Failure& why);
  void SetAside(RunRow& run, const Failure& why);
  void OnOutcome(const RunRow& run);
  Millis Backoff(int64_t tries) const;

  Vault& vault_;
  Store& store_;
  std::string application_;
  Millis lease_ms_;
  int64_t max_attempts_;
  // The store is known to have the record of AwaitOutcomes.
  bool awaits_outcomes_ = false;
};

}  // namespace runsdk::internal
