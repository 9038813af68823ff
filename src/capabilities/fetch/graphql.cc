#include "capabilities/fetch/graphql.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text/identifier.h"
#include "runsdk/convert.h"

namespace runsdk::internal {
namespace {

// Where the string that starts at `at` ends, or npos.
size_t EndOfString(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '\n' && text[at] != '\r'; ++at) {
    if (text[at] == '"') return at;
    if (text[at] == '\\') ++at;
  }
  return std::string_view::npos;
}

bool HasOnlyQueries(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
  if (!has("mutation") && !has("subscription") && !has("\\u")) return has("{");
  // Lexers differ on these, so with them either word could be code to one and text to another.
  if (has(R"(""")") || std::ranges::any_of(text, [](unsigned char c) {
        return c >= 0x7F || (c < ' ' && c != '\t' && c != '\n' && c != '\r');
      }))
    return false;
  int depth = 0;
  bool between = true;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '#') {
      at = std::min(text.find_first_of("\r\n", at), text.size());
    } else if (c == '"') {
      at = EndOfString(text, at);
      if (at == std::string_view::npos) return false;
    } else if (c == '{' || c == '(') {
      ++depth;
      between = false;
    } else if (c == '}' || c == ')') {
      if (--depth < 0) return false;
      between = depth == 0 && c == '}';
    } else if (c == '\\') {
      return false;
    } else if (between && IsIdentifierPart(c)) {
      const std::string_view rest = text.substr(at);
      const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, IsIdentifierPart));
      if (word != "query" && word != "fragment") return false;
      between = false;
    }
  }
  return depth == 0 && between;
}

bool IsPlainField(std::string_view name) {
  return name == "query" || name == "variables" || name == "operationName";
}

bool IsQueryObject(const Value& object) {
  bool plain = true;
  object.ForEachMember([&](std::string_view name, const Value&) { plain &= IsPlainField(name); });
  return plain && HasOnlyQueries(object["query"].As<std::string>());
}

bool IsQueryString(std::string_view query) {
  std::set<std::string_view> names;
  for (const auto part : query | std::views::split('&')) {
    const std::string_view field(part.begin(), part.end());
    const std::string_view name = field.substr(0, field.find('='));
    if (!IsPlainField(name) || !names.insert(name).second) return false;
  }
  // Some servers part fields at a semicolon too.
  return query.find(';') == std::string::npos && HasOnlyQueries(ParseForm(query)["query"]);
}

}  // namespace

bool IsGraphqlQuery(const FetchRequest& request) try {
  if (IsReadingMethod(request.method))
    return request.url.query.empty() || IsQueryString(request.url.query);
  const auto header = request.headers.find("content-type");
  if (request.method != "POST" || !request.url.query.empty() || header == request.headers.end() ||
      request.headers.contains("content-encoding"))
    return false;
  std::string type = LowerCase(header->second);
  std::erase(type, ' ');
  if (type.ends_with(";charset=utf-8")) type.resize(type.rfind(';'));
  if (type == "application/graphql") return HasOnlyQueries(request.BodyBytes());
  if (type != "application/json") return false;
  const std::string text = request.BodyBytes();
  // This parser refuses two members of one name. But a tag would mean something else to the server.
  const Value body = Value::Parse(text);
  if (body.text().find("$runsdk") != std::string::npos) return false;
  if (body.kind() == Value::Kind::kObject) return IsQueryObject(body);
  return body.kind() == Value::Kind::kArray &&
         std::ranges::all_of(body.As<std::vector<Value>>(), IsQueryObject);
} catch (const Error&) {
  return false;
}

}  // namespace runsdk::internal
