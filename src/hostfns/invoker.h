#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>

#include "base/model/records.h"
#include "base/os/fair_queue.h"
#include "base/os/loop.h"
#include "base/os/thread_pool.h"
#include "hostfns/call_context.h"
#include "hostfns/offload.h"

namespace runsdk::internal {

// Runs the application's checks and functions. It is called on the loop, and calls back there,
// later and once. Its destructor waits for the functions on its threads, and drops the calls that
// still wait for their group.
class Invoker {
 public:
  // A function that is past its time has `grace_ms` to end, before its group counts as stuck.
  Invoker(Loop& loop, Offload& offload, size_t max_threads, Millis grace_ms)
      : loop_(loop), offload_(offload), grace_ms_(grace_ms), threads_(max_threads) {}
  Invoker(const Invoker&) = delete;
  Invoker& operator=(const Invoker&) = delete;

  // Gives the checked arguments, or the error for the script. Where the check only fills in other
  // defaults than it did earlier in the run, the earlier arguments stand.
  void Check(const std::shared_ptr<const CallContext>& call,
             const std::function<void(std::variant<Value, Failure>)>& done);

  // Tells, later, whether the authority for a call still holds.
  using Confirm = std::function<void(std::function<void(bool)>)>;

  // A call that has had to wait for its group starts only if `confirm` then agrees.
  void Invoke(const std::shared_ptr<CallContext>& call, const AuthorizedCall& authorized,
              Confirm confirm, const std::function<void(Invoked)>& done);

  void PrepareThreads() { threads_.Prepare(); }
  bool runs_this_thread() const { return threads_.runs_this_thread(); }

 private:
  // A call from Invoke to the end of its function. Only the loop may own one, for its timer's sake.
  struct Invocation {
    std::shared_ptr<CallContext> call;
    Value args;
    Confirm confirm;
    // Empty once it has been called.
    std::function<void(Invoked)> done;
    std::string group{};
    std::optional<Timer> timer{};
    // Set once it is past its time.
    std::optional<Failure> timeout{};
    // It has outlasted its time and its grace, and still holds its group.
    bool stuck = false;
  };
  using Owned = std::shared_ptr<Invocation>;
  // Calls that run one at a time. Scopes take turns, and the calls of a scope keep their order.
  struct Group {
    // The call whose turn it is.
    Owned holder;
    FairQueue queue;
    std::map<FairQueue::Ticket, Owned> waiting;
  };

  void Enqueue(const Owned& invocation);
  // Closes a source that its run has left open, where the call's function runs and in its turn.
  Iteration::Dispose DisposerFor(const CallFacts& facts);
  void Start(const Owned& invocation);
  void StartAfterWaiting(const Owned& invocation);
  void OnTimer(Invocation& invocation);
  void OnEnded(const Owned& invocation, Invoked invoked);
  void GiveUpWaiting(Group& group);
  void Report(Invocation& invocation, Invoked invoked);

  Loop& loop_;
  Offload& offload_;
  Millis grace_ms_;
  std::set<Owned> started_;
  // The groups that have a holder.
  std::map<std::string, Group> groups_;
  FairQueue::Ticket next_ticket_ = 0;
  // Lets a job that was posted from another thread tell whether the invoker is still there.
  std::shared_ptr<Invoker*> self_ = std::make_shared<Invoker*>(this);
  ThreadPool threads_;
};

}  // namespace runsdk::internal
