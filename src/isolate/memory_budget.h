#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/os/loop.h"
#include "base/os/process.h"
#include "base/os/resources.h"
#include "isolate/memory_admission.h"

namespace runsdk::internal {

// Keeps the memory of all of a runtime's tasks within one budget. Tasks are counted with what they
// use and not with what they may use, so that many small ones fit. When they outgrow the budget, or
// the system is about to run out, it evicts some: it kills them, and their runs replay later.
//
// It measures and evicts on a thread of its own, because a task can fill a small container while
// the loop is busy with a large value. All other use is from one loop.
class MemoryBudget {
  struct Entry;

 public:
  // The smallest budget. However short the system is, this much may be used.
  static constexpr int64_t kLeastBytes = 32 * kMiB;

  // One task's place in the budget. A new account is that of a task on standby.
  class Account {
   public:
    // `process` must outlive the account.
    Account(MemoryBudget& budget, const Process& process, int64_t inherited_bytes);
    ~Account();
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;

    // The task now belongs to a run.
    void Start(const MemoryClaim& claim);
    // The task is parked, and the host keeps `kept_bytes` with it.
    void Park(int64_t kept_bytes);
    void BeginTurn();
    // The task waits again. A replay would have to repeat `cpu_us` of work.
    void EndTurn(int64_t cpu_us);
    // The task, or its zygote, was killed. It counts as evicted if the kernel did that for lack of
    // memory.
    void NoteKilled();

    bool evicted() const;
    // What the run of this lost task must claim for the next. `limit` is the task's memory limit.
    MemoryClaim NextClaim(int64_t limit) const;

   private:
    MemoryBudget& budget_;
    std::shared_ptr<Entry> entry_;
  };

  // Without `bytes`, the budget is half of the system's memory. With a `loop`, it measures there,
  // and starts no thread. Throws std::system_error.
  explicit MemoryBudget(std::optional<int64_t> bytes = {}, Loop* loop = nullptr);
  // Every account must have been destroyed.
  ~MemoryBudget();
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;

  bool Admits(const MemoryRequest& request) const;
  bool HasRoomForStandby() const;
  // A task is idle if it has spent longer waiting than its replay would take. This evicts the
  // largest idle task, unless the request would be refused even without all of them. Otherwise a
  // run that waits for a nested run could hold the very memory that the nested run needs.
  void MakeRoomFor(const MemoryRequest& request);
  // Evicts the largest idle task, for the sake of its process.
  void EvictIdle();

  const SystemMemory& system() const { return system_; }
  int64_t bytes() const { return bytes_; }
  // What all tasks used when they were last measured.
  int64_t used_bytes() const;
  // How many tasks were evicted while they belonged to a run.
  int64_t evictions() const;

 private:
  using Clock = std::chrono::steady_clock;

  void Watch();
  // Measures and evicts, for which it lets go of the lock meanwhile. Returns when to look again, or
  // nothing if not before Wake.
  std::optional<Clock::duration> Look(std::unique_lock<std::mutex>& lock);
  void Measure(const std::shared_ptr<Entry>& entry);

  // These need the mutex.
  int64_t Capacity() const { return std::min(bytes_, system_room_); }
  int64_t Used() const;
  template <class Filter>
  MemoryCharges SumCharges(const Filter& counts) const;
  void EvictLargestIdle();
  void NoteOomKills(int64_t kills);
  void Wake();
  void EvictExcess();
  // Evicts parked tasks, and then all growing tasks but one.
  void MakeRoomForGrowth(int64_t missing_bytes);
  void Evict(Entry& entry, bool for_its_size);
  Clock::duration TimeToFill() const;

  const SystemMemory system_;
  const int64_t bytes_;
  const int64_t cpus_ = CpuCount();

  mutable std::mutex mutex_;
  std::condition_variable woken_;
  std::vector<std::shared_ptr<Entry>> entries_;
  // The most that the tasks could use now, given what else uses the system's memory.
  int64_t system_room_;
  int64_t evictions_ = 0;
  // The kernel's count of processes that it killed for lack of memory, and when that last rose.
  int64_t oom_kills_;
  std::optional<Clock::time_point> oom_seen_;
  // The thread has found no task at work, so the next turn must wake it.
  bool resting_ = false;
  bool closing_ = false;
  Clock::time_point next_census_;
  std::optional<Timer> timer_;
  std::thread thread_;
};

}  // namespace runsdk::internal
