#include "runsdk/config.h"

#include <filesystem>
#include <set>

#include "capabilities/config/config_file.h"
#include "capabilities/config/editors.h"
#include "capabilities/config/tables.h"
#include "capabilities/config/variables.h"
#include "capabilities/openapi/spec.h"
#include "runsdk/plain_json.h"

namespace runsdk {
namespace {

using internal::Document;
using internal::Node;
using internal::Table;
namespace fs = std::filesystem;

Document DocumentOfData(const char* name, const Value& object) {
  return {.name = name, .data = object, .code = code::kInvalidOption};
}

class ConfigReader {
 public:
  void ReadEditors(const fs::path& path, bool is_one_of_several = false) {
    const Document document = internal::ReadEditorsFile(path);
    // That of .vscode/mcp.json is the folder above.
    fs::path folder = Note(path);
    if (folder.filename() == ".vscode" || folder.filename() == ".cursor")
      folder = folder.parent_path();
    const bool has_limits = limits_.Read(Node(document));
    if (!ReadServersIn(Node(document), folder) && !(has_limits && is_one_of_several))
      Node(document).Refuse("it has no `mcpServers` and no `servers`");
  }

  void ReadToml(const fs::path& path) {
    const Document document = internal::ReadConfigFile(path);
    const fs::path folder = Note(path);
    // Only `runsdk serve` reads the table `serve`.
    const Table table(Node(document),
                      {"http", "files", "kv", "database", "openapi", "mcp", "mcp_from", "serve"},
                      ". A server is a table such as [mcp.github]");
    if (document.data == Value::Object())
      Node(document).Refuse(
          "it is empty; it can have [[http.endpoints]], [files], [kv], [database], "
          "[openapi.NAME], [mcp.NAME] and [serve.NAME]");
    if (const Node* http = table.Find("http"))
      config_.http = internal::ReadHttpTable(*http, folder);
    if (const Node* files = table.Find("files"))
      config_.files = internal::ReadFilesTable(*files, folder);
    if (const Node* kv = table.Find("kv")) config_.kv = internal::ReadKvTable(*kv);
    if (const Node* database = table.Find("database"))
      config_.database = internal::ReadDatabaseTable(*database);
    if (const Node* apis = table.Find("openapi")) {
      for (const auto& [name, node] : apis->Members())
        config_.apis.push_back(internal::ReadOpenApiTable(name, node, folder));
    }
    if (const Node* others = table.Find("mcp_from")) {
      for (const Node& other : others->OneOrMore()) {
        auto named = Result<std::string>::Of(
            [&] { return internal::Expanded(other.As<std::string>(), folder); });
        if (!named.ok()) other.Refuse("expected a path whose variables are set");
        ReadEditors(folder / named.value(), true);
      }
    }
    ApplyLimits();
    if (const Node* servers = table.Find("mcp")) {
      for (const auto& [name, node] : servers->Members()) ReadOwnServer(name, node, folder);
    }
  }

  // Once, after the last of the editors' files.
  void ApplyLimits() {
    for (auto& [name, placed] : servers_) limits_.Narrow(placed.first);
    std::erase_if(servers_, [&](const auto& named) {
      McpServer expanded = named.second.first;
      internal::ExpandVariables(expanded, named.second.second);
      const bool is_excluded = limits_.Excludes(expanded);
      if (is_excluded) switched_off_.insert(named.first);
      return is_excluded;
    });
  }

  Config Finish() {
    for (auto& [name, placed] : servers_) {
      auto& [server, folder] = placed;
      internal::ExpandVariables(server, folder);
      if (!server.command.empty()) server.cwd = server.cwd.empty() ? folder : folder / server.cwd;
      config_.servers.push_back(std::move(server));
    }
    return std::move(config_);
  }

 private:
  // Gives its folder.
  fs::path Note(const fs::path& path) {
    config_.sources.push_back(fs::weakly_canonical(fs::absolute(path)));
    return fs::weakly_canonical(fs::absolute(path).parent_path());
  }

  // A table that only adds to a server does not bring back one that an editor's file switched off.
  void ReadOwnServer(const std::string& name, const Node& node, const fs::path& folder) {
    if (switched_off_.contains(name) && !servers_.contains(name) &&
        MemberOf(node.value(), "command").is_undefined() &&
        MemberOf(node.value(), "url").is_undefined()) {
      McpServer unused{.problem = "it is switched off"};
      return internal::ReadOwnServer(node, unused);
    }
    internal::ReadOwnServer(
        node, servers_.try_emplace(name, McpServer{.name = name}, folder).first->second.first);
  }

  bool ReadServersIn(const Node& node, const fs::path& folder) {
    bool found = false;
    for (const auto& [key, member] : node.Members()) {
      if (key == "mcp") found |= ReadServersIn(member, folder);
      if (key != "mcpServers" && key != "servers") continue;
      found = true;
      for (const auto& [name, entry] : member.Members()) {
        if (internal::IsSwitchedOff(entry)) {
          switched_off_.insert(name);
          continue;
        }
        if (!servers_.try_emplace(name, internal::ReadEditorsServer(name, entry), folder).second)
          entry.Refuse("there is a server of this name already");
      }
    }
    return found;
  }

  Config config_;
  internal::EditorsLimits limits_;
  std::set<std::string> switched_off_;
  // Each with the folder that its paths start from.
  std::map<std::string, std::pair<McpServer, fs::path>> servers_;
};

}  // namespace

Config LoadConfig(const std::string& path) {
  ConfigReader reader;
  if (internal::IsEditorsFile(path)) {
    reader.ReadEditors(path);
    reader.ApplyLimits();
  } else {
    reader.ReadToml(path);
  }
  return reader.Finish();
}

FunctionSet Config::Functions(std::vector<std::string>* problems) const {
  FunctionSet functions;
  std::vector<std::string> hidden = sources;
  for (const OpenApiOptions& options : apis) {
    const OpenApiFunctions api = OpenApi(options);
    functions.Add(api);
    if (problems != nullptr)
      problems->insert(problems->end(), api.problems.begin(), api.problems.end());
    // A script that could change a spec could give itself other operations.
    if (!internal::openapi::IsSpecText(options.spec)) hidden.push_back(options.spec);
  }
  if (http) functions.Add(Http(*http));
  if (kv) functions.Add(Kv(*kv));
  if (database) functions.Add(Database(*database));
  if (!files) return functions;
  FilesOptions options = *files;
  options.hidden.insert(options.hidden.end(), hidden.begin(), hidden.end());
  return functions.Add(Files(options));
}

HttpOptions ReadHttpOptions(const Value& object) {
  return internal::ReadHttpTable(Node(DocumentOfData("http", object)), "");
}

FilesOptions ReadFilesOptions(const Value& object) {
  return internal::ReadFilesTable(Node(DocumentOfData("files", object)), "");
}

KvOptions ReadKvOptions(const Value& object) {
  return internal::ReadKvTable(Node(DocumentOfData("kv", object)));
}

DatabaseOptions ReadDatabaseOptions(const Value& object) {
  return internal::ReadDatabaseTable(Node(DocumentOfData("database", object)));
}

OpenApiOptions ReadOpenApiOptions(const std::string& name, const Value& object) {
  return internal::ReadOpenApiTable(name, Node(DocumentOfData("openapi", object)), "");
}

std::vector<McpServer> ReadMcpServers(const Value& object) {
  const Document document = DocumentOfData("servers", object);
  std::vector<McpServer> read;
  for (const auto& [name, node] : Node(document).Members())
    internal::ReadOwnServer(node, read.emplace_back(McpServer{.name = name}));
  return read;
}

}  // namespace runsdk
