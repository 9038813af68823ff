#pragma once

// A request as a dialog of an MCP client, and what came back from it as a decision.

#include <optional>
#include <string>

#include "agent/mcp/host.h"

namespace runsdk::agent {

// The params of elicitation/create; `undefined` if this client cannot put it to the right person.
Value ElicitationOf(const McpHost& host, const Request& request, const std::string& source,
                    const Value& capabilities);

// Nothing if the dialog was closed without a word. Clients decline and accept dialogs that they
// show to nobody, so the decision is by `user` only if a form was filled in, and otherwise by
// "mcp-client:NAME". Its reason always names the client.
std::optional<Decision> DecisionOf(const Request& request, const Value& result,
                                   const std::string& user, const std::string& client);

}  // namespace runsdk::agent
