#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "server/auth/privacy.h"

namespace runsdk::server {

// The requests that wait, as each user may see them. Its methods block.
class Inbox {
 public:
  // The requests of one scope, or of all, at one moment.
  struct Snapshot {
    struct Entry {
      std::string id;
      int64_t approvals = 0;
      std::optional<Audience> audience;
    };

    PendingCount count{};
    // Empty unless one of them is private.
    std::vector<Entry> entries{};
  };

  Inbox(Runtime& runtime, Privacy& privacy) : runtime_(runtime), privacy_(privacy) {}

  // As Runtime::Pending. The query must have a limit.
  std::vector<Request> Page(const Identity& who, const PendingQuery& query);
  // Those of one run, also if they may not see the run itself.
  std::vector<Request> OfRun(const Identity& who, const Access& access_scope,
                             const std::string& run_id);
  PendingCount Count(const Identity& who, const Access& access_scope);
  // As Runtime::Decide. Throws UNKNOWN_REQUEST if one of the requests is private, and not for
  // `who`.
  std::vector<Request> Decide(const Identity& who, const std::vector<Decision>& decisions);

  // To count for several users, take one census.
  std::shared_ptr<const Snapshot> Take(const Access& access_scope);
  PendingCount Count(const Identity& who, const Snapshot& snapshot) const;

 private:
  // Goes on for as long as `visit` gives true.
  void ForEach(PendingQuery query, const std::function<bool(Request&)>& visit);
  // The requests that came after a census. None, if its newest request has been removed.
  std::optional<std::vector<Snapshot::Entry>> Since(const Snapshot& snapshot,
                                                    const Access& access_scope);
  std::vector<Snapshot::Entry> Read(const Access& access_scope, const std::string& after);
  // An empty one, if none has been taken.
  std::shared_ptr<const Snapshot> Last(const Access& access_scope);
  // The entries of a census, with the decisions that were made here since.
  std::vector<Snapshot::Entry> Remaining(const Snapshot& snapshot);
  void CheckShown(const Identity& who, const std::vector<Decision>& decisions);

  Runtime& runtime_;
  Privacy& privacy_;
  std::mutex mutex_;
  // The last of each scope.
  std::map<std::optional<std::string>, std::shared_ptr<const Snapshot>> snapshots_;
  // The approvals of the requests that were lately decided here. A settled request has 0.
  std::unordered_map<std::string, int64_t> decided_;
};

// The next requests that wait. If the one to go on `after` has been removed, it starts over.
std::vector<Request> PendingAfter(Runtime& runtime, PendingQuery query);

}  // namespace runsdk::server
