#pragma once

// The tables of a configuration. Each refuses what does not fit, at its place.

#include <string>
#include <vector>

#include "base/document.h"
#include "runsdk/config.h"

namespace runsdk::internal {

// In a file, variables are replaced and paths start from its `folder`, which is empty for data.
HttpOptions ReadHttpTable(const Node& node, const std::string& folder);
FilesOptions ReadFilesTable(const Node& node, const std::string& folder);
KvOptions ReadKvTable(const Node& node);

std::vector<std::string> ReadLabels(const Table& table, std::vector<std::string> otherwise = {});

// What it does not say stays as it is.
void ReadOwnServer(const Node& node, McpServer& server);
// Each editor has keys of its own, which are left alone.
McpServer ReadEditorsServer(const std::string& name, const Node& node);

}  // namespace runsdk::internal
