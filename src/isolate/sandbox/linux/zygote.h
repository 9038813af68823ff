#pragma once

#include <functional>
#include <string>

#include "isolate/sandbox/linux/sandbox.h"

namespace runsdk::internal {

// What a sandbox program does at each point in the life of its zygote.
struct ZygoteHooks {
  // Runs once, before the sandbox closes. Gives the name of the engine.
  std::function<std::string(const Profile&)> start;
  // Takes one step, of a few milliseconds, that makes later tasks faster. Gives false after the
  // last.
  std::function<bool()> optimize;
  // After how many forks `optimize` is worth its time. It is asked after `start`.
  std::function<int()> forks_before_optimizing{};
  // Runs in each task, inside its sandbox, and gets the Layer bits of the layers that are in place.
  std::function<void(const Sandbox&, uint32_t layers)> serve;
};

// The life of a zygote: forks a task for each request, and reports how each ended. When the host
// hangs up or dies, it takes its tasks with it. Gives the exit status.
int RunZygote(int argc, char** argv, const ZygoteHooks& hooks);

}  // namespace runsdk::internal
