#include "base/os/thread_pool.h"

#include <algorithm>
#include <system_error>
#include <utility>

namespace runsdk::internal {

ThreadPool::~ThreadPool() { Join(); }

void ThreadPool::Stop() {
  {
    const std::scoped_lock lock(mutex_);
    drops_jobs_ = true;
  }
  Join();
}

void ThreadPool::Join() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) {
    if (thread.joinable()) thread.join();
  }
}

void ThreadPool::Submit(std::function<void()> job) {
  {
    const std::scoped_lock lock(mutex_);
    if (drops_jobs_) return;
    if (jobs_.size() >= idle_ && threads_.size() < max_threads_) {
      try {
        threads_.emplace_back([this] { Work(); });
        ++idle_;
      } catch (const std::system_error&) {
        if (threads_.empty()) throw;
      }
    }
    jobs_.push_back(std::move(job));
  }
  changed_.notify_one();
}

bool ThreadPool::runs_this_thread() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::find(threads_, std::this_thread::get_id(), &std::thread::get_id) !=
         threads_.end();
}

void ThreadPool::Work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    auto job = std::move(jobs_.front());
    jobs_.pop_front();
    --idle_;
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
    ++idle_;
  }
}

}  // namespace runsdk::internal
