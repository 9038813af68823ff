#pragma once

// Words what a run leaves for the next script: its writes, and the variables of its session. Each
// function returns whole lines, or nothing, unless its comment says otherwise.

#include <string>
#include <vector>

#include "runsdk/runsdk.h"

namespace runsdk::cli {

// Lists the writes that took effect or may have, with their arguments and results.
std::string WritesText(const Outcome& outcome);
// Says how to run a failed script of a session again without repeating its writes.
std::string RepairAdvice(const Outcome& outcome);
// Returns the error's message. Where the runtime advises the option onRepeat, it names the flag.
std::string MessageWithFlags(const Failure& error);

std::string VariablesText(const std::vector<Variable>& variables);
std::string SessionChangeText(const SessionOutcome& session);

}  // namespace runsdk::cli
