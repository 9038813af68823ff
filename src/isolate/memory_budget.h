#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/model/limits.h"
#include "base/os/process.h"
#include "base/os/resources.h"

namespace runsdk::internal {

// The memory that a run is counted with when it gets a task.
struct MemoryClaim {
  // The default is a guess at a new script, which holds until its first turn has been measured.
  int64_t bytes = 8 * kMiB;
  // The bytes are set aside for as long as the run has the task, so no other task can evict it.
  bool reserved = false;
  // How often the run was evicted in spite of a reservation, since the system itself was short.
  int setbacks = 0;
};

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
    // The task was killed by another. It counts as evicted if the kernel did that for lack of
    // memory.
    void NoteKilled();

    bool evicted() const;
    // What the run of this lost task must claim for the next. `limit` is the task's memory limit.
    MemoryClaim NextClaim(int64_t limit) const;

   private:
    MemoryBudget& budget_;
    std::shared_ptr<Entry> entry_;
  };

  // Without `bytes`, the budget is half of the system's memory. Throws std::system_error.
  explicit MemoryBudget(std::optional<int64_t> bytes = {}, SystemMemory system = SystemMemory());
  // Every account must have been destroyed.
  ~MemoryBudget();
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;

  // Whether a new run may start. It must leave room for a run that waits with the claim `ahead`.
  bool AdmitsNew(const std::optional<MemoryClaim>& ahead) const;
  // Whether a run that has lost its task may have another.
  bool AdmitsAgain(const MemoryClaim& claim) const;
  bool HasRoomForStandby() const;
  // Evicts the largest task whose run has waited for longer than its replay would take. Without
  // that, a run that waits for a nested run would hold the very memory that the nested run needs.
  void EvictIdle();

  const SystemMemory& system() const { return system_; }
  int64_t bytes() const { return bytes_; }
  // What all tasks used when they were last measured.
  int64_t used_bytes() const;
  // How many tasks were evicted while they belonged to a run.
  int64_t evictions() const;

 private:
  using Clock = std::chrono::steady_clock;

  // What the tasks that belong to runs are counted with.
  struct Charges {
    int64_t reserved = 0;
    int64_t unreserved = 0;
  };

  void Watch();
  void Measure(const std::shared_ptr<Entry>& entry);

  // These need the mutex.
  int64_t Capacity() const { return std::min(bytes_, system_room_); }
  int64_t Used() const;
  Charges SumCharges() const;
  void EvictExcess();
  void Evict(Entry& entry, bool for_its_size);
  Clock::duration TimeToFill() const;

  const SystemMemory system_;
  const int64_t bytes_;
  const int64_t cpus_ = CpuCount();
  // As of the last time that a task was found killed.
  int64_t oom_kills_;

  mutable std::mutex mutex_;
  std::condition_variable woken_;
  std::vector<std::shared_ptr<Entry>> entries_;
  // The most that the tasks could use now, given what else uses the system's memory.
  int64_t system_room_;
  int64_t evictions_ = 0;
  // The thread has found no task at work, so the next turn must wake it.
  bool resting_ = false;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace runsdk::internal
