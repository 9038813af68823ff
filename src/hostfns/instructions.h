#pragma once

#include <string>
#include <vector>

#include "runsdk/function.h"
#include "runsdk/limits.h"

namespace runsdk::internal {

// What a model should know of a runtime's options.
struct Surroundings {
  ResolvedLimits limits{};
  std::vector<std::string> packages{};
  std::vector<std::string> modules{};
  bool has_loader = false;
  bool allow_eval = false;
  bool can_pause = false;
  bool in_session = false;
};

// As Runtime::Instructions.
std::string Instructions(const FunctionSet& functions, const Surroundings& surroundings);

}  // namespace runsdk::internal
