#pragma once

namespace runsdk::internal {

// What the flags of the sandbox program say. PoolOptions describes each.
struct Profile {
  bool unsafe_allow_no_seccomp = false;
  bool hardened = false;
  bool frozen = false;
};

}  // namespace runsdk::internal
