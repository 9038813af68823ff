#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>

#include "capabilities/mcp/message_router.h"

namespace runsdk::internal::mcp {

// A lock that is held across a wait for a server, so that one who waits for it can be cancelled.
class CancellableLock {
 public:
  // Gives what holds it. Throws Trouble.
  [[nodiscard]] std::shared_ptr<void> Enter(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!freed_.wait(lock, stop, [&] { return !taken_; }))
      throw Trouble(Trouble::Kind::kUnavailable, "the call was cancelled");
    taken_ = true;
    return {nullptr, [this](void*) {
              const std::scoped_lock leaving(mutex_);
              taken_ = false;
              freed_.notify_all();
            }};
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any freed_;
  bool taken_ = false;
};

}  // namespace runsdk::internal::mcp
