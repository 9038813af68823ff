#pragma once

// The person at the terminal: what they see while a run goes on, and what they say to it.

#include <csignal>
#include <functional>
#include <future>
#include <stop_token>
#include <vector>

#include "cli/printer.h"
#include "runsdk/runsdk.h"

namespace runsdk::cli {

using StartAttempt =
    std::function<std::future<Outcome>(std::function<void(const Event&)>, std::stop_token)>;

// Waits for an attempt, printing its logs as they come unless the output is JSON. Ctrl-C cancels
// the run. SIGTERM and SIGHUP close the runtime, which leaves the run resumable.
Outcome Attend(const Flags& flags, Runtime& runtime, const StartAttempt& start);

// Whether there is a person at a terminal who can answer a question.
bool CanAsk(const Flags& flags);
// Asks a question on standard error. Any answer other than "y" or "yes" is a no.
bool Confirm(const std::string& question);

// Asks about each request, if there is a person to ask. Those that they leave get no decision.
std::vector<Decision> AskInPlace(const Flags& flags, const std::vector<Request>& requests,
                                 const Listing& listing);

// Blocks SIGINT, SIGTERM and SIGHUP, and returns that set for sigwait. Call it before any thread
// starts, so that every thread inherits the blocked signals.
sigset_t HoldSignals();

}  // namespace runsdk::cli
