#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/os/fair_queue.h"
#include "runsdk/export.h"

namespace runsdk::internal {

// Runs jobs that may block, on threads that it makes as needed. The jobs of a scope start in order,
// and at most `max_threads` of them run at once. Scopes share the threads as FairQueue describes,
// so several scopes together may use up to twice `max_threads`. A pool of one thread runs one job
// at a time, whatever their scopes.
class ThreadPool {
 public:
  explicit ThreadPool(size_t max_threads) : max_threads_(max_threads) {}
  // Waits for every job, queued ones too.
  RUNSDK_EXPORT ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  // Starts the first thread now, so that Submit cannot fail later, when tasks may have used up the
  // system's limit on processes. Throws std::system_error.
  RUNSDK_EXPORT void Prepare();
  // The job must not throw. Throws only if the pool has no thread, and the system gives none.
  RUNSDK_EXPORT void Submit(const std::string& scope, std::function<void()> job);
  // Submits a job of the empty scope.
  void Submit(std::function<void()> job) { Submit("", std::move(job)); }
  // Waits for the jobs that were submitted so far. Jobs that are submitted from now on are dropped.
  RUNSDK_EXPORT void Stop();

  bool runs_this_thread() const;

 private:
  struct Job {
    std::string scope;
    std::function<void()> run;
  };

  // Moves the jobs that may start now from `waiting_` to `admitted_`. Returns whether any moved.
  bool Admit();
  void Work();
  void Join();

  size_t max_threads_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  FairQueue queue_;
  FairQueue::Ticket next_ticket_ = 0;
  std::map<FairQueue::Ticket, Job> waiting_;
  // Jobs that `queue_` counts as running, and that no thread has taken yet.
  std::deque<Job> admitted_;
  std::vector<std::thread> threads_;
  bool stopping_ = false;
  bool drops_jobs_ = false;
};

}  // namespace runsdk::internal
