#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "store/appends.h"

namespace runsdk::internal {

// Keeps the results of writes that their attempt could not save, until the store takes them. They
// then go to the run's inbox, so that whichever attempt comes next need not ask a person. Any
// thread may call any method.
class LateResults {
 public:
  LateResults(Vault& vault, StoredRequests& requests, StoredSchedule& schedule)
      : vault_(vault), requests_(requests), schedule_(schedule) {}

  // The attempt that held `lease` must have ended.
  void Keep(const Lease& lease, std::vector<LateResult> results);
  bool empty();

  // These store what is kept for one run or for all. If they throw STORE_FAILED, it stays kept.
  void Record(const std::string& run_id);
  void RecordAll();

 private:
  // A run's id and the fence of the attempt.
  using Source = std::pair<std::string, int64_t>;

  bool TryToRecord(const Source& source, const std::vector<LateResult>& results);
  void Add(Transaction& transaction, RunRow& run, const LateResult& result,
           const std::string& request_id);

  Vault& vault_;
  StoredRequests& requests_;
  StoredSchedule& schedule_;
  std::mutex mutex_;
  std::map<Source, std::vector<LateResult>> kept_;
};

}  // namespace runsdk::internal
