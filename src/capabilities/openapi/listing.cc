#include "capabilities/openapi/listing.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/net/url.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/text/letters.h"
#include "base/text/name_pattern.h"
#include "base/text/nearest.h"
#include "base/text/utf8.h"
#include "base/value/parts.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal::openapi {
namespace {

constexpr size_t kMaxOperations = 50'000;
constexpr size_t kMaxNameBytes = 150;

std::string WithUnderscores(std::string name) {
  std::ranges::replace(name, '-', '_');
  return name;
}

// Joins the words of `text` with underscores: "repos/list-forks" gives "repos_list_forks".
std::string JoinedWords(std::string_view text) {
  std::string name;
  bool is_apart = false;
  while (!text.empty() && name.size() < kMaxNameBytes) {
    const auto [character, length] = FirstCodePoint(text);
    const bool stays = length > 0 && ContinuesIdentifier(character);
    if (stays && (name.empty() ? !StartsIdentifier(character) : is_apart)) name += '_';
    if (stays) name += text.substr(0, length);
    is_apart = !stays;
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return name;
}

// "GET /pets/{id}" gives "get_pets_by_id".
std::string NameFromPath(const Listed& listed) {
  std::string words = LowerCase(listed.method) + " ";
  for (const char c : listed.path) words += c == '{' ? std::string(" by ") : std::string(1, c);
  return JoinedWords(words);
}

std::string NameFromId(const std::string& id) {
  const bool is_spellable = id.size() <= kMaxNameBytes && IsUnicodeIdentifier(WithUnderscores(id));
  const std::string name = is_spellable ? id : JoinedWords(id);
  const std::string written = WithUnderscores(name);
  return written == "then" || written == "toJSON" || written == "__proto__" ? name + "_" : name;
}

// No operation gets a name that another has an equal claim to, since a rule for the one would then
// be about the other.
void NameOperations(std::vector<Listed>& all) {
  std::vector<std::string> ids;
  for (Listed& listed : all) {
    listed.name = NameFromId(ids.emplace_back(TextIn(listed.definition, "operationId")));
    if (listed.name.empty()) listed.name = NameFromPath(listed);
  }
  for (const bool is_last_round : {false, true}) {
    std::map<std::string, int> holders;
    std::map<std::string, int> owners;
    for (size_t i = 0; i < all.size(); ++i) {
      ++holders[WithUnderscores(all[i].name)];
      if (all[i].name == ids[i]) ++owners[WithUnderscores(all[i].name)];
    }
    for (size_t i = 0; i < all.size(); ++i) {
      const std::string written = WithUnderscores(all[i].name);
      if (holders[written] == 1 || (all[i].name == ids[i] && owners[written] == 1)) continue;
      all[i].name = NameFromPath(all[i]);
      if (is_last_round)
        all[i].name += "$" + ToHex(Digest({all[i].method, all[i].path}).substr(0, 4));
    }
  }
}

std::vector<std::string> WaysToName(const Listed& listed, const std::string& space) {
  const std::string written = WithUnderscores(listed.name);
  std::vector<std::string> ways{listed.name, written, space + "." + listed.name,
                                space + "." + written, listed.method + " " + listed.path};
  if (std::string id = TextIn(listed.definition, "operationId"); !id.empty())
    ways.push_back(std::move(id));
  for (const Value& tag : ListIn(listed.definition, "tags")) {
    if (tag.kind() == Value::Kind::kString) ways.push_back("tag:" + tag.As<std::string>());
  }
  return ways;
}

void Filter(std::vector<Listed>& all, const OpenApiOptions& options) {
  if (!options.include && options.exclude.empty()) return;
  if (options.include && options.include->empty())
    throw Error(code::kInvalidOption, "`include` is empty");
  std::vector<std::vector<std::string>> ways;
  for (Listed& listed : all) {
    ways.push_back(WaysToName(listed, options.name));
    listed.is_wanted = !options.include;
  }
  // A misspelt `exclude` would offer what it was meant to keep back.
  const auto apply = [&](const std::string& pattern, bool is_wanted) {
    std::vector<std::string_view> others;
    bool fits = false;
    for (size_t i = 0; i < all.size(); ++i) {
      const auto matches = [&](const std::string& way) { return MatchesPattern(pattern, way); };
      if (!fits) others.insert(others.end(), ways[i].begin(), ways[i].end());
      if (std::ranges::none_of(ways[i], matches)) continue;
      all[i].is_wanted = is_wanted;
      fits = true;
    }
    if (fits) return;
    throw Error(code::kInvalidOption, "it has no operation \"" + Excerpt(pattern, 200) + "\" to " +
                                          (is_wanted ? "include" : "exclude") +
                                          "; the nearest is \"" +
                                          Excerpt(Nearest(pattern, others), 200) + "\"");
  };
  for (const std::string& pattern : options.include.value_or(std::vector<std::string>()))
    apply(pattern, true);
  for (const std::string& pattern : options.exclude) apply(pattern, false);
}

void ListPath(Spec& spec, std::string_view path, const Value& given, std::vector<Listed>& all) {
  static constexpr std::array kMethods{"GET",  "PUT",     "POST",  "DELETE", "PATCH",
                                       "HEAD", "OPTIONS", "TRACE", "QUERY"};
  const Value item = spec.Followed(given);
  if (item.kind() == Value::Kind::kNull) return;
  if (item.kind() != Value::Kind::kObject) throw Unsupported("it is not an object");
  item.ForEachMember([&](std::string_view key, const Value& definition) {
    for (const char* method : kMethods) {
      if (LowerCase(method) != LowerCase(key)) continue;
      all.push_back(
          {.method = method, .path = std::string(path), .item = item, .definition = definition});
    }
  });
}

}  // namespace

std::string Listed::Title() const { return method + " " + Excerpt(path, 300); }

std::vector<Listed> ListOperations(Spec& spec, const OpenApiOptions& options,
                                   std::vector<std::string>& problems) {
  std::vector<Listed> all;
  for (const auto& [path, item] : MembersByKey(spec["paths"])) {
    try {
      if (!path.starts_with("x-")) ListPath(spec, path, item, all);
    } catch (const Unsupported& unsupported) {
      problems.push_back("the path " + Excerpt(path, 300) + " is left out: " + unsupported.what());
    }
    if (all.size() > kMaxOperations)
      throw Error(code::kInvalidOption, "the spec has more than 50000 operations");
  }
  if (all.empty()) return all;
  NameOperations(all);
  Filter(all, options);
  return all;
}

}  // namespace runsdk::internal::openapi
