#include "capabilities/config/variables.h"

#include <cstdlib>

#include "base/utf8.h"

namespace runsdk::internal {
namespace {

std::string ValueOfVariable(std::string name, const std::string& folder) {
  if (name == "workspaceFolder") return folder;
  if (name == "/" || name == "pathSeparator") return "/";
  if (name == "userHome") name = "HOME";
  if (name.starts_with("env:")) name.erase(0, 4);
  if (name.starts_with("input:")) {
    throw Error(code::kInvalidConfig,
                "only an editor can ask for ${" + Excerpt(name, 100) +
                    "}; use a variable of the environment, as in ${env:NAME}");
  }
  const size_t fallback = name.find(":-");
  const char* value = secure_getenv(name.substr(0, fallback).c_str());
  if (fallback != std::string::npos && (value == nullptr || *value == '\0'))
    return name.substr(fallback + 2);
  if (value == nullptr)
    throw Error(code::kInvalidConfig, "the variable " + Excerpt(name, 100) + " is not set");
  return value;
}

}  // namespace

std::string Expanded(const std::string& text, const std::string& folder) {
  size_t from = text.starts_with("~/") ? 1 : 0;
  std::string out = from == 1 ? ValueOfVariable("HOME", folder) : "";
  for (size_t open = 0; (open = text.find("${", from)) != std::string::npos;) {
    const size_t close = text.find('}', open);
    if (close == std::string::npos) break;
    out.append(text, from, open - from) +=
        ValueOfVariable(text.substr(open + 2, close - open - 2), folder);
    from = close + 1;
  }
  return out.append(text, from);
}

void ExpandVariables(McpServer& server, const std::string& folder) try {
  const auto expand = [&](std::string& text) { text = Expanded(text, folder); };
  for (std::string* text : {&server.command, &server.cwd, &server.url, &server.oauth.client_id,
                            &server.oauth.client_secret, &server.oauth.redirect_url})
    expand(*text);
  for (std::string& argument : server.args) expand(argument);
  for (auto* texts : {&server.env, &server.headers}) {
    for (auto& [name, text] : *texts) expand(text);
  }
} catch (const Error& error) {
  server.problem = error.what();
}

}  // namespace runsdk::internal
