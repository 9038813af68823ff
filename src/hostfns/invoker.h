#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <variant>

#include "base/loop.h"
#include "base/offload.h"
#include "base/records.h"
#include "base/thread_pool.h"
#include "hostfns/call_context.h"

namespace runsdk::internal {

// Runs the application's checks and functions. It is called on the loop, and calls back there,
// later and once. Its destructor waits for the functions on its threads.
class Invoker {
 public:
  Invoker(Loop& loop, Offload& offload, size_t max_threads)
      : loop_(loop), offload_(offload), threads_(max_threads) {}
  // Calls that still wait for their group are dropped.
  ~Invoker() {
    for (auto& [group, line] : *groups_) line.assign(1, nullptr);
  }
  Invoker(const Invoker&) = delete;
  Invoker& operator=(const Invoker&) = delete;

  // Gives the checked arguments, or the error for the script.
  void Check(const std::shared_ptr<const CallContext>& call,
             const std::function<void(std::variant<Value, Failure>)>& done);

  void Invoke(const std::shared_ptr<CallContext>& call, const AuthorizedCall& authorized,
              const std::function<void(Invoked)>& done);

  bool runs_this_thread() const { return threads_.runs_this_thread(); }

 private:
  // The calls of each group, in order. The first is running.
  using Groups = std::map<std::string, std::deque<std::function<void()>>>;

  void Start(const std::shared_ptr<CallContext>& call, const Value& args,
             const std::function<void(Invoked)>& done);

  Loop& loop_;
  Offload& offload_;
  // Shared with the calls in it, which may end after the invoker has.
  std::shared_ptr<Groups> groups_ = std::make_shared<Groups>();
  ThreadPool threads_;
};

}  // namespace runsdk::internal
