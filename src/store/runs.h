#pragma once

#include <functional>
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

// The exclusive right to append to one run's journal.
struct Lease {
  std::string run_id{};
  int64_t fence = 0;
  // The previous holder never released its lease.
  bool taken_over = false;
};

// A run that this process has acquired, with what an attempt needs in order to start.
struct Held {
  Journal journal;
  // Not set without a store.
  std::optional<Lease> lease{};
  Inbox inbox{};
  // The store's key for signing receipts and authorizations.
  std::optional<SigningKey> signing_key{};
};

// The journals and leases of stored runs. Each method writes in one transaction.
class StoredRuns {
 public:
  // Either a run to make an attempt at, or the outcome of a run that needs no attempt.
  using Claim = std::variant<Held, Outcome>;

  struct Appended {
    Inbox inbox{};
    bool released = false;
    // If not empty, nothing was appended.
    std::vector<Attachment> refused{};
  };

  // A watcher's position in a run's journal.
  struct Reading {
    std::string run_id{};
    Access access{};
    // Events up to this number are skipped.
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

  // Stores a new run and acquires it, consuming `journal`. If a run with that idempotency key
  // exists, it leaves `journal` alone and returns a kRunning outcome with only that run's id.
  Claim Create(std::optional<Journal>& journal, const std::string& idempotency_key);
  // Looks at the existing run that Create found. Returns a kRunning outcome while another attempt
  // holds it, acquires it if it was cut off, and otherwise returns its outcome. If `principal` is
  // set, the run must belong to it.
  Claim Join(const std::string& run_id, const std::optional<std::string>& principal,
             const Admit& admit);
  Claim Acquire(const std::string& run_id, const Access& access,
                const std::vector<Decision>& decisions, const Admit& admit);
  // Marks the run to be cancelled and acquires it. Returns nullopt while another attempt holds it.
  std::optional<Claim> AcquireToCancel(const std::string& run_id, const Access& access);
  // Throws LEASE_LOST.
  Appended Commit(const Lease& lease, const Append& append);

  Journal Read(const std::string& run_id, const Access& access);
  // Reads the new part of the journal. Returns the outcome once the run is not running, or with
  // `follow`, once it has ended or been set aside.
  std::optional<Outcome> ReadOn(Reading& reading, bool follow);
  RunInfo Describe(const std::string& run_id, const Access& access);
  // Returns the run's outcome if it has ended or been set aside.
  std::optional<Outcome> IfOver(const std::string& run_id);
  std::vector<RunSummary> List(const RunQuery& query);
  // Returns the headers of a page of runs, skipping unreadable ones. Sets `query.after` for the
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
  void ApplyAttachments(const Append& append, int64_t known);

  Vault& vault_;
  Store& store_;
  StoredReceipts& receipts_;
  StoredRequests& requests_;
  CallConditions& conditions_;
  StoredSchedule& schedule_;
  Millis lease_ms_;
};

}  // namespace runsdk::internal
