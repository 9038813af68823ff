#pragma once

// What the host functions of a server do. They block, and throw as host functions do.

#include "capabilities/mcp/server.h"

namespace runsdk::internal::mcp {

Value CallTool(Server& server, const Tool& tool, Call& call, const Value& arguments);

// Lists the tools, with a login if that takes one.
void LogIn(Server& server, Call& call);

}  // namespace runsdk::internal::mcp
