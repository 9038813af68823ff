#include "runtime/group_commit.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace runsdk::internal {

void GroupCommit::Add(Write write) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(write));
}

void GroupCommit::CommitSome(Vault& vault) {
  // Other processes wait meanwhile, and PostgreSQL slows down past 64 savepoints.
  static constexpr size_t kLargestGroup = 48;
  std::vector<Write> group;
  {
    const std::scoped_lock lock(mutex_);
    for (; !waiting_.empty() && group.size() < kLargestGroup; waiting_.pop_front())
      group.push_back(std::move(waiting_.front()));
  }
  if (group.empty()) return;
  ++commits_;
  const auto work = [&] {
    for (const Write& write : group) write.work();
  };
  std::exception_ptr error;
  try {
    group.size() == 1 ? work() : vault.Write(std::ranges::any_of(group, &Write::durable), work);
  } catch (...) {
    error = std::current_exception();
  }
  for (const Write& write : group) write.done(error);
}

}  // namespace runsdk::internal
