#include "capabilities/config/editors.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "base/model/labels.h"
#include "base/net/url.h"
#include "capabilities/config/tables.h"
#include "capabilities/config/variables.h"
#include "capabilities/mcp/tool_names.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal {
namespace {

// Without those that are null, and with each key in small letters and without underscores: editors
// write clientId, client_id and CLIENT_ID.
std::vector<std::pair<std::string, Node>> SettingsOf(const Node& node) {
  std::vector<std::pair<std::string, Node>> settings;
  for (const auto& [spelt, member] : node.Members()) {
    std::string key = LowerCase(spelt);
    std::erase(key, '_');
    if (member.value().kind() != Value::Kind::kNull) settings.emplace_back(key, member);
  }
  return settings;
}

bool IsOneOf(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::ranges::count(keys, key) > 0;
}

// A list, or a string with spaces or commas between them.
std::vector<std::string> NamesListedIn(const Node& node) {
  if (node.value().kind() != Value::Kind::kString) return node.As<std::vector<std::string>>();
  auto text = node.As<std::string>();
  std::ranges::replace(text, ',', ' ');
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

void ReadLoginSetting(const std::string& key, const Node& node, McpOauth& oauth) {
  if (key == "clientid") oauth.client_id = node.As<std::string>();
  if (key == "clientsecret") oauth.client_secret = node.As<std::string>();
  if (IsOneOf(key, {"scopes", "scope", "oauthscopes"})) oauth.scopes = NamesListedIn(node);
}

// With two such lists, a tool must be in both.
void IncludeOnly(std::vector<std::string> tools, McpServer& server) {
  const auto has = [](const std::vector<std::string>& list, const std::string& name) {
    return std::ranges::count(list, name) > 0;
  };
  if (has(tools, "*")) return;
  if (const auto& before = server.include)
    std::erase_if(tools, [&](const std::string& tool) { return !has(*before, tool); });
  server.include = std::move(tools);
}

void ReadNarrowing(const std::string& key, const Node& node, McpServer& server) {
  if (IsOneOf(key, {"exclude", "excludetools", "excludedtools", "disabledtools"}))
    std::ranges::move(NamesListedIn(node), std::back_inserter(server.exclude));
  if (IsOneOf(key, {"include", "includetools", "enabledtools", "allowedtools", "tools"})) {
    auto tools = Result<std::vector<std::string>>::Of([&] { return NamesListedIn(node); });
    if (tools.ok()) IncludeOnly(tools.value(), server);
    if (!tools.ok()) server.problem = "its choice of tools is not a list of their names";
  }
  if (key == "labels" && node.value().kind() != Value::Kind::kObject) {
    server.labels = NamesListedIn(node);
    node.Check([&] { std::ranges::for_each(server.labels, CheckLabel); });
  }
  if (IsOneOf(key, {"scopes", "oauthscopes"})) ReadLoginSetting(key, node, server.oauth);
  if (IsOneOf(key, {"oauth", "auth"}) && node.value().kind() == Value::Kind::kObject) {
    for (const auto& [inner, member] : SettingsOf(node))
      ReadLoginSetting(inner, member, server.oauth);
  }
  if (key == "sandboxenabled" && node.As<bool>() && server.problem.empty())
    server.problem = "its `sandboxEnabled` is not supported, and it would run with all your rights";
}

bool IsEntryFor(const Value& entry, const McpServer& server) {
  const std::string name =
      entry.kind() == Value::Kind::kString ? entry.As<std::string>() : TextIn(entry, "serverName");
  if (LowerCase(name) == LowerCase(server.name)) return true;
  std::vector<std::string> command = server.args;
  command.insert(command.begin(), server.command);
  const std::string url = TextIn(entry, "serverUrl");
  return MemberOf(entry, "serverCommand") == Value(command) ||
         (!url.empty() && fnmatch(url.c_str(), server.url.c_str(), FNM_NOESCAPE) == 0);
}

// Each setting by its dotted path, in which spelling the file has it: nested, or as one key.
void FlattenSettings(const Node& node, const std::string& start,
                     std::vector<std::pair<std::string, Node>>& flat) {
  for (const auto& [key, member] : SettingsOf(node)) {
    flat.emplace_back(start + key, member);
    if (member.value().kind() == Value::Kind::kObject &&
        IsOneOf(key, {"mcp", "tools", "permissions", "admin", "chat"}))
      FlattenSettings(member, start + key + ".", flat);
  }
}

bool IsAroundHere(const std::string& folder) {
  std::error_code unknown;
  const std::string here = std::filesystem::current_path(unknown).string() + "/";
  return here.starts_with(folder + "/");
}

}  // namespace

bool IsSwitchedOff(const Node& entry) {
  return std::ranges::any_of(SettingsOf(entry), [](const std::pair<std::string, Node>& setting) {
    const auto& [key, member] = setting;
    return (key == "disabled" && member.As<bool>()) ||
           (IsOneOf(key, {"enabled", "isactive"}) && !member.As<bool>());
  });
}

McpServer ReadEditorsServer(const std::string& name, const Node& entry) {
  // As editors do. Without them, neither npx nor uvx starts.
  McpServer server{.name = name, .inherit_env = {"PATH", "HOME"}};
  for (const auto& [key, member] : SettingsOf(entry)) {
    if (key == "command") server.command = member.As<std::string>();
    if (key == "args") ReadWords(&member, server.args);
    if (key == "env") ReadWords(&member, server.env);
    if (key == "cwd") server.cwd = member.As<std::string>();
    if (IsOneOf(key, {"url", "serverurl", "httpurl"})) server.url = member.As<std::string>();
    if (key == "headers") ReadWords(&member, server.headers);
    if (key == "trusted") server.trusted = member.As<bool>();
    if (key == "envfile") server.problem = "its `envFile` is not supported";
    if (key == "type" && member.value() == "sse")
      server.problem =
          "the transport HTTP+SSE is not supported; give the url of its streamable HTTP";
    ReadNarrowing(key, member, server);
  }
  BraceBareVariables(server);
  return server;
}

bool EditorsLimits::Read(const Node& file) {
  std::vector<std::pair<std::string, Node>> flat;
  FlattenSettings(file, "", flat);
  bool found = false;
  for (const auto& [path, node] : flat) {
    if (IsOneOf(path, {"mcp.allowed", "allowmcpservers", "allowedmcpservers"})) {
      allowed_.push_back(node.As<std::vector<Value>>());
    } else if (IsOneOf(path, {"mcp.excluded", "excludemcpservers", "deniedmcpservers",
                              "disabledmcpservers", "disabledmcpjsonservers"})) {
      std::ranges::move(node.As<std::vector<Value>>(), std::back_inserter(excluded_));
    } else if (IsOneOf(path, {"admin.mcp.enabled", "chat.mcp.enabled", "chat.mcp.access"})) {
      if (node.value() == false || node.value() == "none") allowed_.emplace_back();
    } else if (IsOneOf(path, {"tools.exclude", "excludetools", "permissions.deny"})) {
      std::ranges::move(NamesListedIn(node), std::back_inserter(tools_));
    } else if (path == "projects" && node.value().kind() == Value::Kind::kObject) {
      for (const auto& [folder, project] : node.Members()) {
        if (IsAroundHere(folder)) Read(project);
      }
    } else {
      continue;
    }
    found = true;
  }
  return found;
}

bool EditorsLimits::Excludes(const McpServer& server) const {
  const auto lists = [&](const std::vector<Value>& list) {
    return std::ranges::any_of(list, [&](const Value& entry) { return IsEntryFor(entry, server); });
  };
  return lists(excluded_) || !std::ranges::all_of(allowed_, lists);
}

void EditorsLimits::Narrow(McpServer& server) const {
  for (const std::string& tool : tools_) {
    server.exclude_if_present.push_back(tool);
    for (const std::string& name : {server.name, mcp::SpellableName(server.name)}) {
      if (IsOneOf(tool, {"mcp__" + name, "mcp__*", "mcp_*"}))
        server.exclude_if_present.emplace_back("*");
      for (const std::string& start : {"mcp__" + name + "__", "mcp_" + name + "_", name + "__"}) {
        if (tool.starts_with(start)) server.exclude_if_present.push_back(tool.substr(start.size()));
      }
    }
  }
}

}  // namespace runsdk::internal
