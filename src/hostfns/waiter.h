#pragma once

#include <functional>
#include <memory>

#include "base/os/loop.h"

namespace runsdk::internal {

// How a running function gives way until something has happened.
class Waiter {
 public:
  virtual ~Waiter() = default;
  // Returns once Wake has been called, before or after. Each Wait has one Wake.
  virtual void Wait() = 0;
  // From any thread.
  virtual void Wake() = 0;
};

// Blocks its thread.
std::shared_ptr<Waiter> NewThreadWaiter();

// Runs `body` on a fiber of the loop, with a waiter that yields. `body` must not throw, and must
// end before the loop does. Throws std::bad_alloc if there is no room for a stack.
void StartFiber(Loop& loop, std::function<void(std::shared_ptr<Waiter>)> body);

}  // namespace runsdk::internal
