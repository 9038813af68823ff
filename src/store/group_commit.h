#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>

#include "store/vault.h"

namespace runsdk::internal {

// Has the writes that wait together share one transaction, and so one flush to disk. Each is still
// undone by itself if it is refused. Reads, in a group of their own, share their round trips.
class GroupCommit {
 public:
  struct Part {
    Store::Mode mode = Store::Mode::kRead;
    // Makes transactions of its own, and keeps what they throw.
    std::function<void()> work{};
    // With an error, nothing that `work` did is known to be kept.
    std::function<void(std::exception_ptr)> done{};
  };

  // From any thread. Each must be followed by a call of CommitSome, on the store's thread.
  void Add(Part part);
  void CommitSome(Vault& vault);

  int64_t commits() const { return commits_; }

 private:
  std::mutex mutex_;
  std::deque<Part> waiting_;
  std::atomic<int64_t> commits_ = 0;
};

}  // namespace runsdk::internal
