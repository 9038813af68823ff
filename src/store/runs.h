#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "checkpoint/append.h"
#include "checkpoint/journal.h"
#include "runsdk/runtime.h"
#include "store/call_conditions.h"
#include "store/requests.h"

namespace runsdk::internal {

// The right to append to one run.
struct Lease {
  std::string run_id{};
  int64_t fence = 0;
  // From a holder that never let go.
  bool taken_over = false;
};

// A run that is ours to drive.
struct Held {
  Journal journal;
  // None without a store.
  std::optional<Lease> lease{};
  Inbox inbox{};
  // The store's.
  std::optional<SigningKey> signing_key{};
};

// The journals and leases of stored runs. Each method writes in one transaction.
class StoredRuns {
 public:
  // A run to drive, or the outcome of one that needs no driving.
  using Claim = std::variant<Held, Outcome>;

  struct Appended {
    Inbox inbox{};
    bool released = false;
    // If there are any, nothing was appended.
    std::vector<Attachment> refused{};
  };

  // How far somebody has followed a run.
  struct Reading {
    std::string run_id{};
    Access access{};
    // The last event that is not wanted.
    int64_t after = 0;
    std::optional<Journal> journal{};
    int64_t pieces = 0;
  };

  StoredRuns(Vault& vault, StoredReceipts& receipts, StoredRequests& requests,
             CallConditions& conditions, StoredSchedule& schedule, Millis lease_ms)
      : vault_(vault),
        store_(vault.store()),
        receipts_(receipts),
        requests_(requests),
        conditions_(conditions),
        schedule_(schedule),
        lease_ms_(lease_ms) {}

  // Throws if this runtime may not resume the run.
  using Admit = std::function<void(const Ledger&)>;

  // Takes `journal`, unless there is a run with that key. The outcome then has only its id, and
  // kRunning.
  Claim Create(std::optional<Journal>& journal, const std::string& idempotency_key);
  // For such a run: the same while it is held, and the run itself if it was cut off. It must
  // be of `principal`, if that is set.
  Claim Join(const std::string& run_id, const std::optional<std::string>& principal,
             const Admit& admit);
  Claim Acquire(const std::string& run_id, const Access& access,
                const std::vector<Decision>& decisions, const Admit& admit);
  // Leaves word to cancel. Gives nothing while another attempt holds the run.
  std::optional<Claim> AcquireToCancel(const std::string& run_id, const Access& access);
  // Throws LEASE_LOST.
  Appended Commit(const Lease& lease, const Append& append);

  Journal Read(const std::string& run_id, const Access& access);
  // Reads what is new. Gives the outcome if the run is not running, or with `follow`, is over.
  std::optional<Outcome> ReadOn(Reading& reading, bool follow);
  RunInfo Describe(const std::string& run_id, const Access& access);
  // Its outcome, if it has ended or was set aside.
  std::optional<Outcome> IfOver(const std::string& run_id);
  std::vector<RunSummary> List(const RunQuery& query);
  // The headers of a page of runs, but for those that cannot be read. Sets `query.after` for the
  // next page, or clears it after the last.
  std::vector<Header> NextHeaders(RunQuery& query);
  Outcome Fork(const std::string& run_id, const ForkOptions& options);

 private:
  RunRow RequireRun(const std::string& run_id, const Access& access);
  std::string TextOf(const RunRow& run, int64_t first_piece);
  Journal Load(const RunRow& run, std::optional<int64_t> events_after = std::nullopt);
  Inbox InboxOf(RunRow& run);
  Held Take(RunRow& run, Journal journal);
  RunInfo InfoOf(const RunRow& run);
  void AppendText(RunRow& run, const std::string& text);
  void Honour(const Append& append, int64_t known);

  Vault& vault_;
  Store& store_;
  StoredReceipts& receipts_;
  StoredRequests& requests_;
  CallConditions& conditions_;
  StoredSchedule& schedule_;
  Millis lease_ms_;
};

}  // namespace runsdk::internal
