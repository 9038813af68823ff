#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "runsdk/runsdk.h"

namespace runsdk::bridge {

using SharedCalls = std::shared_ptr<const std::vector<CallRecord>>;

// All that the core says to a binding.
struct Message {
  enum class Kind : uint8_t {
    // The messages of an operation, which ends with kResult or kError; an error's body is {code,
    // message}, and
    // for a CompileError also {uncompiled, line, column}.
    kResult,
    kError,
    kEvent,
    // Each of these seven is a step that needs one reply. The head describes the call, and the body
    // is its list of arguments, or for a review its request.
    kCheck,
    kPolicy,
    kApproval,
    kReview,
    kSimulate,
    kRun,
    kLoad,
    // A step that wants a batch from an iterator, which an earlier kRun may have made in another
    // operation. The body is as in item_source.h, and the reply is [whether it is done, the items].
    kPull,
    // A step of no operation, which closes an iterator. The body is the iterator's number.
    kCloseIterator,
    // A step that calls a part of a capability, and needs one reply. The body is its name, and the
    // list of its arguments.
    kHook,
    // A step of a worker. The head names the handler, and the body is what it takes.
    kHandle,
    // The step's result is no longer wanted.
    kSignal,
    // Something that the application should hear of, outside any operation. The body is its text.
    kWarning,
    // The last message.
    kClosed,
  };

  Kind kind = Kind::kClosed;
  int64_t operation = 0;
  int64_t step = 0;
  // For each outcome of a result, the index of the call that failed its run, or null.
  Value head{};
  Value body{};
  // The body of this result is a record of the shared shape, such as an outcome, or a list of them.
  bool has_records = false;
  // See held.h.
  std::vector<Value> held{};
  // If set, the body is an outcome, or has one as its member `outcome`, whose list `calls` was left
  // empty. A binding converts these calls with ShapeOfCalls when the program first reads that list,
  // so that a resume does not take longer with each call that the run has made.
  SharedCalls calls{};
};
RUNSDK_ENUM(Message::Kind, "result", "error", "event", "check", "policy", "approval", "review",
            "simulate", "run", "load", "pull", "closeIterator", "hook", "handle", "signal",
            "warning", "closed")

// Called from any thread. It must only queue the message.
using Sink = std::function<void(Message)>;

}  // namespace runsdk::bridge
