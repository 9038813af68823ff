#pragma once

// The event loop, with its timers and watchers. No other code uses libuv's loop. Only the thread
// that is running the loop may use these classes, except for the mailbox.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/os/sleeper.h"

struct uv_loop_s;
struct uv_async_s;

namespace runsdk::internal {

class Loop {
 public:
  using Job = std::function<void()>;

  // A way to post that may outlive the loop, for callbacks that are handed to the application.
  class Mailbox {
   public:
    // Jobs run in order, and never inside Post. Gives false, and drops the job, once the loop is
    // gone.
    bool Post(Job job);
    // Whether this thread is running the loop right now.
    bool is_current() const { return runner_.load() == std::this_thread::get_id(); }
    // Whether this thread is in the `start` of Assist, so that what it posts has to wait.
    bool is_assisted() const;
    // Implements Runtime::Assist.
    void Assist(const Job& start, const std::function<bool()>& enough,
                std::chrono::microseconds patience);

   private:
    friend class Loop;

    std::mutex mutex_;
    std::vector<Job> jobs_;
    uv_async_s* wakeup_ = nullptr;
    // There are jobs for which the loop has been woken.
    bool is_woken_ = false;
    std::atomic<std::thread::id> runner_;
    // Held by the thread that is running the loop.
    std::mutex turn_;
    // Guarded by the mutex above. Set while RunUntil sleeps.
    Loop* asleep_ = nullptr;
  };

  Loop();
  // Every Timer and Watcher must have been destroyed first.
  ~Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  const std::shared_ptr<Mailbox>& mailbox() const { return mailbox_; }
  void Post(Job job) { mailbox_->Post(std::move(job)); }

  bool has_jobs() const;
  void RunUntil(const std::function<bool()>& done);

  // For a loop that is driven from outside. They implement Runtime::descriptor and Runtime::Poll.
  int descriptor() const;
  int Poll();

 private:
  friend class Timer;
  friend class Watcher;

  using Clock = std::chrono::steady_clock;

  void Close();
  void RunJobs();
  void RunInPlace(const std::function<bool()>& enough, Clock::time_point end);
  void WakeForTimers();

  std::unique_ptr<uv_loop_s> loop_;
  std::unique_ptr<uv_async_s> wakeup_;
  std::shared_ptr<Mailbox> mailbox_;
  // RunUntil sleeps on this, and not in libuv, so that another thread can take its place unnoticed.
  Sleeper sleeper_;
  const std::function<bool()>* done_ = nullptr;
};

// Fires once for each Start. Its callback may destroy it.
class Timer {
 public:
  Timer(Loop& loop, std::function<void()> fire);
  ~Timer();
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  // Replaces the time that was set before.
  void Start(int64_t delay_ms);
  void Stop();
  bool active() const;

 private:
  struct Handle;
  Handle* handle_;
};

// Calls back while a descriptor is ready or has failed. Its callback may destroy it. It must go
// before the descriptor is closed.
class Watcher {
 public:
  // Makes the descriptor non-blocking. Throws if it cannot be watched.
  Watcher(Loop& loop, int descriptor, std::function<void()> ready);
  ~Watcher();
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  void Watch(bool readable, bool writable);

 private:
  struct Handle;
  Handle* handle_;
};

}  // namespace runsdk::internal
