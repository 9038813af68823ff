#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>

#include "store/vault.h"

namespace runsdk::internal {

// Runs the writes that are waiting at the same time in one transaction, so that they share one
// flush to disk. A write that is refused is still rolled back alone. Reads use a separate
// GroupCommit, to share round trips.
class GroupCommit {
 public:
  struct Part {
    Store::Mode mode = Store::Mode::kRead;
    // Opens its own (nested) transactions, and must catch what they throw.
    std::function<void()> work{};
    // If it gets an error, nothing that `work` did is known to have been committed.
    std::function<void(std::exception_ptr)> done{};
  };

  // Any thread may call Add. Follow each Add with a CommitSome on the store's thread.
  void Add(Part part);
  void CommitSome(Vault& vault);

  int64_t commits() const { return commits_; }

 private:
  std::mutex mutex_;
  std::deque<Part> waiting_;
  std::atomic<int64_t> commits_ = 0;
};

}  // namespace runsdk::internal
