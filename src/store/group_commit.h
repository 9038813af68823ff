#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/os/thread_pool.h"
#include "store/job.h"

namespace runsdk::internal {

// Runs the jobs that wait at the same time in one transaction, so that they share its round trips
// and its flush to disk. Any thread may call any method.
//
// Jobs wait in queues, and only those of one queue go together. A job first goes with unrelated
// jobs, in a transaction that waits for no lock. If it misses a lock there, it moves to a queue for
// the jobs that lock the same budgets, grants or spaces, or to a queue of its own. Only those
// queues wait.
class GroupCommit {
 public:
  // Called on the thread that ran the job.
  using Done = std::function<void(std::exception_ptr)>;

  explicit GroupCommit(Vault& vault) : vault_(vault) {
    brief_threads_.Prepare();
    slow_threads_.Prepare();
  }

  // The job starts with the next call of Start.
  void Add(Job job, Done done);
  void Start();

  int64_t commits() const { return commits_; }

 private:
  struct Waiting {
    Job job;
    Done done;
  };
  struct Queue {
    Locking locking = Locking::kWait;
    // Its transactions can be slow, so they take turns with those of other scopes.
    bool slow = false;
    int most_at_once = 1;
    int running = 0;
    // How many of the running transactions have yet to take their jobs.
    int starting = 0;
    std::deque<Waiting> jobs{};
  };
  using Place = std::map<std::string, Queue>::iterator;

  void Enqueue(Waiting waiting, Locking locking);
  void StartQueue(Place place);
  void RunGroup(Place place);

  Vault& vault_;
  std::mutex mutex_;
  std::map<std::string, Queue> queues_;
  // The names of the queues that have got jobs since the last Start.
  std::vector<std::string> added_;
  int64_t lone_jobs_ = 0;
  std::atomic<int64_t> commits_ = 0;
  ThreadPool brief_threads_{6};
  ThreadPool slow_threads_{16};
};

}  // namespace runsdk::internal
