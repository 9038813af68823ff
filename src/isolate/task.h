#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "base/model/records.h"
#include "base/os/descriptor.h"
#include "base/os/loop.h"
#include "base/os/process.h"
#include "isolate/memory_budget.h"
#include "isolate/package_code.h"
#include "isolate/send_queue.h"
#include "isolate/turn_reader.h"
#include "isolate/zygote.h"
#include "runsdk/runtime.h"

namespace runsdk::internal {

// The host's end of one sandboxed process. It assumes that the script has taken the process over,
// and so measures CPU time and memory from outside. A task that it cannot measure is stopped.
class Task {
 public:
  // These may change the task's listener, but must not destroy the task.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnLog(LogLine log, int line) = 0;
    virtual void OnTurn(TurnReport report) = 0;
    virtual void OnLost(TaskLoss loss) = 0;
    // Whether the present turn may bring this many bytes in all. After a no, nothing more is read
    // until ReadOn.
    virtual bool MayReceive(int64_t /*bytes*/) { return true; }
  };

  // What the tasks of one pool share. It must outlive them.
  struct Shared {
    Loop& loop;
    MemoryBudget& memory;
    // May be null.
    const PackageCodes* packages;
    // Is called when an evicted task has ended, whether or not it has a listener.
    std::function<void()> on_evicted;
  };

  Task(const Shared& shared, Zygote& zygote, Descriptor socket, Process process,
       int64_t inherited_bytes);
  // Kills the process.
  ~Task();
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  // With none, the task is kept waiting, and is stopped if it does anything.
  void Listen(Listener* listener);

  // Each delivery gives one turn. They may use `cpu_us` together.
  void Deliver(const Header& header, std::span<const Delivery> deliveries, bool replayed,
               int64_t cpu_us);

  // Asks the listener again, if it has held the task back.
  void ReadOn();

  // For a session or a quick run. The task's script has ended, and the next Deliver begins another.
  void EndScript() {
    has_script_ = false;
    ++ended_scripts_;
  }
  int ended_scripts() const { return ended_scripts_; }
  // Call it before the first Deliver, to use this limit instead of that of the first script.
  void LimitMemory(int64_t bytes) { memory_bytes_ = bytes; }

  // It is in a turn, and has used more CPU time than a small script does.
  bool is_busy() const { return has_worked_ && reader_->expects_turn(); }
  // From now on, this many such tasks get as much of the CPU as one other.
  void ShareCpuWith(int64_t count);

  // From the end of its last turn, it may use this much more.
  void Allow(int64_t cpu_us) { cpu_deadline_us_ = cpu_mark_us_ + cpu_us; }

  // For a task that has no script. Gives nothing if the task is lost.
  void Inspect(std::function<void(std::optional<SandboxReport>)> done);

  bool lost() const { return !watcher_ || exit_ || overrun_ || account_.evicted(); }
  MemoryBudget::Account& account() { return account_; }
  // What the run of a lost task must claim for its next.
  MemoryClaim NextClaim() const { return account_.NextClaim(memory_bytes()); }
  // The task's memory limit. It is below its script's if the budget of all tasks is.
  int64_t memory_bytes() const { return limits_.memory_bytes; }
  const std::string& engine() const { return zygote_.engine(); }
  // The memory that it has added to its zygote's.
  int64_t MemoryBytes() const;

 private:
  std::optional<Failure> CheckMeters(bool read_cpu, bool read_memory) const;
  // If the value is the result of a package's import, sends the compiled form and gives what is
  // left to say. Otherwise gives the value.
  Value SendPackageOf(const Value& value);
  void SendSetup(const Header& header);
  void Flush();
  bool HoldBackIfRefused();
  void Receive();
  void Dispatch();
  void ReportLayers(std::string_view bytes);
  void Patrol();
  void AskWhere();
  void SchedulePatrol(int64_t cpu_left_us);
  void HangUp(bool unread);
  void OnExit(std::optional<int> status);
  void Lose(Failure failure);
  TaskLoss LossOf(Failure failure, int64_t cpu_us) const;

  const Shared& shared_;
  Zygote& zygote_;
  Descriptor socket_;
  Process process_;
  int64_t inherited_bytes_;
  MemoryBudget::Account account_;
  // Each is sent once, so that no script can make the host copy it again and again.
  std::set<const PackageCode*> sent_packages_;
  // As found at its fork, so that no run waits for the first reading.
  bool has_memory_meter_;
  std::optional<Watcher> watcher_;
  Timer patrol_;
  Listener* listener_ = nullptr;
  std::function<void(std::optional<SandboxReport>)> inspector_;
  ResolvedLimits limits_ = kDefaultLimits;
  // The kernel's limit can only be lowered, so it is the same for all of a task's scripts.
  std::optional<int64_t> memory_bytes_;
  bool has_script_ = false;
  int ended_scripts_ = 0;
  std::optional<TurnReader> reader_;
  SendQueue output_;
  // Its listener has no room for what it is sending.
  bool held_back_ = false;
  // On the process's CPU clock: the end of its last turn, and when it will be stopped.
  int64_t cpu_mark_us_ = 0;
  int64_t cpu_deadline_us_ = 0;
  // On the same clock: when its script began.
  int64_t script_began_us_ = 0;
  bool has_worked_ = false;
  int niceness_ = 0;
  // Since the listener came: the task has said something; it has been sent something that it may
  // have read.
  bool heard_ = false;
  bool reached_ = false;
  bool lost_ = false;
  // It is past its CPU limit, and has a moment to say where its script stands.
  std::optional<Failure> overrun_;
  // One of its meters cannot be read, so it is about to be stopped.
  std::optional<Failure> unmetered_;
  // Its end, if that became known before all that it wrote was read.
  std::optional<std::optional<int>> exit_;
};

}  // namespace runsdk::internal
