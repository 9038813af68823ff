#include "capabilities/mcp/tool_filter.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "base/text/utf8.h"
#include "capabilities/mcp/tool_names.h"

namespace runsdk::internal::mcp {
namespace {

bool FitsPattern(const std::string& pattern, const std::string& tool) {
  return pattern == tool || (pattern.find('*') != std::string::npos &&
                             fnmatch(pattern.c_str(), tool.c_str(), FNM_NOESCAPE) == 0);
}

// People also write a tool as a script or an editor shows it: delete_all for delete-all.
bool IsSpeltAlike(const std::string& name, const std::string& tool) {
  return std::ranges::equal(
      SpellableName(name.substr(0, name.rfind('$'))), SpellableName(tool),
      [](char a, char b) { return (a == '-' ? '_' : a) == (b == '-' ? '_' : b); });
}

}  // namespace

FilteredTools FilterTools(const McpServer& server, const std::vector<std::string>& tools) {
  FilteredTools filtered;
  std::set<std::string> left_out;
  const auto exclude = [&](const std::string& pattern) {
    const bool is_exact = std::ranges::count(tools, pattern) > 0;
    bool fits = false;
    for (const std::string& tool : tools) {
      if (!FitsPattern(pattern, tool) && (is_exact || !IsSpeltAlike(pattern, tool))) continue;
      left_out.insert(tool);
      fits = true;
    }
    return fits;
  };
  const auto report = [&](const std::string& pattern, const char* purpose) {
    filtered.problems.push_back("it has no tool \"" + Excerpt(pattern, 200) + "\" to " + purpose);
  };
  std::ranges::for_each(server.exclude_if_present, exclude);
  for (const std::string& pattern : server.exclude) {
    if (!exclude(pattern)) report(pattern, "exclude");
  }
  const std::vector<std::string> include = server.include.value_or(std::vector<std::string>{"*"});
  for (const std::string& pattern : include) {
    const auto fits = [&](const std::string& tool) { return FitsPattern(pattern, tool); };
    if (pattern != "*" && std::ranges::none_of(tools, fits)) report(pattern, "include");
  }
  for (const std::string& tool : tools) {
    const auto fits = [&](const std::string& pattern) { return FitsPattern(pattern, tool); };
    if (!left_out.contains(tool) && std::ranges::any_of(include, fits))
      filtered.offered.push_back(tool);
  }
  return filtered;
}

}  // namespace runsdk::internal::mcp
