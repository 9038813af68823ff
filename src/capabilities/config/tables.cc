#include "capabilities/config/tables.h"

#include <filesystem>

#include "base/model/labels.h"
#include "capabilities/config/variables.h"
#include "capabilities/fetch/egress.h"
#include "capabilities/files/patterns.h"
#include "capabilities/openapi/spec.h"

namespace runsdk::internal {
namespace {

std::string ReadExpanded(const Table& table, std::string_view key, const std::string& folder) {
  const Node* node = table.Given(key);
  if (node == nullptr) return "";
  auto text = node->As<std::string>();
  if (!folder.empty()) node->Check([&] { text = Expanded(text, folder); });
  return text;
}

std::string ReadPath(const Table& table, std::string_view key, const std::string& folder) {
  const std::string path = ReadExpanded(table, key, folder);
  return path.empty() ? "" : std::filesystem::path(folder) / path;
}

// An empty list could mean all or none.
std::vector<std::string> ReadSome(const Table& table, std::string_view key) {
  std::vector<std::string> some;
  if (const Node* node = table.Given(key)) {
    for (const Node& one : node->OneOrMore()) some.push_back(one.As<std::string>());
  }
  return some;
}

std::vector<std::string> ReadPatterns(const Table& table) {
  std::vector<std::string> patterns;
  table.Read("hide", patterns);
  if (!patterns.empty()) table.Require("hide").Check([&] { return HidePatterns(patterns); });
  return patterns;
}

Credential ReadCredential(const Node& node, const std::string& folder) {
  const Table table(node, {"env", "secret", "header", "prefix", "query", "basic_user", "login_url"},
                    ". The token itself belongs in a variable, or in `runsdk secret set`");
  Credential credential{.login_url = ReadExpanded(table, "login_url", folder)};
  table.Read("env", credential.env)
      .Read("secret", credential.secret)
      .Read("header", credential.header)
      .Read("prefix", credential.prefix)
      .Read("query", credential.query)
      .Read("basic_user", credential.basic_user);
  return credential;
}

Endpoint ReadEndpoint(const Node& node, const std::string& folder) {
  const Table table(
      node, {"url", "methods", "reads", "writes", "graphql", "addresses", "labels", "credential"});
  table.Require("url");
  Endpoint endpoint{.url = ReadExpanded(table, "url", folder),
                    .methods = ReadSome(table, "methods"),
                    .labels = ReadLabels(table)};
  table.Read("reads", endpoint.reads)
      .Read("writes", endpoint.writes)
      .Read("graphql", endpoint.graphql)
      .Read("addresses", endpoint.addresses);
  if (const Node* credential = table.Given("credential"))
    endpoint.credential = ReadCredential(*credential, folder);
  // Data may still get a callback.
  if (!folder.empty()) node.Check([&] { return Route(endpoint); });
  return endpoint;
}

Mount ReadMount(const std::string& name, const Node& node, const std::string& folder) {
  const Table table(node, {"path", "writable", "staged", "read_roles", "write_roles", "hide",
                           "labels", "max_bytes", "max_files"});
  if (!folder.empty()) table.Require("path");
  Mount mount{.name = name,
              .path = ReadPath(table, "path", folder),
              .read_roles = ReadSome(table, "read_roles"),
              .write_roles = ReadSome(table, "write_roles"),
              .hide = ReadPatterns(table),
              .labels = ReadLabels(table)};
  table.Read("writable", mount.writable)
      .Read("staged", mount.staged)
      .Read("max_bytes", mount.max_bytes)
      .Read("max_files", mount.max_files);
  if (!folder.empty()) node.Check([&] { return Files({.mounts = {mount}}); });
  return mount;
}

}  // namespace

std::vector<std::string> ReadLabels(const Table& table, std::vector<std::string> otherwise) {
  std::vector<std::string> labels = std::move(otherwise);
  table.Read("labels", labels);
  if (const Node* given = table.Given("labels"))
    given->Check([&] { std::ranges::for_each(labels, CheckLabel); });
  return labels;
}

HttpOptions ReadHttpTable(const Node& node, const std::string& folder) {
  const Table table(node, {"endpoints", "timeout_ms", "max_bytes", "ca_file", "proxy"});
  HttpOptions options{.ca_file = ReadPath(table, "ca_file", folder),
                      .proxy = ReadExpanded(table, "proxy", folder)};
  table.Read("timeout_ms", options.timeout_ms).Read("max_bytes", options.max_bytes);
  if (const Node* endpoints = table.Given("endpoints")) {
    for (const Node& one : endpoints->OneOrMore())
      options.endpoints.push_back(ReadEndpoint(one, folder));
  }
  if (!folder.empty() && !options.endpoints.empty()) node.Check([&] { return Http(options); });
  return options;
}

FilesOptions ReadFilesTable(const Node& node, const std::string& folder) {
  const Table table(node, {"read", "write", "staged", "mounts", "approval", "hide", "hidden"});
  FilesOptions options{.read = ReadPath(table, "read", folder),
                       .write = ReadPath(table, "write", folder),
                       .hide = ReadPatterns(table)};
  bool approval = true;
  table.Read("staged", options.staged).Read("approval", approval).Read("hidden", options.hidden);
  options.approval = options.apply_approval = approval;
  for (std::string& path : options.hidden) {
    if (!folder.empty())
      table.Require("hidden").Check(
          [&] { path = std::filesystem::path(folder) / Expanded(path, folder); });
  }
  if (!folder.empty() && !(options.read + options.write).empty())
    node.Check([&] { return Files(options); });
  if (const Node* mounts = table.Given("mounts")) {
    for (const auto& [name, one] : mounts->Members())
      options.mounts.push_back(ReadMount(name, one, folder));
  }
  return options;
}

OpenApiOptions ReadOpenApiTable(const std::string& name, const Node& node,
                                const std::string& folder) {
  const Table table(node, {"spec", "url", "servers", "credential", "headers", "include", "exclude",
                           "reads", "writes", "unknown_keys", "addresses", "labels", "timeout_ms",
                           "max_bytes", "ca_file", "proxy"});
  OpenApiOptions options{.name = name,
                         .spec = table.Require("spec").As<std::string>(),
                         .url = ReadExpanded(table, "url", folder),
                         .labels = ReadLabels(table),
                         .ca_file = ReadPath(table, "ca_file", folder),
                         .proxy = ReadExpanded(table, "proxy", folder)};
  if (!openapi::IsSpecText(options.spec) && options.spec.find("://") == std::string::npos)
    options.spec = ReadPath(table, "spec", folder);
  table.Read("servers", options.servers)
      .Read("exclude", options.exclude)
      .Read("reads", options.reads)
      .Read("writes", options.writes)
      .Read("unknown_keys", options.unknown_keys)
      .Read("addresses", options.addresses)
      .Read("timeout_ms", options.timeout_ms)
      .Read("max_bytes", options.max_bytes);
  for (auto& [named, url] : options.servers) {
    if (!folder.empty()) table.Require("servers").Check([&] { url = Expanded(url, folder); });
  }
  ReadWords(table.Given("headers"), options.headers);
  if (table.Given("include") != nullptr) options.include = ReadSome(table, "include");
  if (const Node* credential = table.Given("credential"))
    options.credential = ReadCredential(*credential, folder);
  return options;
}

KvOptions ReadKvTable(const Node& node) {
  const Table table(node, {"name", "max_keys", "max_bytes", "labels", "detect_conflicts"});
  KvOptions options{.labels = ReadLabels(table)};
  table.Read("name", options.name)
      .Read("detect_conflicts", options.detect_conflicts)
      .Read("max_keys", options.max_keys)
      .Read("max_bytes", options.max_bytes);
  node.Check([&] { return Kv(options); });
  return options;
}

DatabaseOptions ReadDatabaseTable(const Node& node) {
  const Table table(node, {"name", "shared", "max_bytes", "timeout_ms", "memory_bytes", "labels",
                           "detect_conflicts"});
  DatabaseOptions options{.labels = ReadLabels(table)};
  table.Read("name", options.name)
      .Read("shared", options.shared)
      .Read("max_bytes", options.max_bytes)
      .Read("timeout_ms", options.timeout_ms)
      .Read("memory_bytes", options.memory_bytes)
      .Read("detect_conflicts", options.detect_conflicts);
  node.Check([&] { return Database(options); });
  return options;
}

}  // namespace runsdk::internal
