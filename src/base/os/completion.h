#pragma once

#include <atomic>
#include <exception>
#include <future>
#include <memory>
#include <utility>

#include "base/os/loop.h"
#include "runsdk/errors.h"

namespace runsdk::internal {

// Calls `start` with a callback, and returns the future of what that callback gets. If the callback
// is dropped without a call, the future throws.
template <class T, class Start>
std::future<T> FutureOf(const Start& start) {
  const auto promise = std::make_shared<std::promise<T>>();
  std::future<T> future = promise->get_future();
  start([promise](Result<T> result) {
    result.ok() ? promise->set_value(std::move(result.value()))
                : promise->set_exception(result.error());
  });
  return future;
}

// Runs `start`, which is the application's code, with a callback. `done` then runs on the loop
// exactly once, whatever that code does: call back twice, throw, or drop the callback.
template <class T, class Start>
void Complete(std::shared_ptr<Loop::Mailbox> mailbox, const Start& start, Callback<T> done) {
  class Once {
   public:
    Once(std::shared_ptr<Loop::Mailbox> mailbox, Callback<T> done)
        : mailbox_(std::move(mailbox)), done_(std::move(done)) {}
    Once(const Once&) = delete;
    Once& operator=(const Once&) = delete;
    ~Once() {
      if (!called_)
        Finish(std::make_exception_ptr(OutcomeUnknown("its callback was never called")));
    }

    void Finish(Result<T> result) {
      if (called_.exchange(true)) return;
      // A copy, since what `done` holds must live as long as the application's callback.
      mailbox_->Post(
          [done = done_, result = std::move(result)]() mutable { done(std::move(result)); });
    }

   private:
    std::shared_ptr<Loop::Mailbox> mailbox_;
    Callback<T> done_;
    std::atomic<bool> called_ = false;
  };

  const auto once = std::make_shared<Once>(std::move(mailbox), std::move(done));
  try {
    start([once](Result<T> result) { once->Finish(std::move(result)); });
  } catch (...) {
    once->Finish(std::current_exception());
  }
}

}  // namespace runsdk::internal
