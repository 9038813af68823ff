#pragma once

#include <string>
#include <vector>

namespace runsdk::internal {

// Something that the sandbox needs, and that this system does not allow.
struct RefusedFeature {
  // As the system's manual names it.
  std::string name;
  // What a task needs it for, as in "to die with its application".
  std::string purpose;
  int error = 0;
};

// Tries each feature without which no task can run, and changes nothing in this process. Layers
// that a task can do without, such as namespaces, are not tried.
std::vector<RefusedFeature> FindRefusedFeatures(bool needs_system_call_filter);

}  // namespace runsdk::internal
