#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "approval/rulebook.h"
#include "base/model/records.h"

namespace runsdk::internal {

// The call that a receipt of a verdict or a decision is about.
PolicyCall CallOfReceipt(const Value& receipt);

// Implements Runtime::TestPolicy. It judges recorded calls again under another policy, and tracks
// that policy's budgets as it goes.
class Trial {
 public:
  // `book` must outlive the trial.
  explicit Trial(const Rulebook& book) : book_(book) {}

  // Call it with each receipt of a store, in order.
  void Add(const Value& receipt);
  const PolicyTest& result() const { return result_; }

 private:
  using CallKey = std::pair<std::string, int64_t>;

  struct Account {
    std::deque<std::pair<Millis, int64_t>> charges;
    int64_t spent = 0;
  };

  void Judge(const Value& receipt, const CallKey& key, Millis time);
  Account& AccountOf(const Expense& expense, const CallKey& key, Millis time);
  void Spend(const CallKey& key, Millis time);

  const Rulebook& book_;
  PolicyTest result_;
  std::set<CallKey> seen_;
  // The expenses of calls that would need approval. They are spent if the call really ran.
  std::map<CallKey, std::vector<Expense>> due_;
  std::map<std::string, Account> accounts_;
};

}  // namespace runsdk::internal
