#pragma once

// The capabilities as data: in a runsdk.toml, or from a binding. See docs/config.md.

#include <optional>
#include <string>
#include <vector>

#include "runsdk/files.h"
#include "runsdk/http.h"
#include "runsdk/kv.h"
#include "runsdk/mcp.h"

namespace runsdk {

struct RUNSDK_EXPORT Config {
  std::optional<HttpOptions> http{};
  std::optional<FilesOptions> files{};
  std::optional<KvOptions> kv{};
  std::vector<McpServer> servers{};
  // The files that were read. Whoever can change one can run any command.
  std::vector<std::string> sources{};

  // All but those of the servers, which need McpServers. No script can reach the sources. Throws
  // INVALID_OPTION.
  FunctionSet Functions() const;
};

// Reads a runsdk.toml, or the JSON in which an editor has its MCP servers. Throws INVALID_CONFIG.
RUNSDK_EXPORT Config LoadConfig(const std::string& path);

// One table of that as an object. No variable in it is replaced. Each throws INVALID_OPTION.
RUNSDK_EXPORT HttpOptions ReadHttpOptions(const Value& object);
RUNSDK_EXPORT FilesOptions ReadFilesOptions(const Value& object);
RUNSDK_EXPORT KvOptions ReadKvOptions(const Value& object);
RUNSDK_EXPORT std::vector<McpServer> ReadMcpServers(const Value& object);

}  // namespace runsdk
