#pragma once

#include <mutex>

#include "runsdk/policy.h"

namespace runsdk::internal {

// Holds a runtime's current policy. Safe to use from any thread.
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
  // Held for the whole of a change, so that a slow reload cannot overwrite a later change.
  std::mutex changing_;
  mutable std::mutex mutex_;
  Policy policy_;
};

}  // namespace runsdk::internal
