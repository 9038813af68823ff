#pragma once

// The edge of the state machine: what it is told at the start, and what it asks of the world.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/model/records.h"
#include "checkpoint/append.h"

namespace runsdk::internal {

struct FunctionTraits {
  Effect effect = Effect::kWrite;
  bool idempotent = false;
  bool transactional = false;
  std::vector<std::string> labels{};
  // Of its parameters.
  std::vector<std::string> names{};
  Version version{};
};

struct AttemptPlan {
  // For each name in the header.
  std::vector<FunctionTraits> functions{};
  // There is a store to append to, under a lease.
  bool stored = false;
  bool can_pause = true;
  bool has_reviewer = false;
  // Somebody listens to its events.
  bool watched = false;
  // As in entry::Attempt.
  std::optional<int64_t> events_after{};
  Millis pause_after_ms = 0;
  Millis grace_ms = 0;
  Millis lease_ms = 0;
};

enum class Alarm : uint8_t {
  kAgenda,
  // The time of the whole attempt is up.
  kWallLimit,
  // The task has not ended its turn, or its replay.
  kSilentTask,
  // A check or a rule has not answered.
  kSilentRule,
  kGrace,
  kHeartbeat,
};
inline constexpr size_t kAlarmCount = 6;

// Each action that has a result names the event that brings it. None may call the machine back
// before it returns.
class Actions {
 public:
  virtual ~Actions() = default;

  // OnTask, or OnTaskLost.
  virtual void AcquireTask() = 0;
  // OnLog and OnTurn for each delivery, or OnTaskLost.
  virtual void Deliver(std::span<const Delivery> deliveries, bool replayed, int64_t cpu_us) = 0;
  // Nothing more is heard of the task, or of one that was asked for.
  virtual void DropTask() = 0;

  // Checks the arguments and judges the call: OnAssessed, or OnCannotAssess.
  virtual void Assess(uint32_t call) = 0;
  // OnAssessed again, with the reviewer's word added.
  virtual void Review(uint32_t call, Request request, Assessment assessment) = 0;
  // OnInvoked, and before that any number of OnProgress.
  virtual void Invoke(const AuthorizedCall& call, const Clearance& clearance) = 0;
  // Tells a running function to stop. If it has not begun it never will, and OnInvoked says so.
  virtual void Signal(uint32_t call) = 0;

  // OnAppended, OnAppendRefused or OnAppendFailed. One is outstanding at a time.
  virtual void Save(Append append) = 0;
  // OnAlarm. Replaces the time that was set for this alarm before.
  virtual void SetAlarm(Alarm alarm, Millis delay) = 0;
  virtual void Notify(const Event& event) = 0;
  // The last action.
  virtual void Finish(Outcome outcome) = 0;
};

}  // namespace runsdk::internal
