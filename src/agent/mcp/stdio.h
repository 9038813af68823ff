#pragma once

#include <stop_token>

#include "agent/mcp/host.h"

namespace runsdk::agent {

// Serves one MCP client on standard input and output, until the input ends or `stop` is requested.
// It then closes the host's runtime, which ends the attempts under way resumably.
RUNSDK_EXPORT void ServeMcpOnStdio(McpHost& host, const std::stop_token& stop);

}  // namespace runsdk::agent
