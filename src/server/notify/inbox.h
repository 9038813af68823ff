#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "server/auth/privacy.h"
#include "server/notify/request_cursor.h"

namespace runsdk::server {

// Lists, counts and decides the pending requests, hiding from each user the private requests that
// they may not see. Its methods block.
class Inbox {
 public:
  // The pending requests of one scope, or of all scopes, at one moment.
  struct Snapshot {
    struct Entry {
      std::string id;
      int64_t approvals = 0;
      std::optional<Audience> audience;
    };

    PendingCount count{};
    // Empty if no request is private, since `count` is then right for every user.
    std::vector<Entry> entries{};
    // Has seen the requests that the snapshot accounts for.
    RequestCursor cursor{};
  };

  Inbox(Runtime& runtime, Privacy& privacy) : runtime_(runtime), privacy_(privacy) {}

  // Works like Runtime::Pending. The query must have a limit.
  std::vector<Request> Page(const Identity& who, const PendingQuery& query);
  // Returns the run's pending requests that `who` may see, even if `who` may not see the run
  // itself.
  std::vector<Request> OfRun(const Identity& who, const Access& access_scope,
                             const std::string& run_id);
  PendingCount Count(const Identity& who, const Access& access_scope);
  // Works like Runtime::Decide. Throws UNKNOWN_REQUEST if a request is hidden from `who`.
  std::vector<Request> Decide(const Identity& who, const std::vector<Decision>& decisions);

  // To count for several users, take one snapshot and pass it to Count for each user.
  std::shared_ptr<const Snapshot> Take(const Access& access_scope);
  PendingCount Count(const Identity& who, const Snapshot& snapshot) const;

 private:
  // Returns the requests that `cursor` has not seen, and moves the cursor past them.
  std::vector<Snapshot::Entry> Since(RequestCursor& cursor, const Access& access_scope);
  std::vector<Snapshot::Entry> ReadAll(const Access& access_scope);
  Snapshot::Entry EntryOf(const Request& request);
  // Returns the scope's latest snapshot, or an empty snapshot if there is none.
  std::shared_ptr<const Snapshot> Last(const Access& access_scope);
  // Returns the snapshot's entries, updated with the decisions that this server has since made.
  std::vector<Snapshot::Entry> Remaining(const Snapshot& snapshot);
  void CheckShown(const Identity& who, const std::vector<Decision>& decisions);

  Runtime& runtime_;
  Privacy& privacy_;
  std::mutex mutex_;
  // The latest snapshot of each scope.
  std::map<std::optional<std::string>, std::shared_ptr<const Snapshot>> snapshots_;
  // The number of approvals of each request that this server recently decided. A settled request
  // has 0.
  std::unordered_map<std::string, int64_t> decided_;
};

}  // namespace runsdk::server
