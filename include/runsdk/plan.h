#pragma once

#include <string>
#include <vector>

#include "runsdk/call.h"
#include "runsdk/reflect.h"
#include "runsdk/value.h"

namespace runsdk {

// A call that a preview recorded instead of running: a write, or a read that needs approval.
struct PlanStep {
  std::string function{};
  Effect effect = Effect::kWrite;
  // The arguments by name, as in Request::arguments.
  Value arguments{};
  std::string summary{};
  int line = 0;
  // Why the call would need approval outside a plan. Empty if it would not.
  std::string reason{};
  // True if the script made this call after receiving a simulated result. The real run may differ.
  bool guess = false;
};
RUNSDK_STRUCT(PlanStep, function, effect, arguments, summary, line, reason, guess)

// The calls that a run would make, as found by a preview. See RunOptions::preview.
struct Plan {
  std::vector<PlanStep> steps{};
  // A warning for the approver: from which step on the plan is a guess, and whether the preview
  // ended early. Empty if neither applies.
  std::string caveat{};
};
RUNSDK_STRUCT(Plan, steps, caveat)

}  // namespace runsdk
