#pragma once

// The tables of a configuration. Each refuses what does not fit, at its place.

#include <map>
#include <string>
#include <vector>

#include "base/value/document.h"
#include "runsdk/config.h"

namespace runsdk::internal {

// In a file, variables are replaced and paths start from its `folder`, which is empty for data.
HttpOptions ReadHttpTable(const Node& node, const std::string& folder);
FilesOptions ReadFilesTable(const Node& node, const std::string& folder);
OpenApiOptions ReadOpenApiTable(const std::string& name, const Node& node,
                                const std::string& folder);
KvOptions ReadKvTable(const Node& node);
DatabaseOptions ReadDatabaseTable(const Node& node);

std::vector<std::string> ReadLabels(const Table& table, std::vector<std::string> otherwise = {});

// These take numbers and booleans as text too, and leave `words` alone if there is no node.
void ReadWords(const Node* node, std::map<std::string, std::string>& words);
void ReadWords(const Node* node, std::vector<std::string>& words);

// What it does not say stays as it is.
void ReadOwnServer(const Node& node, McpServer& server);

}  // namespace runsdk::internal
