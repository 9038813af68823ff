#include "capabilities/mcp/tool_names.h"

#include <algorithm>
#include <set>

#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/text/identifier.h"
#include "base/text/letters.h"
#include "base/text/utf8.h"
#include "runsdk/function.h"

namespace runsdk::internal::mcp {
namespace {

constexpr size_t kMaxSpeltBytes = 100;

bool CanNameFunction(const std::string& name) {
  return Result<bool>::Of([&] { return FunctionSet().Add(name, [] {}).all().empty(); }).ok();
}

// Of a name that a script can spell, such as `then`.
bool IsReservedStep(const std::string& name) { return !CanNameFunction("server." + name); }

std::string AsScriptsWriteIt(std::string name) {
  std::ranges::replace(name, '-', '_');
  return name;
}

// No name that stays as it is has a `$`.
std::string WithDigest(const std::string& tool) {
  return AsScriptsWriteIt(SpellableName(tool)) + "$" + ToHex(Sha256(tool).substr(0, 4));
}

std::string OwnName(const std::string& tool) {
  if (SpellableName(tool) != tool) return WithDigest(tool);
  if (IsReservedStep(tool)) return tool + "_";
  const bool is_that_of_a_reserved =
      tool.size() > 1 && tool.ends_with('_') && IsReservedStep(tool.substr(0, tool.size() - 1));
  return is_that_of_a_reserved ? WithDigest(tool) : tool;
}

// In journals of format 1, each byte that is not ASCII is an underscore too.
std::string FormerSpelling(std::string_view name) {
  std::string spelt = name.empty() || IsDigit(name[0]) ? "_" : "";
  for (const char c : name.substr(0, kMaxSpeltBytes))
    spelt += (IsIdentifierPart(c) && c != '$') || c == '-' ? c : '_';
  return spelt;
}

// In format 1, a tool whose name was taken got up to three underscores more. The tools took turns
// in the order of their names, and those that needed no respelling went first.
void AddFormerNames(const Namespace& space, std::map<std::string, ToolName>& names) {
  static constexpr size_t kSpellings = 4;
  std::set<std::pair<bool, std::string>> in_order;
  for (const auto& [tool, name] : names) in_order.emplace(FormerSpelling(tool) != tool, tool);
  std::set<std::string> taken;
  for (const auto& [was_respelt, tool] : in_order) {
    std::vector<std::string> former;
    former.reserve(kSpellings);
    for (size_t more = 0; more < kSpellings; ++more)
      former.push_back(space.former + "." + FormerSpelling(tool) + std::string(more, '_'));
    const auto likeliest = std::ranges::find_if(former, [&](const std::string& one) {
      return CanNameFunction(one) && taken.insert(AsScriptsWriteIt(one)).second;
    });
    if (likeliest != former.end()) std::rotate(former.begin(), likeliest, likeliest + 1);
    if (!was_respelt) former.resize(1);
    ToolName& name = names.at(tool);
    if (former[0] != name.function) name.former = std::move(former);
  }
}

}  // namespace

std::string SpellableName(std::string_view name) {
  std::string spelt;
  for (size_t at = 0; at < name.size();) {
    const auto [character, length] = FirstCodePoint(name.substr(at));
    if (at + length > kMaxSpeltBytes) break;
    const bool stays =
        length > 0 && character != '$' && (character == '-' || ContinuesIdentifier(character));
    if (at == 0 && stays && character != '-' && !StartsIdentifier(character)) spelt += '_';
    spelt += stays ? name.substr(at, length) : "_";
    at += std::max<size_t>(length, 1);
  }
  return spelt.empty() ? "_" : spelt;
}

Namespace Namespace::Of(std::string_view server) {
  const auto fitted = [](const std::string& spelt) {
    return CanNameFunction(spelt + ".tool") ? spelt : spelt + "_";
  };
  return {.name = fitted(SpellableName(server)), .former = fitted(FormerSpelling(server))};
}

std::map<std::string, ToolName> NameTools(const Namespace& space,
                                          const std::vector<std::string>& tools) {
  std::map<std::string, ToolName> names;
  std::map<std::string, int> spellings;
  for (const std::string& tool : tools) names[tool].function = OwnName(tool);
  for (const auto& [tool, name] : names) ++spellings[AsScriptsWriteIt(name.function)];
  std::map<std::string, int> holders;
  for (auto& [tool, name] : names) {
    const std::string written = AsScriptsWriteIt(name.function);
    name.keeps_hyphens = written != name.function && spellings[written] > 1;
    ++holders[name.function];
  }
  for (auto& [tool, name] : names)
    name.function = holders[name.function] == 1 ? space.name + "." + name.function : "";
  AddFormerNames(space, names);
  return names;
}

}  // namespace runsdk::internal::mcp
