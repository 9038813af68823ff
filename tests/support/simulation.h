#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runsdk/outcome.h"

namespace runsdk::test {

// Drives the state machine with real tasks, but with a clock and a seed of its own, so that two
// runs of one script can be compared. The script has `act(ms, x)` and `fail(ms, x)`, which take
// `ms` of that clock and then return or throw `x`.
class Simulation {
 public:
  enum class Mode : uint8_t {
    // One attempt in one task. Calls are allowed, and take their time running.
    kStraight,
    // Each call asks, and the person takes the time. So each call and each timer is a pause, after
    // which the journal is sealed, opened and replayed in a new task.
    kPauseEverywhere,
  };

  struct Record {
    Outcome outcome;
    // Over all attempts.
    std::vector<std::string> logs;
    // For each invocation that ended: when, with which arguments, and under which key.
    std::vector<std::string> effects;
    int attempts = 0;
  };

  Simulation();
  ~Simulation();

  Record Run(const std::string& source, Mode mode, int seed);

 private:
  struct World;
  std::unique_ptr<World> world_;
};

}  // namespace runsdk::test
