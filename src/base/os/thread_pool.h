#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "runsdk/export.h"

namespace runsdk::internal {

// Runs jobs that may block, starting them in order. Threads are made as needed, up to a limit.
class ThreadPool {
 public:
  explicit ThreadPool(size_t max_threads) : max_threads_(max_threads) {}
  // Waits for every job, queued ones too.
  RUNSDK_EXPORT ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  // The job must not throw. Throws only if the system gives no thread at all.
  RUNSDK_EXPORT void Submit(std::function<void()> job);
  // Waits for the jobs that were submitted so far. Jobs that are submitted from now on are dropped.
  RUNSDK_EXPORT void Stop();

  bool runs_this_thread() const;

 private:
  void Work();
  void Join();

  size_t max_threads_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool stopping_ = false;
  bool drops_jobs_ = false;
};

}  // namespace runsdk::internal
