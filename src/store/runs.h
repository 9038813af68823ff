#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "store/decisions.h"
#include "store/late_results.h"
#include "store/run_reads.h"
#include "store/sessions.h"

namespace runsdk::internal {

// Creates stored runs, and hands out their leases.
class StoredRuns {
 public:
  // Either a run to make an attempt at, or the outcome of a run that needs no attempt.
  using Claim = std::variant<Held, Outcome>;
  // Throws if this runtime may not resume the run.
  using Admit = std::function<void(const Ledger&)>;
  // The lease of a new run, or the id of the run that already has its idempotency key, or
  // nothing if its session has changed.
  using Created = std::variant<Lease, std::string, std::monostate>;

  StoredRuns(Vault& vault, StoredReceipts& receipts, StoredRequests& requests,
             StoredDecisions& decisions, StoredSchedule& schedule, StoredAppends& appends,
             LateResults& late_results, RunReads& reads, StoredSessions& sessions, Millis lease_ms)
      : vault_(vault),
        receipts_(receipts),
        requests_(requests),
        decisions_(decisions),
        schedule_(schedule),
        appends_(appends),
        late_results_(late_results),
        reads_(reads),
        sessions_(sessions),
        lease_ms_(lease_ms) {}

  // The job stores a new run and acquires it. `journal` must not change until the job has ended.
  // A run of a session is stored together with `session`, which must have begun that run.
  JobFor<Created> Create(const std::shared_ptr<const Journal>& journal,
                         const std::string& idempotency_key,
                         const std::optional<StoredSessions::Seen>& session = std::nullopt);
  // Returns the lease for StoredAppends::Create.
  Lease FirstLease(const Ledger& ledger);
  // Looks at the existing run that Create found. Returns a kRunning outcome while another attempt
  // holds it, acquires it if it was cut off, and otherwise returns its outcome. If `principal` is
  // set, the run must belong to it.
  Claim Join(const std::string& run_id, const std::optional<std::string>& principal,
             const Admit& admit);
  // Takes the journal out of `kept` if it is current, and otherwise reads it. Throws SessionBusy.
  Claim Acquire(const std::string& run_id, const Access& access,
                const std::vector<Decision>& decisions, const Admit& admit,
                std::shared_ptr<KeptJournal> kept = nullptr);
  // Marks the run to be cancelled and acquires it. Returns nullopt while another attempt holds it.
  std::optional<Claim> AcquireToCancel(const std::string& run_id, const Access& access);
  Outcome Fork(const std::string& run_id, const ForkOptions& options);

  // Marks a run to be cancelled, and closes its requests. The caller stores `run`.
  static void RequestCancel(Transaction& transaction, RunRow& run);

 private:
  std::optional<Claim> TryToAcquire(const std::string& run_id, const StoredDecisions::Batch& batch,
                                    const Admit& admit, KeptJournal& kept);
  std::shared_ptr<KeptJournal> LoadUnheld(const std::string& run_id, const Access& access);
  std::optional<StoredSessions::Seen> LoadSession(const KeptJournal& kept);
  RunRow RowOf(const Ledger& ledger, Millis started_at);
  Lease Take(Transaction& transaction, RunRow run);

  Vault& vault_;
  StoredReceipts& receipts_;
  StoredRequests& requests_;
  StoredDecisions& decisions_;
  StoredSchedule& schedule_;
  StoredAppends& appends_;
  LateResults& late_results_;
  RunReads& reads_;
  StoredSessions& sessions_;
  Millis lease_ms_;
};

}  // namespace runsdk::internal
