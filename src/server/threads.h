#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace runsdk::server {

// Runs jobs that may block, on threads that it starts as they are needed. A job must not throw.
class Workers {
 public:
  explicit Workers(size_t most) : most_(most) {}
  ~Workers() { Stop(); }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  void Submit(std::function<void()> job);
  // Waits for the jobs that it has, and drops any that come later.
  void Stop();

 private:
  void Work();

  const size_t most_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool stopped_ = false;
};

// Workers that take the jobs of one key one after another, so that it cannot hold up the others.
class FairQueue {
 public:
  explicit FairQueue(size_t most) : workers_(most) {}

  void Submit(const std::string& key, std::function<void()> job);

 private:
  void Serve(const std::string& key);

  std::mutex mutex_;
  // The first of each is with the workers.
  std::map<std::string, std::deque<std::function<void()>>> jobs_;
  Workers workers_;
};

// Calls `round` again and again until the thread is stopped. What it throws is logged, once in a
// row.
std::jthread Repeat(std::chrono::milliseconds rest, std::function<void()> round);

}  // namespace runsdk::server
