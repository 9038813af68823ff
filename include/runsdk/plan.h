#pragma once

#include <string>
#include <vector>

#include "runsdk/call.h"
#include "runsdk/reflect.h"
#include "runsdk/value.h"

namespace runsdk {

// A call that a script made in its preview: a write, or a read that had to ask.
struct PlanStep {
  std::string function{};
  Effect effect = Effect::kWrite;
  // As in Request.
  Value arguments{};
  std::string summary{};
  int line = 0;
  // Why it would ask outside a plan. Empty if it would not.
  std::string reason{};
  // The script made it after it was given a result that was not real.
  bool guess = false;
};
RUNSDK_STRUCT(PlanStep, function, effect, arguments, summary, line, reason, guess)

// What a run would do.
struct Plan {
  std::vector<PlanStep> steps{};
  // In plain words, where it becomes a guess and whether it stops short. Empty if neither.
  std::string caveat{};
};
RUNSDK_STRUCT(Plan, steps, caveat)

}  // namespace runsdk
