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

void ThreadPool::Prepare() {
  const std::scoped_lock lock(mutex_);
  if (threads_.empty()) threads_.emplace_back([this] { Work(); });
}

void ThreadPool::Submit(const std::string& scope, std::function<void()> job) {
  {
    const std::scoped_lock lock(mutex_);
    if (drops_jobs_) return;
    if (threads_.empty()) threads_.emplace_back([this] { Work(); });
    const FairQueue::Ticket ticket = next_ticket_++;
    waiting_.emplace(ticket, Job{.scope = scope, .run = std::move(job)});
    queue_.Add(scope, ticket);
    if (!Admit()) return;
  }
  changed_.notify_one();
}

bool ThreadPool::Admit() {
  const size_t before = admitted_.size();
  while (const auto ticket = queue_.Next(static_cast<int64_t>(max_threads_))) {
    const Job& job = admitted_.emplace_back(std::move(waiting_.extract(*ticket).mapped()));
    queue_.Start(job.scope);
    queue_.Remove(job.scope, *ticket);
  }
  try {
    // Join reads `threads_` without the lock.
    while (!stopping_ && std::ssize(threads_) < queue_.running())
      threads_.emplace_back([this] { Work(); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the jobs wait their turn.
  }
  return admitted_.size() > before;
}

bool ThreadPool::runs_this_thread() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::find(threads_, std::this_thread::get_id(), &std::thread::get_id) !=
         threads_.end();
}

void ThreadPool::Work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return stopping_ || !admitted_.empty(); });
    if (admitted_.empty()) return;
    Job job = std::move(admitted_.front());
    admitted_.pop_front();
    lock.unlock();
    std::exchange(job.run, nullptr)();
    lock.lock();
    queue_.End(job.scope);
    // The end of one job admits at most one other, which this thread takes itself.
    Admit();
  }
}

}  // namespace runsdk::internal
