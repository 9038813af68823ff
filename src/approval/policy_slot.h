#pragma once

#include <mutex>

#include "runsdk/policy.h"

namespace runsdk::internal {

// The policy that a runtime has now. Any thread may use it.
class PolicySlot {
 public:
  PolicySlot(Policy policy, bool has_store) : has_store_(has_store) { Set(std::move(policy)); }

  Policy Get() const;
  // These throw INVALID_POLICY or INVALID_OPTION, and then change nothing.
  void Set(Policy policy);
  void Reload();

 private:
  void Install(Policy policy);

  bool has_store_;
  // Held through a change, so that a slow reload cannot undo a later one.
  std::mutex changing_;
  mutable std::mutex mutex_;
  Policy policy_;
};

}  // namespace runsdk::internal
