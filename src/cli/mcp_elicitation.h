#pragma once

// A request as a dialog of an MCP client, and what the person said in it as a decision.

#include <optional>
#include <string>

#include "cli/printer.h"

namespace runsdk::cli {

// The params of elicitation/create; `undefined` if this client cannot put it to the right person.
Value ElicitationOf(const Request& request, const Listing& listing, const Value& capabilities);

// Nothing if they closed the dialog without a word.
std::optional<Decision> DecisionOf(const Request& request, const Value& result,
                                   const std::string& by);

}  // namespace runsdk::cli
