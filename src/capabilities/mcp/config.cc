// Reads servers from data, from a runsdk.toml, and from the JSON files of editors.

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "base/descriptor.h"
#include "base/document.h"
#include "base/utf8.h"
#include "capabilities/http/url.h"
#include "capabilities/mcp/variables.h"
#include "runsdk/mcp.h"
#include "runsdk/plain_json.h"

namespace runsdk {
namespace {

using internal::Document;
using internal::Node;
using internal::Table;
namespace fs = std::filesystem;

template <class T>
void ReadInto(const Table& table, std::string_view key, T& field) {
  const Node* node = table.Find(key);
  if (node != nullptr && node->value().kind() > Value::Kind::kNull) field = node->As<T>();
}

// People write ports and switches without quotes.
std::string WordOf(const Node& node) {
  const Value::Kind kind = node.value().kind();
  const bool is_bare = kind == Value::Kind::kNumber || kind == Value::Kind::kBoolean;
  return is_bare ? std::string(node.value().text()) : node.As<std::string>();
}

void ReadWords(const Node* node, std::map<std::string, std::string>& words) {
  if (node == nullptr || node->value().kind() <= Value::Kind::kNull) return;
  for (const auto& [name, member] : node->Members()) {
    if (member.value().kind() > Value::Kind::kNull) words[name] = WordOf(member);
  }
}

void ReadWords(const Node* node, std::vector<std::string>& words) {
  if (node == nullptr || node->value().kind() <= Value::Kind::kNull) return;
  words.clear();
  for (const Node& element : node->Elements()) words.push_back(WordOf(element));
}

// What it does not say stays as it is.
void ReadOwnServer(const Node& node, McpServer& server) {
  const Table table(
      node, {"command", "args", "env", "inherit_env", "cwd", "url", "headers", "oauth", "trusted",
             "handshake", "exclude", "timeout_ms", "start_timeout_ms"});
  ReadInto(table, "command", server.command);
  ReadWords(table.Find("args"), server.args);
  ReadWords(table.Find("env"), server.env);
  ReadInto(table, "inherit_env", server.inherit_env);
  ReadInto(table, "cwd", server.cwd);
  ReadInto(table, "url", server.url);
  ReadWords(table.Find("headers"), server.headers);
  ReadInto(table, "trusted", server.trusted);
  ReadInto(table, "handshake", server.handshake);
  ReadInto(table, "exclude", server.exclude);
  ReadInto(table, "timeout_ms", server.timeout_ms);
  ReadInto(table, "start_timeout_ms", server.start_timeout_ms);
  if (const Node* given = table.Find("oauth");
      given != nullptr && given->value().kind() > Value::Kind::kNull) {
    const Table oauth(
        *given, {"client_id", "client_secret", "client_metadata_url", "scopes", "redirect_url"});
    ReadInto(oauth, "client_id", server.oauth.client_id);
    ReadInto(oauth, "client_secret", server.oauth.client_secret);
    ReadInto(oauth, "client_metadata_url", server.oauth.client_metadata_url);
    ReadInto(oauth, "scopes", server.oauth.scopes);
    ReadInto(oauth, "redirect_url", server.oauth.redirect_url);
  }
  if (server.problem.empty() && server.command.empty() == server.url.empty())
    node.Refuse("it needs a `command` or a `url`, and not both");
}

// Each editor has keys of its own, which are left alone.
McpServer ReadEditorsServer(const std::string& name, const Node& node) {
  // As editors do. Without them, neither npx nor uvx starts.
  McpServer server{.name = name, .inherit_env = {"PATH", "HOME"}};
  for (const auto& [key, member] : node.Members()) {
    if (member.value().kind() == Value::Kind::kNull) continue;
    if (key == "command") server.command = member.As<std::string>();
    if (key == "args") ReadWords(&member, server.args);
    if (key == "env") ReadWords(&member, server.env);
    if (key == "cwd") server.cwd = member.As<std::string>();
    if (key == "url" || key == "serverUrl" || key == "httpUrl")
      server.url = member.As<std::string>();
    if (key == "headers") ReadWords(&member, server.headers);
    if (key == "trusted") server.trusted = member.As<bool>();
    if (key == "disabledTools" || key == "excludeTools")
      std::ranges::move(member.As<std::vector<std::string>>(), std::back_inserter(server.exclude));
    if (key == "oauth") server.oauth.client_id = TextIn(member.value(), "clientId");
    if (key == "oauth") server.oauth.client_secret = TextIn(member.value(), "clientSecret");
    if (key == "envFile" || key == "includeTools")
      server.problem = "its `" + key + "` is not supported";
    if (key == "type" && member.value() == "sse")
      server.problem =
          "the transport HTTP+SSE is not supported; give the url of its streamable HTTP";
  }
  return server;
}

Document ReadDocument(const fs::path& path, bool is_toml) {
  static constexpr size_t kMaxBytes = size_t{8} << 20;
  const std::string name = internal::Excerpt(path.string(), 4096);
  const internal::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  if (!file || !internal::ReadAll(file.get(), kMaxBytes, bytes))
    throw Error(code::kInvalidConfig, "cannot read " + name + ": " + internal::ErrnoText());
  if (bytes.size() > kMaxBytes)
    throw Error(code::kInvalidConfig, name + ": it is larger than 8 MiB");
  return is_toml ? internal::ParseToml(bytes, name, code::kInvalidConfig)
                 : internal::ParseLooseJson(bytes, name, code::kInvalidConfig);
}

class ConfigReader {
 public:
  void ReadEditors(const fs::path& path) {
    const Document document = ReadDocument(path, false);
    // That of .vscode/mcp.json is the folder above.
    fs::path folder = Note(path);
    if (folder.filename() == ".vscode" || folder.filename() == ".cursor")
      folder = folder.parent_path();
    if (!ReadServersIn(Node(document), folder))
      Node(document).Refuse("it has no `mcpServers` and no `servers`");
  }

