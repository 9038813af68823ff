#pragma once

// The state machine's interface: the facts that it starts with, and the actions that it asks for.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/model/lazy_table.h"
#include "base/model/records.h"
#include "checkpoint/append.h"
#include "checkpoint/session_state.h"

namespace runsdk::internal {

// What the machine needs to know about a host function.
struct FunctionTraits {
  Effect effect = Effect::kWrite;
  bool idempotent = false;
  bool transactional = false;
  bool repeatable = false;
  std::vector<std::string> labels{};
  // The names of the function's parameters.
  std::vector<std::string> names{};
  Version version{};
  // The function is declared to give an iterator.
  bool iterates = false;
  // The run is quick, and must be stored before it calls this function.
  bool needs_record = false;
};

// The configuration of one attempt.
struct AttemptConfig {
  // One entry for each name in Header::functions.
  LazyTable<FunctionTraits> functions{};
  // The run is in a store, and this attempt holds its lease.
  bool stored = false;
  bool can_pause = true;
  bool has_reviewer = false;
  // The application listens to this attempt's events.
  bool watched = false;
  // See entry::Attempt::events_after.
  std::optional<int64_t> events_after{};
  Millis pause_after_ms = 0;
  Millis grace_ms = 0;
  Millis lease_ms = 0;
  // The run's session as the attempt found it. Null if there is none, or the run is a fork.
  std::shared_ptr<const SessionState> session{};
  SessionLimits session_limits{};
};

enum class Alarm : uint8_t {
  kAgenda,
  // The time limit of the whole attempt has passed.
  kWallLimit,
  // The task has not finished its turn, or its replay, in time.
  kSilentTask,
  // A check or a rule has not answered in time.
  kSilentRule,
  kGrace,
  kHeartbeat,
};
inline constexpr size_t kAlarmCount = 6;

// The I/O that the machine asks for. Each comment names the Machine method that reports the
// action's result. An action must not call back into the machine before it returns.
class Actions {
 public:
  virtual ~Actions() = default;

  // Gets a task from the pool, in place of the lost one if there is one. Reports with OnTask or
  // OnTaskLost.
  virtual void AcquireTask() = 0;
  // Sends deliveries to the task. Reports with OnLog and OnTurn for each, or with OnTaskLost.
  virtual void Deliver(std::span<const Delivery> deliveries, bool replayed, int64_t cpu_us) = 0;
  // Releases the task, or cancels a pending AcquireTask. No more task events follow.
  virtual void DropTask() = 0;

  // Checks the arguments and judges the call. Reports with OnAssessed or OnCannotAssess.
  virtual void Assess(uint32_t call) = 0;
  // Asks the reviewer. Reports with OnAssessed, with the reviewer's verdict added.
  virtual void Review(uint32_t call, Request request, Assessment assessment) = 0;
  // Runs the function. Reports with any number of OnProgress, and then OnInvoked.
  virtual void Invoke(const AuthorizedCall& call, const Preconditions& preconditions) = 0;
  // Tells a running function to stop. If it has not begun, it never will, and OnInvoked says so.
  virtual void Signal(uint32_t call) = 0;

  // Appends to the store. Reports with OnAppended, OnAppendRefused or OnAppendFailed. Only one
  // append is outstanding at a time.
  virtual void Save(Append append) = 0;
  // Replaces any earlier time for this alarm. Reports with OnAlarm.
  virtual void SetAlarm(Alarm alarm, Millis delay) = 0;
  virtual void Notify(const Event& event) = 0;
  // Ends the attempt. No action follows.
  virtual void Finish(Outcome outcome) = 0;
};

}  // namespace runsdk::internal
