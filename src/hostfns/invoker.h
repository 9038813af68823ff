#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "base/loop.h"
#include "base/records.h"
#include "base/thread_pool.h"
#include "hostfns/call_context.h"

namespace runsdk::internal {

// Runs the application's checks and functions. It is called on the loop, and calls back there,
// later and once. Its destructor waits for the functions on its threads.
class Invoker {
 public:
  Invoker(Loop& loop, size_t max_threads) : loop_(loop), threads_(max_threads) {}

  // Gives the checked arguments, or the error for the script.
  void Check(const std::shared_ptr<const CallContext>& call,
             const std::function<void(std::variant<Value, Failure>)>& done);

  void Invoke(const std::shared_ptr<CallContext>& call, const AuthorizedCall& authorized,
              const std::function<void(Invoked)>& done);

  bool runs_this_thread() const { return threads_.runs_this_thread(); }

 private:
  Loop& loop_;
  ThreadPool threads_;
};

}  // namespace runsdk::internal
