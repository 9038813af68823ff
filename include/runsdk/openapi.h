#pragma once

// Offers the operations of a REST API to scripts as typed host functions. See docs/openapi.md.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/function.h"
#include "runsdk/http.h"
#include "runsdk/rule.h"

namespace runsdk {

struct OpenApiOptions {
  // The namespace under which scripts see the operations.
  std::string name{};
  // The path of a Swagger 2.0, OpenAPI 3.0 or OpenAPI 3.1 file in JSON or YAML. A string that has a
  // line break or starts with a brace is the description itself.
  std::string spec{};
  // Required. The operations' paths are appended to this URL, in place of the description's server.
  std::string url{};
  // For operations that name a server of their own: where to send the requests for each such
  // server, with the credential. An operation whose server is not here is left out.
  std::map<std::string, std::string> servers{};
  // If it does not say how the token is sent, the description's API key scheme does.
  std::optional<Credential> credential{};
  // Headers for every request. Scripts cannot change them. Put a secret in `credential` instead.
  std::map<std::string, std::string> headers{};

  // If set, scripts get only these operations. A pattern matches an operation's id, its function's
  // name, "METHOD /path" or "tag:NAME", and `*` matches any text. Each pattern must match
  // something.
  std::optional<std::vector<std::string>> include{};
  // Operations that scripts do not get, whatever `include` says.
  std::vector<std::string> exclude{};
  // The verdict for GET and HEAD.
  Verdict::Kind reads = Verdict::Kind::kAllow;
  // The verdict for other methods. By default they ask, unless the runtime has a policy to decide.
  std::optional<Verdict::Kind> writes{};
  // What to do with an argument key that the operation's schema does not list.
  UnknownKeys unknown_keys = UnknownKeys::kRefuse;

  // As in Endpoint.
  std::vector<std::string> addresses{};
  std::vector<std::string> labels{};
  // As in HttpOptions.
  int64_t timeout_ms = HttpOptions().timeout_ms;
  int64_t max_bytes = HttpOptions().max_bytes;
  std::string ca_file{};
  std::string proxy{};
};

struct OpenApiFunctions : FunctionSet {
  // A line for each operation that is left out because runsdk cannot support it, with the reason.
  std::vector<std::string> problems{};
};

// Reads the description, and returns a host function for each operation. Throws INVALID_OPTION.
RUNSDK_EXPORT OpenApiFunctions OpenApi(const OpenApiOptions& options);

}  // namespace runsdk
