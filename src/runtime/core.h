#pragma once

#include <atomic>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <thread>
#include <utility>

#include "base/os/completion.h"
#include "hostfns/instructions.h"
#include "hostfns/ranking.h"
#include "runtime/compiled/batch_scheduler.h"
#include "runtime/fleet/workers.h"
#include "runtime/runner.h"
#include "runtime/session/session_runner.h"
#include "runtime/testing/clock_follower.h"
#include "runtime/watchers.h"

namespace runsdk::internal {

template <class T>
Callback<T> IgnoringErrors(Callback<T> given) {
  return [given = std::move(given)](Result<T> result) {
    try {
      given(std::move(result));
    } catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody to tell.
    }
  };
}

// The state that a Runtime and its Scripts share. It moves operations from any thread to the loop.
class RuntimeCore {
 public:
  explicit RuntimeCore(RuntimeOptions options);

  // Runs `prepare` on this thread, and posts the job that it returns to the loop. If `prepare`
  // throws, the callback gets the exception.
  template <class T, class Prepare>
  void Submit(Callback<T> given, const Prepare& prepare) {
    const Callback<T> done = IgnoringErrors(std::move(given));
    std::shared_lock open(gate_);
    if (closed_) {
      open.unlock();
      return done(std::make_exception_ptr(Error(code::kRuntimeClosed, "the runtime is closed")));
    }
    try {
      loop_->Post(prepare(done));
    } catch (...) {
      loop_->Post([done, error = std::current_exception()] { done(error); });
    }
  }

  template <class T, class Work>
  void UseStore(Callback<T> given, const std::optional<std::string>& scope, Work work) {
    Submit(std::move(given), [&](const Callback<T>& done) {
      return [this, scope = scope.value_or(""), work = std::move(work), done] {
        services_->UseStore<T>(scope, work, done);
      };
    });
  }

  // Like UseStore, for a read that costs less than handing it to another thread would. It runs on
  // this thread, and the future is ready when it returns.
  template <class T, class Work>
  std::future<T> ReadHere(const std::string& scope, const Work& work) {
    return Promise<T>([&](const Callback<T>& done) {
      done(Result<T>::Of([&] {
        std::shared_lock open(gate_);
        if (closed_) throw Error(code::kRuntimeClosed, "the runtime is closed");
        const std::shared_lock reading(reads_);
        open.unlock();
        const sql::Borrower borrower(scope, /*brief=*/false);
        return work(services_->stored());
      }));
    });
  }

  template <class T, class Work>
  void RunInBackground(Callback<T> given, Work work) {
    Submit(std::move(given), [&](const Callback<T>& done) {
      return [this, work = std::move(work), done] { services_->RunInBackground<T>(work, done); };
    });
  }

  template <class T, class Start>
  std::future<T> Promise(const Start& start) {
    if (mailbox_->is_current() || mailbox_->is_assisted()) {
      throw Error(code::kWouldDeadlock,
                  "nothing on the runtime's loop may wait for it; pass a callback");
    }
    return FutureOf<T>(start);
  }

  // Calls the callback form of a method with `arguments`, and returns the future of its result.
  template <class... Parameters, class... Arguments>
  auto Promise(Runtime* runtime, void (Runtime::*method)(Parameters...), Arguments&&... arguments) {
    using Done = std::tuple_element_t<sizeof...(Arguments), std::tuple<Parameters...>>;
    return Promise<decltype(ResultOf(Done()))>(
        [&](const Done& done) { (runtime->*method)(std::forward<Arguments>(arguments)..., done); });
  }

  // Runs a compiled script on each input. With `shared`, inputs share a task where they can.
  void Evaluate(const std::shared_ptr<const CompiledScript>& script, Inputs inputs,
                RunOptions options, bool shared, const std::shared_ptr<Results>& results);

  std::shared_ptr<const FunctionSet> Functions() { return functions_.Get(); }

  // These implement the Runtime methods of the same names.
  void Work(WorkOptions options, bool once, Callback<WorkReport> done);
  void Drain(int64_t timeout_ms, Callback<bool> done);
  void Close(int64_t drain_ms);
  int descriptor() const { return loop_ ? loop_->descriptor() : -1; }
  int Poll();
  Loop::Mailbox& mailbox() { return *mailbox_; }
  bool hardened() const { return hardened_; }

  // These stay valid after Close.
  FunctionSlot& functions() { return functions_; }
  Ranker& ranker() { return ranker_; }
  PolicySlot& policy() { return policy_; }
  const Surroundings& surroundings() const { return surroundings_; }

  // Use these only in code that Submit runs.
  void CheckNotDraining() const;
  Services& services() { return *services_; }
  Runner& runner() { return *runner_; }
  SessionRunner& sessions() { return *sessions_; }
  Watchers& watchers() { return *watchers_; }

 private:
  template <class T>
  static T ResultOf(const Callback<T>&);

  bool idle() const {
    return runner_->idle() && sessions_->idle() && batches_->idle() && workers_->idle();
  }
  void RunToEnd();
  void Follow(const ManualClock& clock);
  void BeginDrain(int64_t timeout_ms, const Callback<bool>& done);

  const bool external_loop_;
  const bool hardened_;
  FunctionSlot functions_;
  Ranker ranker_;
  Surroundings surroundings_;
  PolicySlot policy_;

  // Held shared while posting a job, and exclusively by Close, so that each job is either refused
  // or run to its end.
  std::shared_mutex gate_;
  bool closed_ = false;
  // Held shared by ReadHere, so that Close can wait for those reads.
  std::shared_mutex reads_;

  std::optional<Loop> loop_{std::in_place};
  const std::shared_ptr<Loop::Mailbox> mailbox_ = loop_->mailbox();
  std::optional<Services> services_;
  std::optional<Runner> runner_;
  std::optional<SessionRunner> sessions_;
  std::optional<BatchScheduler> batches_;
  std::optional<Workers> workers_;
  std::optional<Watchers> watchers_;
  // Null unless the clock is a ManualClock.
  std::shared_ptr<ClockFollower> clock_follower_;
  std::list<std::optional<Timer>> drains_;
  std::atomic<bool> draining_ = false;
  // Set on the loop once it has begun to close.
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace runsdk::internal
