#pragma once

// ${NAME}, ${env:NAME}, ${NAME:-default}, ${workspaceFolder}, ${userHome}, and ~/ at the start.

#include <string>

#include "runsdk/mcp.h"

namespace runsdk::internal {

// Throws INVALID_CONFIG for a variable that is not set.
std::string Expanded(const std::string& text, const std::string& folder);
// That becomes its `problem` instead.
void ExpandVariables(McpServer& server, const std::string& folder);

}  // namespace runsdk::internal
