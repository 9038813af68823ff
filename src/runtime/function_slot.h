#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/model/records.h"
#include "runsdk/function.h"

namespace runsdk::internal {

// Holds a runtime's current host functions. Safe to use from any thread.
class FunctionSlot {
 public:
  explicit FunctionSlot(FunctionSet functions) : functions_(std::move(functions)) {}

  std::shared_ptr<const FunctionSet> Get() {
    const std::scoped_lock lock(mutex_);
    if (!snapshot_) {
      snapshot_ = std::make_shared<const FunctionSet>(functions_);
      listing_.reset();
    }
    return snapshot_;
  }

  // Returns what `list` makes of `functions`. It is made only once for the set that Get returns.
  Header Listing(const FunctionSet& functions, const std::function<Header()>& list) {
    std::unique_lock lock(mutex_);
    if (&functions != snapshot_.get()) {
      lock.unlock();
      return list();
    }
    if (!listing_) listing_ = list();
    return *listing_;
  }

  void Replace(const std::vector<std::string>& names, const FunctionSet& functions) {
    const std::scoped_lock lock(mutex_);
    if (names.empty()) {
      functions_.Add(functions);
    } else {
      functions_ = FunctionSet(functions_).Remove(names).Add(functions);
    }
    snapshot_.reset();
  }

  void Clear() {
    std::unique_lock lock(mutex_);
    const auto dropped = std::pair(std::exchange(functions_, {}), std::exchange(snapshot_, {}));
    lock.unlock();
  }

 private:
  std::mutex mutex_;
  FunctionSet functions_;
  // An immutable copy that attempts share until the next change.
  std::shared_ptr<const FunctionSet> snapshot_;
  std::optional<Header> listing_;
};

}  // namespace runsdk::internal
