#pragma once

// For the tests of an application: calling a host function without a script, and moving time. See
// docs/testing.md.

#include <any>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/function.h"
#include "runsdk/outcome.h"
#include "runsdk/request.h"
#include "runsdk/value.h"

namespace runsdk {

namespace internal {
class ClockFollower;
}

// The circumstances of a call that CallFunction makes. A field that has the name of a method of
// Call is what that method returns.
struct CallOptions {
  // By default, each call belongs to a new run, and has a new idempotency key.
  std::string run_id{};
  uint32_t index = 0;
  std::string idempotency_key{};
  std::string principal{};
  std::vector<std::string> roles{};
  std::vector<std::string> labels{};
  std::string scope{};
  Value metadata{};
  std::string time_zone = "UTC";
  std::any context{};
  // A stop request signals the function. The function starts even if the request came first.
  std::stop_token stop{};
  // A person approves the call if the function's `approval` asks. It does not override a denial.
  bool approved = false;
  bool retried = false;
  // The answers to the function's Ask and RequireAuth, in order. A login takes any value. As in a
  // run, the function starts again after each answer.
  std::vector<Value> answers{};
  // Without this, Call::Authorization throws, as it does without a store.
  std::optional<std::string> authorization{};
  // What Call::Secret and Call::Notes read.
  std::map<std::string, Value> secrets{};
  std::map<std::string, Value> notes{};
  // Leaves the loop over an iterator after this many items, which closes the iterator.
  std::optional<int64_t> max_items{};
};

// How a call of CallFunction has ended.
struct CallResult {
  // kPaused if the call waits for a person.
  Status status = Status::kFailed;
  // What the script would get. For an iterator it is the array of the items, up to any error.
  Value value{};
  // If failed: the error that the script would get. `cause` has the exception behind a HOST_ERROR.
  Failure error{};
  // If paused: the request's kind, reason and details.
  Request request{};
  // The labels that the result or the error would add to the run, sorted.
  std::vector<std::string> labels{};
  std::vector<Progress> progress{};
  // What the function has passed to Call::Note.
  std::map<std::string, Value> notes{};

  bool completed() const { return status == Status::kCompleted; }
  bool paused() const { return status == Status::kPaused; }
  bool failed() const { return status == Status::kFailed; }
};

// Calls the function `name` as a script would: checks the arguments, asks the function's
// `approval`, runs the function, and checks its result. It needs no runtime, starts no process,
// and blocks until the call has ended. Throws INVALID_OPTION if there is no such function.
//
//   CallResult result = CallFunction(functions, "payments.refund", {"A-17", 250},
//                                    {.principal = "user:17", .approved = true});
RUNSDK_EXPORT CallResult CallFunction(const FunctionSet& functions, const std::string& name,
                                      const std::vector<Value>& args = {},
                                      const CallOptions& options = {});

// A clock that stands still until a test moves it. Give the clock itself as RuntimeOptions::clock,
// and not a lambda that reads it, so that moving it wakes the runtime. Copies are the same clock,
// several runtimes may share it, and any thread may use it.
//
// A lease never expires on this clock, so that a long step takes no run away from its attempt.
class RUNSDK_EXPORT ManualClock {
 public:
  // Starts at the system's time.
  ManualClock();
  explicit ManualClock(Time start);

  Time now() const;
  Time operator()() const { return now(); }

  // Moves the clock forward, and stops at each timer and expiry on the way. Before each step and
  // after the last, it waits until the scripts and the workers have done what they can. It waits at
  // most a second for a host function or a handler. Throws INVALID_OPTION if `by` is negative, and
  // WOULD_DEADLOCK on the loop of one of its runtimes.
  void Advance(std::chrono::milliseconds by) const;

  // One step of Advance, which does not block, for the thread that polls an `external_loop`. Sets
  // the clock to `time` unless it is past that. Once the runtimes have done what they can, `done`
  // gets the next time that one of them waits for, if there is any.
  void JumpTo(Time time, Callback<std::optional<Time>> done) const;

 private:
  friend class internal::ClockFollower;

  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace runsdk
