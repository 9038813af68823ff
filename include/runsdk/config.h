#pragma once

// Configures the built-in capabilities (fetch, files, kv, db, APIs and MCP servers) from data: a
// runsdk.toml, or an object from a binding. See docs/config.md.

#include <optional>
#include <string>
#include <vector>

#include "runsdk/database.h"
#include "runsdk/files.h"
#include "runsdk/http.h"
#include "runsdk/kv.h"
#include "runsdk/mcp.h"
#include "runsdk/openapi.h"

namespace runsdk {

struct RUNSDK_EXPORT Config {
  std::optional<HttpOptions> http{};
  std::optional<FilesOptions> files{};
  std::optional<KvOptions> kv{};
  std::vector<McpServer> servers{};
  // The configuration files that were read. Anyone who can change one can run any command.
  std::vector<std::string> sources{};
  std::vector<OpenApiOptions> apis{};
  std::optional<DatabaseOptions> database{};

  // Returns the functions of `http`, `files`, `kv`, `database` and `apis`, with `sources` and the
  // specs hidden from scripts. The tools of `servers` are not included: connect them with
  // McpServers. The operations that are left out are added to `problems`. Throws INVALID_OPTION.
  FunctionSet Functions(std::vector<std::string>* problems = nullptr) const;
};

// Reads a runsdk.toml, or an editor's JSON file of MCP servers. Throws INVALID_CONFIG.
RUNSDK_EXPORT Config LoadConfig(const std::string& path);

// Each of these reads one table of a runsdk.toml, given as an object. Variables such as ${HOME} are
// not expanded. They throw INVALID_OPTION.
RUNSDK_EXPORT HttpOptions ReadHttpOptions(const Value& object);
RUNSDK_EXPORT FilesOptions ReadFilesOptions(const Value& object);
RUNSDK_EXPORT KvOptions ReadKvOptions(const Value& object);
RUNSDK_EXPORT DatabaseOptions ReadDatabaseOptions(const Value& object);
RUNSDK_EXPORT OpenApiOptions ReadOpenApiOptions(const std::string& name, const Value& object);
RUNSDK_EXPORT std::vector<McpServer> ReadMcpServers(const Value& object);

}  // namespace runsdk
