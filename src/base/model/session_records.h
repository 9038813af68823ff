#pragma once

// What a run's journal records of its session.

#include <cstdint>
#include <string>
#include <vector>

#include "runsdk/reflect.h"
#include "runsdk/session.h"

namespace runsdk::internal {

// The runs that made a session's variables. Each run's header names the run before it, so the last
// run stands for all of them.
struct ScriptChainEnd {
  // Empty if the chain has no runs.
  std::string run_id{};
  // The totals that SessionLimits bounds.
  int64_t scripts = 0;
  int64_t bytes = 0;
  int64_t cpu_us = 0;
};
RUNSDK_STRUCT(ScriptChainEnd, run_id, scripts, bytes, cpu_us)

// Where a run stands in its session.
struct SessionPlace {
  std::string name{};
  // See SessionOutcome.
  int64_t script = 0;
  bool expired = false;
  ScriptChainEnd follows{};
  OnRepeat on_repeat = OnRepeat::kRefuse;
  // Set if RunOptions::expects_repeats is true.
  std::optional<bool> expects_repeats{};
  // Not stored: see RunOptions::reset_session.
  bool resets = false;
};
RUNSDK_STRUCT(SessionPlace, name, script, expired, follows, on_repeat, expects_repeats)

// How a script has changed the variables of its session so far.
struct VariableChanges {
  // The variables that the script declared or created, and the older ones that it names.
  std::vector<Variable> declared{};
  std::vector<Variable> used{};
  std::vector<std::string> removed{};
  // There were too many changes to list.
  bool partial = false;
};
RUNSDK_STRUCT(VariableChanges, declared, used, removed, partial)

// Identifies a call of another run.
struct CallOfRun {
  std::string run_id{};
  uint32_t call = 0;

  auto operator<=>(const CallOfRun&) const = default;
};
RUNSDK_STRUCT(CallOfRun, run_id, call)

}  // namespace runsdk::internal
