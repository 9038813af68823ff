#include "base/os/thread_pool.h"

#include <gtest/gtest.h>

#include <condition_variable>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace runsdk::internal {
namespace {

// A pool whose jobs block until the test releases them. A job's scope is its name's first letter.
class BlockedJobs {
 public:
  using Names = std::vector<std::string>;

  explicit BlockedJobs(size_t max_threads) : pool_(max_threads) {}
  ~BlockedJobs() { Release(submitted_); }
  BlockedJobs(const BlockedJobs&) = delete;
  BlockedJobs& operator=(const BlockedJobs&) = delete;

  void Submit(const Names& names) {
    for (const std::string& name : names) {
      submitted_.push_back(name);
      pool_.Submit(name.substr(0, 1), [this, name] {
        std::unique_lock lock(mutex_);
        started_.insert(name);
        changed_.notify_all();
        changed_.wait(lock, [&] { return released_.contains(name); });
      });
    }
  }

  void Release(const Names& names) {
    const std::scoped_lock lock(mutex_);
    released_.insert(names.begin(), names.end());
    changed_.notify_all();
  }

  // Waits until at least `count` jobs have started, and returns all that have, sorted.
  Names Started(size_t count) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return started_.size() >= count; });
    return {started_.begin(), started_.end()};
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Names submitted_;
  std::set<std::string> started_;
  std::set<std::string> released_;
  ThreadPool pool_;
};

// Submits one ticket for each letter, and returns the letters of those that may start at once.
std::string ScopesAdmitted(const std::string& scopes, int64_t limit) {
  FairQueue queue;
  std::string admitted;
  for (size_t ticket = 0; ticket < scopes.size(); ++ticket) {
    queue.Add(scopes.substr(ticket, 1), ticket);
    while (const auto next = queue.Next(limit)) {
      queue.Remove(scopes.substr(*next, 1), *next);
      queue.Start(scopes.substr(*next, 1));
      admitted += scopes[*next];
    }
  }
  return admitted;
}

TEST(FairQueue, OneScopeAloneGetsExactlyTheLimit) {
  EXPECT_EQ(ScopesAdmitted("aaaaaa", 4), "aaaa");
}

TEST(FairQueue, AScopeThatIsCrowdedOutGetsOneSlotBeyondTheLimit) {
  EXPECT_EQ(ScopesAdmitted("aaaaabbccddeeff", 4), "aaaabcd");
}

TEST(FairQueue, ScopesWithOneSlotEachCrowdNobodyOut) {
  EXPECT_EQ(ScopesAdmitted("abcdef", 4), "abcd");
  EXPECT_EQ(ScopesAdmitted("abc", 1), "a");
}

TEST(ThreadPool, AJobStartsWhileAnotherScopeBlocksEveryThread) {
  BlockedJobs jobs(2);
  jobs.Submit({"a1", "a2", "a3", "b1", "b2"});
  EXPECT_EQ(jobs.Started(3), BlockedJobs::Names({"a1", "a2", "b1"}));
  jobs.Release({"b1"});
  EXPECT_EQ(jobs.Started(4), BlockedJobs::Names({"a1", "a2", "b1", "b2"}));
}

TEST(ThreadPool, AFreeThreadGoesToTheScopeThatHasTheFewest) {
  BlockedJobs jobs(4);
  jobs.Submit({"a1", "a2", "a3", "b1", "a4", "b2"});
  jobs.Release({"a1"});
  EXPECT_EQ(jobs.Started(5), BlockedJobs::Names({"a1", "a2", "a3", "b1", "b2"}));
}

TEST(ThreadPool, OneThreadServesScopesInTurnAndEachScopeInOrder) {
  std::string order;
  {
    std::mutex gate;
    ThreadPool pool(1);
    const std::scoped_lock closed(gate);
    for (const std::string name : {"a1", "a2", "a3", "a4", "b1", "b2", "c1"}) {
      pool.Submit(name.substr(0, 1), [&, name] {
        const std::scoped_lock lock(gate);
        order += name + " ";
      });
    }
  }
  EXPECT_EQ(order, "a1 a2 b1 c1 a3 b2 a4 ");
}

}  // namespace
}  // namespace runsdk::internal
