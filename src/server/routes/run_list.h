#pragma once

#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "server/auth/privacy.h"

namespace runsdk::server {

// Lists the runs in the store, hiding from each user the private runs that they may not see. Its
// methods block.
//
// The store cannot filter out private runs. But a private run stays private, and new runs appear
// only at the head of the list. So this class remembers each stretch of hidden runs (a gap) in a
// user's list, and skips the gap the next time.
class RunList {
 public:
  RunList(Runtime& runtime, Privacy& privacy) : runtime_(runtime), privacy_(privacy) {}

  // Works like Runtime::Runs, newest first. The query must have a limit, and a shorter page is the
  // last page. Throws a 503 if too many private runs have to be read first; the next call then gets
  // further.
  std::vector<RunSummary> Page(const Identity& who, RunQuery query);

 private:
  class Scan;

  Runtime& runtime_;
  Privacy& privacy_;
  std::mutex mutex_;
  // The key is a user's list and the id of the run before a gap. The value is the id of the last
  // run in that gap.
  std::unordered_map<std::string, std::string> gaps_;
};

}  // namespace runsdk::server
