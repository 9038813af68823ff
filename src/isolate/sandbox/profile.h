#pragma once

#include <string>

namespace runsdk::internal {

// What the flags of the sandbox program say. PoolOptions describes each.
struct Profile {
  bool unsafe_allow_no_seccomp = false;
  bool hardened = false;
  std::string guest = "standard";
};

}  // namespace runsdk::internal
