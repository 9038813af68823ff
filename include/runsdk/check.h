#pragma once

// Types for checking a script without running it. See docs/check.md.

#include <optional>
#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/function.h"
#include "runsdk/reflect.h"
#include "runsdk/value.h"

namespace runsdk {

// Describes the run that the script is meant for. The fields mean what they do in RunOptions.
struct CheckOptions {
  FunctionSet functions{};
  std::optional<std::vector<std::string>> allow{};
  Value globals{};
  std::string session{};
  std::string scope{};
  std::string principal{};
};

// Code that would be wrong if the script reached it.
struct Problem {
  // The position in the source as it was given, counting from 1.
  int line = 0;
  int column = 0;
  // Says what is wrong, and what to write instead.
  std::string message{};
};
RUNSDK_STRUCT(Problem, line, column, message)

struct RUNSDK_EXPORT CheckReport {
  // In the order of the source. A syntax error is reported alone.
  std::vector<Problem> problems{};
  // Set if the checker failed or ran out of time, to the reason. `problems` is then empty.
  std::optional<std::string> unchecked{};

  // Returns the JSON form that all languages share. See Outcome::ToValue.
  Value ToValue() const;
};
RUNSDK_STRUCT(CheckReport, problems, unchecked)

}  // namespace runsdk
