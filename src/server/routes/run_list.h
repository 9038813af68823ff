#pragma once

#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "server/auth/privacy.h"

namespace runsdk::server {

// The runs in the store, as each user may see them. Its methods block.
//
// The store cannot leave out private runs. But a private run stays private, and new runs come only
// at the head of the list. So this class remembers the gaps in each user's list, and jumps them.
class RunList {
 public:
  RunList(Runtime& runtime, Privacy& privacy) : runtime_(runtime), privacy_(privacy) {}

  // As Runtime::Runs, the newest first. The query must have a limit. A short page is the last one.
  // If too many private runs have to be read first, it throws a 503, and the next call gets
  // further.
  std::vector<RunSummary> Page(const Identity& who, RunQuery query);

 private:
  class Scan;

  Runtime& runtime_;
  Privacy& privacy_;
  std::mutex mutex_;
  // From a list and the id of the run before a gap, to the id of the last run in that gap.
  std::unordered_map<std::string, std::string> gaps_;
};

}  // namespace runsdk::server
