#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "crashes/process.h"
#include "machine/machine.h"

namespace runsdk::test::crashes {

// One attempt. Each action becomes events, which wait to be picked.
class Actor final : private internal::Actions {
 public:
  Actor(World& world, Process& process, internal::Held held);

  // Has one event happen. Gives false if none is ready.
  bool Step();
  // When its next alarm is, by the clock of timers.
  std::optional<Millis> next_alarm() const;

  // Call it when its process crashes.
  void Crash();
  void Close();
  void LoseTask();
  void FreezeUntil(Millis elapsed) { frozen_until_ = elapsed; }

  bool gone() const { return gone_; }
  Process& process() const { return process_; }

 private:
  struct Pending {
    std::function<void()> happen;
    // It is outside the process by now, and so may happen even after a crash.
    std::function<void()> posthumously{};
  };

  const internal::Ledger& ledger() const { return machine_.journal().ledger(); }
  Function FunctionOf(uint32_t call) const {
    return static_cast<Function>(ledger().calls()[call].made.function);
  }
  void Soon(std::function<void()> event) { pending_.push_back({.happen = std::move(event)}); }
  void CheckStart(const internal::AuthorizedCall& authorized);
  void Consult(uint32_t call, const internal::Assessment& assessment);
  void OnAppended(Result<internal::StoredAppends::Appended> result);

  void AcquireTask() override;
  void Deliver(std::span<const internal::Delivery> deliveries, bool, int64_t) override;
  void DropTask() override;
  void Assess(uint32_t call) override;
  void Review(uint32_t, Request, internal::Assessment) override { Require(false, "a review"); }
  void Invoke(const internal::AuthorizedCall& authorized, const internal::Preconditions&) override;
  void Signal(uint32_t) override {}
  void Save(internal::Append append) override;
  void SetAlarm(internal::Alarm alarm, Millis delay) override;
  void Notify(const Event&) override {}
  void Finish(Outcome outcome) override;

  World& world_;
  Process& process_;
  internal::Lease lease_;
  RunTruth& truth_;
  internal::Machine machine_;
  std::optional<ModelScript> script_;
  // Those of the task come in order, and the others in any.
  std::deque<std::function<void()>> from_task_;
  std::vector<Pending> pending_;
  std::map<internal::Alarm, Millis> alarms_;
  Millis frozen_until_ = 0;
  bool must_advance_ = true;
  bool gone_ = false;
};

}  // namespace runsdk::test::crashes
