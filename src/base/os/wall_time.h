#pragma once

#include <chrono>

#include "runsdk/value.h"

namespace runsdk::internal {

// The time by the system's clock. Runs use RuntimeOptions::clock instead, which a test can replace.
inline Time WallTime() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

}  // namespace runsdk::internal
