#pragma once

#include <vector>

#include "store/call_conditions.h"
#include "store/contents.h"
#include "store/lease.h"
#include "store/requests.h"

namespace runsdk::internal {

// Stores what an attempt appends to its run's journal, and answers with the run's inbox.
class StoredAppends {
 public:
  struct Appended {
    Inbox inbox{};
    bool released = false;
    // If not empty, nothing was appended.
    std::vector<Attachment> refused{};
    // Create has stored nothing, since the controls have changed.
    bool is_outdated = false;
  };

  StoredAppends(Vault& vault, StoredReceipts& receipts, StoredRequests& requests,
                CallConditions& conditions, StoredSchedule& schedule, Millis lease_ms)
      : vault_(vault),
        receipts_(receipts),
        requests_(requests),
        conditions_(conditions),
        schedule_(schedule),
        lease_ms_(lease_ms) {}

  // The job throws LEASE_LOST.
  JobFor<Appended> Commit(const Lease& lease, Append append);
  // Like Commit, for a run that is not stored yet. It stores the lease's row with `whole`, which
  // starts with the header, or nothing at all. With `controls`, those must still have that stamp:
  // an erasure changes it, since an erasure cannot find a run that is not stored.
  JobFor<Appended> Create(const Lease& lease, Append whole, std::optional<int64_t> controls);

  // Returns what the run has not acted on, and updates `run.has_news`. `open` selects at least
  // those of its requests that have decisions. Calling WantInbox before Fetch saves a round trip.
  Inbox InboxOf(Transaction& transaction, RunRow& run, const sql::Query& open);
  static void WantInbox(Transaction& transaction, const std::string& run_id,
                        const sql::Query& open);

 private:
  JobFor<Appended> JobOf(const Lease& lease, Append append, bool creates);
  Appended Apply(Transaction& transaction, const Lease& lease, const Append& append,
                 const Packed& packed);
  void ApplyAttachments(Transaction& transaction, const Append& append, int64_t known);

  Vault& vault_;
  StoredReceipts& receipts_;
  StoredRequests& requests_;
  CallConditions& conditions_;
  StoredSchedule& schedule_;
  Millis lease_ms_;
};

// Returns the run, or throws UNKNOWN_RUN or WRONG_SCOPE.
RunRow RequireRun(std::optional<RunRow> found, const std::string& run_id, const Access& access);

std::string LateResultId(const std::string& run_id, const TryOfCall& made);
sql::Query LateResultsOf(const std::string& run_id);
LateResult OpenLateResult(const Vault& vault, const LateResultRow& row);

}  // namespace runsdk::internal
