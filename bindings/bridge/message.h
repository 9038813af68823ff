#pragma once

#include <cstdint>
#include <functional>

#include "runsdk/runsdk.h"

namespace runsdk::bridge {

// All that the core says to a binding.
struct Message {
  enum class Kind : uint8_t {
    // Of an operation. It ends with one of the first two; an error's body is {code, message}.
    kResult,
    kError,
    kEvent,
    // Each of these four is a step that needs one reply. The head describes the call, and the body
    // is its list of arguments.
    kCheck,
    kPolicy,
    kApproval,
    kRun,
    // The step's result is no longer wanted.
    kSignal,
    // The last message.
    kClosed,
  };

  Kind kind = Kind::kClosed;
  int64_t operation = 0;
  int64_t step = 0;
  // For an outcome whose error has a cause, the index of the call that has the same.
  Value head{};
  Value body{};
};
RUNSDK_ENUM(Message::Kind, "result", "error", "event", "check", "policy", "approval", "run",
            "signal", "closed")

// Called from any thread. It must only queue the message.
using Sink = std::function<void(Message)>;

}  // namespace runsdk::bridge
