#include "server/threads.h"

#include <utility>

#include "server/log.h"

namespace runsdk::server {

void Workers::Submit(std::function<void()> job) {
  std::unique_lock lock(mutex_);
  if (stopped_) return;
  jobs_.push_back(std::move(job));
  if (jobs_.size() > idle_ && threads_.size() < most_) threads_.emplace_back([this] { Work(); });
  lock.unlock();
  changed_.notify_one();
}

void Workers::Stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  std::vector<std::thread> threads = std::exchange(threads_, {});
  lock.unlock();
  changed_.notify_all();
  for (std::thread& thread : threads) thread.join();
}

void Workers::Work() {
  for (;;) {
    std::unique_lock lock(mutex_);
    ++idle_;
    changed_.wait(lock, [&] { return stopped_ || !jobs_.empty(); });
    --idle_;
    if (jobs_.empty()) return;
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
  }
}

void FairQueue::Submit(const std::string& key, std::function<void()> job) {
  const std::scoped_lock lock(mutex_);
  jobs_[key].push_back(std::move(job));
  if (jobs_[key].size() == 1) workers_.Submit([this, key] { Serve(key); });
}

void FairQueue::Serve(const std::string& key) {
  std::unique_lock lock(mutex_);
  const std::function<void()> job = std::move(jobs_[key].front());
  lock.unlock();
  job();
  lock.lock();
  jobs_[key].pop_front();
  if (!jobs_[key].empty()) return workers_.Submit([this, key] { Serve(key); });
  jobs_.erase(key);
}

std::jthread Repeat(std::chrono::milliseconds rest, std::function<void()> round) {
  return std::jthread([rest, round = std::move(round)](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    for (std::string last; !stop.stop_requested();
         never.wait_for(lock, stop, rest, [] { return false; })) {
      try {
        round();
        last.clear();
      } catch (const std::exception& error) {
        if (std::exchange(last, error.what()) != error.what() && !stop.stop_requested()) Log(last);
      }
    }
  });
}

}  // namespace runsdk::server
