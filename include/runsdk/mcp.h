#pragma once

// Offers the tools of MCP servers to scripts as host functions. See docs/mcp.md.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/reflect.h"
#include "runsdk/runtime.h"

namespace runsdk {

// How to log in to a server that answers 401. By default, runsdk registers its own OAuth client.
struct McpOauth {
  // The credentials of a client that was registered by hand.
  std::string client_id{};
  std::string client_secret{};
  // The URL of the client's metadata document, for servers that accept one.
  std::string client_metadata_url{};
  // If not empty, a login requests only these OAuth scopes, whatever the server asks for.
  std::vector<std::string> scopes{};
  // Where the browser is sent after the login. Pass the full URL that it arrives at to
  // FinishMcpLogin.
  std::string redirect_url = "http://127.0.0.1:8719/callback";
};

// One MCP server. Set `command` to start it as a child process, or `url` to reach it over HTTP.
struct McpServer {
  // The namespace under which scripts see the server's tools.
  std::string name{};

  // The program's path, or a name to look up on the PATH.
  std::string command{};
  std::vector<std::string> args{};
  // The child's environment holds only `env` and the variables named in `inherit_env`, which are
  // copied from this process.
  std::map<std::string, std::string> env{};
  std::vector<std::string> inherit_env{};
  std::string cwd{};

  std::string url{};
  std::map<std::string, std::string> headers{};
  McpOauth oauth{};

  // Whether to believe the server when it says that a tool is read-only or idempotent.
  bool trusted = false;
  // Uses an MCP revision that has a handshake, even if the server offers a later revision.
  bool handshake = false;
  // If set, scripts get only these tools. Here and in both exclude lists, `*` matches any text.
  std::optional<std::vector<std::string>> include{};
  // Tools that scripts do not get. A name that matches no tool is reported in McpStatus::problems.
  std::vector<std::string> exclude{};
  // Like `exclude`, but a name that matches no tool is not reported. An editor's configuration has
  // one such list for all of its servers.
  std::vector<std::string> exclude_if_present{};
  // Labels added to everything that the server's tools return.
  std::vector<std::string> labels{};
  // How long a call may go without an answer or a progress report, and how long the server may take
  // to start and list its tools.
  int64_t timeout_ms = 600'000;
  int64_t start_timeout_ms = 30'000;
  // What to do with an argument key that the tool's schema does not list.
  UnknownKeys unknown_keys = UnknownKeys::kRefuse;
  // Gives scripts a tool's text as a string even if the text is JSON.
  bool raw_text = false;
  // Set by LoadConfig if the server cannot be used, for example because a variable is not set.
  std::string problem{};
};

struct McpOptions {
  std::vector<McpServer> servers{};
  // If false, an unavailable server is not an error. Its tools are added once it is available.
  bool required = true;
  // If set, how long to wait for the servers. A slower one is unavailable until it has started.
  std::optional<int64_t> wait_ms{};
  // Aborts the wait for the servers, with CANCELLED.
  std::stop_token stop{};
};

struct McpStatus {
  // In kNeedsLogin the server's tools are not known yet, and its only function is `$login`.
  enum class State : uint8_t { kReady, kNeedsLogin, kUnavailable };

  // The server's namespace in scripts.
  std::string name{};
  State state = State::kUnavailable;
  // The MCP revision in use.
  std::string protocol{};
  int64_t tools = 0;
  // Why the server is unavailable, why any tool was left out, and why a call last got no answer.
  std::vector<std::string> problems{};
};
RUNSDK_ENUM(McpStatus::State, "ready", "needs_login", "unavailable")
RUNSDK_STRUCT(McpStatus, name, state, protocol, tools, problems)

// Connects to MCP servers, and keeps their tools in a runtime, up to date, until it is destroyed.
// The runtime must outlive it. McpServers and FinishMcpLogin block, so do not use them on the
// runtime's loop.
class RUNSDK_EXPORT McpServers {
 public:
  // Waits until each server has listed its tools or failed. Throws INVALID_OPTION or
  // MCP_UNAVAILABLE.
  McpServers(Runtime& runtime, const McpOptions& options);
  // Stops the server processes that it started. Calls in flight have an unknown outcome.
  ~McpServers();
  McpServers(const McpServers&) = delete;
  McpServers& operator=(const McpServers&) = delete;

  std::vector<McpStatus> status() const;
  // The names of the host functions that the servers' tools have now.
  std::vector<std::string> function_names() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// A finished login: the server that it was for, and the scope and principal that it belongs to.
struct McpLogin {
  std::string provider{};
  std::string scope{};
  std::string principal{};
};
RUNSDK_STRUCT(McpLogin, provider, scope, principal)

// Completes a login, given the URL that the browser was redirected to. It obtains the tokens and
// seals them in the store, and works in any process that shares the store. The run's `auth` request
// must still be decided afterwards, like any other request. Throws LOGIN_FAILED.
RUNSDK_EXPORT McpLogin FinishMcpLogin(Runtime& runtime, const std::string& redirected_to,
                                      const std::stop_token& stop = {});

}  // namespace runsdk
