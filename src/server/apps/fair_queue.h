#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "base/os/thread_pool.h"

namespace runsdk::server {

// Runs jobs on a thread pool, but only one job of each key at a time, so that a key with many jobs
// cannot hold up the other keys.
class FairQueue {
 public:
  explicit FairQueue(size_t max_threads) : threads_(max_threads) {}
  // Drops the jobs that still wait for an earlier job of their key.
  ~FairQueue() { threads_.Stop(); }
  FairQueue(const FairQueue&) = delete;
  FairQueue& operator=(const FairQueue&) = delete;

  // The job must not throw.
  void Submit(const std::string& key, std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    jobs_[key].push_back(std::move(job));
    if (jobs_[key].size() == 1) threads_.Submit([this, key] { RunFirst(key); });
  }

 private:
  void RunFirst(const std::string& key) {
    std::unique_lock lock(mutex_);
    const std::function<void()> job = std::move(jobs_[key].front());
    lock.unlock();
    job();
    lock.lock();
    jobs_[key].pop_front();
    if (!jobs_[key].empty()) return threads_.Submit([this, key] { RunFirst(key); });
    jobs_.erase(key);
  }

  std::mutex mutex_;
  // The first job of each key has been handed to the pool.
  std::map<std::string, std::deque<std::function<void()>>> jobs_;
  internal::ThreadPool threads_;
};

}  // namespace runsdk::server
