#pragma once

#include <string>
#include <vector>

#include "runsdk/reflect.h"

namespace runsdk::server {

// What is wrong with a version of an app. Each text starts with its place, as in "server.js:3: ".
struct Findings {
  // What cannot be right. A new version with a fault is refused.
  std::vector<std::string> faults{};
  // What will not work if it is used, or could not be checked.
  std::vector<std::string> warnings{};
};
RUNSDK_STRUCT(Findings, faults, warnings)

}  // namespace runsdk::server
