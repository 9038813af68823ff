#include <algorithm>
#include <future>
#include <set>

#include "base/net/url.h"
#include "base/text/utf8.h"
#include "capabilities/mcp/server.h"
#include "runsdk/mcp.h"

namespace runsdk {
namespace {

using internal::mcp::kLongestTimeoutMs;

std::string MisfitOf(const McpServer& server) {
  if (server.command.empty() == server.url.empty())
    return "it needs a command or a url, and not both";
  if (!server.url.empty() && !internal::Url::Parse(server.url))
    return "its url must start with http:// or https://, and have no user name";
  if (!internal::Url::Parse(server.oauth.redirect_url))
    return "its redirect_url is not an address of the web";
  if (server.url.empty() && !server.headers.empty()) return "headers are for a server with a url";
  for (const auto& [name, value] : server.headers) {
    if (!internal::IsHeaderName(name) || !internal::IsHeaderValue(value))
      return "its header " + internal::Excerpt(name, 100) +
             " has characters that no header may have";
  }
  std::string texts = server.command + server.cwd;
  for (const std::string& argument : server.args) texts += argument;
  if (!internal::IsUtf8(texts + server.url)) return "its command, args and cwd must be UTF-8";
  for (const auto& [name, value] : server.env) {
    if (name.empty() || name.find('=') != std::string::npos)
      return "a name in its env is empty or has =";
    texts += name + value;
  }
  if (texts.find('\0') != std::string::npos) return "it has a NUL in its command, args or env";
  if (std::min(server.timeout_ms, server.start_timeout_ms) < 1 ||
      std::max(server.timeout_ms, server.start_timeout_ms) > kLongestTimeoutMs)
    return "its time-outs must be from 1 ms to 7 days";
  return "";
}

}  // namespace

struct McpServers::Parts {
  // Each may take seconds. If the system allows no more threads, std::async leaves the work to
  // wait().
  ~Parts() {
    std::vector<std::future<void>> closers;
    closers.reserve(servers.size());
    for (const auto& server : servers) closers.push_back(std::async([&] { server->Close(); }));
    for (const auto& closer : closers) closer.wait();
    http->Close();
  }

  std::shared_ptr<internal::HttpClient> http = std::make_shared<internal::HttpClient>();
  std::vector<std::shared_ptr<internal::mcp::Server>> servers;
};

McpServers::McpServers(Runtime& runtime, const McpOptions& options)
    : parts_(std::make_unique<Parts>()) {
  std::set<std::string> spaces;
  for (McpServer server : options.servers) {
    const std::string named = "the MCP server \"" + internal::Excerpt(server.name, 100) + "\"";
    if (server.name.empty()) throw Error(code::kInvalidOption, "an MCP server needs a name");
    auto space = internal::mcp::Namespace::Of(server.name);
    server.name = space.name;
    std::string typed = server.name;
    std::ranges::replace(typed, '-', '_');
    if (!spaces.insert(typed).second)
      throw Error(code::kInvalidOption, named + ": a script writes another one too as " + typed);
    if (server.problem.empty()) server.problem = MisfitOf(server);
    if (options.required && !server.problem.empty())
      throw Error(code::kInvalidOption, named + ": " + server.problem);
    parts_->servers.push_back(std::make_shared<internal::mcp::Server>(
        runtime, parts_->http, std::move(server), std::move(space)));
  }
  for (const auto& server : parts_->servers) {
    runtime.Add(FunctionSet().Reserve(server->config().name));
    server->Start();
  }
  const auto deadline = internal::mcp::After(
      std::clamp<int64_t>(options.wait_ms.value_or(kLongestTimeoutMs), 0, kLongestTimeoutMs));
  for (const auto& server : parts_->servers) {
    server->AwaitStart(deadline, options.stop);
    const McpStatus status = server->status();
    if (options.required && status.state == McpStatus::State::kUnavailable) {
      throw Error(code::kMcpUnavailable, "the MCP server \"" + status.name +
                                             "\" is unavailable: " + status.problems.at(0));
    }
  }
}

McpServers::~McpServers() = default;

std::vector<McpStatus> McpServers::status() const {
  std::vector<McpStatus> all;
  all.reserve(parts_->servers.size());
  for (const auto& server : parts_->servers) all.push_back(server->status());
  return all;
}

std::vector<std::string> McpServers::function_names() const {
  std::vector<std::string> all;
  for (const auto& server : parts_->servers)
    std::ranges::move(server->function_names(), std::back_inserter(all));
  return all;
}

}  // namespace runsdk
