#include "store/group_commit.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace runsdk::internal {

void GroupCommit::Add(Part part) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(part));
}

void GroupCommit::CommitSome(Vault& vault) {
  // Groups are bounded because other processes wait meanwhile, and PostgreSQL slows down past 64
  // savepoints.
  static constexpr size_t kLargestGroup = 48;
  std::vector<Part> group;
  {
    const std::scoped_lock lock(mutex_);
    for (; !waiting_.empty() && group.size() < kLargestGroup; waiting_.pop_front())
      group.push_back(std::move(waiting_.front()));
  }
  if (group.empty()) return;
  ++commits_;
  const auto work = [&] {
    for (const Part& part : group) part.work();
  };
  std::exception_ptr error;
  try {
    const Store::Mode mode = std::ranges::max_element(group, {}, &Part::mode)->mode;
    if (group.size() == 1) {
      work();
    } else {
      mode == Store::Mode::kRead ? vault.Read(work)
                                 : vault.Write(mode == Store::Mode::kDurableWrite, work);
    }
  } catch (...) {
    error = std::current_exception();
  }
  for (const Part& part : group) part.done(error);
}

}  // namespace runsdk::internal
