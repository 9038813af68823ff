#include "capabilities/config/variables.h"

#include <algorithm>

#include "base/os/system.h"
#include "base/text/identifier.h"
#include "base/text/utf8.h"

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
  const char* value = EnvironmentVariable(name.substr(0, fallback).c_str());
  if (fallback != std::string::npos && (value == nullptr || *value == '\0'))
    return name.substr(fallback + 2);
  if (value == nullptr)
    throw Error(code::kInvalidConfig, "the variable " + Excerpt(name, 100) + " is not set");
  return value;
}

bool IsPartOfVariable(char c) { return c != '$' && IsIdentifierPart(c); }

// Adds the name of each variable that it puts in braces to `names`.
std::string Braced(const std::string& text, std::vector<std::string>& names) {
  std::string out;
  size_t from = 0;
  for (size_t at = 0; (at = text.find('$', at)) != std::string::npos;) {
    const std::string_view rest = std::string_view(text).substr(at + 1);
    const std::string name(rest.begin(), std::ranges::find_if_not(rest, IsPartOfVariable));
    const bool starts_word = at == 0 || !IsIdentifierPart(text[at - 1]);
    if (name.size() > 1 && !IsDigit(name[0]) &&
        (EnvironmentVariable(name.c_str()) != nullptr ||
         (starts_word && std::ranges::none_of(name, IsLower)))) {
      out.append(text, from, at - from) += "${" + name + "}";
      from = at + 1 + name.size();
      names.push_back(name);
    }
    at = rest.starts_with('{') ? text.find('}', at) : at + 1;
  }
  return out.append(text, from);
}

// To paste a value into one would run it as code.
bool IsShellScript(const McpServer& server, size_t argument) {
  const std::string shell = server.command.substr(server.command.rfind('/') + 1);
  const std::string flag = argument > 0 ? server.args[argument - 1] : "";
  const auto is_shell = [](const std::string& word) { return word.ends_with("sh"); };
  return flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('c') &&
         (is_shell(shell) || (argument > 1 && is_shell(server.args[argument - 2])));
}

// All of a server's texts that may have variables, but for its arguments.
std::vector<std::string*> TextsOf(McpServer& server) {
  std::vector<std::string*> texts{&server.command,
                                  &server.cwd,
                                  &server.url,
                                  &server.oauth.client_id,
                                  &server.oauth.client_secret,
                                  &server.oauth.redirect_url};
  for (std::string& scope : server.oauth.scopes) texts.push_back(&scope);
  for (auto* named : {&server.env, &server.headers}) {
    for (auto& [name, text] : *named) texts.push_back(&text);
  }
  return texts;
}

}  // namespace

void BraceBareVariables(McpServer& server) {
  std::vector<std::string> replaced;
  for (std::string* text : TextsOf(server)) *text = Braced(*text, replaced);
  for (size_t i = 0; i < server.args.size(); ++i) {
    if (IsShellScript(server, i)) {
      Braced(server.args[i], server.inherit_env);
    } else {
      server.args[i] = Braced(server.args[i], replaced);
    }
  }
}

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
  for (std::string* text : TextsOf(server)) *text = Expanded(*text, folder);
  for (std::string& argument : server.args) argument = Expanded(argument, folder);
} catch (const Error& error) {
  server.problem = error.what();
}

}  // namespace runsdk::internal
