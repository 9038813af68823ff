#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/os/fair_queue.h"
#include "base/os/loop.h"
#include "isolate/memory_budget.h"
#include "isolate/parking.h"
#include "isolate/task.h"
#include "isolate/zygote.h"
#include "runsdk/options.h"

namespace runsdk::internal {

// Hands out tasks, to each scope in its turn and as memory allows, and keeps zygotes and standby
// tasks ready for that. Tasks that were handed out must come back before it is destroyed.
class Pool : private Zygote::Listener {
 public:
  struct Grant {
    // Null if no zygote could be started; `failure` then says why.
    std::unique_ptr<Task> task{};
    // It was parked, and so stands at the head of the journal.
    bool parked = false;
    // What was kept with a parked task.
    std::shared_ptr<void> state{};
    Failure failure{};
  };
  using Ticket = FairQueue::Ticket;

  // `options.worker_path` must be set. `memory`, and `packages` if there are any, must outlive the
  // pool.
  Pool(Loop& loop, MemoryBudget& memory, PoolOptions options,
       const PackageCodes* packages = nullptr);

  // Gives the task parked under `key`, or else a new one. May call back before it returns.
  Ticket Acquire(const std::string& scope, std::string key, std::function<void(Grant)> granted);
  // Gives a new task in place of a lost one, which it kills, and whose place among `max_running` it
  // keeps. After an eviction, it waits for as much memory as the run has shown to need. May call
  // back before it returns.
  Ticket Replace(std::unique_ptr<Task> lost, std::function<void(Grant)> granted);
  void Withdraw(Ticket ticket);

  // With a key the task is parked; without, it is killed. Either way its listener hears no more.
  void Release(std::unique_ptr<Task> task, std::string key = "", KeptWithTask kept = {});

  // Rises steadily while any waiter is refused for memory.
  int64_t shortages() const { return shortages_; }
  int64_t waiting() const { return std::ssize(waiters_); }
  int64_t running() const { return std::ssize(running_); }
  int64_t standing_by() const { return std::ssize(standby_); }
  int64_t parked() const { return parking_.size(); }
  bool has_unblocked_waiter() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Waiter {
    std::string scope;
    std::string key{};
    std::function<void(Grant)> granted;
    // Set if it replaces a lost task.
    std::optional<MemoryClaim> claim{};
    Clock::time_point not_before{};
    // Since when it has been first in its line, and refused for memory.
    std::optional<Clock::time_point> refused_since{};
  };

  void OnForked(Zygote& zygote, Descriptor socket, Process process,
                int64_t inherited_bytes) override;
  void OnForkRefused(int error) override;
  void OnZygoteFailed(const std::string& reason) override;
  void OnSandboxRefused(const std::string& reason) override;
  void OnZygoteChanged() override;

  Waiter Take(Ticket ticket);
  Ticket Add(Waiter waiter);
  void Serve();
  FairQueue& LineOf(const Waiter& waiter);
  // The first waiter of each line, in the order in which they are served.
  std::array<std::optional<Ticket>, 3> Heads() const;
  MemoryRequest RequestOf(Ticket ticket) const;
  // The waiter that memory and `max_running` let have a new task now.
  std::optional<Ticket> NextAdmitted() const;
  void HandOut(Ticket ticket, Grant grant);
  void FailWaiters(const std::string& reason, const char* error_code = code::kWorkerLost);
  void Retry();
  void Weigh();
  void Refill();
  Zygote& ZygoteToFork();
  void Discard(std::unique_ptr<Task> task);
  void Tidy();

  const Task::Shared shared_;
  PoolOptions options_;
  // Oldest first. Declared before every holder of tasks, which they must outlive.
  std::list<Zygote> zygotes_;
  std::deque<std::unique_ptr<Task>> standby_;
  std::vector<std::unique_ptr<Task>> discarded_;
  Parking parking_;
  std::map<Ticket, Waiter> waiters_;
  Timer tidy_;
  Timer weigh_;
  // Runs while a waiter waits for memory or for a fork, since neither tells when it is to be had.
  Timer retry_;
  const int64_t cores_ = CpuCount();
  Ticket next_ticket_ = 1;
  FairQueue queue_;
  // The waiters that replace a lost task, by the size of their claim. They count as running in
  // `queue_`.
  FairQueue returning_small_;
  FairQueue returning_large_;
  int64_t shortages_ = 0;
  // The scope of each task that was handed out.
  std::map<Task*, std::string> running_;
  // Since a task was last asked for or handed out. It bounds how often a broken zygote is started.
  int failures_ = 0;
  // Set while the system refuses new processes.
  struct Refusal {
    // The first refusal since this pool last had a running task.
    Clock::time_point since;
    Clock::time_point next_try;
  };
  std::optional<Refusal> refusal_;
  bool serving_ = false;
};

}  // namespace runsdk::internal
