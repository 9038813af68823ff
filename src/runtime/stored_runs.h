#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "checkpoint/journal.h"
#include "checkpoint/keyring.h"
#include "checkpoint/store.h"
#include "runsdk/runtime.h"
#include "runtime/actions.h"

namespace runsdk::internal {

// The right to append to one run.
struct Lease {
  std::string run_id{};
  int64_t fence = 0;
};

// A run that is ours to drive.
struct Held {
  Journal journal;
  // None without a store.
  std::optional<Lease> lease{};
  Inbox inbox{};
};

// The rules of stored runs, the same on every store: sealing, leases, and who may decide what.
// Each method is one transaction, blocks, and is for the store's thread.
class StoredRuns {
 public:
  // A run to drive, or the outcome of one that needs no driving.
  using Claim = std::variant<Held, Outcome>;

  struct Appended {
    Inbox inbox{};
    bool released = false;
  };

  // Uses the key file beside the store if there are no keys.
  StoredRuns(const std::string& location, const std::vector<Key>& keys, Millis lease_ms,
             std::function<Millis()> clock);

  Claim Create(Journal journal, const std::string& idempotency_key);
  // `admit` throws if this runtime may not resume the run.
  Claim Acquire(const std::string& run_id, const Access& access,
                const std::vector<Decision>& decisions,
                const std::function<void(const Ledger&)>& admit);
  // Leaves word to cancel. Gives nothing while another attempt holds the run.
  std::optional<Claim> AcquireToCancel(const std::string& run_id, const Access& access);
  // Throws LEASE_LOST.
  Appended Commit(const Lease& lease, const Append& append);

  std::vector<Request> Decide(const std::vector<Decision>& decisions, const Access& access);
  std::vector<Request> Pending(const PendingQuery& query);
  RunInfo Describe(const std::string& run_id, const Access& access);

 private:
  RunRow RequireRun(const std::string& run_id, const Access& access);
  Journal Load(const RunRow& run);
  Inbox InboxOf(const RunRow& run);
  Held Take(RunRow& run, Journal journal);
  RunInfo InfoOf(const RunRow& run);
  void AppendText(RunRow& run, const std::string& text);
  void PutRequest(const RequestStanding& standing, const ResolvedLimits& limits);
  // With a `run_id`, the request must be of that run.
  Request Record(const Decision& decision, const Access& access, const std::string& run_id = "");
  template <class Stored>
  Stored Unseal(const std::string& context, const std::string& sealed);

  std::unique_ptr<Store> store_;
  Keyring keys_;
  Millis lease_ms_;
  std::function<Millis()> clock_;
};

// Throws WRONG_SCOPE, without telling which scope is the right one.
void CheckScope(const Access& access, const std::string& scope);

}  // namespace runsdk::internal
