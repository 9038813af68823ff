#pragma once

// What the definition of a tool means to us, and what its result means to a script.

#include <string>
#include <utility>
#include <vector>

#include "base/net/http_client.h"
#include "runsdk/mcp.h"

namespace runsdk::internal::mcp {

inline constexpr int64_t kLongestTimeoutMs = int64_t{7} * 24 * 3600 * 1000;

struct Tool {
  // Throws ValueMismatch for one that cannot be used.
  static Tool Read(const Value& definition, const McpServer& server);

  // With all but `run`.
  HostFunction ToFunction(const McpServer& server) const;
  Headers HeadersFor(const Value& arguments) const;

  std::string name{};
  Value definition{};
  std::string version{};
  // See HostFunction::returns_json_text.
  bool returns_json_text = false;
  // The arguments that are also sent as headers: the name of each, and the way to it.
  std::vector<std::pair<std::string, std::vector<std::string>>> mirrored{};
};

// Holds data to the types, the required members and the choices of a JSON Schema, and to nothing
// else of it: the server has the last word. Throws ValueMismatch.
void CheckOutline(const Value& value, const Value& schema);

// The function's result, from the response to a call. Without `limits`, as for a run of format 1,
// it has no `$content`. `parses_text` says that the script gets JSON text as a value. Throws
// ScriptError.
Value ResultForScript(const Value& response, const std::string& function,
                      const ResolvedLimits* limits, bool parses_text = false);

}  // namespace runsdk::internal::mcp
