#pragma once

// The JSON in which editors have their MCP servers. Each editor has keys of its own. Those that
// narrow what a server may do are honoured, or else the server is unavailable. The rest is skipped.

#include <string>
#include <vector>

#include "base/value/document.h"
#include "runsdk/mcp.h"

namespace runsdk::internal {

// Whether the entry of a server says that it is switched off.
bool IsSwitchedOff(const Node& entry);
McpServer ReadEditorsServer(const std::string& name, const Node& entry);

// What editors' files say about servers outside their entries. An editor merges several files, so
// what one of them says holds for the servers of all.
class EditorsLimits {
 public:
  // Gives whether the file has any such key.
  bool Read(const Node& file);

  bool Excludes(const McpServer& server) const;
  // Adds the tools that the files exclude.
  void Narrow(McpServer& server) const;

 private:
  // A server must be in each of these lists. Its entries are names, or objects such as
  // {"serverName": ...}.
  std::vector<std::vector<Value>> allowed_;
  std::vector<Value> excluded_;
  // Of any server, or of the editor itself. Some have the name of their server in front.
  std::vector<std::string> tools_;
};

}  // namespace runsdk::internal
