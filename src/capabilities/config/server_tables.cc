#include <algorithm>

#include "capabilities/config/tables.h"

namespace runsdk::internal {
namespace {

// People write ports and switches without quotes.
std::string WordOf(const Node& node) {
  const Value::Kind kind = node.value().kind();
  const bool is_bare = kind == Value::Kind::kNumber || kind == Value::Kind::kBoolean;
  return is_bare ? std::string(node.value().text()) : node.As<std::string>();
}

}  // namespace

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

void ReadOwnServer(const Node& node, McpServer& server) {
  const Table table(node, {"command", "args", "env", "inherit_env", "cwd", "url", "headers",
                           "oauth", "trusted", "handshake", "include", "exclude", "labels",
                           "timeout_ms", "start_timeout_ms", "unknown_keys", "raw_text"});
  table.Read("command", server.command);
  ReadWords(table.Find("args"), server.args);
  ReadWords(table.Find("env"), server.env);
  table.Read("inherit_env", server.inherit_env);
  table.Read("cwd", server.cwd);
  table.Read("url", server.url);
  ReadWords(table.Find("headers"), server.headers);
  table.Read("trusted", server.trusted);
  table.Read("handshake", server.handshake);
  if (table.Given("include") != nullptr) table.Read("include", server.include.emplace());
  // What an editor's file excludes stays excluded.
  std::vector<std::string> excluded;
  table.Read("exclude", excluded);
  std::ranges::move(excluded, std::back_inserter(server.exclude));
  server.labels = ReadLabels(table, server.labels);
  table.Read("timeout_ms", server.timeout_ms);
  table.Read("start_timeout_ms", server.start_timeout_ms);
  table.Read("unknown_keys", server.unknown_keys);
  table.Read("raw_text", server.raw_text);
  if (const Node* given = table.Given("oauth")) {
    const Table oauth(
        *given, {"client_id", "client_secret", "client_metadata_url", "scopes", "redirect_url"});
    oauth.Read("client_id", server.oauth.client_id);
    oauth.Read("client_secret", server.oauth.client_secret);
    oauth.Read("client_metadata_url", server.oauth.client_metadata_url);
    oauth.Read("scopes", server.oauth.scopes);
    oauth.Read("redirect_url", server.oauth.redirect_url);
  }
  if (server.problem.empty() && server.command.empty() == server.url.empty())
    node.Refuse("it needs a `command` or a `url`, and not both");
}

}  // namespace runsdk::internal