  void ReadToml(const fs::path& path) {
    const Document document = ReadDocument(path, true);
    const fs::path folder = Note(path);
    const Table table(Node(document), {"mcp", "mcp_from"},
                      ". A server is a table such as [mcp.github]");
    if (table.Find("mcp") == nullptr && table.Find("mcp_from") == nullptr)
      Node(document).Refuse("it is empty; a server is a table such as [mcp.github]");
    if (const Node* others = table.Find("mcp_from")) {
      for (const Node& other : others->OneOrMore()) {
        auto named = Result<std::string>::Of(
            [&] { return internal::mcp::Expanded(other.As<std::string>(), folder); });
        if (!named.ok()) other.Refuse("expected a path whose variables are set");
        ReadEditors(folder / named.value());
      }
    }
    if (const Node* servers = table.Find("mcp")) {
      for (const auto& [name, node] : servers->Members())
        ReadOwnServer(
            node, servers_.try_emplace(name, McpServer{.name = name}, folder).first->second.first);
    }
  }

  McpConfig Finish() {
    for (auto& [name, placed] : servers_) {
      auto& [server, folder] = placed;
      internal::mcp::ExpandVariables(server, folder);
      if (!server.command.empty()) server.cwd = server.cwd.empty() ? folder : folder / server.cwd;
      config_.servers.push_back(std::move(server));
    }
    return std::move(config_);
  }

 private:
  // Gives its folder.
  fs::path Note(const fs::path& path) {
    config_.files.push_back(fs::weakly_canonical(fs::absolute(path)));
    return fs::weakly_canonical(fs::absolute(path).parent_path());
  }

  bool ReadServersIn(const Node& node, const fs::path& folder) {
    bool found = false;
    for (const auto& [key, member] : node.Members()) {
      if (key == "mcp") found |= ReadServersIn(member, folder);
      if (key != "mcpServers" && key != "servers") continue;
      found = true;
      for (const auto& [name, entry] : member.Members()) {
        if (MemberOf(entry.value(), "disabled") == true ||
            MemberOf(entry.value(), "enabled") == false)
          continue;
        if (!servers_.try_emplace(name, ReadEditorsServer(name, entry), folder).second)
          entry.Refuse("there is a server of this name already");
      }
    }
    return found;
  }

  McpConfig config_;
  // Each with the folder that its paths start from.
  std::map<std::string, std::pair<McpServer, fs::path>> servers_;
};

}  // namespace

McpConfig LoadMcpConfig(const std::string& path) {
  ConfigReader reader;
  const std::string ending = internal::LowerCase(fs::path(path).extension().string());
  ending == ".json" || ending == ".jsonc" ? reader.ReadEditors(path) : reader.ReadToml(path);
  return reader.Finish();
}

std::vector<McpServer> ReadMcpServers(const Value& servers) {
  const Document document{.name = "servers", .data = servers, .code = code::kInvalidOption};
  std::vector<McpServer> read;
  for (const auto& [name, node] : Node(document).Members())
    ReadOwnServer(node, read.emplace_back(McpServer{.name = name}));
  return read;
}

}  // namespace runsdk
